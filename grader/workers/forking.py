"""The service's hold on its workers. Each is a fork of one warm judge, so another costs milliseconds."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from grader.errors import GraderFault
from grader.judging.judge import Settings
from grader.workers.forked import Idle
from grader.workers.tasks import Interpret, Task

_CLOSING_SECONDS = 5


class Worker:
    """One thread may talk to it. Any may change its priority or kill it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._process: psutil.Process | None = None
        self._groups: list[int] = []
        self.niceness = 0

    def wait_until_idle(self) -> None:
        idle: Idle = self._receive()
        self._groups = [idle.pid, *idle.groups]
        with suppress(psutil.Error):
            self._process = self._process or psutil.Process(idle.pid)

    def do(self, task: Task | Interpret) -> Any:
        self.send(task)
        return self.receive()

    def send(self, message: object) -> None:
        with suppress(OSError):  # Then there will be no answer either.
            self._connection.send(message)

    def receive(self) -> Any:
        if isinstance(outcome := self._receive(), Exception):
            raise outcome
        return outcome

    def _receive(self) -> Any:
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            raise GraderFault("the worker's process ended") from None

    def lower_priority(self, niceness: int) -> None:
        """Of all its processes. Only root could raise it again."""
        if niceness > self.niceness:
            self.niceness = niceness
            for group in self._groups:
                with suppress(OSError):
                    os.setpriority(os.PRIO_PGRP, group, niceness)

    def memory(self) -> int:
        """The bytes that its children have taken for themselves."""
        taken = 0
        for group in self._groups:
            with suppress(psutil.Error):
                parent = psutil.Process(group)  # a template, or the worker itself
                taken += sum(max(0, own_memory(child) - own_memory(parent)) for child in parent.children())
        return taken

    def kill(self) -> None:
        """Its templates then end, and their children with them."""
        with suppress(psutil.Error):
            if self._process:
                self._process.kill()

    def close(self) -> None:
        self.kill()
        self._connection.close()


def own_memory(process: psutil.Process) -> int:
    """Return the bytes that a process holds, without the files that it has mapped."""
    memory = process.memory_info()
    return int(memory.rss - memory.shared)


class Forker:
    """Starts the process that forks workers, and starts it again if it has ended."""

    def __init__(self, settings: Settings, takes_hand_ins: bool) -> None:
        self._arguments = settings, takes_hand_ins
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        code = f"import sys; sys.path[:] = {sys.path!r}; from grader.workers.forked import main; main()"
        # A library's threads would not survive a fork.
        environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", code], stdin=theirs.fileno(), env=environment, start_new_session=True
            )
        try:
            with Connection(os.dup(self._control.fileno())) as forker:
                forker.send(self._arguments)
                problem = forker.recv()
        except (EOFError, OSError):
            problem = GraderFault("the judge's process ended as it started")
        except BaseException:
            self._stop()
            raise
        if problem:
            self._stop()
            raise problem

    def fork(self) -> Worker:
        """The worker is on its way, and may yet fail to start."""
        ours, theirs = socket.socketpair()
        with self._lock, ours, theirs:
            if self._closed:
                raise GraderFault("the server is stopping")
            try:
                socket.send_fds(self._control, [b"\0"], [theirs.fileno()])
            except OSError:
                self._stop()
                self._start()
                with suppress(OSError):
                    socket.send_fds(self._control, [b"\0"], [theirs.fileno()])
            return Worker(Connection(ours.detach()))

    def _stop(self) -> None:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSING_SECONDS)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()
