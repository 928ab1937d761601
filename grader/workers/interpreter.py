"""One student's live interpreter, as the web process holds it: a worker, its sandboxed child, and the cells to run."""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Literal

import psutil

from grader.errors import GraderFault, UserError
from grader.workers.cells import Cell, Ended, Shown
from grader.workers.forking import Worker, own_memory
from grader.workers.tasks import Interpret
from grader.workers.transcript import Output

_NICENESS = 15  # as for hand-ins, so that checks come first
LOST = "Your labs' variables are gone, so run again any lab that loaded or trained something."


@dataclass(eq=False)
class Run:
    """One cell that a student has asked to run, and what has come of it so far."""

    cell: Cell
    models: dict[str, Future[None]] = field(default_factory=dict)  # by name, those that must be fetched first
    outputs: list[Output] = field(default_factory=list)
    error: str | None = None
    notice: str = ""  # about the interpreter that it ran in
    waits_for: Literal["", "model", "earlier cell", "turn", "memory"] = "turn"
    place: int = 0  # in its queue, from 1; 0 until that is known
    queued: float = field(default_factory=time.monotonic)  # It goes to the back again after a long turn.
    watched: float = field(default_factory=time.monotonic)  # when the page last asked about it
    began: float | None = None
    turn_began: float | None = None  # while it has one of the turns that long cells share
    stop_asked: float | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def end(self, error: str | None) -> None:
        self.error, self.waits_for = error, ""
        self.ended.set()


class Interpreter:
    """Call its methods with `changed` held. Its child is suspended whenever no cell is meant to be running."""

    def __init__(self, task: Interpret, fork: Callable[[], Worker], changed: threading.Condition) -> None:
        self.task, self._fork, self._changed = task, fork, changed
        self.runs: deque[Run] = deque()  # Only the first can have begun.
        self.used = time.monotonic()
        self.is_started = self.is_large = False
        self.closed: str | None = None  # why it was
        self.has_said_why = False
        self._worker: Worker | None = None
        self._child: psutil.Process | None = None
        self._has_cell = threading.Event()
        self._is_suspended, self._memory_at_start, self._cpu_before = False, 0, 0.0

    def begin(self) -> None:
        """Run the first cell that waits."""
        self.runs[0].began, self.runs[0].waits_for = time.monotonic(), ""
        self._cpu_before += self.cpu_seconds()
        self.suspend(False)
        self._has_cell.set()
        if not self.is_started:
            self.is_started = True
            threading.Thread(target=self._attend, name="attnlab-interpreter", daemon=True).start()

    def _attend(self) -> None:
        try:
            with closing(self._fork()) as worker:
                self._worker = worker
                worker.wait_until_idle()
                worker.lower_priority(_NICENESS)
                child = psutil.Process(worker.do(self.task))
                self._memory_at_start, self._child = own_memory(child), child
                while self._has_cell.wait() and (run := self._next_run()):
                    worker.send(run.cell)
                    while isinstance(report := worker.receive(), Shown):
                        run.outputs = [*run.outputs[: report.start], *report.outputs]
                    self._finish(run, report)
        except (GraderFault, UserError, OSError, psutil.Error):
            with self._changed:
                self.close("The server had to end your interpreter, which is no fault of yours.")

    def _next_run(self) -> Run | None:
        with self._changed:
            return None if self.closed else self.runs[0]

    def _finish(self, run: Run, ended: Ended) -> None:
        with self._changed:
            if self.closed:
                return
            if ended.is_lost:
                self.close(ended.error or "")
                return
            self._has_cell.clear()
            self.suspend(True)
            self.runs.popleft()
            run.end(ended.error)
            if ended.error:  # As in a notebook, since later cells most likely rest on this one.
                self._end_waiting_runs()
            self.used = time.monotonic()
            self._changed.notify()

    def _end_waiting_runs(self) -> None:
        while self.runs:
            self.runs.pop().end("Not run, because an earlier cell did not finish.")

    def close(self, why: str) -> None:
        """End the interpreter and all its cells."""
        if self.closed:
            return
        self.closed = why
        if self.runs:
            self.has_said_why = True
            self.runs.popleft().end(f"{why} {LOST}")
        self._end_waiting_runs()
        self._signal(signal.SIGKILL)
        if self._worker:
            self._worker.kill()
        self._has_cell.set()
        self._changed.notify()

    def suspend(self, is_suspended: bool) -> None:
        if self._child and is_suspended != self._is_suspended:
            self._is_suspended = is_suspended
            self._signal(signal.SIGSTOP if is_suspended else signal.SIGCONT)

    def interrupt(self) -> None:
        self.suspend(False)
        self._signal(signal.SIGINT)

    def _signal(self, number: int) -> None:
        with suppress(psutil.Error):
            if self._child:
                self._child.send_signal(number)

    def give_way(self) -> None:
        """From now on, use only the time that nothing else wants."""
        if self._worker:
            self._worker.lower_priority(19)

    def cpu_seconds(self) -> float:
        """Return the CPU time that the present cell has taken."""
        with suppress(psutil.Error):
            if self._child:
                return float(sum(self._child.cpu_times()[:2]) - self._cpu_before)
        return 0.0

    def memory(self) -> int:
        """Return the bytes that its cells have taken."""
        with suppress(psutil.Error):
            if self._child:
                return own_memory(self._child) - self._memory_at_start
        return 0

    def is_asleep(self) -> bool:
        with suppress(psutil.Error):
            return self._child is not None and self._child.status() == psutil.STATUS_SLEEPING
        return False
