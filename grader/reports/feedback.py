"""What became of each graded function, fit to show its author: these types have no place for a hidden input."""

from msgspec import Struct

from grader.feedback.failure import describe_failure
from grader.results import Cause, CheckResult, Evidence, LessonResult, Picture, Place


class Example(Struct, frozen=True):
    """The failure again, from a process that has seen public inputs only."""

    call: str
    expected: str
    yours: str
    where: str
    printed: str
    picture: Picture | None


class Failure(Struct, frozen=True):
    title: str
    causes: list[Cause]
    example: Example | None
    places: list[Place]


class Loss(Struct, frozen=True):
    title: str
    points: float
    blocked: bool  # it rests on a check that failed


class Part(Struct, frozen=True):
    name: str
    score: float
    max_score: float
    attempted: bool
    failures: list[Failure]
    losses: list[Loss]


def parts_of(result: LessonResult) -> list[Part]:
    failures, parts = result.distinct_failures(), []
    for name, score in result.marks_by_function().items():
        checks = result.checks_of(name)
        lost = [check for check in checks if check.status != "passed"]
        parts.append(
            Part(
                name,
                score,
                sum(check.max_score for check in checks),
                any(check.status != "not_attempted" for check in checks),
                [_failure(check) for check in failures if check.function == name],
                [Loss(check.title, check.max_score - check.score, check.status == "blocked") for check in lost],
            )
        )
    return parts


def _failure(check: CheckResult) -> Failure:
    seen = check.example
    example = Example(seen.call, seen.expected, seen.yours, seen.where, seen.printed, seen.picture) if seen else None
    places = [cause.at for cause in check.causes] + [seen.at if seen else None]
    return Failure(check.title, check.causes, example, [place for place in places if place])


def function_feedback(lesson_id: str, function: str, result: LessonResult) -> str:
    """As plain text."""
    part = next((part for part in parts_of(result) if part.name == function), None)
    if part is None or not part.attempted:
        return "Not attempted." if part else "No work on this was found."
    return "\n\n".join(failure_as_text(lesson_id, function, each) for each in part.failures) or "Every check passes."


def failure_as_text(lesson_id: str, function: str, failure: Failure) -> str:
    seen = failure.example
    shown = Evidence(seen.call, seen.expected, seen.yours, seen.where, seen.printed) if seen else None
    return describe_failure(
        lesson_id, "", CheckResult(function, "", failure.title, "failed", 0, 0, failure.causes, shown)
    )
