"""Kills a child that takes too much time, memory or disk. It works from outside, on any system."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

import psutil

from grader.course import Limits
from grader.protocol.messages import Stop
from grader.sandbox.scratch import Scratch

_TICK_SECONDS = 0.05
# Each step has its own time limit. This many limits end a request however many steps it has.
_STEPS_PER_REQUEST = 6


class Watchdog:
    def __init__(self, pid: int, scratch: Scratch | None, limits: Limits, memory_bytes: int) -> None:
        self._process = psutil.Process(pid)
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
        waited, ticked = 0.0, time.monotonic()
        with contextlib.suppress(psutil.Error):
            while self._awake.wait() and not self._closed.wait(_TICK_SECONDS):
                before, ticked = ticked, time.monotonic()
                # Queueing for a core is not the code's doing. Only Linux tells that apart from its own waiting.
                if not self.is_idle and (sys.platform != "linux" or self._process.status() == psutil.STATUS_SLEEPING):
                    waited += min(ticked - before, 2 * _TICK_SECONDS)
                now = sum(self._process.cpu_times()[:2]), waited
                if request != self._request:
                    request, request_began = self._request, now
                if step != self._step:
                    step, step_began = self._step, now
                self.stop = self._too_large()
                if share := self._share:
                    self.stop = self.stop or self._too_long(step_began, now, share)
                    self.stop = self.stop or self._too_long(request_began, now, max(share, _STEPS_PER_REQUEST))
                if self.stop:
                    self._process.kill()
                    return

    def _too_long(self, began: tuple[float, float], now: tuple[float, float], share: float) -> Stop | None:
        cpu, wall = self._limits.cpu_seconds * share, self._limits.wall_seconds * share
        if now[0] - began[0] > cpu:
            return Stop("timeout", f"it was still running after {cpu:g} s of CPU time")
        if now[1] - began[1] > wall:
            return Stop("timeout", f"it was still waiting after {wall:g} s")
        return None

    def _too_large(self) -> Stop | None:
        if self._process.memory_info().rss > self._memory_bytes:
            return Stop("memory", f"it took more than {self._limits.memory_mb} MB of memory")
        return Stop("memory", "it filled its scratch folder") if self._scratch and self._scratch.is_full() else None
