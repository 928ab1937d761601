"""Runs an assignment's source and released notebooks, to find the test cells that an instructor must know of."""

import re
from collections.abc import Iterator
from contextlib import closing

from grader.course import Course, Lesson
from grader.errors import NoSandbox
from grader.judging.cells.grading import CellTests
from grader.judging.judge import Judge, Settings

Obstacles = dict[tuple[str, str], str]  # why a test cell or a question cannot be run, by notebook stem and name


def try_out(course: Course) -> tuple[Obstacles, list[str]]:
    """In the sandbox, since that is where the cells must work. Also gives cautions about the cells that do."""
    obstacles: Obstacles = {}
    cautions: list[str] = []
    with closing(_judge(course)) as judge:
        for lesson in course.lessons:
            if lesson.points:
                cells = judge.suite.cells(lesson.id)
                obstacles |= {(lesson.stem, name): why for name in lesson.points if (why := cells.obstacle(name))}
                cautions += _cautions(lesson, cells, [name for name in lesson.points if not cells.obstacle(name)])
    return obstacles, cautions


def _judge(course: Course) -> Judge:
    try:
        return Judge(Settings(course, "cpu"))
    except NoSandbox:  # All that runs here is the instructor's own code.
        return Judge(Settings(course, "cpu", trusted=True))


def _cautions(lesson: Lesson, cells: CellTests, names: list[str]) -> Iterator[str]:
    kinds = {
        "An untouched notebook earns marks from": [name for name in names if cells.starter_earns(name)],
        "A student's own == or < decides": [
            name for name in names if any(cells.reference[cell.id].compared_by_child for cell in cells.shares(name))
        ],
        "A marker is misspelt, so students can read the hidden tests in": [
            name for name in names if any(re.search(r"(?i)BEGIN +HIDDEN", cell.released) for cell in cells.shares(name))
        ],
    }
    return (f"{lesson.id}: {what} {', '.join(found)}." for what, found in kinds.items() if found)
