"""From the tests' reports to marks, and to what a student and an instructor are told."""

import math
import re
from collections.abc import Sequence

from grader.course import Lesson
from grader.course.manifest import TESTS
from grader.errors import UserError
from grader.judging.evidence import where_raised
from grader.judging.plain.records import Fault, Reports, TestReport
from grader.protocol.messages import Raised, sounds_refused
from grader.results import Cause, CheckResult, Evidence
from grader.source.work import Work

NOT_JUDGED = Cause("not-judged", "This test could not be judged automatically.", "Your instructor will look at it.")
RAISES = Cause(
    "raises", "Your code raises an error in this test.", "Call it as the test's title describes, and read the error."
)
_STOPS = {
    "timeout": (
        "it ran out of time",
        "Look for a loop whose condition never becomes false, or for something that waits.",
    ),
    "memory": (
        "it ran out of memory",
        "Look for something that is far larger than it needs to be, or never stops growing.",
    ),
    "crash": ("it exited or crashed", "Remove anything that exits or touches the system."),
}
_SAME_PROCESS = re.compile(r"\b(runpy|run_module|reload|getsource\w*|__file__|asdict|astuple|pickle)\b")
ABOUT_TOGETHER = (
    'With run = "together", any test that passes under plain pytest can be used. The code can then read the hidden '
    "tests, and a forged pass is looked for and flagged, where isolated tests make it impossible."
)
_ALWAYS_EQUAL = Cause(
    "always-equal", "Your comparison says yes where it must say no.", "Compare what the two objects hold."
)


def shares(
    lesson: Lesson, tests: Sequence[TestReport], subjects: int, strictly: bool
) -> tuple[dict[str, float], float]:
    """Each test's points, and those of a Subject that has no points of its own. Only hidden marks need add up."""
    marked = {test.key: test.points for test in tests if test.points is not None and strictly}
    if odd := [key for key, points in marked.items() if not (math.isfinite(points) and points >= 0)]:
        raise UserError(f"{odd[0]} must be marked with a number that is not negative, as in @pytest.mark.points(2).")
    left, others = lesson.shared_points - sum(marked.values()), len(tests) - len(marked) + subjects
    if marked and (left < -1e-6 or (left > 1e-6) != bool(others)):
        rest = f"leaves nothing for the other {others}" if others else "is not all of them"
        raise UserError(
            f"{lesson.id} has {lesson.shared_points:g} points for tests, and the marked ones have "
            f"{sum(marked.values()):g}, which {rest}. Each case of a parametrized test counts."
        )
    share = left / others if others else 0.0
    return {test.key: marked.get(test.key, share) for test in tests}, share


def counted(reports: Reports) -> list[TestReport]:
    """Of the reference's reports. A test that is skipped there, or is expected to fail, is worth nothing."""
    return [report for key, report in reports.items() if key and (report.status != "skipped" or report.fault)]


def check_of(
    test: TestReport, report: TestReport, worth: float, hidden: bool, bans: Sequence[str], work: Work
) -> CheckResult:
    """`test` is the reference's report, and `report` the student's."""
    number = test.key.partition("[")[2].removesuffix("]")
    case = f" (case {number})" if hidden and number else f" [{test.case}]" if test.case else ""
    about = TESTS, test.key, test.title + case
    if report.passed:
        return CheckResult(*about, "passed", worth, worth)
    if report.fault and report.fault.kind == "unwritten":
        return CheckResult(*about, "not_attempted", 0.0, worth)
    cause = cause_of(report.fault, bans) if report.fault else RAISES if report.raised and hidden else None
    return CheckResult(*about, "failed", 0.0, worth, [cause] if cause else [], evidence_of(report, work))


def cause_of(fault: Fault, bans: Sequence[str]) -> Cause:
    """In our own words alone, since code that has seen hidden values could put them in its own."""
    if fault.kind in _STOPS:
        what, step = _STOPS[fault.kind]
        return Cause(fault.kind, f"Your code did not finish: {what}.", step)
    if fault.kind == "banned":
        what = next((what for what in bans if fault.detail.startswith(what)), "a library")
        message = f"The work is handed to {what}, which this lesson asks you to build."
        return Cause("banned-call", message, "Write that step from simpler operations.")
    if fault.kind == "undefined":
        step = "Check its name against the starter's, and that it is not indented inside something else."
        return Cause("not-defined", f"The file does not define {fault.detail}.", step)
    return _ALWAYS_EQUAL if fault.kind == "always-equal" else NOT_JUDGED


def evidence_of(report: TestReport, work: Work) -> Evidence:
    said = (report.fault and report.fault.detail) or report.message or "it was skipped" * (report.status == "skipped")
    where, at = where_raised(report.raised, work) if report.raised else ("", None)
    return Evidence(report.line, "", said, where, report.printed.rstrip(), at=at)


def doubt_about(report: TestReport) -> str | None:
    """Why a failure may not be the student's."""
    if report.fault and report.fault.kind in ("unsupported", "undecidable"):
        return report.fault.detail
    if report.needs_lending and not report.passed:
        return f"the code uses {report.needs_lending}, which needs @pytest.mark.lend on the test"
    if not report.passed and (report.raised.was_refused if report.raised else sounds_refused(report.message)):
        return why_refused(report.raised or report.message)
    return None


def doubt_about_files(report: TestReport) -> str | None:
    """The student's own machine may have the file or the folder that their code missed here."""
    if report.raised and report.raised.frames and "FileNotFoundError" in report.raised.kinds:
        said = str(report.raised)[:200]
        return f"the code needs a file or folder that was not handed in, or was hidden or empty ({said})"
    return None


def why_refused(error: Raised | str) -> str:
    said = (error.refusal if isinstance(error, Raised) else "") or str(error)
    return f"the sandbox may have refused it a file, a process or the network ({said[:200]})"


def summary(report: TestReport) -> str:
    line, message = (" ".join(text.split())[:300] for text in (report.line, report.message))
    return f"`{line}` gives {message}" if line else message or (report.fault.detail if report.fault else "")


def why_it_cannot_run(reference: TestReport, is_together: bool = False) -> str:
    """A sentence for the author, about a test that the reference does not pass."""
    if not is_together and (used := _SAME_PROCESS.search(f"{reference.line} {reference.message}")):
        return f"it uses {used[0]}, which needs the code in the test's own process"
    if doubt := doubt_about(reference):
        return doubt
    if reference.fault:
        return f"the reference ends with the fault {reference.fault.kind!r}: {reference.fault.detail}".rstrip(": ")
    said = summary(reference)
    if is_together:
        return f"the reference fails it: {said}"
    return (
        f"the reference fails it: {said}. If it passes under plain pytest, it relies on sharing a process with the "
        "code, as a patched library or a tight timing does"
    )


def unsupported_tests(reference: Reports, is_together: bool) -> list[str]:
    """One sentence for each reason."""
    reasons: dict[str, list[str]] = {}
    for report in counted(reference):
        if not report.passed:
            reasons.setdefault(why_it_cannot_run(report, is_together), []).append(report.key)
    return [f"{listed(keys)} cannot be used: {why}." for why, keys in reasons.items()]


def decided_by_child(reference: Reports) -> list[str]:
    return list(dict.fromkeys(key.partition("[")[0] for key, report in reference.items() if report.compared_by_child))


def listed(keys: list[str]) -> str:
    return ", ".join(keys[:3]) + f" and {len(keys) - 3} more" * (len(keys) > 3)
