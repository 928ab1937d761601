"""Every attempt is kept, and the mark does not depend on the order in which they reach us."""

import json
import os
import sys
from itertools import permutations
from pathlib import Path

import pytest
from helpers import REFERENCE, write_files, zipped
from terms import FILE, RIGHT, STARTER, WRONG, blackboard, moodle

WEEK_2 = {"l5_4_similarity.py": REFERENCE["l5_4_similarity"]}
EMPTY_NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": "import torch"}]})


@pytest.mark.parametrize("left_over", [{FILE: STARTER}, {"l5_3_qkv.ipynb": EMPTY_NOTEBOOK}])
def test_next_weeks_zip_wipes_nothing(term, left_over):
    term.grade({f"a_4821_9001_{FILE}": RIGHT})
    said = term.grade({"a_4821_9100_submission.zip": zipped(left_over | WEEK_2)}, "--lesson", "5.3", "--lesson", "5.4")
    assert (term.marks(), term.marks("L5.4"), "Marks that moved" in said) == ({"4821": "5"}, {"4821": "9"}, False)


def test_a_lesson_that_was_not_named_is_left_alone(term):
    term.grade({f"a_4821_9001_{FILE}": RIGHT})
    term.grade({"a_4821_9100_submission.zip": zipped({FILE: WRONG} | WEEK_2)}, "--lesson", "5.4")
    assert term.marks() == {"4821": "5"}


@pytest.mark.parametrize("order", list(permutations([(9001, RIGHT), (9100, WRONG), (9200, RIGHT)])))
def test_canvas_goes_by_its_file_ids(term, order):
    for number, source in order:
        term.grade(
            {f"a_4821_{number}_{FILE}": source, f"b_4822_{number + 1}_{FILE}": WRONG if source == RIGHT else RIGHT}
        )
    assert term.marks() == {"4821": "5", "4822": "0.6"}


@pytest.mark.parametrize(("monday", "friday", "mark"), [(WRONG, RIGHT, "5"), (RIGHT, WRONG, "0.6")])
def test_mondays_folder_again_changes_nothing(term, monday, friday, mark):
    for day, source in (("monday", monday), ("friday", friday)):
        write_files(Path(day), {f"a/{FILE}": source})
    for day in ("monday", "friday", "monday"):
        said = term.cli("grade", day, "--lesson", "5.3")
    assert (term.marks(), "Marks that moved" in said, "Graded 0" in said) == ({"a": mark}, False, True)


def test_better_work_is_flagged_where_the_files_dates_say_that_it_came_last(term):
    for day, source, saved in (("friday", RIGHT, 5), ("monday", WRONG, 1)):
        os.utime(write_files(Path(day), {f"a/{FILE}": source}) / "a" / FILE, (saved, saved))
        said = term.cli("grade", day, "--lesson", "5.3")
    assert (term.marks(), "a: L5.3 5 → 0.6" in said) == ({"a": "0.6!"}, True)
    assert "download 1 (friday) would earn 5" in term.flags("a")


def test_an_unknown_order_is_flagged_only_if_it_matters(term):
    term.edit("late = {", "# late = {")
    days = "4 mars 2031 2107", "5 mars 2031 2107"
    files = {f"1-8 - A B - {day}/{FILE}": source for day, source in zip(days, [RIGHT, WRONG], strict=True)}
    term.grade(files | {f"2-8 - C D - {day}/{FILE}": f"{RIGHT}# {day}" for day in days})
    assert ("not known which attempt came last" in term.flags("1"), term.marks()["2"]) == (True, "5")


