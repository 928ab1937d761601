"""Reads and grades the submissions that wait for it, in every class. All of that runs in workers."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django import db
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from grader.errors import GraderFault
from grader.gradebook import adoption
from grader.gradebook.book import Gradebook
from grader.gradebook.database import is_being_written
from grader.gradebook.evaluation import Job, Plan, Unread, by_student
from grader.gradebook.models import Class, Proposal, Submission
from grader.gradebook.reading import Readings, read_attempt, unreadable
from grader.server.background import BackgroundLoop
from grader.server.judges import Judges
from grader.workers.service import Service

_STUDENTS_AT_ONCE = 32  # in each class
_LOOKING_SECONDS = 0.5  # between looks for more work in a class that is being graded already
_TRIALS_AT_ONCE = 8
_ATTEMPTS_AT_ONCE = 20  # of one student
_IDLE_SECONDS = 5  # A command may have added work, and cannot tell us.
_RETRY_SECONDS = 20
_READING_TRIES = 3
_MOST_PAUSES = 25  # so that grading never stands still
_TO_DO = Submission.GRADE, Submission.REVIEW
_log = logging.getLogger(__name__)


def waiting_in(book: Gradebook) -> QuerySet[Submission]:
    """Select a class's submissions that wait for the grader."""
    # The inner query makes the database start from the few that wait, and not from all of the class's.
    waiting = Submission.objects.filter(to_do__in=_TO_DO).values("id")
    numbers = [book.assignments[id].pk for id in book.lessons]
    return Submission.objects.filter(id__in=waiting, withdrawn=False).exclude(~Q(assignment__in=numbers))


@contextmanager
def for_one_class(klass: str) -> Iterator[None]:
    """Log whatever goes wrong with one class, so that the others are still seen to."""
    try:
        yield
    except (db.OperationalError, db.InterfaceError):  # That is nothing to do with this class.
        raise
    except Exception:
        _log.exception("The server's work for the class %s failed, and will be tried again", klass)


def _give_way() -> None:
    """Let the requests that are writing go first, since a student waits for each of them."""
    for _ in range(_MOST_PAUSES):
        if not is_being_written():
            return
        time.sleep(0.02)


class _Turn(NamedTuple):
    klass: str
    student: int
    trial: bool


class _Task:
    """One student's submissions, first being read and then being graded."""

    def __init__(self, backlog: "Backlog", turn: _Turn, book: Gradebook, submissions: QuerySet[Submission]) -> None:
        self._backlog, self._turn, self._book, self._course = backlog, turn, book, book.written
        self._plan = Plan(book, backlog.judges.basis(book.written), turn.trial, for_proposal=turn.trial)
        theirs = submissions.filter(Q(enrolment=turn.student) | Q(enrolment__joined_to=turn.student))
        self._items = by_student(book, theirs, turn.trial)[turn.student]
        # The earliest first, since later ones may import from them.
        attempts = sorted({each.attempt for each in self._items})[:_ATTEMPTS_AT_ONCE]
        self._items = [each for each in self._items if each.attempt in attempts]
        self._reading = [(each, self._submit(self._read, each)) for each in self._plan.to_read(self._items)]
        self._grading: dict[Job, Future[Any]] | None = None
        self.problem: object = None

    def _submit(self, task: Any, subject: object) -> Future[Any]:
        future: Future[Any] = self._backlog.judges.submit(self._course, partial(task, subject), self._turn.trial)
        future.add_done_callback(lambda _: self._backlog.wake())
        return future

    def _read(self, unread: Unread, service: Service) -> Future[Readings]:
        return service.call(
            str(self._turn.student), read_attempt, unread.files, self._book.course_as_set, unread.lessons
        )

    def _grade(self, job: Job, service: Service) -> Future[Any]:
        return service.grade(str(self._turn.student), (job.submission, job.lessons))

    @property
    def has_news(self) -> bool:
        futures = [future for _, future in self._reading] if self._grading is None else self._grading.values()
        return any(future.done() for future in futures)

    def advance(self) -> bool:
        """Save whatever has finished, and say whether the task is over."""
        if self._grading is None:
            if not all(future.done() for _, future in self._reading):
                return False
            readings = {each.attempt: self._reading_of(each, future) for each, future in self._reading}
            self._grading = {job: self._submit(self._grade, job) for job in self._plan.add(self._items, readings)}
        for job in [job for job, future in self._grading.items() if future.done()]:
            future = self._grading.pop(job)
            if future.exception() or not future.result().complete:
                self.problem = future.exception() or future.result().result.flags[0]
            else:
                self._plan.save(job, future.result().result.lessons, future.result().gpu)
        return not self._grading

    def _reading_of(self, unread: Unread, future: Future[Readings]) -> Readings:
        """An attempt that keeps ending its worker is flagged, so that the student's other work can be graded."""
        if not (error := future.exception()):
            return future.result()
        self._backlog.failed_readings[unread.attempt] += 1
        if self._backlog.failed_readings[unread.attempt] < _READING_TRIES:
            raise GraderFault(f"attempt {unread.attempt} could not be read: {error}")
        return unreadable(unread.lessons, str(error))


