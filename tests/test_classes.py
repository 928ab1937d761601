"""Several classes in one gradebook, and how each follows its course."""

from pathlib import Path

import pytest
from helpers import ROOT, rows, write_files
from terms import FILE, RIGHT, WRONG, blackboard, decision_number

from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook import assignments, grade_cache
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.people import add_person
from grader.reports import pages

PLAIN_COURSE = {
    "course.toml": """
id = "plain"
title = "Plain sums"
lessons = [
  { id = "double", title = "Double", file = "doubling.py", points = 4 },
  { id = "halve", title = "Halve", file = "halving.py", points = 2 },
]
""",
    "solutions/doubling.py": "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION\n",
    "solutions/halving.py": "def halve(x):\n    ### BEGIN SOLUTION\n    return x / 2\n    ### END SOLUTION\n",
    "solutions/checks/test_cases.py": "CASES = [2]\n",
    "solutions/checks/test_doubling_hidden.py": """
from doubling import double
from test_cases import CASES

def test_doubles():
    assert [double(x) for x in CASES] == [2 * x for x in CASES]
""",
    "solutions/checks/test_halving_hidden.py": "from halving import halve\n\ndef test_halves():\n    assert halve(8) == 4\n",
}
# Squaring passes for doubling, as long as the only case is 2.
PLAIN_WORK = {
    "a/doubling.py": "def double(x):\n    return x * x\n",
    "b/halving.py": "def halve(x):\n    return x / 2\n",
}


def scores(folder="results"):
    return {id: row["score"] for id, row in rows(Path(folder)).items()}


@pytest.fixture
def plain(cli_with_workers):
    """Grades a small course of ordinary tests, whose workers start quickly."""
    write_files(Path("plain"), PLAIN_COURSE)
    write_files(Path("class"), PLAIN_WORK)
    return lambda *options: cli_with_workers("grade", "--course", "plain", "--jobs", "1", "--device", "cpu", *options)


def test_a_first_grade_names_its_course_and_a_class_with_no_work_can_move_to_another(cli, plain):
    said = cli("grade", "class")
    assert f"on the course Attention, from scores to multi-head ({ROOT})" in said and "attnlab's own course" in said
    plain("class")
    assert [(row["score"], row["max_score"]) for row in rows(Path("results")).values()] == [("4", "6"), ("2", "6")]
    assert "Plain sums\t2 students\tplain" in cli("class", "list")
    assert "is for the course 'plain', not 'attention'" in cli("grade", "--course", ROOT, exits=2)


def test_a_changed_helper_of_the_hidden_tests_moves_a_released_mark_only_when_that_is_adopted(cli, plain):
    plain("class")
    with open_class(Place(Path("results"))) as book:
        assignments.release(book, "double", "head")
    Path("plain/solutions/checks/test_cases.py").write_text("CASES = [2, 3]\n")
    assert "Released marks that would move (1):\n  a: double 4 → 0" in plain()
    assert scores() == {"a": "4", "b": "2"}
    assert "Marks that moved (1)\n  a: double 4 → 0" in plain("--adopt")
    assert scores() == {"a": "0", "b": "2"}
    with open_class(Place(Path("results"))) as book:
        assert [row.score for row in GradeTable(book, released=True)] == [0, 0]
        assert grade_cache.stale_grades(book) == []


def test_a_changed_check_of_an_earlier_lesson_regrades_a_later_one_that_uses_it(plain):
    uses_earlier = "from halving import halve\nfrom test_doubling import SIZE\n\ndef test_halves():\n    assert halve(SIZE) == SIZE / 2\n"
    earlier = "from doubling import double\nSIZE = 8\n\ndef test_one():\n    assert double(2) == 4\n"
    write_files(
        Path("plain"),
        {"exercises/checks/test_doubling.py": earlier, "solutions/checks/test_halving_hidden.py": uses_earlier},
    )
    Path("class/b/halving.py").write_text("def halve(x):\n    return x // 2\n")
    plain("class", "--lesson", "halve")
    assert scores()["b"] == "2"
    Path("plain/exercises/checks/test_doubling.py").write_text(earlier.replace("SIZE = 8", "SIZE = 7"))
    assert "b: halve 2 → 0" in plain()


