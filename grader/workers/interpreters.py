"""Shares one machine's cores and memory among students' live interpreters.

A cell starts at once, or nearly so. If it proves long, it is suspended until it has one of a few turns, which go round.
An interpreter that grows large, as by loading a model, needs one of the places that the machine's memory has room for.
"""

import secrets
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import psutil

from grader.workers.forking import Worker
from grader.workers.interpreter import LOST, Interpreter, Run
from grader.workers.local import default_jobs
from grader.workers.tasks import Interpret
from grader.workers.turns import Busy

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.1, 5
_LARGE_BYTES = 300 * 2**20
_RESERVE_BYTES = 300 * 2**20  # With less than this to spare, the largest interpreter is closed.
_ASLEEP_SECONDS = 5  # after which a cell that only waits no longer holds up the start of others
_STOPPING_SECONDS = 3  # for a cell to heed an interruption, before its interpreter is closed
_UNWATCHED_SECONDS = 300  # after which a cell whose page has gone is stopped, and its outputs are forgotten
_PER_STUDENT, _MAX_WAITING_CELLS, _KEPT_RUNS = 2, 20, 30


@dataclass(frozen=True)
class Capacity:
    """What the machine can hold."""

    cores: int
    interpreters: int
    large: int  # of those
    quick_seconds: float = 1.5  # of CPU time, before a cell needs a turn
    turn_seconds: float = 30  # while others wait
    idle_seconds: float = 1200  # before an interpreter is closed
    crowded_idle_seconds: float = 60  # the same for a large one, while others wait for memory

    @classmethod
    def of_this_machine(cls, cores: int | None) -> "Capacity":
        """Allow a gigabyte for a large interpreter in three fifths of the memory, and 100 MB for any in one fifth."""
        fifth = psutil.virtual_memory().total // 5
        return cls(cores or default_jobs(), min(200, max(4, fifth // (100 * 2**20))), max(1, 3 * fifth // 2**30))


class Interpreters:
    """Every method may be called from any thread."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity, self._changed = capacity, threading.Condition()
        self._by_student: dict[str, dict[Hashable, Interpreter]] = {}  # A closed one stays until the next, to say why.
        self._runs: dict[str, dict[str, tuple[Run, Interpreter]]] = {}  # by student and id
        self._open: list[Interpreter] = []
        self._is_closed = False
        threading.Thread(target=self._keep_scheduling, name="attnlab-interpreters", daemon=True).start()

    def add(self, student: str, version: Hashable, task: Interpret, fork: Callable[[], Worker], run: Run) -> str:
        """Queue a cell in the student's interpreter for that lesson, and return its id. `version` names the course."""
        with self._changed:
            theirs, key = self._by_student.setdefault(student, {}), (version, task.lesson.id, task.open_lessons)
            for other in [each for each in theirs if each != key and theirs[each].task.lesson.id == task.lesson.id]:
                theirs[key] = theirs.pop(other)
                theirs[key].close("The course or its open lessons have changed.")
            if (own := theirs.get(key)) is None or own.closed:
                if own and own.is_started and not own.has_said_why:
                    run.notice = f"{own.closed} {LOST}"
                self._limit_number([each for each in theirs.values() if not each.closed])
                self._open.append(own := Interpreter(task, fork, self._changed))
                theirs[key] = own
            if len(own.runs) >= _MAX_WAITING_CELLS:
                raise Busy("Many of your cells are waiting already. Let them finish, or stop them.")
            own.runs.append(run)
            runs, id = self._runs.setdefault(student, {}), secrets.token_hex(8)
            runs[id] = run, own
            for old in [each for each, (known, _) in runs.items() if known.ended.is_set()][:-_KEPT_RUNS]:
                del runs[old]
            self._schedule()
            self._changed.notify()
        return id

    def _limit_number(self, theirs: list[Interpreter]) -> None:
        if len(theirs) >= _PER_STUDENT:
            oldest = min(theirs, key=lambda each: (bool(each.runs), each.used))
            oldest.close(f"You can run labs in only {_PER_STUDENT} lessons at a time, so this one's were closed.")

    def find(self, student: str, id: str) -> Run | None:
        """Return one of a student's runs, and note that somebody still wants it."""
        run, interpreter = self._runs.get(student, {}).get(id, (None, None))
        for each in [run, *interpreter.runs.copy()] if run and interpreter else []:
            each.watched = time.monotonic()
        return run

    def stop(self, student: str, id: str, earlier: bool = False) -> None:
        """Stop one of a student's cells or, with `earlier`, those of theirs that it is waiting for."""
        with self._changed:
            run, interpreter = self._runs.get(student, {}).get(id, (None, None))
            if run and interpreter and run in interpreter.runs:
                for each in list(interpreter.runs)[: interpreter.runs.index(run)] if earlier else [run]:
                    self._stop(each, interpreter)
                self._changed.notify()

    def _stop(self, run: Run, interpreter: Interpreter) -> None:
        if run.began is not None:
            run.stop_asked = run.stop_asked or time.monotonic()
        elif run in interpreter.runs:
            interpreter.runs.remove(run)
            run.end("You stopped it before it began.")

    def restart(self, student: str, lesson_id: str) -> None:
        """Close a student's interpreter for a lesson, so that their next cell starts with no variables."""
        with self._changed:
            for each in self._by_student.get(student, {}).values():
                if each.task.lesson.id == lesson_id:
                    each.close("You started afresh.")
                    each.has_said_why = True

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            for each in self._open:
                each.close("The server is stopping.")
            self._changed.notify()

    def _keep_scheduling(self) -> None:
        with self._changed:
            while not self._is_closed:
                self._schedule()
                self._changed.wait(_TICK_SECONDS if any(each.runs for each in self._open) else _IDLE_TICK_SECONDS)

    def _schedule(self) -> None:
        now = time.monotonic()
        self._tidy(now)
        self._open = [each for each in self._open if not each.closed]
        active = sorted((each for each in self._open if each.runs), key=lambda each: each.runs[0].queued)
        for interpreter in active:
            for later in list(interpreter.runs)[1:]:
                later.waits_for = "earlier cell"
        begun = [each for each in active if each.runs[0].began is not None and not each.runs[0].stop_asked]
        heavy = [each for each in begun if self._is_heavy(each)]
        self._share_turns(heavy, now)
        quick = [each for each in begun if each not in heavy and not self._is_waiting_by_choice(each, now)]
        self._begin([each for each in active if each.runs[0].began is None], 2 * self._capacity.cores - len(quick))

    def _tidy(self, now: float) -> None:
        """Close, stop and forget whatever has had its time."""
        for student, runs in list(self._runs.items()):
            for id, (run, interpreter) in list(runs.items()):
                if now - run.watched > _UNWATCHED_SECONDS:
                    self._stop(run, interpreter)
                    if run.ended.is_set():
                        del runs[id]
            if not runs:
                del self._runs[student]
        for each in self._open:
            if not each.runs and now - each.used > self._capacity.idle_seconds:
                each.close("Your interpreter was closed, because it had been idle for a long time.")
            elif each.runs and (asked := each.runs[0].stop_asked):
                each.interrupt()
                if now - asked > _STOPPING_SECONDS:
                    each.close("It would not stop, so its interpreter was closed.")
        if (large := [x for x in self._open if x.is_large]) and psutil.virtual_memory().available < _RESERVE_BYTES:
            max(large, key=Interpreter.memory).close("The server ran short of memory, and closed your interpreter.")

    def _is_heavy(self, interpreter: Interpreter) -> bool:
        return self._needs_room(interpreter) or interpreter.cpu_seconds() > self._capacity.quick_seconds

    def _needs_room(self, interpreter: Interpreter) -> bool:
        return not interpreter.is_large and interpreter.memory() > _LARGE_BYTES

    def _is_waiting_by_choice(self, interpreter: Interpreter, now: float) -> bool:
        return now - (interpreter.runs[0].began or now) > _ASLEEP_SECONDS and interpreter.is_asleep()

    def _share_turns(self, heavy: list[Interpreter], now: float) -> None:
        """`heavy` is in the order of the queue."""
        holders = [each.runs[0] for each in heavy if each.runs[0].turn_began]
        if any(each.runs[0].waits_for == "turn" for each in heavy):
            for run in holders:
                if now - (run.turn_began or now) > self._capacity.turn_seconds:
                    run.turn_began, run.queued = None, now
        free = self._capacity.cores - sum(bool(run.turn_began) for run in holders)
        places = {"turn": 0, "memory": 0}
        for each in sorted(heavy, key=lambda each: each.runs[0].queued):
            run = each.runs[0]
            each.give_way()
            if self._needs_room(each) and not self._make_room(each, now):
                free, run.turn_began, run.waits_for = free + bool(run.turn_began), None, "memory"
            elif run.turn_began or free > 0:
                free, run.turn_began, run.waits_for = free - (not run.turn_began), run.turn_began or now, ""
            else:
                run.waits_for = "turn"
            if run.waits_for:
                run.place = places[run.waits_for] = places[run.waits_for] + 1
            each.suspend(bool(run.waits_for))

    def _make_room(self, interpreter: Interpreter, now: float) -> bool:
        large = [each for each in self._open if each.is_large and not each.closed]
        if len(large) >= self._capacity.large:
            idle = [each for each in large if not each.runs and now - each.used > self._capacity.crowded_idle_seconds]
            if not self._close_longest_idle(idle):
                return False
        interpreter.is_large = True
        return True

    def _close_longest_idle(self, idle: list[Interpreter]) -> bool:
        if idle:
            min(idle, key=lambda each: each.used).close("Your idle interpreter was closed, to make room for others.")
        return bool(idle)

    def _begin(self, waiting: list[Interpreter], room: int) -> None:
        place = 0
        for each in waiting:
            run = each.runs[0]
            if not all(model.done() for model in run.models.values()):
                run.waits_for = "model"
            elif errors := [str(error) for model in run.models.values() if (error := model.exception())]:
                each.runs.popleft().end(errors[0])
            elif room > 0 and (each.is_started or self._has_room_for_another()):
                room -= 1
                each.begin()
            else:
                run.waits_for, run.place = "turn", (place := place + 1)

    def _has_room_for_another(self) -> bool:
        started = [each for each in self._open if each.is_started and not each.closed]
        idle = [each for each in started if not (each.runs or each.is_large)]
        return len(started) < self._capacity.interpreters or self._close_longest_idle(idle)
