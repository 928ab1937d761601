"""The confined process in which real pytest runs a suite together with a student's code."""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO

import msgspec
import pytest

from grader.judging.plain.fingerprint import Fingerprint, changes_to_tests
from grader.judging.plain.records import OUTSIDE_TESTS, Began, Finished, FromHost, RunTogether, TestReport
from grader.judging.plain.suite_reporter import SuiteReporter, warm_up
from grader.protocol.messages import Frame, Raised
from grader.runtime.live import randomness
from grader.runtime.performer import describe_error
from grader.runtime.repository import import_from
from grader.sandbox import protocol
from grader.sandbox.inside.child import settle
from grader.sandbox.libraries import preload
from grader.sandbox.protocol import Ready, Start, Talk
from grader.sandbox.readable import STARTUP


def prepare(libraries: tuple[str, ...]) -> Callable[[IO[bytes], IO[bytes]], None]:
    confine = None
    if sys.platform == "linux":
        from grader.sandbox.inside.confinement import Confinement

        import_module("grader.sandbox.inside.startup.sitecustomize")
        confine = Confinement(processes=True).apply_under_keeper
    preload(libraries)
    warm_up()
    return partial(_serve, confine, Fingerprint())


def _serve(
    confine: Callable[..., None] | None, fingerprint: Fingerprint, requests: IO[bytes], replies: IO[bytes]
) -> None:
    start = msgspec.msgpack.decode(protocol.receive(requests), type=Start)
    try:
        settle(start, confine and partial(confine, [requests.fileno(), replies.fileno()]), lambda: None)
    except Exception as error:
        protocol.send(replies, Ready(problem=f"{type(error).__name__}: {error}"[:1000]))
        return
    protocol.send(replies, Ready())
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix=".tmp")  # pytest collects no hidden folder.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin", os.defpath])
    turn = msgspec.msgpack.decode(protocol.receive(requests), type=Talk).turn
    _Run(msgspec.msgpack.decode(turn, type=RunTogether), fingerprint, replies).run()


class _Run(SuiteReporter):
    def __init__(self, asked: RunTogether, fingerprint: Fingerprint, replies: IO[bytes]) -> None:
        super().__init__(Path.cwd(), asked.collection, self._say)
        self._asked, self._fingerprint, self._replies = asked, fingerprint, replies
        self._theirs = {str(self._folder / name): f"{asked.prefix}{name}" for name in asked.students_files}
        self.is_beside_the_code = True

    def _say(self, message: FromHost) -> None:
        protocol.send(self._replies, Talk(msgspec.msgpack.encode(message)))

    def run(self) -> None:
        import_from(self._asked.roots)
        first = [str(STARTUP)] * (sys.platform == "linux")
        os.environ["PYTHONPATH"] = os.pathsep.join([*first, *sys.path[: len(self._asked.roots)]])
        randomness.seed(0)
        try:
            self.run_pytest(self._run_tests)
        except BaseException as error:  # A conftest.py has imported code that exits.
            self.note_failure(error)
        self._say(self.report)
        self._say(Finished())

    def _run_tests(self, keys: list[str], items: list[pytest.Item]) -> None:
        outside = self.report
        left = [(key, item) for key, item in zip(keys, items, strict=True) if key not in self._asked.done]
        outside.uses = self._changes(items)
        self._say(outside)
        for position, (key, item) in enumerate(left, 1):
            self._say(Began(key))
            self.report = TestReport(key)
            self.run_test(item, left[position][1] if position < len(left) else None)
            self._say(self.report)
        self._say(TestReport(OUTSIDE_TESTS, uses=self._changes(items)))
        self._say(Finished())
        os._exit(0)  # All that pytest has left to do is to tidy up.

    def _changes(self, items: list[pytest.Item]) -> set[str]:
        of_tests = changes_to_tests(items[0].config, self.is_a_test_file, self._folder) if items else ()
        return {*self._fingerprint.changes(), *of_tests}

    def is_a_test_file(self, filename: str) -> bool:
        return filename not in self._theirs and super().is_a_test_file(filename)

    def raised_by_student(self, error: BaseException) -> Raised | None:
        raised = describe_error(error, self._theirs)
        if isinstance(error, SyntaxError) and error.filename in self._theirs:
            raised.frames.append(Frame(self._theirs[error.filename], error.lineno or 0, "<module>"))
        return raised if raised.frames else None
