"""A self-check's result, laid out for its page. It is from public inputs, so all of its evidence may be shown."""

from dataclasses import dataclass

from grader.feedback.stages import Progress, progress_of
from grader.results import CheckResult, LessonResult

NO_SELF_CHECK = "This lesson has no self-check. Hand in your work to have it graded."


@dataclass(frozen=True)
class PartVerdict:
    name: str
    progress: Progress
    attempted: bool

    @property
    def is_done(self) -> bool:
        return all(check.status == "passed" for check in self.progress.checks)

    @property
    def failures(self) -> list[CheckResult]:
        return self.progress.failures


@dataclass(frozen=True)
class Verdict:
    parts: list[PartVerdict]
    notes: list[str]
    has_code: bool

    @property
    def is_done(self) -> bool:
        return bool(self.parts) and all(part.is_done for part in self.parts)

    @property
    def headline(self) -> str:
        left = [part for part in self.parts if not part.is_done]
        if not self.parts:
            return NO_SELF_CHECK if self.has_code else "No work on this lesson was found."
        if not left:
            return "All checks pass."
        failing = next((part for part in left if part.attempted), None)
        onward = f"{failing.name} does not pass yet." if failing else f"Next, write {left[0].name}."
        return f"{len(self.parts) - len(left)} of {len(self.parts)} done. {onward}"


def verdict_of(result: LessonResult) -> Verdict:
    parts = []
    for name in result.marks_by_function():
        checks = result.checks_of(name)
        parts.append(PartVerdict(name, progress_of(checks), any(check.status != "not_attempted" for check in checks)))
    return Verdict(
        parts,
        [each for each in (*result.flags, *result.notes) if each != NO_SELF_CHECK],
        result.status not in ("missing", "flagged"),
    )
