"""The judge's hold on a test host: it starts runs, relays their turns to the sandbox, and keeps them within limits."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
import psutil
from msgspec.structs import replace

from grader.course import Limits
from grader.errors import GraderFault
from grader.judging.plain.records import (
    OUTSIDE_TESTS,
    Began,
    Fault,
    FromHost,
    Halt,
    Job,
    Reports,
    Setup,
    Started,
    TestReport,
)
from grader.protocol.messages import Load, Stop
from grader.protocol.runner import SHORT_SHARE
from grader.sandbox import SandboxRunner, protocol
from grader.sandbox.connection import Stopped
from grader.sandbox.launch import Launched, Launcher
from grader.sandbox.protocol import Talk
from grader.sandbox.scratch import Provided
from grader.sandbox.watchdog import OneProcess, Watchdog

_messages = msgspec.msgpack.Decoder(FromHost)
_TESTS_OWN_SHARE = 3  # of the time limits, for a test's own work in grading
_SLOWER_THAN_REFERENCE = 10
_LIBRARY_MB = 512
WHOLE = Job("")  # every test, for as long as it takes


class Host:
    def __init__(
        self, launcher: Launcher, setup: Setup, limits: Limits, tree: Provided | None = None, shared: Sequence[str] = ()
    ) -> None:
        """A project's children start in a copy of its `tree`, and may read the `shared` paths."""
        self._load = partial(SandboxRunner.load, tree=tree, shared=shared)
        self._launcher = launcher
        self._setup = setup
        self._limits = limits
        self._process: Launched | None = None
        self._current: _Run | None = None

    def on_reference(self, runner: SandboxRunner, load: Load, given: bytes = b"", job: Job = WHOLE) -> Reports:
        self._load(runner, load)
        return self._run(replace(job, given=given), runner, {})

    def on_student(
        self, runner: SandboxRunner, load: Load, reference: Reports, given: bytes = b"", job: Job = WHOLE
    ) -> Reports:
        """Tests that were never reached have no report, but OUTSIDE_TESTS always has."""
        job = replace(job, known={key: report.uses for key, report in reference.items()}, given=given)
        self._load(runner, load)
        reports = self._run(job, runner, reference)
        for operator in ("eq", "contains"):
            _void_if_it_never_says_no(operator, reports, reference)
        if doubted := [report for report in reports.values() if report.passed and report.changed_arguments]:
            # Zeroing an input would make 0 the right answer. So these must also pass with their data kept from change.
            self._load(runner, load)
            again = self._run(replace(job, protect=True), runner, reference)
            for report in doubted:
                if not (report.key in again and again[report.key].passed):
                    report.fault = Fault("undecidable", "it passes only because the code changes the test's data")
        return reports

    def beside(self, load: Load, folder: str) -> Reports:
        """A self-check."""
        return self._run(Job(folder, load=load), None, {})

    def _run(self, job: Job, runner: SandboxRunner | None, reference: Mapping[str, TestReport]) -> Reports:
        """After a crash or a hang, it goes on with the next test in new processes."""
        reports: Reports = {}
        while True:
            run = self._current = _Run(runner, self._limits, reference, reports)
            try:
                scratch = runner.converse() if runner else None
            except Stopped as stopped:
                return reports | {OUTSIDE_TESTS: TestReport(OUTSIDE_TESTS, fault=_fault(stopped.stop))}
            this = replace(job, done=set(reports) - {OUTSIDE_TESTS})
            if job.max_turns:
                used = sum(report.turns for report in reports.values())
                this = replace(this, max_turns=(job.max_turns[0], job.max_turns[1] - used))
            this = replace(this, folder=str(scratch.path), stamps=scratch.stamps) if scratch else this
            try:
                if not run.follow(self._started(), this):
                    self.close()
            except BaseException:
                self.close()
                raise
            if not run.was_cut_short or set(reports) - {OUTSIDE_TESTS} == this.done:
                return reports

    def interrupt(self) -> None:
        """From another thread. The run in progress then ends with a GraderFault."""
        if run := self._current:
            run.interrupt()

    def _started(self) -> Launched:
        if self._process is None:
            self._process = self._launcher.launch()
            protocol.send(self._process.requests, self._setup)
        return self._process

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            for stream in (process.requests, process.replies):
                with contextlib.suppress(OSError):
                    stream.close()
            with contextlib.suppress(GraderFault):
                process.end()


