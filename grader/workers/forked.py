"""The process that warms one judge and forks it, and the workers that it becomes. No student's code runs in them."""

import gc
import os
import signal
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from grader.errors import GraderFault, UserError
from grader.sandbox.inside.confinement import die_with_parent
from grader.workers.tasks import Interpret, WarmJudge

_NICENESS = 3  # The web process comes first.


@dataclass(frozen=True)
class Idle:
    """A worker says this before each task."""

    pid: int
    groups: list[int]  # the process groups of its templates and their children


def main() -> None:
    """Takes its settings on standard input, answers None or an error, then forks once for each socket it is sent."""
    control = socket.socket(fileno=0)
    owner = Connection(os.dup(0))
    _give_way_to_owner()
    with suppress(EOFError, ConnectionError):
        arguments = owner.recv()
        try:
            judge = WarmJudge(*arguments)
        except Exception as error:
            owner.send(_portable(error))
            return
        with closing(judge):
            owner.send(None)
            owner.close()
            gc.freeze()  # A worker's collections then leave the shared pages alone.
            _fork_workers(control, judge)


def _give_way_to_owner() -> None:
    """For time, whether Linux shares it out by process or by session; and as the one to end when memory runs out."""
    niceness = os.nice(_NICENESS)
    for name, value in (("autogroup", niceness), ("oom_score_adj", 1000)):
        with suppress(OSError):
            Path("/proc/self", name).write_text(str(value))


def _fork_workers(control: socket.socket, judge: WarmJudge) -> None:
    workers: set[int] = set()
    templates = judge.sandbox.templates
    while (sockets := socket.recv_fds(control, 1, 1)[1]) and not any(each.has_ended for each in templates):
        if not (pid := os.fork()):
            os.dup2(os.open(os.devnull, os.O_RDONLY), control.fileno())
            _work(Connection(sockets[0]), judge)
        os.close(sockets[0])
        workers = {each for each in (*workers, pid) if not os.waitpid(each, os.WNOHANG)[0]}
    for pid in workers:
        os.kill(pid, signal.SIGKILL)


def _work(owner: Connection, judge: WarmJudge) -> NoReturn:
    try:
        die_with_parent()
        os.setpgid(0, 0)
        judge.sandbox.after_fork()
        while True:
            judge.sandbox.keep_child_ready(judge.last_withheld)
            owner.send(Idle(os.getpid(), [template.group for template in judge.sandbox.templates]))
            task = owner.recv()
            try:
                if isinstance(task, Interpret):
                    task.serve(judge, owner)
                outcome = task.do(judge)
            except Exception as error:
                outcome = _portable(error)
            owner.send(outcome)
    finally:
        os._exit(1)


def _portable(error: Exception) -> Exception:
    """Not every exception can be pickled."""
    return error if isinstance(error, UserError | GraderFault) else GraderFault(f"{type(error).__name__}: {error}")
