"""The commands work alike on an older SQLite and on PostgreSQL, whatever text they are given."""

import json
import os
from pathlib import Path

from django.db.backends.sqlite3.base import DatabaseFeatures
from helpers import rows, write_files
from terms import FILE, RIGHT, WRONG, Term, blackboard, decision_number, moodle

from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook import models

QUESTION = 'points = { project_qkv = 5 }\nquestions = [{ id = "why", ask = "Why three?", points = 3 }]'


def test_a_term_runs_where_new_rows_do_not_give_their_keys(cli, monkeypatch):
    """SQLite has RETURNING only since 3.35, and RHEL 9 has 3.34."""
    monkeypatch.setattr(DatabaseFeatures, "can_return_columns_from_insert", False)
    term = Term(cli)  # Unlike the fixture, this makes its own tables.
    term.edit("points = { project_qkv = 5 }", QUESTION)
    Path("roster.csv").write_text("Username,Name,Section,Group\na,Al,Mon,\nb,Bo,Tue,Owls\nc,Cy,Tue,Owls\n")
    files = {blackboard("a", 6): RIGHT, blackboard("a", 6, "l5_3_qkv.md"): "## why\nRoles.", blackboard("d", 4): RIGHT}
    term.grade(files, "--roster", "roster.csv")
    term.grade({moodle("Owls", 12): WRONG})
    term.cli("mark", "a", "--lesson", "5.3", "--question", "why", "--points", "2")
    term.adjust("--section", "Mon", "--extend", "2")
    term.adjust("d", "--accept")
    term.cli("undo", "decision", decision_number(term.adjust("--all", "--override", "1")))
    term.cli("undo", "import", "2")
    term.grade(files)
    assert {id: row["score"] for id, row in rows(Path("results")).items()} == {
        "a": "7",
        "b": "0.6",
        "c": "0.6",
        "d": "5",
    }
    term.cli("class", "new", "next", "--copy", "attention")
    term.grade(files, "--class", "next")
    assert rows(Path("results/classes/next"))["d"]["score"] == "5"
    with open_class(Place(Path("results"), class_id="next")) as book:
        (row,) = models.Change.objects.bulk_create([models.Change(klass_id=book.id, enrolment=book.students()[0])])
        assert row.pk is None  # The patch does have its effect.


def test_postgresql_takes_nul_and_half_a_surrogate_pair_wherever_text_comes_from(term, postgres, monkeypatch):
    monkeypatch.setenv("ATTNLAB_DATABASE", postgres)
    term.edit("points = { project_qkv = 5 }", QUESTION)
    odd, undecodable = "x\0y\ud800z", os.fsdecode(b"caf\xe9")
    cells = [{"cell_type": "code", "source": RIGHT}, {"cell_type": "markdown", "source": f"## why\n{odd}"}]
    raises = "def project_qkv(*arguments):\n    print('\\0\\ud800')\n    raise ValueError('x\\0y\\ud800z')\n"
    files = {
        "a/l5_3_qkv.ipynb": json.dumps({"cells": cells}),
        f"b/{FILE}": raises,
        "b/l5_3_qkv.md": "## why\nOne, two and\0 three.",
        f"{undecodable}/{FILE}": RIGHT,
        f"{undecodable}/{undecodable}.txt": "A note.",
    }
    term.cli("grade", write_files(Path(undecodable), files), "--course", "course", "--lesson", "5.3")
    metadata = 'one:\n  :submitters:\n  - :name: "Di\\0 Elm"\n    :sid: "4\\x004"\n    :email: di@example.org\n'
    download = {"submission_metadata.yml": f'{metadata}  :created_at: "2031-03-01 12:00:00 Z"\n', f"one/{FILE}": RIGHT}
    term.grade(download)
    assert "is import" not in term.grade(download)
    term.cli("mark", "a", "--lesson", "5.3", "--question", "why", "--points", "2", "--comment", odd)
    term.cli("adjust", "b", "--bonus", "1", "--reason", odd)
    assert "No student is called" in term.cli("adjust", odd, "--accept", "--reason", odd, exits=2)
    assert "printable" in term.cli("adjust", "a", "--rename", odd, "--reason", odd, exits=2)
    for command in (["history"], ["export", "answers"], ["export", "csv"], ["grade", "--json"]):
        term.cli(*command)
    scores = {id: row["score"] for id, row in rows(Path("results")).items()}
    assert scores == {"a": "7", "b": "1", "caf\\xe9": "5", "4\ufffd4": "5"}
    assert "x\ufffdy?z" in Path("results/feedback/a.html").read_text()
