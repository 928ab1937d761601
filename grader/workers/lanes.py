"""Decides which tasks run, and at what priority. The system's scheduler does the rest.

Only so many *new* tasks run at once. One that takes long stops counting as new, and its processes lose priority, so
it goes on to its true verdict on time that nobody else wants. Limits are in CPU time, so that costs it nothing.
"""

import os
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

import psutil

from grader.errors import GraderFault, UserError
from grader.workers.forking import Forker, Worker
from grader.workers.turns import Busy, Ticket, Turns

_TICK_SECONDS = 0.05
_MAX_SLOW = 48
_RESERVE_BYTES = 2**30  # With less memory than this to spare, large tasks make room.
_LARGE_BYTES = 100 * 2**20
_RUNNING_PER_STUDENT = 2  # so that an endless loop does not hold up its own repair
_PAUSE_SECONDS = 0.1, 5  # after a worker could not start: at first, and at most


@dataclass(frozen=True)
class Policy:
    new_per_core: int
    spare: int  # workers that wait with a child ready
    niceness: int  # 0 leaves it as it is
    demotions: tuple[tuple[float, int], ...]  # after so many seconds of a core, this niceness
    per_student: float = inf  # tasks, waiting or running
    waiting_per_core: float = inf


CHECKS = Policy(6, 3, 0, ((0.3, 10), (1.5, 19)), per_student=3, waiting_per_core=200)
HAND_INS = Policy(2, 1, 15, ((2, 19),))


@dataclass(eq=False)
class _Seat:
    """A worker, and what it is doing."""

    worker: Worker
    wakes: threading.Event = field(default_factory=threading.Event)
    ticket: Ticket | None = None
    seconds: float = 0  # its share of the cores since its task began
    is_slow: bool = False
    is_dismissed: bool = False


def _runnable() -> int:
    """How many of the machine's threads want a core just now, besides this one."""
    try:
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0]) - 1
    except OSError:
        return 0


