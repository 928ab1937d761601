"""Holds a student's loaded files, runs scripts on them, and records what happened."""

import bdb
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from grader.protocol.messages import Frame, Load, Outcome, Raised, Skipped, sounds_refused
from grader.protocol.steps import Import, Script
from grader.runtime import backends, surroundings
from grader.runtime.backends.python import LayerError
from grader.runtime.bans import BanWatch
from grader.runtime.loader import Workspace
from grader.runtime.scripts import ScriptRun
from grader.runtime.sound_helpers import Ask
from grader.runtime.surroundings import sendable

_MAX_FRAMES = 5
_NAMING_ERRORS = (NameError, ImportError, AttributeError, LayerError)


class Undefined(Exception):
    """The file does not define the function that was asked for."""


class Performer:
    """Its other methods are for use inside `with performer.ready()`."""

    def __init__(
        self,
        request: Load,
        on_skipped: Callable[[Skipped], None],
        on_statement: Callable[[tuple[str, int] | None], None],
        debuggable: bool = False,
        ask: Ask | None = None,
    ) -> None:
        """`on_statement` hears which top-level statement is running, or None when none is."""
        self.workspace = Workspace(request, self._top_level_statement, ask)
        self.bans = BanWatch(request, self.workspace.filenames)
        self._on_skipped = on_skipped
        self._on_statement = on_statement
        self._running: tuple[str, int] | None = None
        self._debuggable = debuggable
        self._instances: dict[object, Any] = {}

    @contextmanager
    def ready(self) -> Iterator[None]:
        with self.workspace.importable(), surroundings.contained(self._debuggable), self.bans.in_new_threads():
            yield

    def load(self) -> None:
        backends.in_use().seed()  # Even a wrong answer that draws random numbers gets the same marks every time.
        surroundings.start_afresh()
        self.workspace.entry_module()

    def perform(self, script: Script) -> Outcome:
        printed = surroundings.start_afresh()
        self.bans.found = None
        run = self.start(script)
        try:
            outcome = run.outcome()
        except (KeyboardInterrupt, bdb.BdbQuit):
            raise
        except BaseException as error:
            raised = self.describe(error)
            theirs = run.in_students_code or raised.frames or raised.out_of_memory or isinstance(error, LayerError)
            outcome = Outcome(raised=replace(raised, ours=isinstance(error, Exception) and not theirs))
        return replace(outcome, banned=self.bans.found, printed=printed.text())

    def start(self, script: Script) -> ScriptRun:
        return ScriptRun(script, self._graded, self.bans, self._instances)

    def _graded(self, step: Import) -> Any:
        module = import_module(step.module) if step.module else self.workspace.entry_module()
        if not callable(found := vars(module).get(step.name)):
            raise Undefined(step.name)
        return found

    @contextmanager
    def _top_level_statement(self, module: str, line: int) -> Iterator[None]:
        outer, self._running = self._running, (module, line)
        self._on_statement(self._running)
        banned = self.bans.found
        try:
            yield
        except (KeyboardInterrupt, bdb.BdbQuit):
            raise
        except BaseException as error:
            self._on_skipped(Skipped(module, line, self.describe(error)))
        finally:
            self._running, self.bans.found = outer, banned
            self._on_statement(outer)

    def describe(self, error: BaseException) -> Raised:
        return describe_error(error, {name: name for name in self.workspace.filenames} | self.workspace.in_project)


def describe_error(error: BaseException, filenames: Mapping[str, str]) -> Raised:
    """`filenames` gives each of the student's files the name that its frames are to have."""
    frames = [
        Frame(sendable(filenames[frame.f_code.co_filename]), line or 0, sendable(frame.f_code.co_qualname))
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename in filenames
    ]
    kinds = [sendable(kind.__name__) for kind in type(error).__mro__[:10]]
    name = error.name if isinstance(error, _NAMING_ERRORS) else None
    name = sendable(name) if isinstance(name, str) else None
    return Raised(kinds, sendable(str(error), 500), frames[-_MAX_FRAMES:], name, refusal=_refusal_behind(error))


def _refusal_behind(error: BaseException) -> str:
    """Code may catch the sandbox's refusal, and raise an error of its own."""
    for _ in range(_MAX_FRAMES):
        if (earlier := error.__cause__ or error.__context__) is None:
            break
        if isinstance(error := earlier, OSError) and sounds_refused(str(error)):
            return sendable(f"{type(error).__name__}: {error}", 500)
    return ""
