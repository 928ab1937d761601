"""The judge's hold on one child process."""

import contextlib
import signal
import sys
import time

import psutil
from msgspec.structs import replace

from grader.course import Limits
from grader.errors import GraderFault
from grader.protocol.messages import Outcome, Stop
from grader.sandbox import protocol
from grader.sandbox.launch import Launcher
from grader.sandbox.protocol import Garbled, Ready, Reply, Request, Start
from grader.sandbox.scratch import Scratch
from grader.sandbox.watchdog import KeptTree, OneProcess, Watchdog

_SIGKILL = 9
_AS_A_SHELL = 128  # A keeper adds a signal's number to this for its exit code.
_SLACK_BYTES = 200 * 2**20
# PyTorch's own pages count as a child's resident memory once it touches them, and CUDA's far more.
_LIBRARY_MB = {False: 512, True: 4096}


class Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class CannotStart(GraderFault):
    """The child could not confine itself or open the GPU."""


def _wait_for_end(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.001)


class Connection:
    def __init__(self, launcher: Launcher, start: Start, limits: Limits, scratch: Scratch) -> None:
        """It closes `scratch` in the end."""
        self._child = launcher.launch()
        self.scratch = scratch
        self._exit_code: int | None = None
        self._killed = False
        self._is_kept = start.processes and sys.platform == "linux" and start.confined
        self.limits = limits
        try:
            protocol.send(self._child.requests, replace(start, scratch=str(scratch.path)))
            ready = protocol.receive_reply(self._child.replies)
            if not isinstance(ready, Ready) or ready.problem:
                raise CannotStart(getattr(ready, "problem", "the child did not report"))
            self._process = psutil.Process(self._child.pid)
            self._at_start = self._process.memory_info()
            memory = self._at_start.rss + (limits.memory_mb + _LIBRARY_MB[start.cuda]) * 2**20
            self._watched = (KeptTree if self._is_kept else OneProcess)(self._child.pid)
            self.watchdog = Watchdog(self._watched, scratch, limits, memory)
        except (OSError, EOFError, Garbled, psutil.Error, CannotStart) as error:
            self._release()
            raise CannotStart(str(error) or "the child ended before it was ready") from error
        self.gpu, self.pid = ready.gpu, self._child.pid

    def has_grown(self) -> bool:
        """Whether earlier code has left so much memory in use that later code would have less than its due."""
        with contextlib.suppress(psutil.Error):
            return bool(self._process.memory_info().vms - self._at_start.vms > _SLACK_BYTES)
        return True

    def kill(self) -> None:
        self._killed = True
        with contextlib.suppress(psutil.Error):
            self._watched.kill()

    def send(self, request: Request | Outcome) -> None:
        try:
            protocol.send(self._child.requests, request)
        except OSError:
            raise Stopped(self._why_it_ended()) from None

    def receive(self) -> Reply:
        try:
            return protocol.receive_reply(self._child.replies)
        except EOFError:
            raise Stopped(self._why_it_ended()) from None
        except Garbled:
            raise self.interference() from None

    def interference(self) -> Stopped:
        return Stopped(Stop("crash", "it interfered with the connection to the grader"))

    def _why_it_ended(self) -> Stop:
        # A process closes its pipes a moment before it ends. One that only closed them meets its time limit.
        _wait_for_end(self._child.pid)
        code = self.close()
        code = _AS_A_SHELL - code if self._is_kept and code > _AS_A_SHELL else code
        if self.watchdog.stop:
            return self.watchdog.stop
        if code == -_SIGKILL or self._killed:  # A confined child can send no signal, so this came from outside.
            raise GraderFault("the process that ran the code was killed from outside; is memory short?")
        if -signal.NSIG < code < 0:
            return Stop("crash", f"it crashed Python ({signal.strsignal(-code)})")
        return Stop("crash", f"it ended the Python process, with exit code {code}")

    def close(self) -> int:
        self.watchdog.close()
        return self._release()

    def _release(self) -> int:
        try:
            if self._exit_code is None:
                if self._is_kept:  # Killing the keeper would set its processes free.
                    with contextlib.suppress(psutil.Error):
                        psutil.Process(self._child.pid).terminate()
                    _wait_for_end(self._child.pid)
                self._exit_code = self._child.end()
            return self._exit_code
        finally:
            for stream in (self._child.requests, self._child.replies):
                with contextlib.suppress(OSError):
                    stream.close()
            self.scratch.close()
