"""The tests' side of a conversation with a child: how a driver reaches the student's code, and reports on it."""

import builtins
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from io import StringIO  # by name, since a test may patch it
from typing import IO, Any, NoReturn, TypeVar

import msgspec

from grader.judging.plain.files import FileWatch
from grader.judging.plain.guard import Guarded
from grader.judging.plain.records import OUTSIDE_TESTS, Began, Fault, Halt, Job, Setup, TestEnded, TestReport
from grader.protocol import steps
from grader.protocol.conversation import News
from grader.protocol.messages import MAX_TEXT
from grader.runtime.live import randomness
from grader.runtime.live.serving import PATCHABLE
from grader.sandbox import protocol
from grader.sandbox.protocol import Talk

T = TypeVar("T")
_from_judge = msgspec.msgpack.Decoder(Talk | Halt)


class Student(Guarded):
    """Use it inside `with student.test(key)`. After a fault, its methods raise TestEnded, which is no Exception."""

    def __init__(self, setup: Setup, job: Job, requests: IO[bytes], replies: IO[bytes]) -> None:
        super().__init__(job, setup.provided_modules)
        self._requests, self._replies = requests, replies
        self._modules: dict[str, Any] = {}
        self._warnings: list[tuple[str, str]] = []
        self._files = FileWatch(setup, job, self)
        self._turns = 0
        self.unwritten_at_import: Callable[[], Any] | None = None  # gives what stands for the result of such a call
        if job.load is None:
            sys.addaudithook(self._files.on_audit)

    @contextmanager
    def test(self, key: str, title: str = "", is_one_turn: bool = False) -> Iterator[TestReport]:
        """The driver fills in how the test went, and the report is sent at the end. Tests do not nest.

        If it does nothing here but ask the child, then the judge is woken only for that.
        """
        protocol.send(self._replies, Began(key), at_once=not is_one_turn)
        report = self.begin(key, title)
        with suppress(TestEnded):
            yield report
            self._files.end_test()
        report.is_last = self.ended is not None
        self.begin(OUTSIDE_TESTS)
        protocol.send(self._replies, report, at_once=not is_one_turn)

    def to_run(self, keys: Sequence[str], tests: Sequence[T]) -> Iterator[tuple[str, T, T | None]]:
        """Yield each test that this job wants with the one after it, for as long as the child is there."""
        job = self._job
        left = [
            x for x in zip(keys, tests, strict=True) if x[0] not in job.done and (job.only is None or x[0] in job.only)
        ]
        for position, (key, test) in enumerate(left, 1):
            if self.ended or (job.max_turns and self._turns >= job.max_turns[1]):
                return
            yield key, test, left[position][1] if position < len(left) else None

    def call(self, target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        try:
            return super().call(target, args, kwargs)
        except TestEnded:
            report = self.report
            if not (self.unwritten_at_import and report.key == OUTSIDE_TESTS and report.fault == Fault("unwritten")):
                raise
            report.fault = report.raised = None
            return self.unwritten_at_import()

    def unguard(self) -> None:
        """For the rest of this test, which must be one that decides no mark: a student's own cell, say."""
        self._known = None

    def guard_generators(self) -> None:
        """At the start of a test, if the child was free to set them before it."""
        for name, state in randomness.states().items():
            self._set_generator(name, state)

    def send(self, report: TestReport) -> None:
        protocol.send(self._replies, report)

    def gave_up(self, why: str) -> None:
        self.send(TestReport(OUTSIDE_TESTS, fault=Fault("unsupported", why), is_last=True))

    def module(self, name: str = "") -> Any:
        """By default, the lesson's."""
        if name not in self._modules:
            with self.coming_from({"import"}):
                self._modules[name] = self._ask(lambda _: steps.Import("", name))
        return self._modules[name]

    def run(self, source: str, filename: str, is_whole: bool = False) -> None:
        """Runs a cell in the lesson's module, and raises what it raised."""
        with self.coming_from({"cell"}):
            self._ask(lambda _: steps.Execute(source, filename, is_whole))

    def lookup(self, name: str, module: str = "") -> Any:
        """Raises AttributeError if the name is not bound."""
        with self.coming_from({name}):
            return self._ask(lambda _: steps.Import(name, module))

    def bind(self, name: str, value: Any, module: str = "") -> None:
        setattr(self.module(module), name, value)

    def unbind(self, name: str, module: str = "") -> None:
        delattr(self.module(module), name)

    def _exchange(self, turn: bytes) -> bytes:
        self.report.turns, self._turns = self.report.turns + 1, self._turns + 1
        if self._job.max_turns and self.report.turns > self._job.max_turns[0]:
            self.ended = self.ended or Fault("unsupported", "it uses the code too often to be replayed")
        if not self.ended:
            protocol.send(self._replies, Talk(turn))
            reply = _from_judge.decode(protocol.receive(self._requests))
            if isinstance(reply, Talk):
                self._files.note_names_in(reply.turn)
                return reply.turn
            self.ended = Fault(reply.stop.kind, reply.stop.reason)
        return self.fail(self.ended)

    def _garbled(self, error: Exception) -> NoReturn:
        self.ended = Fault("unsupported", f"what the code gave could not be rebuilt here ({error!r:.200})")
        self.fail(self.ended)

    def _news(self) -> News:
        news = super()._news()
        patched = {name: now for name, real in PATCHABLE.items() if (now := getattr(builtins, name)) is not real}
        if isinstance(sys.stdin, StringIO):
            patched.setdefault("input", _read_a_line)
        news.builtins = {name: self._codec.encode(each) for name, each in patched.items()}
        if torch := sys.modules.get("torch"):
            news.default_dtype = str(torch.get_default_dtype()).removeprefix("torch.")
        return news

    def _hear(self, news: News) -> None:
        super()._hear(news)
        if news.banned:
            self.report.fault = self.report.fault or Fault("banned", news.banned)
        for text, stream in zip(news.printed, (sys.stdout, sys.stderr), strict=True):
            if text:
                stream.write(text)
                self.report.printed = (self.report.printed + text)[:MAX_TEXT]
        self._warnings = news.warnings

    def _unpack(self, payload: bytes) -> Any:
        unpacked = super()._unpack(payload)
        for name, message in self._warnings:  # Only now, as a test may have made warnings raise.
            category = vars(builtins).get(name)
            if isinstance(category, type) and issubclass(category, Warning):
                warnings.warn(message, category, stacklevel=1)
        return unpacked

    def _set_generator(self, name: str, state: bytes) -> None:
        """A state that the child chose could make a test's next inputs all 0. The reference's states are safe."""
        if self.as_the_reference(f"leaves {name} at {blake2b(state, digest_size=12).hexdigest()}"):
            randomness.set_state(name, state)
        else:
            randomness.seed(zlib.crc32(randomness.states().get(name, b"")), only=name)


def _read_a_line(prompt: object = "") -> str:
    return PATCHABLE["input"](prompt)  # type: ignore[no-any-return]
