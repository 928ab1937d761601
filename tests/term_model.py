"""A plain model of a class, written from the manual. It shares no code with the gradebook.

Times are days from the start of the test. Due dates fall on half days, so no result rests on how long the test takes.
"""

from dataclasses import dataclass, field
from math import ceil

POINTS = {"L5.3": 5, "L5.4": 9}
EVERYONE = "*"


@dataclass(eq=False)
class Import:
    name: str
    is_live: bool = True


@dataclass(eq=False)
class Attempt:
    lesson: str
    earns: float
    time: float
    source: Import | None = None  # None for a hand-in on the server
    login: str = ""  # in its download
    receipt: int = 0
    was_late: bool = False  # when it was handed in on the server
    is_released: bool = False


@dataclass(eq=False)
class Student:
    id: str
    name: str
    listings: list = field(default_factory=list)  # each roster that has them, with their section in it
    is_added_by_hand: bool = False
    is_dropped: bool = False
    attempts: list = field(default_factory=list)
    number: int = 0
    visitor: object = None

    @property
    def section(self):
        return next((section for source, section in reversed(self.listings) if source.is_live), "")

    @property
    def exists(self):
        return self.is_added_by_hand or any(source.is_live for source, _ in self.listings)

    def work(self, lesson):
        live = (each for each in self.attempts if each.lesson == lesson and (not each.source or each.source.is_live))
        return sorted(live, key=lambda each: each.time)


@dataclass(eq=False)
class Decision:
    kind: str
    whom: object  # a student, a section's name or EVERYONE
    lesson: str
    value: float
    reason: str
    saw: list = field(default_factory=list)  # the student's attempts at that moment
    is_live: bool = True


@dataclass
class Mark:
    score: float = 0
    state: str = ""  # "excused", "not due", "missing", "flagged" or nothing special


@dataclass
class Model:
    everyone: list = field(default_factory=list)
    decisions: list = field(default_factory=list)
    due: dict = field(default_factory=dict)
    released: set = field(default_factory=set)
    percent_per_day: int = 0
    counts_best: bool = False

    @property
    def students(self):
        return [each for each in self.everyone if each.exists and not each.is_dropped]

    @property
    def counted(self):
        return [id for id in POINTS if id in self.released or self.due.get(id, 1) < 0]

    def _decisions(self, student, lesson):
        theirs = student, student.section, EVERYONE
        return [each for each in self.decisions if each.is_live and each.lesson == lesson and each.whom in theirs]

    def deadline(self, student, lesson):
        extensions = {each.whom: each.value for each in self._decisions(student, lesson) if each.kind == "extend"}
        return self.due[lesson] + max(extensions.values(), default=0) if lesson in self.due else None

    def _earned(self, attempts, deadline):
        score = 0
        for each in attempts:
            days = 0 if deadline is None else max(0, ceil(each.time - deadline))
            final = round(each.earns * (1 - min(100, days * self.percent_per_day) / 100), 2)
            score = max(score, final) if days or each.was_late or self.counts_best else final
        return score

    def mark(self, student, lesson, as_released=False):
        decisions, attempts = self._decisions(student, lesson), student.work(lesson)
        if as_released:
            seen = [each for decision in decisions if decision.kind == "override" for each in decision.saw]
            attempts = [each for each in attempts if each.is_released or each in seen]
        last = next((each for each in reversed(decisions) if each.kind in ("override", "excuse")), None)
        if last and last.kind == "excuse":
            return Mark(state="excused")
        if student.work(lesson) and not (attempts or last):
            return Mark(state="flagged")  # All their work came after the release.
        deadline = self.deadline(student, lesson)
        is_extended = any(each.kind == "extend" for each in decisions)
        is_ahead = is_extended if deadline is None else deadline > 0
        if not (attempts or last) and (is_ahead or lesson not in self.counted):
            return Mark(state="not due")
        bonuses = [
            each.value
            for each in decisions[decisions.index(last) if last else 0 :]
            if each.kind == "bonus" and (each.whom is student or attempts or last)
        ]
        score = round(min(POINTS[lesson], (last.value if last else self._earned(attempts, deadline)) + sum(bonuses)), 2)
        if last and [each.earns for each in last.saw[-1:]] != [each.earns for each in attempts[-1:]]:
            return Mark(score, "flagged")
        return Mark(score, "" if attempts or last or bonuses else "missing")

    def total(self, student):
        """The score and its maximum, or None if there is none yet."""
        marks = {id: self.mark(student, id) for id in self.counted}
        marks = {id: mark for id, mark in marks.items() if mark.state not in ("excused", "not due")}
        score = round(sum(mark.score for mark in marks.values()), 2)
        if not marks or (not score and any(mark.state == "flagged" for mark in marks.values())):
            return None
        return score, sum(POINTS[id] for id in marks)