def test_a_late_attempt_that_earns_no_more_costs_nothing(term):
    uses_utils = "from utils import project_qkv"
    first = {blackboard(login, 4): RIGHT for login in ("blank", "worse")} | {blackboard("better", 4): WRONG}
    first |= {blackboard("utils", 4): uses_utils, blackboard("utils", 4, "utils.py"): RIGHT}
    later = {blackboard("blank", 9): RIGHT + "\n", blackboard("worse", 9): WRONG, blackboard("better", 9): RIGHT}
    later |= {blackboard("utils", 9): uses_utils, blackboard("utils", 9, "utils.py"): f"{RIGHT}\ndef more(): pass"}
    for files in (later, first):
        term.grade(files)
    assert term.marks() == {"better": "2.5", "blank": "5", "utils": "5", "worse": "5"}


def test_the_same_under_canvas_needs_no_decision(term):
    term.grade({f"a_4821_9001_{FILE}": RIGHT})
    term.grade({f"a_LATE_4821_9100_{FILE}": RIGHT + "\n"})
    assert term.marks() == {"4821": "5"}


def test_what_cannot_be_read_in_a_later_attempt_is_flagged(term):
    term.grade({blackboard("a", 3): WRONG, blackboard("a", 4, "l5_3_qkv.ipynb"): '{"cells": [{'})
    assert (term.marks(), "In a later attempt" in term.flags("a")) == ({"a": "0.6!"}, True)
    term.grade({blackboard("a", 5): RIGHT})
    assert term.marks() == {"a": "4.5"}


def test_the_gradebook_keeps_its_course(term, tmp_path, monkeypatch):
    term.grade({blackboard("a", 6): RIGHT})
    term.cli("grade", "d.zip", "--lesson", "5.3")
    assert term.marks() == {"a": "4"}
    Path("moved").mkdir()
    for name in ("course", "results"):
        Path(name).rename(f"moved/{name}")
    monkeypatch.chdir("moved")
    term.cli("grade")
    assert term.marks() == {"a": "4"}
    Path("course").rename("elsewhere")
    assert "its folder is gone" in term.cli("grade", "--regrade")
    assert term.marks() == {"a": "4"}


@pytest.mark.parametrize("command", [["grade"], ["export", "csv"], ["adjust", "b", "--accept", "--reason", "x"]])
@pytest.mark.parametrize(
    ("old", "new", "move"),
    [
        ("per_day = 10", "per_day = 25", "a: L5.3 4 → 2.5"),
        ("2031-03-04", "2031-03-09", "a: L5.3 4 → 5"),
        ("project_qkv = 5", "project_qkv = 3", "a: L5.3 4 → 2.4 (now out of 3, not 5)"),
    ],
)
def test_whatever_moves_a_mark_the_next_command_lists_it_once(term, command, old, new, move):
    term.grade({blackboard("a", 6): RIGHT, blackboard("b", 1): RIGHT})
    term.edit(old, new)
    assert move in term.cli(*command)
    assert (move.split()[4] == term.marks()["a"], move in Path("results/report.html").read_text()) == (True, True)
    assert "Marks that moved" not in term.cli("grade")


def test_no_mark_passes_a_maximum_that_fell(term):
    term.grade(
        {
            f"{name}_{id}_900{id}_{FILE}": source
            for name, id, source in [("a", 1, WRONG), ("b", 2, RIGHT), ("c", 3, WRONG)]
        }
    )
    term.adjust("1", "--lesson", "5.3", "--override", "5")
    term.adjust("3", "--override", "2,5")
    term.edit("project_qkv = 5", "project_qkv = 3")
    assert term.upload()[1] == {"1": "3", "2": "3", "3": "1.5"}
    term.cli("grade")
    assert term.upload()[1] == {"1": "3", "2": "3", "3": "1.5"}


def test_a_signed_override_is_refused(term):
    term.grade({f"a/{FILE}": WRONG})
    for mark in ("+2", "-1"):
        assert "Give the new mark itself" in term.adjust("a", "--override", mark, exits=2)


