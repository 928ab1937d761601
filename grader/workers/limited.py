"""Calls a trusted function in a worker, with limits on its CPU time and memory."""

import math
import resource
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import psutil

from grader.workers.jobs import CallFailed

_MEMORY_GB = 4  # on top of what the process has already


class _OutOfTime(BaseException):
    """It is no `Exception`, so that the function does not catch it."""


def call_within_limits(function: Callable[[], object], seconds: float) -> object:
    """Return the function's result, or raise `CallFailed`. The lane replaces a worker whose task has failed."""
    # Python cannot interrupt compiled code, so a little later the system ends the whole process.
    deadline = math.ceil(time.process_time() + seconds + 1)
    memory = psutil.Process().memory_info().vms + _MEMORY_GB * 2**30
    signal.signal(signal.SIGPROF, _interrupt)
    try:
        with (
            _soft_limit(resource.RLIMIT_CORE, 0),
            _soft_limit(resource.RLIMIT_CPU, deadline),
            _soft_limit(resource.RLIMIT_AS, memory),
        ):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            return function()
    except _OutOfTime:
        raise CallFailed(f"it was still running after {seconds:g} s of CPU time") from None
    except MemoryError:
        raise CallFailed(f"it needed more than {_MEMORY_GB} GB of memory") from None
    except Exception as error:
        raise CallFailed(f"{type(error).__name__}: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _interrupt(*_: object) -> NoReturn:
    raise _OutOfTime


@contextmanager
def _soft_limit(kind: int, limit: int) -> Iterator[None]:
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(kind, (soft, hard))
