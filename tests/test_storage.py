"""The gradebook's file and its database: damage, newer formats, and two runs at once."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import REFERENCE, rows, write_class
from terms import FILE, RIGHT, WRONG, blackboard

from grader.gradebook import attempt_files, models
from grader.gradebook.database import Location, connect

BOOK = Path("results/gradebook.sqlite")


def sql(statement):
    with closing(sqlite3.connect(BOOK)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize(
    "damage",
    [
        lambda: BOOK.write_bytes(b""),
        lambda: BOOK.write_bytes(b"not a database" * 100),
        lambda: BOOK.write_bytes(BOOK.read_bytes()[: BOOK.stat().st_size // 2]),
        lambda: sql("UPDATE gradebook_grade SET flags = 'text'"),
        lambda: sql("DROP TABLE gradebook_adjustment"),
    ],
)
def test_damage_is_named_and_nothing_is_written_over(term, damage):
    term.grade({f"a/{FILE}": RIGHT})
    damage()
    size = BOOK.stat().st_size
    for command in (["grade", "d.zip", "--lesson", "5.3"], ["export", "csv"]):
        said = term.cli(*command, exits=2)
        assert ("It is damaged" in said, "unharmed" in said) == (True, False)
        assert (term.marks(), BOOK.stat().st_size) == ({"a": "5"}, size)


def test_a_damaged_result_is_named_when_a_mark_needs_it(term):
    term.grade({f"a/{FILE}": RIGHT})
    sql("UPDATE gradebook_result SET detail = substr(detail, 1, 40)")
    assert "It is damaged" in term.adjust("a", "--lesson=5.3", "--override=1", exits=2)
    assert sql("SELECT count(*) FROM gradebook_adjustment") == [(0,)]


def test_another_course_and_a_newer_format_are_refused(term):
    term.grade({f"a/{FILE}": RIGHT})
    term.edit('id = "attention"', 'id = "another"')
    assert "is for the course 'attention'" in term.cli("grade", exits=2)
    sql("INSERT INTO django_migrations (app, name, applied) VALUES ('gradebook', '9999_later', '2031-01-01')")
    assert "newer attnlab" in term.cli("grade", exits=2)
    sql("DELETE FROM django_migrations WHERE name = '9999_later'")
    sql("PRAGMA user_version = 4")
    assert "newer attnlab" in term.cli("grade", exits=2)


def test_the_files_are_kept_as_they_were_handed_in(term):
    name, handed = (
        "'; DROP TABLE gradebook_class; --",
        [{FILE: WRONG.encode("utf-16")}, {FILE: RIGHT.encode(), "a.pdf": b"%"}],
    )
    for files in (handed[0], *handed, handed[1]):
        term.grade({f"{name}/{file}": data for file, data in files.items()})
    with connect(Location(Path("results"))):
        kept = attempt_files.files_of(list(models.Attempt.objects.values_list("id", flat=True)))
        assert [{str(file.path): file.read() for file in kept[id].handed_in} for id in sorted(kept)] == handed


def test_the_migrations_match_the_models(tmp_path):
    from django.core.management import call_command

    with connect(Location(tmp_path)):
        assert call_command("makemigrations", check=True, dry_run=True, verbosity=0) is None


@pytest.mark.parametrize("in_postgres", [False, True])
def test_two_runs_at_once_leave_one_sound_gradebook(tmp_path, cli, request, in_postgres):
    database = ["--database", request.getfixturevalue("postgres")] if in_postgres else []
    write_class(tmp_path / "class", {f"s{n}": REFERENCE for n in range(12)})
    command = [sys.executable, "-m", "grader", "grade", "class", "-j1", "--device=cpu", "--lesson=5.3", *database]
    runs = [subprocess.Popen([*command, "--lesson", lesson], stdout=subprocess.DEVNULL) for lesson in ("5.1", "5.4")]
    assert [run.wait() for run in runs] == [0, 0]
    assert "Graded 0" in cli("grade", "--device=cpu", *database)
    assert {row["score"] for row in rows(Path("results")).values()} == {"22"}
    with connect(Location(Path("results"), *database[1:])):
        assert (models.Attempt.objects.count(), models.Submission.objects.count()) == (12, 36)


def test_a_week_in_postgres(term, postgres, monkeypatch):
    monkeypatch.setenv("ATTNLAB_DATABASE", postgres)
    assert "no gradebook in that database" in term.cli("export", "csv", exits=2)
    for files in ({blackboard("a", 6): RIGHT}, {blackboard("a", 4): WRONG, blackboard("b", 4): WRONG}):
        term.grade(files)
    assert "a: L5.3 4 → 4.5" in term.adjust("a", "--extend", "1")
    assert (term.marks(), BOOK.exists()) == ({"a": "4.5", "b": "0.6"}, False)


def test_a_database_that_is_down_is_named_without_its_password(cli, tmp_path):
    assert "should be written like" in cli("grade", "--database", "mysql://a/b", exits=2)
    said = cli("grade", "--database", f"postgresql://me:sample-password@/book?host={tmp_path}", exits=2)
    assert ("Is PostgreSQL running" in said, "disk" in said, "sample-password" in said) == (True, False, False)
