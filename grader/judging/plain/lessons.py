"""A lesson's plain tests, public or hidden, from one person's work to marks and causes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.course.manifest import TESTS
from grader.course.projects import answers_in, has_hidden_tests
from grader.course.starters import answer_names, known_starter
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue
from grader.errors import UserError
from grader.judging import notes
from grader.judging.plain import marking
from grader.judging.plain.causes import Marked, explain
from grader.judging.plain.hosts import Hosts
from grader.judging.plain.mistakes import Signature, failures_in
from grader.judging.plain.records import OUTSIDE_TESTS, Fault, Reports, TestReport
from grader.judging.plain.repository import Repository
from grader.judging.plain.runners import Audit, Beside, Isolated, RunsTogether, TestRunner, report_on
from grader.protocol.runner import Runner
from grader.results import LessonResult
from grader.source.attempted import is_attempted, sets_new_values
from grader.source.tampering import tampering_flag
from grader.source.work import Work

_MAX_TOLD = 3
_UNWRITTEN = TestReport(OUTSIDE_TESTS, fault=Fault("unwritten"))
_NEVER_RUN = TestReport(OUTSIDE_TESTS, fault=Fault("undecidable", "it was never run"))


class _Chosen(NamedTuple):
    """The tests that count for a lesson."""

    runner: TestRunner
    reference: Reports  # A self-check goes without it.
    is_public: bool
    audit: Audit | None = None


class PlainTests:
    def __init__(
        self, course: Course, hidden: bool, hosts: Hosts, trusted: Runner, recorded: Callable[[Lesson], list[Signature]]
    ) -> None:
        """`recorded` gives how the known mistakes fail the tests, in a copy of the course that lacks their code."""
        self._recorded = recorded
        self._course = course
        self._hidden = hidden
        self._hosts = hosts
        self._trusted = trusted
        self._chosen = cache(self._choose) if hosts.sandbox else self._choose
        self.signatures = cache(self._signatures)

    def mark(self, lesson: Lesson, work: Work, runner: Runner, subjects: int = 0) -> Marked:
        """`subjects` is how many Subjects share the lesson's points with the tests."""
        if not lesson.shared_points:
            return Marked()
        if not (chosen := self._chosen(lesson.id)):
            if self._hidden and not subjects:
                raise UserError(f"{lesson.id} has {lesson.shared_points:g} points for tests, but no test that runs.")
            return Marked(subject_points=lesson.shared_points / (subjects or 1))
        is_blank, reference = self._is_blank(lesson, work), chosen.reference
        reports = {} if is_blank and reference else chosen.runner.run(work, runner, reference)
        outside = reports.get(OUTSIDE_TESTS) or TestReport(OUTSIDE_TESTS)
        tests = marking.counted(reference or reports)
        if not (tests or outside.passed):
            tests = [replace(outside, title="the tests can be loaded")]
        points, share = marking.shares(lesson, tests, subjects, strictly=self._hidden)
        outcomes = {x.key: _UNWRITTEN if is_blank else _outcome(x, reports, bool(reference), lesson) for x in tests}
        bans = [ban.what for ban in self._course.bans(lesson)]
        checks = [
            marking.check_of(test, outcomes[test.key], points[test.key], self._hidden, bans, work) for test in tests
        ]
        if self._hidden and chosen.is_public and _imports_whole_files(lesson):  # There is nothing to keep from them.
            checks = [replace(check, example=check.evidence) for check in checks]
        is_by_statement = reference and reports and not _imports_whole_files(lesson)
        marked = Marked(checks, share, skipped=list(runner.skipped) if is_by_statement else outside.skipped)
        if any(check.status == "failed" for check in checks):
            explain(marked, outcomes, self.signatures(lesson.id), self._course, lesson, work)
        if chosen.audit and reports and (signs := chosen.audit.signs(work, runner, reports)):
            marked.flags.append(tampering_flag(signs))
        return marked

    def _is_blank(self, lesson: Lesson, work: Work) -> bool:
        if lesson.is_project:
            return not work.files(lesson)
        program, starter = work.program(lesson.module), known_starter(self._course, lesson)
        names = answer_names(self._course, lesson)
        if not (program.tree or program.faults):
            return True
        is_begun = any(is_attempted(program, name, starter) for name in names) or sets_new_values(program, starter)
        return bool(names) and not is_begun

    def reference(self, lesson: Lesson) -> Reports:
        return chosen.reference if lesson.shared_points and (chosen := self._chosen(lesson.id)) else {}

    def audit(self, lesson: Lesson) -> Audit | None:
        return chosen.audit if lesson.shared_points and (chosen := self._chosen(lesson.id)) else None

    def _choose(self, lesson_id: str) -> _Chosen | None:
        course, hosts, lesson = self._course, self._hosts, self._course.lesson(lesson_id)
        for tests, is_public in self._candidates(lesson):
            runner: TestRunner = (isolated := Isolated(hosts, lesson, tests))
            if lesson.run == "together" or (lesson.is_project and not hosts.sandbox):
                runner = RunsTogether(course, hosts, lesson, tests)
            elif not hosts.sandbox and isinstance(tests, Path):
                runner = Beside(course, lesson, hosts.host(lesson, tests))
            if not hosts.sandbox:
                return _Chosen(runner, {}, is_public)
            reports = runner.run(right := self._right_work(lesson), self._trusted, {})
            if not (outside := reports[OUTSIDE_TESTS]).passed:
                name = tests.name if isinstance(tests, Path) else f"The tests of {lesson.id}"
                raise UserError(f"{name} cannot be loaded: {marking.doubt_about(outside) or marking.summary(outside)}.")
            if marking.counted(reports):
                is_audited = self._hidden and lesson.run == "together"
                return _Chosen(
                    runner, reports, is_public, Audit(isolated, right, self._trusted, reports) if is_audited else None
                )
        return None

    def _candidates(self, lesson: Lesson) -> list[tuple[Path | Repository, bool]]:
        """List the tests that could count, the first choice first, and say of each whether students have them."""
        course = self._course
        if lesson.is_project:
            return [
                (Repository.of(course, lesson, self._hidden), not (self._hidden and has_hidden_tests(course, lesson)))
            ]
        files = [*[course.hidden_checks(lesson)] * self._hidden, course.public_checks(lesson)]
        return [(file, file == files[-1]) for file in files if file.is_file()]

    def _right_work(self, lesson: Lesson, source: str | None = None) -> Work:
        """Return the reference, or with `source` a version of it."""
        course = self._course
        if lesson.is_project:
            return Work(course, {lesson.module: ""}, files={lesson.id: answers_in(course.reference(lesson), lesson)})
        source = source or read_text(course.reference(lesson))
        references = {each.module: course.reference(each) for each in course.lessons if each.is_script}
        others = {module: read_text(path) for module, path in references.items() if module in source and path.is_file()}
        return Work(course, others | {lesson.module: source})

    def _signatures(self, lesson_id: str) -> list[Signature]:
        lesson = self._course.lesson(lesson_id)
        if not self._course.mistakes():
            return self._recorded(lesson)
        chosen = self._chosen(lesson_id) if lesson.shared_points else None
        catalogue, found = Catalogue(self._course), []
        for mistake in (each for each in catalogue.mistakes if each.lesson.id == lesson_id):
            if chosen and mistake.cause and (source := catalogue.source(lesson, [mistake])):
                reports = chosen.runner.run(self._right_work(lesson, source), self._trusted, chosen.reference)
                found.append(Signature(mistake.function, mistake.cause, failures_in(reports)))
        return found

    def add_examples(self, result: LessonResult, lesson: Lesson, work: Work, runner: Runner) -> None:
        """Of public tests: shows how they fail, in a hidden result. `runner` has seen nothing hidden."""
        lost = {
            check.id: position
            for position, check in enumerate(result.checks)
            if check.function == TESTS and check.status == "failed" and not check.example
        }
        if not (lesson.shared_points and lost) or any(
            cause.id == "timeout" for check in result.checks for cause in check.causes
        ):
            return
        public = self.mark(lesson, work, runner)
        failed = [
            check
            for check in public.checks
            if check.status == "failed" and check.evidence and marking.NOT_JUDGED not in check.causes
        ]
        others = []
        for check in failed:
            if check.id in lost:
                result.checks[lost[check.id]] = replace(result.checks[lost[check.id]], example=check.evidence)
            elif check.evidence:
                others.append(
                    f"The public test '{check.title}' fails too: {check.evidence.yours.splitlines()[0][:300]}"
                )
        result.notes += others[:_MAX_TOLD]
        if notes.SOMETHING_SKIPPED in result.notes and (told := notes.skipped_notes(work, lesson, public.skipped)):
            place = result.notes.index(notes.SOMETHING_SKIPPED)
            result.notes[place : place + 1] = told


def _imports_whole_files(lesson: Lesson) -> bool:
    """Otherwise the code is run statement by statement, and one that fails is left out."""
    return lesson.is_project or lesson.run == "together"


def _outcome(test: TestReport, reports: Reports, is_the_references: bool, lesson: Lesson) -> TestReport:
    report, is_together = report_on(test.key, reports) or _NEVER_RUN, lesson.run == "together"
    if is_the_references and not test.passed and not (is_together and report.passed):
        return TestReport(test.key, fault=Fault("unsupported", marking.why_it_cannot_run(test, is_together)))
    return report