class Lane:
    """Workers for one kind of task, each attended by a thread."""

    def __init__(self, forker: Forker, policy: Policy, cores: int, ahead: "Lane | None" = None) -> None:
        """`ahead` is a lane whose tasks take the cores first."""
        self._ahead = ahead
        self._forker = forker
        self._policy = policy
        self._cores = cores
        self._changed = threading.Condition()
        self._waiting = Turns()
        self._idle: list[_Seat] = []
        self._busy: list[_Seat] = []  # the oldest task first
        self._coming = 0  # workers that will soon be idle
        self._closed = threading.Event()
        with self._changed:
            self._dispatch()
        threading.Thread(target=self._watch, name="attnlab-lane", daemon=True).start()

    @property
    def new_tasks(self) -> int:
        return sum(not seat.is_slow for seat in list(self._busy))

    def add(self, ticket: Ticket) -> None:
        with self._changed:
            if self._waiting.count(ticket.student) + len(self._running_for(ticket.student)) >= self._policy.per_student:
                raise Busy("Your earlier checks are still running. Wait for one to finish, and try again.")
            if len(self._waiting) >= self._policy.waiting_per_core * self._cores:
                raise Busy("The server has too much to check just now. Try again in a minute.")
            self._waiting.add(ticket)
            self._dispatch()
        if self._closed.is_set():
            ticket.cancel()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            tickets = [*self._waiting, *(seat.ticket for seat in self._busy if seat.ticket)]
            for seat in self._busy:
                seat.worker.kill()
            self._dismiss_idle(0)
            self._changed.notify()
        for ticket in tickets:
            ticket.cancel()

    def _running_for(self, student: str) -> list[_Seat]:
        return [seat for seat in self._busy if seat.ticket and seat.ticket.student == student]

    def _may_start(self, ticket: Ticket) -> bool:
        own = self._running_for(ticket.student)
        if ticket.was_put_off and any(seat.ticket and seat.ticket.was_put_off for seat in self._busy):
            return False
        return len(own) < _RUNNING_PER_STUDENT and all(seat.is_slow for seat in own)

    def _dispatch(self) -> None:
        if self._closed.is_set():
            return
        most = self._policy.new_per_core * self._cores
        room = most - self.new_tasks
        while room > 0 and self._idle and (ticket := self._waiting.take(self._may_start)):
            if not ticket.future.cancelled():
                seat = self._idle.pop()  # The latest has the warmest caches.
                seat.ticket, seat.seconds, room = ticket, 0, room - 1
                self._busy.append(seat)
                seat.wakes.set()
                self._changed.notify()
        self._dismiss_idle(most)
        while len(self._idle) + self._coming < self._policy.spare:
            self._coming += 1
            threading.Thread(target=self._attend, name="attnlab-worker", daemon=True).start()

    def _dismiss_idle(self, kept: int) -> None:
        while len(self._idle) > kept:
            self._idle.pop(0).wakes.set()

    def _attend(self) -> None:
        """A worker's life. It counts as coming whenever it is neither idle nor busy."""
        pause, longest = _PAUSE_SECONDS
        while not self._closed.is_set():
            try:
                with closing(self._forker.fork()) as worker:
                    while self._take_one_task(_Seat(worker)):
                        pause = _PAUSE_SECONDS[0]
                return
            except (GraderFault, UserError, OSError) as error:
                if pause == longest:
                    self._give_up(error)
                self._closed.wait(pause)
                pause = min(2 * pause, longest)

    def _take_one_task(self, seat: _Seat) -> bool:
        """Whether the worker is fit for another."""
        seat.worker.wait_until_idle()
        seat.worker.lower_priority(self._policy.niceness)
        with self._changed:
            if self._closed.is_set():
                return False
            self._coming -= 1
            self._idle.append(seat)
            self._dispatch()
        seat.wakes.wait()
        if not (ticket := seat.ticket):
            return False
        try:
            outcome = seat.worker.do(ticket.task)
        except Exception as error:
            outcome = error
        failed = isinstance(outcome, Exception)
        with self._changed:
            self._busy.remove(seat)
            is_fit = not (failed or seat.is_slow)
            self._coming += is_fit
            if again := failed and (seat.is_dismissed or ticket.may_retry(outcome)):
                self._waiting.add(ticket, first=True)
            if failed and not seat.is_dismissed:
                self._dismiss_idle(0)  # What ended this one may have ended them, and would use up the retries.
            self._dispatch()
        if not (again or self._closed.is_set()):
            ticket.finish(outcome)
        return is_fit

    def _give_up(self, error: Exception) -> None:
        """No worker can be started, so nobody should go on waiting for one."""
        with self._changed:
            if self._busy or self._idle:
                return
            tickets, self._waiting = list(self._waiting), Turns()
        for ticket in tickets:
            ticket.finish(error)

    def _watch(self) -> None:
        while not self._closed.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._busy or self._closed.is_set())
                seats, began = list(self._busy), time.monotonic()
            self._closed.wait(_TICK_SECONDS)
            with self._changed:
                self._charge([seat for seat in seats if seat in self._busy], time.monotonic() - began)
                self._make_room()
                self._dispatch()

    def _charge(self, seats: list[_Seat], seconds: float) -> None:
        """Time asleep counts too, or sleepers would keep the places of new tasks."""
        left = max(0, self._cores - self._ahead.new_tasks) if self._ahead else self._cores
        ours = 2 * len(self._busy + (self._ahead._busy if self._ahead else []))  # a worker and a child for each
        new, others = max(1, self.new_tasks), max(0, _runnable() - ours)
        # On a machine that is busy with other work, a quick task would otherwise be taken for a slow one.
        share = min(1, left / new, len(os.sched_getaffinity(0)) / (new + others))
        for seat in seats:
            seat.seconds += min(seconds, 2 * _TICK_SECONDS) * share
            for after, niceness in self._policy.demotions:
                if seat.seconds > after:
                    seat.is_slow = True
                    seat.worker.lower_priority(niceness)

    def _make_room(self) -> None:
        """Ends a slow task, to start again later. Those that were put off run one at a time, and are never ended."""
        slow = [seat for seat in self._busy if seat.is_slow and not seat.is_dismissed]
        if len(slow) <= _MAX_SLOW:
            is_short = len(slow) > 1 and psutil.virtual_memory().available < _RESERVE_BYTES
            slow = [seat for seat in slow if is_short and seat.worker.memory() > _LARGE_BYTES]
        for seat in reversed(slow[1:]):
            if seat.ticket and not seat.ticket.was_put_off:
                seat.is_dismissed = seat.ticket.was_put_off = True
                seat.worker.kill()
                return
