"""The ways to run a lesson's plain tests. Each takes one person's work to a report on every test."""

from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.judging.plain.hosts import Hosts
from grader.judging.plain.marking import doubt_about, listed
from grader.judging.plain.records import OUTSIDE_TESTS, Job, Reports, TestReport
from grader.judging.plain.repository import Repository
from grader.judging.plain.running import WHOLE, Host
from grader.protocol.messages import Load
from grader.protocol.runner import Runner
from grader.sandbox import SandboxRunner
from grader.source.work import Work

# A replay leaves out the tests that would make it slow. A student's code may take more turns than the reference's.
_REPLAYED_TURNS, _REPLAYED_SECONDS, _MORE_TURNS = (500, 10_000), 1, 4


class TestRunner(Protocol):
    """`reference` is how the reference did on the same tests. It is empty for the reference itself."""

    def run(self, work: Work, runner: Runner, reference: Reports) -> Reports: ...


class Beside:
    """A self-check of one file, whose code the tests import as under ordinary pytest."""

    def __init__(self, course: Course, lesson: Lesson, host: Host) -> None:
        self._course, self._lesson, self._host = course, lesson, host

    def run(self, work: Work, runner: Runner, reference: Reports) -> Reports:
        return self._host.beside(work.load_request(self._lesson), str(self._course.exercises))


class Isolated:
    """The tests run in a host, and reach the code in the sandbox through stand-ins."""

    def __init__(self, hosts: Hosts, lesson: Lesson, tests: Path | Repository) -> None:
        self._hosts, self._lesson, self._tests = hosts, lesson, tests

    def run(self, work: Work, runner: Runner, reference: Reports, job: Job = WHOLE) -> Reports:
        assert isinstance(runner, SandboxRunner)
        lesson, tests = self._lesson, self._tests
        if isinstance(tests, Path):
            host, load = self._hosts.host(lesson, tests), work.load_request(lesson)
        else:
            host = self._hosts.of_project(tests)
            load = Load([], "", {}, lesson=lesson.id, files=tests.files_of(work), roots=tests.roots)
        if reference:
            return host.on_student(runner, load, reference, job=job)
        return host.on_reference(runner, load, job=job)


class RunsTogether:
    """The tests run under real pytest, in the sandbox with the code."""

    def __init__(self, course: Course, hosts: Hosts, lesson: Lesson, tests: Path | Repository) -> None:
        self._course, self._hosts, self._lesson, self._tests = course, hosts, lesson, tests

    def run(self, work: Work, runner: Runner, reference: Reports) -> Reports:
        if isinstance(tests := self._tests, Path):
            withheld = runner.withheld if isinstance(runner, SandboxRunner) else frozenset()
            tests = Repository.around(self._course, self._lesson, tests, withheld)
        try:
            return self._hosts.together().run(tests, tests.files_of(work), reference)
        finally:
            if not self._hosts.sandbox:  # A student may edit any file before their next self-check.
                self._hosts.close()


class Audit:
    """Looks for signs that tests which ran together with the code did not earn their passes."""

    def __init__(self, isolated: Isolated, right: Work, trusted: Runner, reference: Reports) -> None:
        self._isolated, self._right, self._trusted, self._reference = isolated, right, trusted, reference

    @cached_property
    def _replayed(self) -> Reports:
        """How the reference does when it is isolated, on the tests that it also passes when treated as a student's."""
        quick = {key for key, each in self._reference.items() if each.passed and each.seconds < _REPLAYED_SECONDS}
        job = replace(WHOLE, only=quick, max_turns=_REPLAYED_TURNS)
        first = self._isolated.run(self._right, self._trusted, {}, job)
        passed = {key for key, report in first.items() if key and report.passed}
        again = self._isolated.run(self._right, self._trusted, first, replace(job, only=passed)) if passed else {}
        return {key: report for key, report in first.items() if not key or (key in again and again[key].passed)}

    def covered(self) -> set[str]:
        """Return the tests that can be replayed."""
        return {key for key, report in self._replayed.items() if key and report.passed}

    def signs(self, work: Work, runner: Runner, reports: Reports) -> list[str]:
        outside = reports.get(OUTSIDE_TESTS, TestReport(OUTSIDE_TESTS))
        signs = [f"the code {each[:200]}" for each in sorted(outside.uses - self._reference[OUTSIDE_TESTS].uses)]
        claimed = {key for key in self.covered() if key in reports and reports[key].passed}
        # A test that times a call can fail by chance, so one failure proves nothing.
        failed = self._disproved(work, runner, claimed)
        if failed and (failed := failed & self._disproved(work, runner, claimed)):
            signs.append(f"{listed(sorted(failed))} passed together with the code, but not when run apart from it")
        return signs

    def _disproved(self, work: Work, runner: Runner, claimed: set[str]) -> set[str]:
        turns = _MORE_TURNS * _REPLAYED_TURNS[0], _MORE_TURNS * _REPLAYED_TURNS[1]
        job = replace(WHOLE, only=claimed, max_turns=turns)
        again = self._isolated.run(work, runner, self._replayed, job) if claimed else {}
        return {key for key in claimed if (report := report_on(key, again)) and _is_disproved(report)}


def report_on(key: str, reports: Reports) -> TestReport | None:
    """Return a test's report, or else that of the file, folder or suite which could not be loaded."""
    path = key.partition("::")[0]
    wholes = (reports.get(each) for each in (path, *(x.as_posix() for x in Path(path).parents), OUTSIDE_TESTS))
    return reports.get(key) or next((each for each in wholes if each and not each.passed), None)


def _is_disproved(report: TestReport) -> bool:
    """Honest code may fail apart for what isolation cannot do: it is slower, and the child may start no process."""
    if report.fault:
        return report.fault.kind not in ("unsupported", "timeout", "memory")
    return not (report.passed or doubt_about(report))
