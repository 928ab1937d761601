"""The judge's side of tests that run together with a student's code. Their reports are that process's word."""

import time
from contextlib import closing

import msgspec

from grader.course.files import Files
from grader.judging.plain.records import (
    OUTSIDE_TESTS,
    Began,
    Fault,
    FromHost,
    Reports,
    RunTogether,
    TestReport,
)
from grader.judging.plain.repository import Repository
from grader.judging.plain.running import time_share
from grader.sandbox import Sandbox
from grader.sandbox.connection import Connection, Stopped
from grader.sandbox.protocol import Talk

_PROGRAM = "grader.judging.plain.together_child"
_COLLECTING_SHARE = 3  # of the time limits, to import the code and all the tests
_MAX_TESTS = 50_000
_MAX_STOPS = 100
_messages = msgspec.msgpack.Decoder(FromHost)


class Together:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._launcher = sandbox.launcher_of(_PROGRAM)
        self._child: Connection | None = None

    def run(self, repository: Repository, files: Files, reference: Reports) -> Reports:
        """After a crash or a hang, it goes on with the next test in new processes."""
        lesson, reports = repository.lesson, Reports()
        tree, prefix = self.sandbox.tree(repository.name, repository.given), lesson.file * lesson.is_project
        for _ in range(_MAX_STOPS):
            asked = RunTogether(repository.collection, repository.roots, list(files), prefix, set(reports))
            with closing(self.sandbox.connect_in(tree, lesson.id, with_processes=self._launcher)) as self._child:
                self._child.scratch.add(files)
                if _follow(self._child, asked, reports, reference):
                    break
        return reports

    def interrupt(self) -> None:
        """From another thread. The run in progress then ends with a GraderFault."""
        if child := self._child:
            child.kill()


def _follow(child: Connection, asked: RunTogether, reports: Reports, reference: Reports) -> bool:
    """Add one process's reports, and say whether there is nothing left for another to do."""
    key, began, changes = OUTSIDE_TESTS, time.monotonic(), reports.get(OUTSIDE_TESTS, TestReport("")).uses
    child.watchdog.start(_COLLECTING_SHARE)
    try:
        child.send(Talk(msgspec.msgpack.encode(asked)))
        while True:
            match message := _receive(child):
                case Began() if _is_expected(message.key, reports, reference):
                    key, began = message.key, time.monotonic()
                    reports[key] = TestReport(key, key, "failed")
                    child.watchdog.start(time_share(key, reports, reference, child.limits))
                case TestReport() if message.key == OUTSIDE_TESTS:
                    reports.setdefault(OUTSIDE_TESTS, message).uses = changes = changes | message.uses
                case TestReport() if message.key == key or (not (key or message.passed) and len(reports) < _MAX_TESTS):
                    message.seconds, reports[message.key] = time.monotonic() - began, message
                case Began() | TestReport():
                    raise child.interference()
                case _:
                    return True
    except Stopped as stopped:
        reports[key] = TestReport(key, key, fault=Fault(stopped.stop.kind, stopped.stop.reason))
        reports.setdefault(OUTSIDE_TESTS, TestReport(OUTSIDE_TESTS)).uses |= changes
        return key == OUTSIDE_TESTS


def _is_expected(key: str, reports: Reports, reference: Reports) -> bool:
    """Each new test gets time of its own, so the code must not be able to announce them without end."""
    return bool(key) and key not in reports and len(reports) < (2 * len(reference) + 100 if reference else _MAX_TESTS)


def _receive(child: Connection) -> FromHost:
    try:
        if isinstance(reply := child.receive(), Talk):
            message: FromHost = _messages.decode(reply.turn)
            # Only the judge finds other faults. Their details reach feedback, and could carry a hidden test out.
            if not isinstance(message, TestReport) or message.fault in (None, Fault("unwritten")):
                return message
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    raise child.interference()
