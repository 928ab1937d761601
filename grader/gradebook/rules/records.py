"""The facts that a mark is worked out from, as plain records."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct

from grader.intake.stamps import Stamp
from grader.judging.digests import digest
from grader.results import LessonResult

UNREAD = "unread"  # in place of the hash of work that was still waiting for the grader when a decision was made

Kind: TypeAlias = Literal[
    # About a lesson. "total" overrides the total of several, and "points" go to one function of one attempt.
    "override",
    "total",
    "bonus",
    "points",
    "excuse",
    "extend",
    "submitted",
    "accept",
    # About who a student is. "confirm" says that they belong in the class, although no roster lists them.
    "match",
    "same",
    "confirm",
    "rename",
    "drop",
    "restore",
]


class Origin(Struct, frozen=True):
    """Where an attempt came from, and the evidence of when."""

    system: str
    label: str
    stamp: Stamp | None
    sequence: int | None
    marked_late: bool
    arrival: int
    saved: float
    received: datetime
    sent_as: list[str]
    group: str
    authors: int
    flags: list[str]  # for staff


class Found(Struct, frozen=True):
    """What reading an attempt found for one lesson, without the code itself."""

    evaluation: int
    has_code: bool
    begun: bool
    code_digest: str
    notes: list[str]
    flags: list[str]  # about the student's own files, and fit to show them
    answers: dict[str, str]  # by question


class SavedResult(Struct):
    """The judge's result, with the lesson's points at the time and the GPU that it ran on."""

    result: LessonResult
    parts: dict[str, float]
    gpu: str | None


@dataclass(eq=False)
class HandIn:
    """One attempt at one lesson."""

    submission: int
    attempt: int
    origin: Origin
    found: Found | None = None  # None until it has been read and graded
    graded: SavedResult | None = None
    result_number: int | None = None
    is_released: bool = False
    held: tuple[float, float] | None = None  # a released mark, and the mark that it stands in for

    @property
    def has_code(self) -> bool:
        return bool(self.found and self.found.has_code)

    @property
    def file_flags(self) -> list[str]:
        return self.found.flags if self.found else []

    @property
    def has_work(self) -> bool:
        """Whether it is more than a starter. An attempt that has not been read yet is taken to be."""
        return self.found is None or self.found.begun or bool(self.graded and self.graded.result.score)

    def digest(self, *later_flags: str) -> str:
        """Return a hash that changes when there is something new for staff to look at, or "" if there is nothing."""
        flags = [*self.file_flags, *self.origin.flags, *later_flags]
        if not (self.has_work or flags):
            return ""
        return digest(self.found.code_digest if self.found else self.attempt, flags)


class Decision(Struct, frozen=True):
    """An adjustment, as it bears on one student and one lesson. The fields are explained in its two tables."""

    kind: Kind
    reason: str = ""
    author: str = ""
    section: str | None = None
    points: float | None = None
    out_of: float | None = None
    above_maximum: bool = False
    time: datetime | None = None
    days: float | None = None
    key: str = ""
    lesson: str = ""
    attempt: int | None = None
    work: str = ""
    through: int = 0
    flags: list[str] | None = None
    number: int = 0  # of the adjustment

    def scaled(self, maximum: float) -> float:
        """Return the mark that it sets, as the same share of today's maximum."""
        return round(min(maximum, (self.points or 0.0) * maximum / (self.out_of or maximum)), 2)


class GivenMark(Struct, frozen=True):
    """A marker's mark for a written answer."""

    number: int
    items: list[str]  # the keys of the rubric's items that apply
    points: float  # on top of those
    out_of: float  # the question's points at the time
    from_full: bool  # It starts from the question's points, and not from 0.
    comment: str
    author: str


class RubricItem(Struct, frozen=True):
    """One line of a question's rubric."""

    key: str
    text: str
    points: float
    author: str = ""  # empty for a line of course.toml that nobody has changed
    seed: float | None = None  # its points in course.toml, if it came from there
    retired: bool = False  # It is no longer offered.


class MistakeRuling(Struct, frozen=True):
    """A comment or credit for everyone who made one named mistake."""

    function: str
    mistake: str
    message: str  # empty if it holds however the mistake was worded
    comment: str
    credit: float
    author: str
