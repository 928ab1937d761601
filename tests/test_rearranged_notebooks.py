"""Imported notebooks whose cells were pasted, moved or edited, and test cells with IPython's commands."""

import random
from contextlib import closing, suppress

import pytest
from handing_in import read
from helpers import write_files
from test_nbgrader_import import answer, cell, checks, notebook

from grader.judging.judge import Judge, Settings
from grader.platforms.nbgrader.importing import import_assignment

# Each question uses the names of the others again, so a test is right only in its own place.
QUESTIONS = [
    [cell("data = [1, 2, 3]", "data-1", locked=True), answer("sum", "result = sum(data)"), checks("t1", "assert result == 6", 2)],
    [cell("data = [4, 9]", "data-2", locked=True), answer("top", "result = max(data)"), checks("t2", "assert result == 9 and len(data) == 2", 3)],
    [cell("data = [7, 5]", "data-3", locked=True), answer("sort", "data.sort()"), checks("t3", "assert data == [5, 7]", 4)],
]  # fmt: skip
FIRST, SECOND, THIRD = QUESTIONS
PAGE = [*FIRST, *SECOND, *THIRD]
TIMED = [
    answer("double", "def double(n):\n    return 2 * n"),
    checks("line", "%timeit -n1 -r1 assert double(2) == 4"),
    checks("whole", "%%timeit -n 1\nassert double(2) == 4"),
    checks("inside", "for n in (1, 2):\n    %timeit assert double(n) == n + n"),
    checks("once", "%time assert double(2) == 4"),
    checks("value", "assert double(2) == 4\n%timeit double(0)"),
    checks("shows", "%matplotlib inline\nassert double(2) == 4"),
]
NOT_RUN = {
    "bash": "%%bash\ntest -f answer.txt",
    "shell": "!test -f answer.txt\nassert True",
    "script": "%run checker.py",
    "python": "%%python\nassert False",
    "set-up": "%%timeit n = double(2)\nassert n == 4",
    "timing": "took = %timeit -o double(2)\nassert True",
    "exported": "get_ipython().system('test -f answer.txt')",
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    root = tmp_path_factory.mktemp("rearranged")
    commands = [*TIMED, *(checks(name, code) for name, code in NOT_RUN.items())]
    write_files(root / "source/a", {"page.ipynb": notebook(PAGE), "commands.ipynb": notebook(commands)})
    return import_assignment(root, "a", root / "course")


@pytest.fixture(scope="module")
def result_of(imported):
    course = imported.course
    with closing(Judge(Settings(course, "cpu"))) as judge:

        def result_of(cells, lesson="page"):
            submission = read({f"{lesson}.ipynb": notebook(cells)}, course)
            return judge.grade(submission, [course.lesson(lesson)]).lessons[lesson]

        yield result_of


def without_id(original):
    return original | {"metadata": {}}


def edited(original, text):
    return original | {"source": text}


@pytest.mark.parametrize(
    "cells",
    [
        [*PAGE, FIRST[0]],
        [*FIRST, *SECOND, THIRD[0], THIRD[1], THIRD[2], SECOND[0]],
        [*FIRST[:2], FIRST[2], *SECOND, FIRST[0], FIRST[1], FIRST[2], *THIRD],
        [*FIRST, FIRST[2], *SECOND, *THIRD],
        [*FIRST, *SECOND, without_id(FIRST[0]), *THIRD],
        [*SECOND, *FIRST, *THIRD],
        [*THIRD, *SECOND, *FIRST],
        [*FIRST, edited(FIRST[2], "print(result)"), *SECOND, *THIRD],
        [*FIRST, *SECOND, THIRD[0], edited(FIRST[0], "data.reverse()"), THIRD[2]],
    ],
    ids=["data last", "other data last", "question twice", "test twice", "copy with no id", "swapped", "reversed", "test's copy rewritten", "data's copy rewritten"],
)  # fmt: skip
def test_a_page_that_passes_from_top_to_bottom_gets_full_marks(result_of, cells):
    result = result_of(cells)
    assert (result.score, result.flags) == (9, [])


def passed_from_top_to_bottom(cells):
    names, passed = {}, set()
    for each in cells:
        with suppress(Exception):
            exec(each["source"], names)
            passed.add(each["metadata"]["nbgrader"]["grade_id"])
    return passed & {"t1", "t2", "t3"}


def test_however_cells_are_pasted_and_moved_a_test_that_passes_earns_its_points_or_a_flag(result_of):
    for seed in range(60):
        chance = random.Random(seed)
        cells = [each for question in chance.sample(QUESTIONS, 3) for each in question]
        for _ in range(chance.randrange(1, 4)):
            taken = chance.choice(cells) if chance.random() < 0.6 else cells.pop(chance.randrange(len(cells)))
            cells.insert(chance.randrange(len(cells) + 1), taken)
        result, passed = result_of(cells), passed_from_top_to_bottom(cells)
        earned = {name for name, mark in result.marks_by_function().items() if mark}
        assert earned <= passed, seed
        assert sorted(flag.split()[2] for flag in result.flags) == sorted(passed - earned), seed


def test_copies_of_a_test_are_not_so_many_guesses(result_of):
    guesses = [each for guess in (6, 5) for each in (cell(f"result = {guess}"), FIRST[2])]
    result = result_of([*guesses, *SECOND, *THIRD])
    assert (result.score, ["more than once" in flag for flag in result.flags]) == (7, [True])


def test_an_answer_typed_into_a_test_cell_is_flagged(result_of):
    result = result_of([FIRST[0], edited(FIRST[2], f"result = sum(data)\n{FIRST[2]['source']}"), *SECOND, *THIRD])
    assert (result.score, ["edits" in flag for flag in result.flags]) == (7, [True])


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("%store -r result", "%store"),
        ("lines = !echo 6\nresult = int(lines[0])", "lines = !echo"),
        ("result = _", "feature of IPython"),
        ("import asyncio\nresult = await asyncio.sleep(0, 6)", "feature of IPython"),
        ("!pip install numpy\n%timeit sum(data)", None),
    ],
)
def test_what_only_ipython_can_run_is_flagged_if_it_may_have_cost_marks(result_of, code, said):
    result = result_of([FIRST[0], cell(code), FIRST[2], *SECOND, *THIRD])
    assert (result.score, [said in flag for flag in result.flags]) == (7, [True] if said else [])


def test_a_timed_assertion_tells_right_from_wrong(result_of):
    wrong = [answer("double", "def double(n):\n    return 3 * n"), *TIMED[1:]]
    assert [result_of(cells, "commands").score for cells in (TIMED, wrong)] == [6, 0]


def test_a_test_cell_whose_command_cannot_run_is_marked_by_hand(imported):
    assert [each.id for each in imported.course.lesson("commands").asked] == list(NOT_RUN)
    assert sum("which grading does not run" in remark for remark in imported.remarks) == len(NOT_RUN)