class _Run:
    """One fork of the host."""

    def __init__(
        self, runner: SandboxRunner | None, limits: Limits, reference: Mapping[str, TestReport], reports: Reports
    ) -> None:
        self._runner = runner
        self._limits = limits
        self._reference = reference
        self._reports = reports
        self._key = OUTSIDE_TESTS
        self._fork: psutil.Process | None = None
        self._is_interrupted = False
        self.was_cut_short = False

    def interrupt(self) -> None:
        self._is_interrupted = True
        with contextlib.suppress(psutil.Error):
            if self._fork:
                self._fork.kill()

    def follow(self, host: Launched, job: Job) -> bool:
        """Whether the host can take another job."""
        try:
            protocol.send(host.requests, job)
            started = _messages.decode(protocol.receive(host.replies))
            assert isinstance(started, Started)
            self._fork = psutil.Process(started.pid)
            memory = self._fork.memory_info().rss + (self._limits.memory_mb + _LIBRARY_MB) * 2**20
            watchdog = Watchdog(OneProcess(started.pid), None, self._limits, memory)
        except (OSError, EOFError) as error:
            raise GraderFault("the process that runs the tests did not start") from error
        except psutil.Error:  # It was so quick that it has ended.
            watchdog = None
        try:
            self._relay(host, watchdog)
        except (OSError, EOFError):
            if self._is_interrupted:
                raise GraderFault("the tests were interrupted") from None
            stop = (watchdog and watchdog.stop) or Stop("crash", "it ended the Python process")
            fault = (
                Fault("undecidable", f"the test's own process ended: {stop.reason}") if self._runner else _fault(stop)
            )
            self._reports[self._key] = TestReport(self._key, self._key, fault=fault)
            self.was_cut_short = True
            return False
        finally:
            self._fork = None
            if watchdog:
                watchdog.close()
            if self._runner:
                self._runner.allow(None)
                if self.was_cut_short:
                    self._runner.close()  # It may be waiting for a callback's answer.
        return hasattr(os, "fork")

    def _relay(self, host: Launched, watchdog: Watchdog | None) -> None:
        runner, began = self._runner, time.monotonic()
        while True:
            match _messages.decode(protocol.receive(host.replies)):
                case Talk(turn) if runner and watchdog:
                    watchdog.is_idle = True
                    try:
                        reply: Talk | Halt = Talk(runner.talk(turn))
                    except Stopped as stopped:
                        reply = Halt(stopped.stop)
                    watchdog.is_idle = False
                    protocol.send(host.requests, reply)
                case Began(key):
                    self._key, began = key, time.monotonic()
                    share = time_share(key, self._reports, self._reference, self._limits)
                    if runner:
                        runner.allow(share)
                    if watchdog:
                        watchdog.start(_TESTS_OWN_SHARE if runner else share)
                case TestReport() as report:
                    known = self._reports.get(report.key)
                    self._reports[report.key] = known if known and report.passed else report
                    report.seconds = time.monotonic() - began
                    self.was_cut_short |= report.is_last
                case _:
                    return


def time_share(
    key: str, so_far: Mapping[str, TestReport], reference: Mapping[str, TestReport], limits: Limits
) -> float:
    """The time limit is paid in full once. After that a test gets a little, or far more than the reference took."""
    if key == OUTSIDE_TESTS or not any(each.fault and each.fault.kind == "timeout" for each in so_far.values()):
        return 1
    needed = reference[key].seconds * _SLOWER_THAN_REFERENCE if key in reference else 0
    return min(1, max(SHORT_SHARE, needed / limits.cpu_seconds))


def _fault(stop: Stop) -> Fault:
    return Fault(stop.kind, stop.reason)


def _void_if_it_never_says_no(operator: str, reports: Reports, reference: Reports) -> None:
    """If it had the chance and never took it, its yes is worth nothing. Two constants are equal, too."""
    pairs = [(report, reference[key]) for key, report in reports.items() if key in reference]
    chances = [not said_yes for report in reports.values() for said_yes in report.controls if operator == "eq"]
    chances += [
        report.passed or operator in report.said_no
        for report, right in pairs
        if operator in right.said_no and not (report.fault or report.raised)
    ]
    data = [report.in_place_of_objects for report, right in pairs if operator in right.said_yes and report.passed]
    if len(data) > 1 and all(data) and any(right.controls for _, right in pairs):
        chances.append(len(set().union(*data)) > 1)
    if chances and not any(chances):
        for report, right in pairs:
            if operator in report.said_yes or (report.passed and operator in right.said_yes):
                report.fault = report.fault or Fault("always-equal")
