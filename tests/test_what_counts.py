"""Which lessons count, when they are due for each student, and which code a mark rests on."""

import re
from itertools import permutations
from pathlib import Path

import pytest
from helpers import REFERENCE, rows, zipped
from terms import FILE, PAST, RIGHT, WRONG, blackboard

from grader.cli import grading
from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook import reading
from grader.gradebook.class_findings import class_findings

SECOND_FILE, SECOND = "l5_4_similarity.py", REFERENCE["l5_4_similarity"]
ROSTER = "Username,Name\na,Al\nb,Bo\nc,Cy\n"
EXPORT = "Username,Lab [Total Pts: 10] |1\na,\nb,\nc,\n"


def grade_unnamed(term, files):
    """Grade a download with no --lesson."""
    Path("d.zip").write_bytes(zipped(files))
    return term.cli("grade", "d.zip", "--course", "course")


def totals():
    return {id: f"{row['score']} of {row['max_score']}" for id, row in rows(Path("results")).items()}


def test_an_extension_or_excusal_before_anyone_hands_in_is_recorded_or_refused(term):
    Path("roster.csv").write_text(ROSTER)
    term.cli("grade", "--course", "course", "--roster", "roster.csv")
    assert "say with --lesson" in term.adjust("a", "--extend", "2", exits=2)
    assert "decision" not in term.cli("history")
    assert "It covers L5.3." in term.adjust("a", "--lesson", "5.3", "--extend", "2")
    term.adjust("b", "--lesson", "5.3", "--excuse")
    term.grade({blackboard(login, 6): RIGHT for login in "abc"})
    assert term.marks() == {"a": "5", "b": "EX", "c": "4"}


def test_a_student_with_an_extension_and_no_work_is_not_missing_and_gets_no_zero(term):
    term.make_overdue()
    Path("roster.csv").write_text(ROSTER)
    files = {blackboard("a", 4, year=PAST): RIGHT, blackboard("a", 4, SECOND_FILE, PAST): SECOND}
    term.grade(files, "--lesson", "5.3", "--lesson", "5.4", "--roster", "roster.csv")
    assert term.upload("blackboard", EXPORT, "--zeros")[1] == {'"a"': '"10"', '"b"': '"0"', '"c"': '"0"'}
    assert "no work to accept" in term.adjust("b", "--accept", exits=2)
    accept = ["--accept", "--lesson", "5.3", "--lesson", "5.4"]
    for decision in (["--extend", "2999-01-01"], accept, ["--bonus", "1", "--lesson", "5.3"]):
        term.adjust("b", *decision)
        said, marks = term.upload("blackboard", EXPORT, "--zeros")
        assert (marks, "b: L5.3, L5.4 is not due for them yet" in said) == ({'"a"': '"10"', '"c"': '"0"'}, True)
        assert re.search(r"mean +5 +9 +100%", term.cli("grade"))
    assert term.students()["b"]["lessons"]["L5.3"]["status"] == "not_due"
    assert "3 students" in term.cli("class", "list")


def test_seven_days_across_the_end_of_daylight_saving_end_at_the_same_clock_time(term):
    term.edit("2031-03-04 22:00", "2031-10-30 22:00")
    term.grade(
        {f"Lab_{id}_attempt_2031-11-06-{time}_{FILE}": RIGHT for id, time in [("a", "21-59-00"), ("b", "22-01-00")]}
    )
    term.adjust("--all", "--extend", "7")
    assert term.marks() == {"a": "5", "b": "4.5"}


