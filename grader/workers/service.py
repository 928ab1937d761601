"""Runs code for the server: checks and hand-ins. Every method may be called from any thread."""

import sys
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, TypeVar

from grader.course import Lesson
from grader.errors import UserError, needs_extra
from grader.judging.judge import Settings
from grader.results import LessonResult
from grader.source.records import Submission
from grader.workers.jobs import Graded, Job
from grader.workers.local import default_jobs
from grader.workers.pool import Cluster, Workers
from grader.workers.tasks import Call, Check, CheckRead, HandIn
from grader.workers.turns import Busy, Ticket

if TYPE_CHECKING:
    from grader.workers.forking import Worker

__all__ = ["Busy", "Service"]
T = TypeVar("T")
_READING_SECONDS = 30


class Service:
    """Serves one course, whose files must not change meanwhile. One process may have several services.

    A future's callbacks run on the service's threads. `close` cancels every future that is not done.
    """

    def __init__(self, settings: Settings, workers: Workers = None) -> None:
        """With a cluster, hand-ins go there. Checks stay here, where a slow one can be made to give way."""
        if sys.platform != "linux":
            raise UserError("The server runs on Linux only. On Windows use WSL 2; on macOS, the project's Dockerfile.")
        from grader.workers.forking import Forker
        from grader.workers.lanes import CHECKS, HAND_INS, Lane
        from grader.workers.recording import MistakeRecorder

        course = settings.course
        cores = workers if isinstance(workers, int) else default_jobs()
        with ExitStack() as parts:
            forker = parts.enter_context(closing(Forker(settings, not isinstance(workers, Cluster))))
            self._forker = forker
            self._mistakes = parts.enter_context(closing(MistakeRecorder(forker, course)))
            self._checks = parts.enter_context(closing(Lane(forker, CHECKS, cores)))
            self._local = parts.enter_context(closing(Lane(forker, HAND_INS, cores, self._checks)))
            if isinstance(workers, Cluster):
                with needs_extra("dask"):
                    from grader.workers.remote import RemoteLane
                self._add_hand_in = parts.enter_context(closing(RemoteLane(settings, workers))).add
            else:
                self._add_hand_in = self._local.add
            self._parts = parts.pop_all()

    def check(
        self,
        student: str,
        files: Mapping[str, str],
        saved: Mapping[str, str],
        lesson: Lesson,
        open_lessons: Collection[str],
    ) -> Future[LessonResult]:
        """Give the self-check's verdict on `files`, with those of the student's `saved` files that they import.

        The code sees only the data of `lesson` and of `open_lessons`, which are ids. If the grader itself keeps
        failing, the future holds a GraderFault.
        """
        self._mistakes.put_first(lesson)
        task = Check(student, dict(files), dict(saved), lesson, frozenset({lesson.id, *open_lessons}))
        return self._start(Ticket(student, task))

    def check_read(self, submission: Submission, lesson: Lesson, open_lessons: Collection[str]) -> Future[LessonResult]:
        """Like `check`, for work that has been read already. The submission's id names the student."""
        return self._start(Ticket(submission.id, CheckRead(submission, lesson, frozenset({lesson.id, *open_lessons}))))

    def fork(self) -> "Worker":
        """Start a worker that belongs to the caller, such as for a live interpreter."""
        return self._forker.fork()

    def grade(self, student: str, job: Job) -> Future[Graded]:
        """Never refuses. If the grader itself keeps failing, the result is flagged and not complete."""
        self._add_hand_in(ticket := Ticket(student, HandIn(job)))
        return ticket.future

    def call(self, student: str, function: Callable[..., T], *arguments: object, seconds: float = 60) -> Future[T]:
        """Call a module-level function in a worker on this machine, at the priority of a hand-in.

        If it raises an exception, or takes more than `seconds` of CPU time or too much memory, the future holds a
        GraderFault. The function is trusted: it is not in the sandbox.
        """
        self._local.add(ticket := Ticket(student, Call(function, arguments, seconds)))
        return ticket.future

    def read(self, student: str, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Like `call`, but with the priority and the limits of a check, since the student waits for it."""
        return self._start(Ticket(student, Call(function, arguments, _READING_SECONDS)))

    def close(self) -> None:
        self._parts.close()

    def _start(self, ticket: Ticket) -> Future[Any]:
        self._checks.add(ticket)
        return ticket.future
