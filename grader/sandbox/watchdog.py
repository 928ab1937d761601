"""Kills a child that takes too much time, memory or disk. It works from outside, on any system."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import psutil

from grader.course import Limits
from grader.protocol.messages import Stop
from grader.sandbox.scratch import Scratch

T = TypeVar("T")
_TICK_SECONDS = 0.05
_TREE_TICKS = 4  # Finding a tree's processes costs far more than looking at one.
# Each step has its own time limit. This many limits end a request however many steps it has.
_STEPS_PER_REQUEST = 6


class OneProcess:
    """What a watchdog asks of the thing that it watches."""

    tick_seconds = _TICK_SECONDS

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)

    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])

    def is_waiting(self) -> bool:
        """Queueing for a core is not the code's doing. Only Linux tells that apart from its own waiting."""
        return sys.platform != "linux" or self._process.status() == psutil.STATUS_SLEEPING

    def has_more_memory_than(self, most: int) -> bool:
        return bool(self._process.memory_info().rss > most)

    def kill(self) -> None:
        self._process.kill()


class KeptTree(OneProcess):
    """All the processes below a keeper. `cpu_seconds` finds them, so it is asked first at each tick."""

    tick_seconds = _TICK_SECONDS * _TREE_TICKS

    def __init__(self, pid: int) -> None:
        super().__init__(pid)
        self._members: list[psutil.Process] = []
        self._seconds: dict[psutil.Process, float] = {}  # of those that have ended, too

    def _of_each(self, measure: Callable[[psutil.Process], T]) -> dict[psutil.Process, T]:
        found = {}
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                found[member] = measure(member)
        return found

    def cpu_seconds(self) -> float:
        self._members = [self._process, *self._process.children(recursive=True)]
        times = self._of_each(psutil.Process.cpu_times)
        self._seconds |= {member: sum(each[:2]) for member, each in times.items()}
        # The first misses what lived between two ticks, and the second what its parent did not wait for.
        return max(sum(self._seconds.values()), sum(sum(each[:4]) for each in times.values()))

    def is_waiting(self) -> bool:
        return psutil.STATUS_RUNNING not in self._of_each(psutil.Process.status).values()

    def has_more_memory_than(self, most: int) -> bool:
        """Forks share most of their pages, but telling which takes milliseconds."""
        resident = self._of_each(lambda member: member.memory_info().rss)
        if sum(resident.values()) <= most:
            return False
        return bool(sum((resident | self._of_each(lambda member: member.memory_full_info().pss)).values()) > most)

    def kill(self) -> None:
        self._process.terminate()  # The keeper then kills the rest.


class Watchdog:
    def __init__(self, watched: OneProcess, scratch: Scratch | None, limits: Limits, memory_bytes: int) -> None:
        self._watched = watched
        self._scratch = scratch
        self._limits = limits
        self._memory_bytes = memory_bytes
        self._share: float | None = None
        self._request = self._step = 0
        self._closed = threading.Event()
        self._awake = threading.Event()
        self._awake.set()
        self.stop: Stop | None = None
        self.is_idle = False  # it waits for us, which costs it nothing
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def timing(self, share: float) -> Iterator[None]:
        self.start(share)
        try:
            yield
        finally:
            self._share = None

    @contextlib.contextmanager
    def resting(self) -> Iterator[None]:
        """Stop watching for the length of the block. The caller must see to it that the child cannot run meanwhile."""
        self._awake.clear()
        try:
            yield
        finally:
            self._awake.set()

    def start(self, share: float | None) -> None:
        """With None, time is no longer limited."""
        self._request += 1
        self.next_step()
        self._share = share

    def next_step(self) -> None:
        self._step += 1

    def close(self) -> None:
        self._closed.set()
        self._awake.set()
        self._thread.join()

    def _watch(self) -> None:
        request = step = -1
        request_began = step_began = (0.0, 0.0)
        waited, ticked, tick = 0.0, time.monotonic(), self._watched.tick_seconds
        with contextlib.suppress(psutil.Error):
            while self._awake.wait() and not self._closed.wait(tick):
                before, ticked = ticked, time.monotonic()
                used = self._watched.cpu_seconds()
                if not self.is_idle and self._watched.is_waiting():
                    waited += min(ticked - before, 2 * tick)
                now = used, waited
                if request != self._request:
                    request, request_began = self._request, now
                if step != self._step:
                    step, step_began = self._step, now
                self.stop = self._too_large()
                if share := self._share:
                    self.stop = self.stop or self._too_long(step_began, now, share)
                    self.stop = self.stop or self._too_long(request_began, now, max(share, _STEPS_PER_REQUEST))
                if self.stop:
                    self._watched.kill()
                    return

    def _too_long(self, began: tuple[float, float], now: tuple[float, float], share: float) -> Stop | None:
        cpu, wall = self._limits.cpu_seconds * share, self._limits.wall_seconds * share
        if now[0] - began[0] > cpu:
            return Stop("timeout", f"it was still running after {cpu:g} s of CPU time")
        if now[1] - began[1] > wall:
            return Stop("timeout", f"it was still waiting after {wall:g} s")
        return None

    def _too_large(self) -> Stop | None:
        if self._watched.has_more_memory_than(self._memory_bytes):
            return Stop("memory", f"it took more than {self._limits.memory_mb} MB of memory")
        return Stop("memory", "it filled its scratch folder") if self._scratch and self._scratch.is_full() else None