def test_a_better_attempt_that_is_worth_less_after_its_penalty_does_not_lower_the_mark(term):
    term.edit("per_day = 10", "per_day = 50")
    term.edit("points = { dot_scores = 4", "points = { dot_scores = 5.4")
    first = "def dot_scores(q, k):\n    return q @ k.mT\n"
    term.grade({blackboard("a", 4, SECOND_FILE): first, blackboard("a", 5, SECOND_FILE): SECOND}, "--lesson", "5.4")
    assert term.marks("L5.4") == {"a": "5.4"}  # The later one earns 10.4, and half of that is 5.2.
    assert "a: L5.4 5.4 → 10.4" in term.adjust("a", "--extend", "1")


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_mark_rests_on_the_imported_lesson_as_it_was_then_in_any_order_of_downloads(term, order):
    first = (
        "from l5_4_similarity import dot_scores\ndef project_qkv(x, *ws):\n    return [dot_scores(x, w.mT) for w in ws]"
    )
    broken = "def dot_scores(q, k):\n    return 2 * q @ k.mT\n"
    downloads = [
        ({blackboard("mends", 2, SECOND_FILE): broken, blackboard("spoils", 2, SECOND_FILE): SECOND}, "5.4"),
        ({blackboard("mends", 3): first, blackboard("spoils", 3): first}, "5.3"),
        ({blackboard("mends", 9, SECOND_FILE): SECOND, blackboard("spoils", 9, SECOND_FILE): broken}, "5.4"),
    ]
    for files, lesson in (downloads[position] for position in order):
        term.grade(files, "--lesson", lesson)
    marks = term.marks()
    assert marks["spoils"] == "5" and float(marks["mends"]) < 5


@pytest.mark.parametrize("dates", ["none", "next week's is ahead"])
def test_one_early_hand_in_of_next_weeks_lesson_makes_nobody_elses_missing(term, dates):
    files = {f"{id}/{FILE}": RIGHT for id in "abc"}
    if dates == "none":
        term.edit("due = 2031-03-04 22:00:00", "")
        term.grade(files)
    else:
        term.make_overdue()
        term.edit('id = "L5.4"', 'id = "L5.4"\ndue = 2999-01-01')
    grade_unnamed(term, files | {f"a/{SECOND_FILE}": SECOND})
    assert totals() == dict.fromkeys("abc", "5 of 5")
    assert term.marks("L5.4") == {"a": "9", "b": "not due", "c": "not due"}
    assert list(term.upload("blackboard", EXPORT)[1].values()) == ['"10"'] * 3
    assert "It covers L5.3." in term.adjust("b", "--excuse")
    grade_unnamed(term, {f"{id}/{SECOND_FILE}": SECOND for id in "ab"})
    assert totals()["a"] == "14 of 14"


def test_a_download_whose_grading_was_cut_short_counts_when_it_is_graded_again(term, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    term.grade({f"a/{FILE}": RIGHT})
    Path("d.zip").write_bytes(zipped({f"a/{SECOND_FILE}": SECOND}))
    with monkeypatch.context() as patch:
        patch.setattr(grading, "grade_class", interrupt)
        term.cli("grade", "d.zip", exits=1)
    term.cli("grade", "d.zip")
    assert totals() == {"a": "14 of 14"}


def test_an_attempt_that_cannot_be_read_is_flagged_and_the_rest_are_graded(term, monkeypatch):
    def read_work(id, files, course):
        if any(file.path.name == "poison.py" for file in files):
            raise RecursionError
        return sound(id, files, course)

    sound = reading.read_work
    monkeypatch.setattr(reading, "read_work", read_work)
    huge_number = f"{RIGHT}\ndef never():\n    __import__(0x{'f' * 4000})\n"
    term.grade(
        {f"a/{FILE}": RIGHT, "a/poison.py": "", f"b/{FILE}": WRONG, f"c/{FILE}": huge_number, "c/helper.py": "x = 1"}
    )
    marks = term.marks()
    assert (marks["a"], marks["b"], marks["c"].rstrip("!")) == ("!", "0.6", "5")
    assert "could not read these files (RecursionError)" in term.flags("a")


def test_three_different_errors_are_three_mistakes_in_the_report(term):
    names = {"a": "first_slip", "b": "second_slip", "c": "third_slip"}
    said = term.grade(
        {f"{id}/{FILE}": f"def project_qkv(x, w_q, w_k, w_v):\n    return {name}\n" for id, name in names.items()}
    )
    assert "Commonest mistakes" not in said
    with open_class(Place(Path("results"))) as book:
        mistakes = class_findings(book, [book.lessons["L5.3"]]).mistakes
    assert [len(each.students) for each in mistakes] == [1, 1, 1]
    report = Path("results/report.html").read_text()
    assert all(name in report for name in names.values())
