"""The one record of how a piece of work did, from which every report and export is made."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

Status: TypeAlias = Literal["graded", "not_attempted", "missing", "flagged", "not_due"]
# In the order in which a self-check leads through them.
Stage: TypeAlias = Literal["the idea", "batches", "options", "the edges"]
# The expected matrix and the student's, where the result is weights or a mask. None stands for NaN.
Picture: TypeAlias = tuple[list[list[float | None]], list[list[float | None]]]


def as_mark(number: float) -> str:
    return f"{round(number, 2) + 0:.2f}".rstrip("0").rstrip(".")


class Place(Struct, frozen=True):
    """A line of the code as it was graded."""

    module: str
    line: int


class Cause(Struct, frozen=True, omit_defaults=True):
    """Why a check failed, and a next step that does not give the answer away."""

    id: str
    message: str
    next: str
    at: Place | None = None
    helper: tuple[str, str] | None = None  # the lesson and function whose fault this is, if not the checked one's


NOT_ATTEMPTED = Cause("not-attempted", "Not attempted yet.", "Read its docstring, then replace the raise line.")


class Mistake(Struct, frozen=True):
    id: str
    function: str
    message: str
    next: str


class Evidence(Struct, frozen=True, omit_defaults=True):
    """The failing call, as text. For a hidden check this shows hidden inputs."""

    call: str
    expected: str
    yours: str
    where: str = ""
    printed: str = ""
    at: Place | None = None  # the student's line that raised
    picture: Picture | None = None


class CheckResult(Struct, frozen=True, omit_defaults=True):
    function: str
    id: str
    title: str
    # A check is blocked if all that it would try rests on one that failed. Short of passing, it may earn a part.
    status: Literal["passed", "failed", "blocked", "not_attempted"]
    score: float
    max_score: float
    causes: list[Cause] = []
    evidence: Evidence | None = None
    example: Evidence | None = None  # of a hidden check: the same failure on public inputs, fit to show the student
    stage: Stage | None = None  # of a self-check's claim; it bears on no mark

    @property
    def story(self) -> tuple[str, ...]:
        """Checks with the same story fail for the same reason, and one of them is enough to show."""
        own = [self.id.partition("[")[0]] if self.function == "tests" and not self.causes else []  # Each says its own.
        return self.function, *own, *(cause.id for cause in self.causes)


class LessonResult(Struct):
    status: Status
    score: float
    max_score: float
    mistakes: list[Mistake] = []
    checks: list[CheckResult] = []
    notes: list[str] = []  # repairs and choices that the grader made
    flags: list[str] = []  # what a person must decide
    lacks: list[str] = []  # libraries that a graded call needed, and that are not installed
    sources: dict[str, str] = {}  # by module; only if another reading of the files counted, and not the usual one
    awaiting: list[str] = []  # written questions that nobody has marked
    # Set by the gradebook, where `score` becomes the mark after lateness and adjustments.
    raw_score: float | None = None
    excused: bool = False
    overridden: bool = False
    optional: bool = False

    @property
    def left_out(self) -> bool:
        """It is optional, and was not begun."""
        return self.optional and self.status in ("missing", "not_attempted") and not self.overridden

    @property
    def has_mark(self) -> bool:
        """Whether there is a mark. There is none for work that is not due yet, or a 0 that waits on a decision."""
        if self.excused or self.status == "not_due":
            return False
        return self.status != "flagged" or self.score > 0 or self.overridden

    @property
    def shown(self) -> str:
        """The mark as it reads everywhere. It is empty while there is none."""
        if self.excused:
            return "EX"
        if self.left_out:
            return "not taken"
        if self.status == "not_due":
            return "not due"
        return as_mark(self.score) if self.has_mark else ""

    def flag(self, reason: str) -> None:
        self.status = "flagged"
        self.flags.append(reason)

    def distinct_failures(self) -> list[CheckResult]:
        firsts: dict[tuple[str, ...], CheckResult] = {}
        for check in self.checks:
            if check.status == "failed":
                firsts.setdefault(check.story, check)
        return list(firsts.values())

    def marks_by_function(self) -> dict[str, float]:
        """The raw marks, rounded so that they add up to the lesson's."""
        marks: dict[str, float] = {}
        earned = 0.0
        for function in dict.fromkeys(check.function for check in self.checks):
            before, earned = earned, earned + sum(check.score for check in self.checks_of(function))
            marks[function] = round(round(earned, 2) - round(before, 2), 2)
        return marks

    def checks_of(self, function: str) -> list[CheckResult]:
        return [check for check in self.checks if check.function == function]


def flags_by_lesson(lessons: Mapping[str, LessonResult]) -> list[str]:
    """List each flag once, after the lessons that have it."""
    flagged: dict[str, list[str]] = {}
    for lesson, result in lessons.items():
        for flag in result.flags:
            flagged.setdefault(flag, []).append(lesson)
    return [
        f"{'All lessons' if len(ids) == len(lessons) > 1 else ', '.join(ids)}: {flag}" for flag, ids in flagged.items()
    ]


class StudentResult(Struct):
    id: str
    score: float
    max_score: float
    flags: list[str]
    lessons: dict[str, LessonResult]
    raw_score: float
    name: str = ""

    @classmethod
    def of(cls, student: str, lessons: dict[str, LessonResult]) -> "StudentResult":
        """Add up the judge's results. Optional lessons stand outside the total, unless they are all that there is."""
        counted = [result for result in lessons.values() if not result.optional] or list(lessons.values())
        score, most = round(sum(each.score for each in counted), 2), round(sum(each.max_score for each in counted), 2)
        return cls(student, score, most, flags_by_lesson(lessons), lessons, score)
