"""The rules of one assignment, and the one function that gives a student's deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from grader.course.manifest import LatePolicy
from grader.gradebook.rules.records import Decision

DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Policy:
    """The values in force for one assignment, wherever each of them was set. Every time here has its zone."""

    zone: tzinfo
    opens: datetime | None = None
    due: datetime | None = None
    closes: datetime | None = None
    late: LatePolicy | None = None
    counts_best: bool = False

    def in_zone(self, time: datetime) -> datetime:
        """Return the time on the class's clock. A time that has no zone is taken to be on that clock already."""
        return time.astimezone(self.zone) if time.tzinfo else time.replace(tzinfo=self.zone)

    def days_after(self, time: datetime, days: float) -> datetime:
        """Return the same clock time so many days later, even if the clocks change in between."""
        return self.in_zone(time) + timedelta(days=days)

    def days_late(self, deadline: datetime, time: datetime) -> int:
        """Count the days that have begun since the deadline."""
        days = max(1, int((time.timestamp() - deadline.timestamp()) // DAY_SECONDS))
        while self.days_after(deadline, days).timestamp() < time.timestamp():
            days += 1
        return days

    def deadline(self, decisions: Sequence[Decision]) -> datetime | None:
        """Return when the work is due for a student with these decisions. An extension never brings it forward."""
        # Each extension replaces the last for the same people. One for the class does not shorten a student's own.
        extensions = {each.section: each for each in decisions if each.kind == "extend"}.values()
        dates = [self.in_zone(each.time) for each in extensions if each.time]
        if self.due:
            dates += [self.due, *(self.days_after(self.due, each.days) for each in extensions if each.days)]
        return max(dates, key=datetime.timestamp, default=None)

    def closing(self, decisions: Sequence[Decision]) -> datetime | None:
        """Return when hand-ins stop for a student. An extension moves that as far as it moves their deadline."""
        deadline = self.deadline(decisions)
        if self.closes is None or deadline is None:
            return self.closes
        moved = self.closes + (deadline - self.due) if self.due else self.closes
        return max(moved, deadline, key=datetime.timestamp)

    def late_attempt_counts(self, raw_gain: float, final_gain: float, time_is_unknown: bool) -> bool:
        """Say whether a late attempt replaces the one that counts so far, so that it never lowers the final mark."""
        return final_gain > 0 and (raw_gain > 0 or not time_is_unknown)
