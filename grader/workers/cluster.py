"""Workers in a Dask cluster. Submissions and results travel; each worker has its own copy of the course."""

import logging
import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import distributed

from grader.course import Course, Lesson, find_course
from grader.errors import GraderFault, UserError
from grader.judging.digests import grader_digest, lesson_digests
from grader.judging.judge import Settings
from grader.workers.jobs import Graded, Job, close_every_judge, grade_job, warm_judge

_PLUGIN = "attnlab-"
_POLL_SECONDS = 1
_PATIENCE_SECONDS = 60  # for a cluster that has no workers
Identity = dict[str, str]
_first_seen: Identity = {}


def _identity(course: Course, lesson_ids: Sequence[str]) -> Identity:
    digests = lesson_digests(course)
    lessons = {
        f"the grader or the checks of {id}": grader_digest() + digests[course.lesson(id).id] for id in lesson_ids
    }
    return {"attnlab's version": version("attnlab"), "PyTorch's version": version("torch").partition("+")[0]} | lessons


class Refused(Exception):
    pass


class UnknownRun(RuntimeError):
    """Dask's client finds a restarted scheduler by itself, but that one has forgotten the run."""


def _plugin_for(settings: Settings, identity: Identity, lesson_ids: list[str]) -> distributed.WorkerPlugin:
    packed = pickle.dumps((replace(settings, private=()), identity, lesson_ids))

    # A local class travels by value. Dask gives it to every worker, and one that could not import it would die.
    class Run(distributed.WorkerPlugin):
        def __init__(self) -> None:
            self.packed = packed
            self.admitted: object = None  # the settings with the worker's own course
            self.on_end: Callable[[Any], None] | None = None

        def teardown(self, worker: Any) -> None:
            if self.on_end:
                self.on_end(worker)

    return Run()


def _admit(name: str) -> Settings:
    """In a worker: the settings with its own course, if that is the coordinator's and its sandbox holds."""
    run: Any = distributed.get_worker().plugins.get(name)
    if run is None:
        raise UnknownRun("it was restarted")
    if not isinstance(run.admitted, Settings):
        theirs, identity, lesson_ids = pickle.loads(run.packed)
        try:
            settings = replace(theirs, course=find_course())
            ours = _identity(settings.course, lesson_ids)
            if differing := [what for what in identity if ours.get(what) != identity[what]]:
                raise Refused(f"it differs in {differing[0]}")
            # Python keeps the checks that it has imported.
            if any(_first_seen.setdefault(what, value) != value for what, value in ours.items()):
                raise Refused("its course has changed since it first graded, so restart it")
            warm_judge(settings)  # which probes its sandbox
        except (UserError, GraderFault) as error:
            raise Refused(str(error)) from error
        run.admitted, run.on_end = settings, partial(_release, name)
    admitted: Settings = run.admitted
    return admitted


def _release(name: str, worker: Any) -> None:
    """A judge holds PyTorch in memory, so the last run to leave a worker closes them."""
    if not any(other.startswith(_PLUGIN) and other != name and each.admitted for other, each in worker.plugins.items()):
        close_every_judge()


def _grade(name: str, job: Job) -> Graded:
    return grade_job(_admit(name), job)


def _try_admitting(name: str) -> None:
    _admit(name)


class ClusterWorkers:
    def __init__(self, settings: Settings, lessons: Sequence[Lesson], url: str, warn: Callable[[str], None]) -> None:
        self._name = f"{_PLUGIN}{uuid4()}"
        ids = [lesson.id for lesson in lessons]
        plugin = _plugin_for(settings, _identity(settings.course, ids), ids)
        self._warn = warn
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(url, timeout=10, set_as_default=False)
            self._client.register_plugin(plugin, name=self._name)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UserError(f"Cannot reach a Dask scheduler at {url}: {error}") from error
        self._threads: dict[str, int] = {}  # of the workers that were admitted
        self._refused: dict[str, str] = {}
        self._trials: dict[str, Any] = {}  # of the workers that are being checked
        self._running: dict[Any, tuple[int, list[str]]] = {}  # its ticket, and who may take it
        self._counted = self._staffed = time.monotonic() - _POLL_SECONDS

    @property
    def has_room(self) -> bool:
        return len(self._running) < 2 * sum(self._threads.values())

    def submit(self, ticket: int, job: Job) -> None:
        admitted = list(self._threads)
        self._running[self._client.submit(_grade, self._name, job, pure=False, workers=admitted)] = ticket, admitted

    def finished(self) -> list[tuple[int, Graded | BaseException]]:
        try:
            if self._running:
                # A process may have several clients, and `wait` must use this one.
                with suppress(TimeoutError, distributed.client.FuturesCancelledError), self._client.as_current():
                    distributed.wait(list(self._running), _POLL_SECONDS, "FIRST_COMPLETED")
            else:
                time.sleep(0.1)
            if self._trials or time.monotonic() - self._counted >= _POLL_SECONDS:
                self._count_workers()
        except (OSError, RuntimeError, AttributeError) as error:
            raise GraderFault(f"The scheduler was lost ({error}). Finished results are saved; run again.") from error
        return [(self._running.pop(future)[0], _outcome(future)) for future in list(self._running) if future.done()]

    def _count_workers(self) -> None:
        present: dict[str, int] = self._client.nthreads()
        for address in present.keys() - {*self._threads, *self._refused, *self._trials}:
            self._trials[address] = self._client.submit(_try_admitting, self._name, pure=False, workers=[address])
        for address in [address for address, trial in self._trials.items() if trial.done() or address not in present]:
            trial = self._trials.pop(address)
            if address in present and isinstance(problem := _outcome(trial), BaseException):
                if isinstance(problem, UnknownRun):
                    raise problem
                self._refused[address] = f"{address}: {problem}"
                self._warn(f"Refused the worker {self._refused[address]}")
            else:
                self._threads[address] = 0
        self._threads = {address: present[address] for address in self._threads if address in present}
        for future, (_, admitted) in self._running.items():
            if not (future.done() or present.keys() & admitted):  # It would wait for ever. It is sent again.
                future.cancel()
        self._counted = time.monotonic()
        if self._threads or self._trials:
            self._staffed = self._counted
        elif present and present.keys() <= self._refused.keys():
            raise UserError("Every worker was refused. Each needs this attnlab, this course and a working sandbox.")
        elif self._counted - self._staffed > _PATIENCE_SECONDS:
            raise GraderFault("The cluster has had no worker for a minute. Finished results are saved; run again.")

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, RuntimeError, ValueError):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
        self._client.close()


def _outcome(future: Any) -> Any:
    try:
        return future.result(timeout=10 * _POLL_SECONDS)  # Its worker may have died with the result in hand.
    except (Exception, distributed.client.FutureCancelledError) as error:
        return error
