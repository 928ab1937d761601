"""What a class's grades add up to, and how each cell reads. It is for staff."""

from collections import Counter
from functools import cached_property
from statistics import mean, median

from grader.course import Lesson
from grader.gradebook import models
from grader.gradebook.grade_rows import Cell, StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.results import as_mark


def cell_mark(cell: Cell) -> str:
    """Return the number in a cell, or "" where only its `cell_state` is shown."""
    return as_mark(cell.score) if cell.has_mark and not cell.is_empty else ""


def cell_state(cell: Cell) -> str:
    """Say in a word or two what is special about a cell, or return "" if it is an ordinary mark."""
    states = {
        "Excused": cell.excused,
        "Being graded": cell.pending,
        "Needs review": cell.flags,
        "Not taken": cell.left_out,
        "Not due": cell.status == "not_due",
        "Missing": cell.is_missing,
        "To mark": cell.awaiting,
        "Set by hand": cell.overridden,
        "Late": cell.late_percent is not None,
    }
    return next((state for state, holds in states.items() if holds), "")


class Summary:
    """The figures that the terminal, the report and the server's pages all give for one table."""

    def __init__(self, table: GradeTable) -> None:
        self.table = table

    def total_of(self, row: StudentGrades) -> str:
        """Return a student's total, with its maximum if that is not the usual one."""
        if not row.has_total:
            return ""
        usual = row.max_score == self.table.max_score
        return as_mark(row.score) if usual else f"{as_mark(row.score)} of {as_mark(row.max_score)}"

    @cached_property
    def percentages(self) -> list[float]:
        return [percent for row in self.table if (percent := row.percent) is not None]

    @property
    def mean(self) -> float:
        return mean(self.percentages)

    @property
    def median(self) -> float:
        return median(self.percentages)

    @property
    def tenths(self) -> Counter[int]:
        """How many students' totals are in each tenth of the range."""
        return Counter(min(9, int(percent // 10)) for percent in self.percentages)

    def mean_on(self, lesson: Lesson) -> tuple[float, int]:
        """Return a lesson's mean, and how many marks it covers."""
        marks = self.table.marks_on(lesson)
        return sum(marks) / (len(marks) or 1), len(marks)

    @cached_property
    def flagged(self) -> list[StudentGrades]:
        return [row for row in self.table if row.own_flags or any(cell.needs_review for cell in row.cells.values())]

    @cached_property
    def unmarked(self) -> list[StudentGrades]:
        return [row for row in self.table if any(cell.awaiting for cell in row.cells.values())]

    @property
    def has_untimed_work(self) -> bool:
        """Whether the late policy could not be applied to some work, because its download gave no time."""
        return any(cell.untimed for row in self.table for cell in row.cells.values())

    @cached_property
    def gpus(self) -> set[str | None]:
        """The real GPUs that the results were made on. None stands for the simulation."""
        numbers = [self.table.book.assignments[each.id].pk for each in self.table.lessons]
        grades = models.Grade.objects.filter(assignment__in=numbers).exclude(result=None)
        return set(grades.values_list("result__gpu", flat=True).distinct())
