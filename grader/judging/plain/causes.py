"""Gives each failed test its cause, and flags the failures that may not be the student's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.judging import notes
from grader.judging.libraries import LACKS_LIBRARY, MissingLibraries
from grader.judging.plain.marking import NOT_JUDGED, doubt_about, doubt_about_files, listed, why_refused
from grader.judging.plain.mistakes import Signature, failures_in, named_mistakes
from grader.judging.plain.records import Reports, TestReport
from grader.protocol.messages import Raised, Skipped
from grader.results import CheckResult, LessonResult, Mistake
from grader.source.work import Work

_MAX_FLAGS = 10


@dataclass
class Marked:
    checks: list[CheckResult] = field(default_factory=list)
    subject_points: float = 0  # for each Subject that has none of its own
    mistakes: list[Mistake] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def add_to(self, result: LessonResult) -> None:
        result.checks += self.checks
        result.mistakes += self.mistakes
        result.lacks = sorted({*result.lacks, *self.lacks})
        for flag in self.flags:
            result.flag(flag)


def explain(
    marked: Marked, outcomes: Reports, known: Sequence[Signature], course: Course, lesson: Lesson, work: Work
) -> None:
    named = named_mistakes(failures_in(outcomes), known)
    missing, program = MissingLibraries(course, work, lesson), work.program(lesson.module)
    broken = {fault.definition: fault for fault in program.faults}
    doubts: dict[str, list[str]] = {}
    refused = next((why_refused(x.raised) for x in marked.skipped if x.raised and x.raised.was_refused), None)
    for position, check in enumerate(marked.checks):
        if check.status != "failed":
            continue
        report, function, causes = outcomes[check.id], check.function, check.causes
        if doubt := doubt_about(report) or refused or (lesson.is_project and doubt_about_files(report)):
            doubts.setdefault(doubt, []).append(check.id)
            causes = [NOT_JUDGED]
        elif lacks := _not_installed(report, lesson) or _libraries_behind(report, missing):
            marked.lacks = sorted({*marked.lacks, *lacks})
            causes = [LACKS_LIBRARY]
        elif _undefined(report) in broken:
            causes = [notes.syntax_cause(program, broken[_undefined(report)])]
        elif check.id in named:
            function, causes = named[check.id].function, [named[check.id].cause]
        marked.checks[position] = replace(check, causes=causes)
        mistakes = [Mistake(each.id, function, each.message, each.next) for each in causes if not (doubt or lacks)]
        marked.mistakes += [each for each in mistakes if each not in marked.mistakes]
    for why, keys in list(doubts.items())[:_MAX_FLAGS]:
        marked.flags.append(f"{listed(keys)} could not be judged, and earned nothing for now: {why}")
    if marked.lacks:
        marked.flags.append(
            f"The code needs {' and '.join(marked.lacks)}, which is not installed here, and grading imports none of "
            "the student's files by that name. So the mark may be too low. If it is a library, staff can install it "
            "and grade again."
        )


def _not_installed(report: TestReport, lesson: Lesson) -> set[str]:
    """Where files are imported whole, a missing library shows as just that."""
    name = (report.raised.name or "") if report.raised and "ModuleNotFoundError" in report.raised.kinds else ""
    return {name} if name and (lesson.is_project or lesson.run == "together") else set()


def _undefined(report: TestReport) -> str:
    return report.fault.detail if report.fault and report.fault.kind == "undefined" else ""


def _libraries_behind(report: TestReport, missing: MissingLibraries) -> set[str]:
    raised = report.raised
    culprit = raised.frames[0].function.partition(".")[0] if raised and raised.frames else _undefined(report)
    return missing.behind(culprit, raised or Raised(["Undefined"], "")) if culprit else set()
