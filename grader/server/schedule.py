"""Which lessons a member can open, and when each is due and closes for them."""

from datetime import datetime, timedelta
from typing import NamedTuple

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.facts import Facts
from grader.gradebook.rules.lateness import Lateness, lateness_at
from grader.gradebook.rules.policy import Policy
from grader.gradebook.rules.records import Decision
from grader.server.access import Refused
from grader.server.site import Visit

_NOT_OPEN = "That lesson is not open just now, or does not exist."


class Dates(NamedTuple):
    """One student's dates for one lesson, with their extensions."""

    due: datetime | None
    closes: datetime | None
    is_excused: bool = False


def lessons_for(here: Visit) -> list[Lesson]:
    return [lesson for lesson in here.book.course.lessons if here.member.is_staff or here.book.is_open(lesson.id)]


def lesson_for(here: Visit, name: str) -> Lesson:
    """Find a lesson by name. One that is not open is answered like one that does not exist."""
    try:
        lesson = here.book.course.lesson(name)
    except UserError:
        raise Refused(404, _NOT_OPEN) from None
    if not (here.member.is_staff or here.book.is_open(lesson.id)):
        raise Refused(404, _NOT_OPEN)
    return lesson


def dates_for(here: Visit, lessons: list[Lesson]) -> dict[str, Dates]:
    """Return the member's own dates for each lesson, by its id."""
    student, policies = here.member.student_number, {each.id: here.book.policy(each.id) for each in lessons}
    facts = Facts(here.book, [student], policies)
    return {id: _dates(policy, facts.decisions(student, id)) for id, policy in policies.items()}


def _dates(policy: Policy, decisions: list[Decision]) -> Dates:
    settled = [each.kind for each in decisions if each.kind in ("excuse", "override")]
    is_excused = settled[-1:] == ["excuse"]
    return Dates(None if is_excused else policy.deadline(decisions), policy.closing(decisions), is_excused)


class Terms(NamedTuple):
    """What it would mean for one student to hand a lesson in at some moment."""

    dates: Dates
    lateness: Lateness
    has_closed: bool
    next_change: datetime | None


def terms_for(here: Visit, lesson: Lesson, at: datetime) -> Terms:
    """Work out a hand-in's cost with the same rule that grading will use."""
    policy = here.book.policy(lesson.id)
    dates = dates_for(here, [lesson])[lesson.id]
    late, changes = Lateness(), [dates.closes]
    if dates.due and policy.due:
        late = lateness_at(policy, dates.due, at)
        grace = timedelta(minutes=policy.late.grace_minutes if policy.late else 0)
        changes += [dates.due + grace, policy.days_after(dates.due, policy.days_late(dates.due, at))]
    has_closed = dates.closes is not None and at > dates.closes
    return Terms(dates, late, has_closed, min((each for each in changes if each and each > at), default=None))