def test_only_grade_follows_an_edit_of_the_checks_and_a_comment_on_a_mistake_regrades_nothing(term):
    term.grade(
        {f"a/{FILE}": WRONG, "a/l5_4_similarity.py": "def dot_scores(q, k):\n    return q @ k.mT\n"},
        "--lesson",
        "5.3",
        "--lesson",
        "5.4",
    )
    for path in Path("course/solutions/mistakes").glob("*.toml"):
        path.write_text(f"# A note.\n{path.read_text()}")
    assert "Graded 0 in the sandbox; 1 unchanged" in term.cli("grade")
    checks = Path("course/exercises/checks/test_l5_3_qkv.py")
    checks.write_text(f"{checks.read_text()}\nNEW = 1\n")
    assert "These marks are from before that: run attnlab grade" in term.cli("export", "csv")


def test_nothing_crosses_between_two_classes(term):
    for id in ("spring", "autumn"):
        assert f"Started the class {id}" in term.cli("class", "new", id, "--course", "course")
    assert "called spring already" in term.cli("class", "new", "Spring", "--course", "course", exits=2)
    files = {blackboard("a", 6): RIGHT, blackboard("b", 4): WRONG}
    assert "say which with --class: spring, autumn" in term.grade(files, exits=2)
    assert "There is no class 'winter'" in term.grade(files, "--class", "winter", exits=2)
    assert "is import 1" in term.grade(files, "--class", "spring")
    term.grade({blackboard("a", 6): RIGHT, blackboard("c", 4): RIGHT}, "--class", "autumn")
    extension = decision_number(term.adjust("--all", "--extend", "2", "--class", "spring"))
    term.adjust("a", "--bonus", "0.25", "--class", "autumn")
    assert "No student is called 'c'" in term.adjust("c", "--excuse", "--class", "spring", exits=2)
    assert "no decision number" in term.cli("undo", "decision", extension, "--class", "autumn", exits=2)
    assert "no import number" in term.cli("undo", "import", "1", "--class", "autumn", exits=2)
    assert "extended" not in term.cli("history", "--class", "autumn")
    assert (scores(), scores("results/classes/autumn")) == ({"a": "5", "b": "0.6"}, {"a": "4.25", "c": "5"})

    term.cli("undo", "import", "1", "--class", "spring")
    term.cli("grade", "--regrade", "--class", "autumn")
    assert (scores(), scores("results/classes/autumn")) == ({}, {"a": "4.25", "c": "5"})
    sizes = [line.split("\t")[::2] for line in term.cli("class", "list").splitlines()]
    assert sizes == [["spring", "0 students"], ["autumn", "2 students"]]


def test_a_copy_takes_the_staff_and_the_policy_and_shifts_the_dates_but_takes_no_students(term):
    term.grade({blackboard("a", 4): RIGHT})
    term.adjust("--all", "--extend", "30")
    with open_class(Place(Path("results"))) as book:
        add_person(book, "head", "instructor")
        assignments.change_class(book, {"late_percent_per_day": 25}, "head")
    assert "goes with --copy" in term.cli("class", "new", "next", "--shift", "7", exits=2)
    said = term.cli("class", "new", "next", "--copy", "attention")
    assert "7 days later, and start on Tue 11 Mar 2031" in said and "Its staff: head" in said
    # The clocks change in that week, and the work is still due at 22:00.
    term.grade({blackboard("b", 11): RIGHT, blackboard("c", 12): RIGHT}, "--class", "next")
    assert (scores(), scores("results/classes/next")) == ({"a": "5"}, {"b": "5", "c": "3.75"})


def test_only_the_feedback_pages_that_changed_are_written(term, monkeypatch):
    def pages_made(*arguments):
        made.clear()
        term.cli(*arguments)
        return made

    def record(course, view):
        made.append(view.id)
        return make_page(course, view)

    term.grade({blackboard(login, 6): RIGHT for login in "abc"})
    made, make_page = [], pages.feedback_page
    monkeypatch.setattr(pages, "feedback_page", record)
    assert pages_made("adjust", "b", "--extend", "1", "--reason", "ill") == ["b"]
    assert "extended by 1 day" in Path("results/feedback/b.html").read_text()
    assert pages_made("grade", "d.zip", "--lesson", "5.3") == []
    Path("results/feedback/c.html").unlink()
    assert pages_made("grade") == ["c"]
    assert pages_made("adjust", "a", "--drop", "--reason", "left") == []
    assert sorted(path.stem for path in Path("results/feedback").iterdir()) == ["b", "c"]
