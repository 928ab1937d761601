"""Which lessons a member can open, and when each is due and closes for them."""

from datetime import datetime
from typing import NamedTuple

from django.http import Http404

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.facts import Facts
from grader.server.site import Visit


class Dates(NamedTuple):
    """One student's dates for one lesson, with their extensions."""

    due: datetime | None
    closes: datetime | None


def lessons_for(here: Visit) -> list[Lesson]:
    return [lesson for lesson in here.book.course.lessons if here.member.is_staff or here.book.is_open(lesson.id)]


def lesson_for(here: Visit, name: str) -> Lesson:
    """Find a lesson by name. One that is not open is answered like one that does not exist."""
    try:
        lesson = here.book.course.lesson(name)
    except UserError:
        raise Http404 from None
    if not (here.member.is_staff or here.book.is_open(lesson.id)):
        raise Http404
    return lesson


def dates_for(here: Visit, lessons: list[Lesson]) -> dict[str, Dates]:
    """Return the member's own dates for each lesson, by its id."""
    student, policies = here.member.student_number, {each.id: here.book.policy(each.id) for each in lessons}
    facts = Facts(here.book, [student], policies)
    decisions = {id: facts.decisions(student, id) for id in policies}
    return {id: Dates(policy.deadline(decisions[id]), policy.closing(decisions[id])) for id, policy in policies.items()}
