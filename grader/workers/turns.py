"""Waiting tasks, of which students take turns to have one started."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from grader.errors import GraderFault, UserError
from grader.workers.jobs import CallFailed
from grader.workers.pool import ATTEMPTS, ungraded
from grader.workers.tasks import HandIn, Task


class Busy(Exception):
    """Its message is fit to show a student."""


@dataclass(eq=False)
class Ticket:
    student: str
    task: Task
    future: Future[Any] = field(default_factory=Future)
    failures: int = 0
    was_put_off: bool = False  # it was ended to make room, through no fault of the grader's

    def may_retry(self, error: BaseException) -> bool:
        """Counts the failure."""
        self.failures += 1
        return self.failures < ATTEMPTS and not isinstance(error, UserError | CallFailed)

    def finish(self, outcome: object) -> None:
        """This runs the caller's callbacks, so hold no lock."""
        if isinstance(outcome, BaseException) and isinstance(self.task, HandIn):
            outcome = ungraded(self.task.job, outcome)
        with suppress(InvalidStateError):  # The caller has cancelled it.
            if isinstance(outcome, BaseException):
                self.future.set_exception(GraderFault(str(outcome)))
            else:
                self.future.set_result(outcome)

    def cancel(self) -> None:
        if not self.future.done() and self.future.cancel():
            self.future.set_running_or_notify_cancel()  # Without this, `wait` would never return.


class Turns:
    def __init__(self) -> None:
        self._by_student: dict[str, deque[Ticket]] = {}  # in the order of their turns
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Ticket]:
        return (ticket for tickets in self._by_student.values() for ticket in tickets)

    def count(self, student: str) -> int:
        return len(self._by_student.get(student, ()))

    def add(self, ticket: Ticket, first: bool = False) -> None:
        tickets = self._by_student.setdefault(ticket.student, deque())
        tickets.insert(0 if first else len(tickets), ticket)
        self._count += 1

    def take(self, may_start: Callable[[Ticket], bool] = lambda _: True) -> Ticket | None:
        for student, tickets in self._by_student.items():
            if ticket := next(filter(may_start, tickets), None):
                tickets.remove(ticket)
                self._count -= 1
                del self._by_student[student]
                if tickets:
                    self._by_student[student] = tickets
                return ticket
        return None
