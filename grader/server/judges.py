"""Keeps a warm judge for each course version that is in use. Classes on the same version share one."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grader.course import Course
from grader.errors import GraderFault
from grader.gradebook.basis import Basis
from grader.judging.judge import DeviceChoice, Settings
from grader.workers.pool import Cluster
from grader.workers.service import Service

if TYPE_CHECKING:
    from grader.workers.forking import Worker

T = TypeVar("T")
_RETRY_SECONDS = 60
_REPLACED_SECONDS = 60  # of idleness, after which the judge of a version that no class has any more is closed
_IDLE_SECONDS = 6 * 3600  # after which any judge but the last one used is closed
_log = logging.getLogger(__name__)


@dataclass
class _Judge:
    service: Future[Service] = field(default_factory=Future)
    used: float = field(default_factory=time.monotonic)
    tasks: set[object] = field(default_factory=set)  # the futures that are not done


class Judges:
    """Every method may be called from any thread."""

    def __init__(
        self, device: DeviceChoice, private: tuple[Path, ...], jobs: int | None, cluster: Cluster | None, usual: Course
    ) -> None:
        """A cluster's workers have one course, so only the hand-ins of the `usual` one go to them."""
        self._device, self._private, self.jobs = device, private, jobs
        self._cluster, self._usual = cluster, usual.manifest.id
        self._lock = threading.Lock()
        self._judges: dict[tuple[Path, bool], _Judge] = {}
        self._bases: dict[Path, Basis] = {}
        self._closed = False

    def basis(self, course: Course) -> Basis:
        if course.root not in self._bases:
            self._bases[course.root] = Basis(course, self._device)
        return self._bases[course.root]

    def _judge(self, course: Course, trial: bool) -> _Judge:
        """A trial stays on this machine, since a cluster's workers do not have the new version yet."""
        is_remote = bool(self._cluster) and not trial and course.manifest.id == self._usual
        with self._lock:
            if self._closed:
                raise GraderFault("the server is stopping")
            judge = self._judges.get((course.root, is_remote))
            if judge and judge.service.done() and judge.service.exception():
                if time.monotonic() - judge.used < _RETRY_SECONDS:
                    return judge
                judge = None
            if judge is None:
                judge = self._judges[course.root, is_remote] = _Judge()
                threading.Thread(target=self._start, args=[judge, course, is_remote], daemon=True).start()
            judge.used = time.monotonic()
            return judge

    def _start(self, judge: _Judge, course: Course, is_remote: bool) -> None:
        try:
            settings = Settings(course, self._device, private=self._private)
            judge.service.set_result(Service(settings, self._cluster if is_remote else self.jobs))
        except Exception as error:
            _log.error("The judge for %s did not start: %s", course.manifest.title, error)
            judge.service.set_exception(error)
        else:
            if self._closed:
                judge.service.result().close()

    def wait_for(self, course: Course) -> None:
        """Start a course's judge, and raise whatever keeps it from starting."""
        self._judge(course, False).service.result()

    def is_ready(self, course: Course, trial: bool = False) -> bool:
        """Say whether a course's judge can take a task at once, and start it if it has not been started."""
        service = self._judge(course, trial).service
        return service.done() and not service.exception()

    def problem(self, course: Course) -> str:
        """Say why a course's judge did not start, or return "" if nothing is known against it."""
        own = [judge.service for (root, _), judge in list(self._judges.items()) if root == course.root]
        errors = [str(each.exception()) for each in own if each.done() and each.exception()]
        return "".join(errors[:1]).replace(f"{course.root}/", "")

    def submit(self, course: Course, task: Callable[[Service], Future[T]], trial: bool = False) -> Future[T]:
        """Give a task to a course's judge, after waiting for that to start if need be."""
        judge = self._judge(course, trial)
        if error := judge.service.exception():
            raise GraderFault(f"its judge did not start: {error}")
        future = task(judge.service.result())
        judge.tasks.add(future)
        future.add_done_callback(judge.tasks.discard)
        return future

    def fork(self, course: Course) -> "Worker":
        """Start a worker for a live interpreter, after waiting for the course's judge to start if need be."""
        judge = self._judge(course, False)
        if error := judge.service.exception():
            raise GraderFault(f"its judge did not start: {error}")
        return judge.service.result().fork()

    def close_idle(self, wanted: set[str]) -> None:
        """Free the memory of judges that nobody needs. `wanted` are the versions that classes have or may adopt."""
        now = time.monotonic()
        with self._lock:
            by_age = sorted(self._judges.items(), key=lambda each: each[1].used)
            idle = [
                key
                for key, judge in by_age[:-1]
                if judge.service.done() and not judge.tasks
                if now - judge.used > (_IDLE_SECONDS if key[0].name in wanted else _REPLACED_SECONDS)
            ]
            closing = [self._judges.pop(key) for key in idle]
        _close(closing)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        _close(list(self._judges.values()))


def _close(judges: list[_Judge]) -> None:
    for judge in judges:
        if judge.service.done() and not judge.service.exception():
            judge.service.result().close()
