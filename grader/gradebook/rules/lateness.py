"""Works out whether an attempt was late, and what that costs. It costs nothing unless a late policy is set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from grader.gradebook.rules.policy import Policy
from grader.gradebook.rules.records import Decision, HandIn, Origin
from grader.intake.records import SERVER

_ADVICE = "Record when it was handed in, or give an extension for it."


@dataclass(frozen=True)
class Lateness:
    """Whether an attempt was late, what it costs, and what to tell the student and staff about it."""

    late: bool = False
    percent: float = 0
    note: str | None = None
    flag: str | None = None
    untimed: bool = False  # A policy applies, but the download has no times.
    was_late: bool = False  # when it was handed in on the server, even if its deadline has been moved since

    @property
    def only_raises(self) -> bool:
        """Whether it counts only if it earns more. A student who hands in late is promised that."""
        return self.late or self.was_late

    def applied_to(self, score: float) -> float:
        return round(score * (1 - self.percent / 100), 2)


def handed_in_at(policy: Policy, hand_in: HandIn, decisions: Sequence[Decision], is_first: bool) -> datetime | None:
    """Return the time that staff recorded, or else the attempt's own. One recorded before any work is for the first."""
    for decision in reversed(decisions):
        is_for_this = decision.attempt == hand_in.attempt or (is_first and decision.attempt is None)
        if decision.kind == "submitted" and decision.time and is_for_this:
            return policy.in_zone(decision.time)
    stamp = hand_in.origin.stamp
    return stamp.moment(policy.zone) if stamp else None


def lateness(policy: Policy, hand_in: HandIn, decisions: Sequence[Decision], is_first: bool) -> Lateness:
    """Work out the lateness of one attempt. `is_first` says that it is the student's first with work."""
    time, deadline = handed_in_at(policy, hand_in, decisions, is_first), policy.deadline(decisions)
    if hand_in.origin.system == SERVER and hand_in.origin.marked_late:
        found = lateness_at(policy, deadline, time) if time and deadline and policy.due else Lateness()
        return replace(found, was_late=True)
    if time and deadline and policy.due:
        return lateness_at(policy, deadline, time)
    was_decided = any(each.kind in ("submitted", "extend") and each.attempt == hand_in.attempt for each in decisions)
    if was_decided and (policy.due is None or deadline != policy.due):
        return Lateness()
    return _without_a_time(policy, hand_in.origin, deadline)


def lateness_at(policy: Policy, deadline: datetime, time: datetime) -> Lateness:
    """Work out the lateness of work that is handed in at a known time."""
    # Timestamps, because subtracting within one zone ignores a change of the clocks.
    if time.timestamp() - deadline.timestamp() <= 60 * (policy.late.grace_minutes if policy.late else 0):
        return Lateness()
    days = policy.days_late(deadline, time)
    late = f"Late by {'up to 1 day' if days == 1 else f'up to {days} days'}"
    if policy.late is None:
        return Lateness(True, note=f"{late}, with no penalty.")
    percent = min(policy.late.max_percent, days * policy.late.percent_per_day)
    return Lateness(True, percent, f"{late}: {percent:g}% off.")


def _without_a_time(policy: Policy, origin: Origin, deadline: datetime | None) -> Lateness:
    is_charged = bool(policy.late and policy.due)
    if origin.marked_late:
        if policy.due and deadline and policy.due < origin.received <= deadline:
            return Lateness()  # We had it before their extension ran out.
        why = ", so it may have missed their extension" if deadline != policy.due else ""
        flag = f"The LMS marks this late but gives no time{why}. {_ADVICE}"
        return Lateness(True, note="The LMS marks this as late.", flag=flag if is_charged else None)
    if origin.stamp and is_charged:
        return Lateness(flag=f"Its time, {origin.stamp.written!r}, cannot be read for certain. {_ADVICE}")
    return Lateness(untimed=is_charged and origin.sequence is None)
