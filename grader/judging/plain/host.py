"""A warm process that holds one lesson's tests, and forks for each run. In grading, no student's code runs here."""

import gc
import os
import sys
import tempfile
import threading
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, NoReturn

import msgspec

from grader.judging.plain.records import Finished, Job, Setup, Started
from grader.judging.plain.remote import Student
from grader.runtime import backends
from grader.runtime.live import kinds, randomness
from grader.sandbox import protocol
from grader.sandbox.libraries import preload
from grader.sandbox.protocol import Start

# A driver gets its tests ready, and calls this with the function that runs them in each fork.
TakeJobs = Callable[[Callable[[Student, Job], None]], NoReturn]
Confine = Callable[[Start], None]
_FINISHED = 97  # and not 0, with which a self-check's code may exit


def prepare(libraries: tuple[str, ...]) -> Callable[[IO[bytes], IO[bytes]], None]:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    preload(libraries)
    backends.in_use().warm_up()
    kinds.preload()
    if sys.platform != "linux":
        return partial(_serve, lambda start: None)
    from grader.sandbox.inside.confinement import Confinement

    return partial(_serve, Confinement().apply_to_tests)


def _serve(confine: Confine, requests: IO[bytes], replies: IO[bytes]) -> None:
    setup = msgspec.msgpack.decode(protocol.receive(requests), type=Setup)
    sys.dont_write_bytecode = True
    sys.path.insert(0, setup.provided_folder)  # As beside a script, its `utils` wins over an installed one.
    os.chdir(setup.provided_folder)
    randomness.seed(_seed_of(setup))  # Everyone meets the same random inputs.
    import_module(setup.driver).serve(setup, partial(_take_jobs, setup, confine, requests, replies))


def _seed_of(setup: Setup) -> int:
    return 0 if setup.project else zlib.crc32(Path(setup.file).read_bytes())


def _confinement_for(setup: Setup, job: Job) -> Start:
    """Besides the usual places, a test may read the files that it read when the reference ran."""
    uses = {use for each in (job.known or {}).values() for use in each}
    read = [path for use in uses if use.startswith("reads /") and Path(path := use.removeprefix("reads ")).is_file()]
    return Start(job.folder, True, [*(setup.readable or ()), *read], 0, False, False)


def _take_jobs(
    setup: Setup, confine: Confine, requests: IO[bytes], replies: IO[bytes], run: Callable[[Student, Job], None]
) -> NoReturn:
    generators = randomness.states()
    gc.freeze()

    def take(job: Job) -> NoReturn:
        try:
            protocol.send(replies, Started(os.getpid()))
            os.chdir(job.folder)
            if job.load is None:
                tempfile.tempdir = job.folder  # so that the student's code can reach a test's files
            for name, state in generators.items():  # Python's own is seeded anew at a fork.
                randomness.set_state(name, state)
            if setup.readable is not None and job.known is not None:
                confine(_confinement_for(setup, job))
            student = Student(setup, job, requests, replies)
            try:
                run(student, job)
            except Exception:
                student.gave_up(traceback.format_exc(limit=-3))
            protocol.send(replies, Finished())
            os._exit(_FINISHED)
        finally:
            os._exit(1)

    with suppress(EOFError):
        while True:
            job = msgspec.msgpack.decode(protocol.receive(requests), type=Job)
            if not hasattr(os, "fork") or not (pid := os.fork()):
                threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
                take(job)
            if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != _FINISHED:
                break  # The judge learns of it from the closed pipe.
    os._exit(0)


def _end_with(parent: int) -> None:
    never = threading.Event()
    while os.getppid() == parent:
        never.wait(1)
    os._exit(1)