class Backlog(BackgroundLoop):
    """Whatever goes wrong with one student's work holds up only that student."""

    def __init__(self, folder: Path, judges: Judges) -> None:
        super().__init__()
        self._folder, self.judges = folder, judges
        self._tasks: dict[_Turn, _Task] = {}
        self._resting: dict[_Turn, float] = {}  # those on whom the grader failed, and until when
        self._to_try: dict[tuple[str, str], list[int]] = {}  # by class and version, the students who need trials
        self._looked: dict[str, float] = {}  # by class, when new work was last looked for
        self.failed_readings = Counter[int]()  # by attempt

    def pause(self) -> float:
        """While many hand-ins are being graded, take longer steps, each of which then saves several at once."""
        return max(super().pause(), min(len(self._tasks) / 100, _LOOKING_SECONDS))

    def step(self) -> float:
        for turn in list(self._tasks):
            self._guarded(turn, self._advance)
        now = time.monotonic()
        self._resting = {turn: until for turn, until in self._resting.items() if until > now}
        waiting = Submission.objects.filter(to_do__in=_TO_DO, withdrawn=False).values("assignment__klass")
        busy = {turn.klass for turn in self._tasks if now < self._looked.get(turn.klass, 0) + _LOOKING_SECONDS}
        started = [False] if busy else []
        for row in Class.objects.filter(id__in=waiting).exclude(id__in=busy):
            self._looked[row.pk] = now
            with for_one_class(row.pk):
                started.append(self._start_new_work(Gradebook(self._folder, row)))
        for each in Proposal.objects.filter(state=Proposal.CHECKING).select_related("klass"):
            with for_one_class(each.klass.pk):
                started.append(self._start_trials(Gradebook(self._folder, each.klass, each.version_id)))
        return 0 if any(started) else _LOOKING_SECONDS if started else _IDLE_SECONDS

    def _guarded(self, turn: _Turn, action: Any, *arguments: object) -> None:
        try:
            action(turn, *arguments)
        except Exception as error:
            self._tasks.pop(turn, None)
            if isinstance(error, db.OperationalError | db.InterfaceError):  # That is nothing to do with this student.
                raise
            self._rest(turn, error)

    def _rest(self, turn: _Turn, problem: object) -> None:
        _log.error("The grader failed in the class %s, and will try again: %r", turn.klass, problem)
        self._resting[turn] = time.monotonic() + _RETRY_SECONDS

    def _advance(self, turn: _Turn) -> None:
        if self._tasks[turn].has_news:
            _give_way()
        if self._tasks[turn].advance() and (problem := self._tasks.pop(turn).problem):
            self._rest(turn, problem)

    def _start(self, turn: _Turn, book: Gradebook, submissions: QuerySet[Submission]) -> None:
        _give_way()
        self._tasks[turn] = _Task(self, turn, book, submissions)

    def _busy(self, turns: Any, book: Gradebook, trial: bool) -> set[int]:
        return {each.student for each in turns if (each.klass, each.trial) == (book.id, trial)}

    def _start_new_work(self, book: Gradebook) -> bool:
        running, submissions = self._busy(self._tasks, book, False), waiting_in(book)
        if len(running) >= _STUDENTS_AT_ONCE:
            return False
        waiting = submissions.annotate(student=Coalesce("enrolment__joined_to", "enrolment"))
        free = waiting.exclude(student__in=running | self._busy(self._resting, book, False)).order_by("id")
        students = dict.fromkeys(free.values_list("student", flat=True)[: _STUDENTS_AT_ONCE - len(running)])
        if not (students and self.judges.is_ready(book.written)):
            return False
        for student in students:
            self._guarded(_Turn(book.id, student, False), self._start, book, submissions)
        return True

    def _start_trials(self, proposed: Gradebook) -> bool:
        running, key = self._busy(self._tasks, proposed, True), (proposed.id, proposed.written.root.name)
        if len(running) >= _TRIALS_AT_ONCE or not self.judges.is_ready(proposed.written, trial=True):
            return False
        basis = self.judges.basis(proposed.written)
        if not (self._to_try.get(key) or running):  # Listing them reads the whole class, so it is done seldom.
            students = adoption.untried(proposed, basis).values_list(
                Coalesce("enrolment__joined_to", "enrolment"), flat=True
            )
            self._to_try[key] = list(set(students) - self._busy(self._resting, proposed, True))
        waiting, count = self._to_try.get(key, []), _TRIALS_AT_ONCE - len(running)
        for student in waiting[:count]:
            self._guarded(
                _Turn(proposed.id, student, True), self._start, proposed, adoption.untried(proposed, basis, student)
            )
        self._to_try[key] = waiting[count:]
        return bool(waiting)
