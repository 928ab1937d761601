"""Calls a function in a fork of this process, with limits on its CPU time and memory."""

import math
import multiprocessing
import resource
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection

import psutil

from grader.errors import GraderFault
from grader.sandbox.inside.confinement import die_with_parent
from grader.workers.jobs import CallFailed

_MEMORY_GB = 4  # on top of what the process has already


def call_within_limits(function: Callable[[], object], seconds: float) -> object:
    """Return the function's result. Whatever the function does to its process ends with the call."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_call, args=[function, seconds, theirs])
    with ours:
        with theirs:
            process.start()
        try:
            outcome = ours.recv()
        except (EOFError, OSError):
            process.join()
            outcome = _fault_of(process.exitcode, seconds)
        finally:
            process.kill()
            process.join()
    if isinstance(outcome, GraderFault):
        raise outcome
    return outcome


def _call(function: Callable[[], object], seconds: float, caller: Connection) -> None:
    die_with_parent()
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_CPU, math.ceil(seconds))
    _lower_limit(resource.RLIMIT_AS, psutil.Process().memory_info().vms + _MEMORY_GB * 2**30)
    try:
        caller.send(function())
    except MemoryError:
        caller.send(CallFailed(f"it needed more than {_MEMORY_GB} GB of memory"))
    except Exception as error:
        caller.send(CallFailed(f"{type(error).__name__}: {error}"))


def _lower_limit(kind: int, limit: int) -> None:
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (limit if hard == resource.RLIM_INFINITY else min(limit, hard), hard))


def _fault_of(exit_code: int | None, seconds: float) -> GraderFault:
    if exit_code == -signal.SIGKILL:  # This came from outside, so another try may succeed.
        return GraderFault("its process was killed from outside; is memory short?")
    if exit_code == -signal.SIGXCPU:
        return CallFailed(f"it was still running after {seconds:g} s of CPU time")
    return CallFailed(f"its process ended with the code {exit_code}")
