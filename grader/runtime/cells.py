"""Runs cells in one namespace, as a notebook would, with a stand-in for `grader.notebook`."""

import ast
import builtins
import io
import linecache
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
from msgspec import Struct

from grader.protocol.cells import Answer, CellEnded, Drew, Question, RunCell, Source, Wrote
from grader.protocol.messages import MAX_TEXT, PACKAGE, Load
from grader.runtime import otter_checks  # noqa: F401 (A course's otter.py imports it, and a child cannot read it.)
from grader.runtime.cell_names import names_defined, names_needed
from grader.runtime.displays import Displays
from grader.runtime.loader import Workspace
from grader.runtime.surroundings import sendable

_MAX_FRAMES = 8
_NO_NETWORK = "This needs the network, which code on the server cannot reach."
_STOPPED = "You stopped it."


class _NeedsNetwork(BaseException):
    """Not an Exception, so that no library tries again, or gives advice that cannot help here."""


def _refuse_network(event: str, _: object) -> None:
    """For the message only. It is the sandbox that keeps the network away."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise _NeedsNetwork


class _NoInput(io.TextIOBase):
    def readline(self, size: int | None = -1) -> str:  # type: ignore[override]
        raise EOFError("input() cannot ask for anything here. Put the value in your code instead.")

    read = readline


class _Output(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, send: Callable[[Struct], None]) -> None:
        self._send = send

    def write(self, text: str) -> int:
        for start in range(0, len(text), MAX_TEXT):
            self._send(Wrote(sendable(text[start : start + MAX_TEXT])))
        return len(text)


class Cells:
    """It takes the process over for good. SIGINT stops the cell that is running, and keeps its variables."""

    def __init__(self, send: Callable[[Struct], None], receive: Callable[[], bytes], models: str) -> None:
        self._reply, self._receive = send, receive
        self._lock = threading.RLock()
        self._files: Load | None = None
        self._notes: dict[str, str] = {}
        self._shown_files: set[str] = set()
        self._is_quiet = self._may_interrupt = self._was_interrupted = False
        self._displays = Displays(self._show)
        self._names = vars(main := ModuleType("__main__"))
        self._names["display"] = self._displays.display
        notebook = ModuleType("grader.notebook")
        vars(notebook).update({name: getattr(self, name) for name in ("check", "draw", "hint", "my_work", "passes")})
        sys.modules.update({"__main__": main, "grader.notebook": notebook})
        vars(sys.modules["grader"])["notebook"] = notebook
        os.environ.update(HF_HUB_CACHE=models, HF_HUB_OFFLINE="1", TOKENIZERS_PARALLELISM="false")
        sys.path.append(str(Path.cwd()))
        sys.addaudithook(_refuse_network)

    def run(self, request: RunCell) -> None:
        """Run one cell, with the student's files as they are now."""
        signal.signal(signal.SIGINT, self._interrupt)
        sys.stdin, sys.stdout = _NoInput(), _Output(self._show)
        sys.stderr, self._was_interrupted, error = sys.stdout, False, None
        if is_edited := request.files != self._files:
            self._files, self._notes = request.files, dict(request.notes)
            self._workspace = Workspace(request.files, self._top_level_statement)
            self._shown_files |= self._workspace.filenames
        with self._workspace.importable():
            try:
                self._may_interrupt = True
                try:
                    if is_edited:
                        self._take_up_edits({module.name for module in request.files.modules})
                    exec(request.preamble, self._names)
                    self._run_with_needs(request.cell, request.above)
                finally:
                    self._may_interrupt = self._is_quiet = False
                    self._displays.show_figures()
            except _NeedsNetwork:
                error = _NO_NETWORK
            except KeyboardInterrupt:
                error = _STOPPED
            except BaseException as raised:
                error = self._describe(raised)
        with self._lock:
            self._reply(CellEnded(error))

    def _take_up_edits(self, modules: set[str]) -> None:
        """Point the names that earlier cells imported from the student's files at the present code."""
        for name, value in list(self._names.items()):
            with suppress(Exception):
                if isinstance(value, ModuleType):
                    if value.__name__.removeprefix(f"{PACKAGE}.") in modules:
                        self._names[name] = import_module(value.__name__)
                elif value.__module__.removeprefix(f"{PACKAGE}.") in modules:
                    own_name, home = value.__name__, import_module(value.__module__)
                    del self._names[name]  # It stays deleted if the file no longer defines it.
                    self._names[name] = getattr(home, own_name)

    def _run_with_needs(self, cell: Source, above: Sequence[Source]) -> None:
        linecache.cache[cell.name] = 0, None, cell.text.splitlines(keepends=True), cell.name
        self._shown_files.add(cell.name)
        tree = ast.parse(cell.text, cell.name)
        self._supply(names_needed(tree), above)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, cell.name, "exec"), self._names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), cell.name, "eval"), self._names)
            if value is not None and not cell.text.rstrip().endswith(";"):
                self._displays.display(value)

    def _supply(self, needed: set[str], above: Sequence[Source]) -> None:
        """For each name that is missing, run the nearest cell above that defines it, or only its import."""
        for position, earlier in reversed(list(enumerate(above))):
            if not (missing := needed - self._names.keys() - vars(builtins).keys()):
                return
            try:
                statements = ast.parse(earlier.text).body
            except SyntaxError:
                continue
            for each in statements:
                if isinstance(each, ast.Import | ast.ImportFrom) and names_defined(each) & {*missing, "*"}:
                    exec(compile(ast.Module([each], []), earlier.name, "exec"), self._names)
            if given := (missing - self._names.keys()) & names_defined(ast.Module(statements, [])):
                self._send(Wrote(sendable(f"(First running {earlier.name}, which defines {min(given)}.)\n")))
                was_quiet, self._is_quiet = self._is_quiet, True
                self._run_with_needs(earlier, above[:position])
                self._displays.show_figures()
                self._is_quiet = was_quiet

    def _interrupt(self, *_: object) -> None:
        self._was_interrupted = not self._may_interrupt
        if self._may_interrupt:
            raise KeyboardInterrupt

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """Put an interruption off until a message is whole."""
        is_main = threading.current_thread() is threading.main_thread()
        with self._lock:
            if not (is_main and self._may_interrupt):
                yield
                return
            self._may_interrupt = False
            try:
                yield
            finally:
                self._may_interrupt = True
        if self._was_interrupted:
            self._interrupt()

    def _describe(self, error: BaseException) -> str:
        whole = traceback.TracebackException.from_exception(error, lookup_lines=False)
        frames = [frame for frame in whole.stack if frame.filename in self._shown_files][-_MAX_FRAMES:]
        message = "".join(whole.format_exception_only()).rstrip()[: MAX_TEXT // 2]
        return sendable("".join(traceback.format_list(frames))[-MAX_TEXT // 2 :] + message)

    @contextmanager
    def _top_level_statement(self, module: str, line: int) -> Iterator[None]:
        print(self._notes.pop(module, ""), end="")
        try:
            yield
        except Exception as error:
            print(f"Line {line} of {module}.py failed, and was left out:\n{self._describe(error)}")

    def _send(self, message: Struct) -> None:
        with self._talking():
            self._reply(message)

    def _show(self, output: Struct) -> None:
        if not self._is_quiet:
            self._send(output)

    def _ask(self, question: Question) -> Answer:
        with self._talking():
            self._reply(question)
            answer = msgspec.msgpack.decode(self._receive(), type=Answer)
        if answer.text:
            print(answer.text)
        return answer

    def check(self, lesson_name: str) -> None:
        self._ask(Question("check", sendable(str(lesson_name))))

    def passes(self, *lesson_names: str) -> bool:
        return all(self._ask(Question("passes", sendable(str(name)))).passes for name in lesson_names)

    def hint(self, lesson_name: str, function: str | None = None, step: int = 1) -> None:
        name = None if function is None else sendable(str(function))
        self._ask(Question("hint", sendable(str(lesson_name)), name, int(step)))

    def draw(self, name: str, **props: Any) -> None:
        self._show(Drew(sendable(str(name)), msgspec.json.encode(props, enc_hook=_as_list)))

    @contextmanager
    def my_work(self, lesson_name: str) -> Iterator[ModuleType]:
        module = self._ask(Question("my_work", sendable(str(lesson_name)))).module
        if module is None:
            raise LookupError(f"You have no work on {lesson_name}.")
        try:
            yield import_module(module)
        except NotImplementedError as error:
            print(f"Write {str(error) or 'your answer'} in the editor, and run this again.")


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"A figure cannot show a {type(value).__name__}.")
    return value.tolist()
