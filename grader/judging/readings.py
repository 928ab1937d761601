"""Before a mark that is short of full stands: could the student's files mean something that earns more?"""

import sys
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grader.course import Lesson
from grader.course.manifest import TESTS
from grader.errors import GraderFault
from grader.results import LessonResult
from grader.source.imports import modules_reached
from grader.source.newer_syntax import line_with_newer_syntax
from grader.source.parsing import place_of
from grader.source.records import Submission

Grade = Callable[[Submission, Sequence[Lesson]], dict[str, LessonResult]]


def settle(result: LessonResult, submission: Submission, lesson: Lesson, grade: Grade) -> LessonResult:
    """`result` is that of `submission.sources`. Other readings are graded only while one could earn more."""
    handed = submission.about(lesson.id)
    doubts = [] if _is_full(result) else _newer_syntax(lesson, submission.sources)
    for reading in handed.readings:
        if _is_full(result):
            break
        sources = submission.sources | reading.sources
        other = grade(replace(submission, sources=sources), [lesson])[lesson.id]
        if other.score > result.score and reading.counts:
            other.notes.append(f"What counts is {reading.label}, which earns more.")
            other.sources = modules_reached(lesson.module, sources)
            result, other = other, result
        elif other.score > result.score:
            doubts.append(f"{reading.label} was not graded, but would earn {other.score:g} and not {result.score:g}.")
        if not (_is_full(result) or _is_full(other)):  # Neither mark can be trusted while one reading is in doubt.
            unsure = [flag for flag in other.flags if flag not in result.flags] + _newer_syntax(lesson, sources)
            doubts += [f"In another reading of the files: {flag}" for flag in unsure if flag not in doubts]
            result.lacks = sorted({*result.lacks, *other.lacks})
    if not _is_full(result):
        for doubt in dict.fromkeys(doubts + handed.caveats + _passed_before(result, handed.passed)):
            result.flag(doubt)
    return result


def _is_full(result: LessonResult) -> bool:
    return bool(result.checks) and all(check.status == "passed" for check in result.checks)


def _newer_syntax(lesson: Lesson, sources: dict[str, str]) -> list[str]:
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    try:
        lines = {name: line_with_newer_syntax(text) for name, text in modules_reached(lesson.module, sources).items()}
    except GraderFault as fault:
        return [f"The code may need a newer Python than grading's {python}: {fault}. Install attnlab again."]
    return [
        f"{module}.py, {place_of(sources[module], line)}, needs a newer Python than grading's {python}, so the mark "
        "may be too low. Grade it again under a newer one."
        for module, line in lines.items()
        if line
    ]


def _passed_before(result: LessonResult, passed: list[str]) -> list[str]:
    """A hidden check may fairly cost a little. A failure that the self-check would show means other code ran."""

    def would_fail(name: str) -> bool:
        checks = result.checks_of(name)
        earned, worth = sum(check.score for check in checks), sum(check.max_score for check in checks)
        # Hidden plain tests may ask for much more than the public ones do.
        return not earned or (earned < worth / 2 and name != TESTS) or any(check.example for check in checks)

    if not (names := ", ".join(filter(would_fail, passed))):
        return []
    return [
        f"The student's own self-check passed {names}, but the code that was handed in fails. It may have been "
        "changed since, or rely on a deleted cell, or on a file or library that grading lacks."
    ]
