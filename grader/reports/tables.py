"""Writes tables in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

from grader.gradebook.decision_text import decisions_in_force
from grader.gradebook.grade_rows import Cell, StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.results import as_mark


def as_csv(rows: Iterable[Sequence[str]], delimiter: str = ",", quote_all: bool = False) -> str:
    table = io.StringIO()
    writer = csv.writer(table, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    return table.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula. A lone dash is Moodle's "none"."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and cell != "-" else cell


def grades_csv(table: GradeTable, with_absent: bool = False) -> list[list[str]]:
    """Return the rows of grades.csv, the header first. By default it leaves out those who never handed anything in."""
    lessons = [each.id for each in table.lessons]
    header = ["id", "name", "score", "max_score", "raw_score", *lessons, "missing", "flags", "adjustments"]
    decisions = decisions_in_force(table.book, table.students)
    rows = (row for row in table if with_absent or row.student.number not in table.absent)
    return [header, *(_grades_row(row, decisions[row.student.number]) for row in rows)]


def _has_no_work(cell: Cell) -> bool:
    return (cell.status == "missing" or cell.is_only_a_bonus) and not cell.optional


def _grades_row(row: StudentGrades, decisions: Sequence[str]) -> list[str]:
    """What nobody could grade has an empty cell, which is not the same as 0."""
    totals = [as_mark(number) if row.has_total else "" for number in (row.score, row.max_score, row.raw_score)]
    return [
        row.student.username,
        row.student.name,
        *totals,
        *(cell.shown for cell in row.cells.values()),
        " ".join(lesson for lesson, cell in row.cells.items() if _has_no_work(cell)),
        " | ".join([*row.flags, *(f"{each} awaits marking." for each in row.awaiting)]),
        " | ".join(decisions),
    ]