def test_an_extension_waives_canvas_lateness_only_for_the_work_that_it_was_given_for(term):
    term.grade({f"a_LATE_4821_9001_{FILE}": WRONG})
    assert "no extension" in term.adjust("4821", "--extend", "2031-03-01", exits=2)
    assert "more than 0 days" in term.adjust("4821", "--extend", "0", exits=2)
    assert term.marks() == {"4821": "0.6!"}
    term.adjust("4821", "--extend", "2")
    assert term.marks() == {"4821": "0.6"}
    term.grade({f"a_LATE_4821_9100_{FILE}": RIGHT})
    assert (term.marks(), "may have missed their extension" in term.flags("4821")) == ({"4821": "5!"}, True)
    assert "Now 4.5" in term.adjust("4821", "--submitted", "2031-03-07 12:00")


def test_an_extension_given_before_the_work_follows_the_student(term):
    Path("roster.csv").write_text("Username,Name\nmq,Mara Quill\nbt,Bo Tarn\n")
    term.grade({f"1-88 - Mara Quill - Mar 4, 2031 907 AM/{FILE}": RIGHT}, "--roster", "roster.csv")
    term.adjust("Bo Tarn", "--extend", "7")
    said = term.grade({f"2-88 - Bo Tarn - Mar 8, 2031 907 AM/{FILE}": RIGHT})
    assert "bt Bo Tarn: also has the work of 2 Bo Tarn (Brightspace, going by the name)" in said
    assert term.marks() == {"mq": "5", "bt": "5"}
    assert sorted(path.name for path in Path("results/feedback").iterdir()) == ["bt.html", "mq.html"]


def test_decisions_about_the_absent_reach_the_plain_canvas_upload(term):
    Path("roster.csv").write_text("ID,Name\n4821,Ann A\n4822,Bo B\n4823,Cy C\n4824,Di D\n")
    term.grade({f"aann_4821_9001_{FILE}": RIGHT}, "--roster", "roster.csv")
    term.adjust("4822", "--excuse")
    term.adjust("Cy C", "--lesson", "5.3", "--override", "3")
    term.adjust("4824", "--extend", "3")
    assert term.upload()[1] == {"4821": "5", "4822": "EX", "4823": "3"}


def test_a_deleted_lesson_leaves_the_others_and_comes_back(term):
    term.grade(
        {f"a/{name}": text for name, text in ({FILE: RIGHT} | WEEK_2).items()}, "--lesson", "5.3", "--lesson", "5.4"
    )
    whole = term.manifest.read_text()
    term.manifest.write_text(whole.rpartition("[[lessons]]")[0])
    assert "a: L5.4 9 → removed" in term.cli("grade", "d.zip")
    assert term.students()["a"]["max_score"] == 5
    term.manifest.write_text(whole)
    assert term.students()["a"]["score"] == 14


def test_installing_a_library_regrades_the_work_that_needed_it(term, tmp_path_factory, monkeypatch):
    """That the new grading succeeds is for the judge's tests: the shared one's sandbox is already closed."""
    needs_it = "import rare_library\n" + RIGHT.replace("q = x @ w_q", "q = rare_library.product(x, w_q)")
    term.grade({f"a/{FILE}": needs_it, f"b/{FILE}": RIGHT})
    assert (term.marks(), "Graded 0" in term.cli("grade")) == ({"a": "!", "b": "5"}, True)
    monkeypatch.setattr(
        sys, "path", [*sys.path, str(write_files(tmp_path_factory.mktemp("lib"), {"rare_library.py": ""}))]
    )
    assert ("Graded 1" in term.cli("grade"), "Graded 2" in term.cli("grade", "--regrade")) == (True, True)


def test_an_acceptance_covers_only_the_flags_that_were_seen(term):
    term.edit("late = {", "# late = {")
    term.grade({f"a_LATE_4821_9001_{FILE}": f"import ctypes\n{RIGHT}"})
    term.adjust("4821", "--accept")
    term.edit("# late = {", "late = {")
    (flag,) = term.students()["4821"]["flags"]
    assert "gives no time" in flag


def test_moodle_says_that_it_has_no_times(term):
    assert "late policy was not applied" in term.grade({moodle("Mara Quill", 7731): RIGHT})
