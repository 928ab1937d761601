"""The rows and cells of a `GradeTable`."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from grader.results import LessonResult, flags_by_lesson


class Student(NamedTuple):
    """The columns of a student's enrolment that tables show."""

    number: int
    username: str
    name: str
    email: str
    sections: list[str]
    listed: bool
    doubt: str

    def __str__(self) -> str:
        return f"{self.username} {self.name}".strip()


class Cell(LessonResult, kw_only=True):
    """One student's mark for one lesson, without the checks behind it."""

    has_work: bool = False
    pending: bool = False
    accepted: bool = False
    late_percent: float | None = None
    untimed: bool = False
    extended: bool = False
    deadline: datetime | None = None  # theirs, with any extension
    submission: int | None = None
    revision: int = 0

    @property
    def is_missing(self) -> bool:
        """Whether required work is overdue, and nobody has decided anything about that."""
        return self.status == "missing" and not (self.optional or self.excused or self.overridden or self.accepted)

    @property
    def is_only_a_bonus(self) -> bool:
        return self.status == "graded" and self.score > 0 and not (self.raw_score or self.has_work or self.overridden)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing here to mark or to upload."""
        return not self.excused and (self.left_out or self.status == "not_due" or self.is_missing)

    @property
    def needs_review(self) -> bool:
        return bool(self.flags) and not self.pending


@dataclass
class StudentGrades:
    """One row of the table."""

    student: Student
    cells: dict[str, Cell]  # by lesson
    score: float
    max_score: float  # of the lessons that count for them
    raw_score: float
    has_total: bool  # False while nothing of theirs has a mark, or all is excused
    total_overridden: bool
    own_flags: list[str]  # about who they are, or their total
    is_in_doubt: bool = False  # One of those is about who they are.
    has_counted_work: bool = False  # They have work or a mark on a lesson that is in the total.

    @property
    def flags(self) -> list[str]:
        return [*flags_by_lesson(dict(self.cells)), *self.own_flags]

    @property
    def awaiting(self) -> list[str]:
        return [f"{lesson} {question}" for lesson, cell in self.cells.items() for question in cell.awaiting]

    @property
    def handed_in_nothing(self) -> bool:
        """Whether they owe some lesson, and have no work and no mark on any. An excusal alone is not work."""
        cells = [cell for cell in self.cells.values() if cell.has_work or not cell.excused]
        return not self.total_overridden and bool(cells or not self.cells) and all(cell.is_empty for cell in cells)

    @property
    def percent(self) -> float | None:
        """Their total as a percentage, if they are among those whom the class's mean and median cover."""
        if not (self.has_total and self.max_score and (self.has_counted_work or self.total_overridden)):
            return None
        return 100 * self.score / self.max_score
