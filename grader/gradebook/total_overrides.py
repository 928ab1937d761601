"""Finds the totals that staff have set by hand."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.facts import WHOLE_CLASS, live_targets, section_key, with_joined
from grader.gradebook.rules.records import Decision


@dataclass(frozen=True)
class TotalOverride:
    """A total that was set for some lessons."""

    decision: Decision
    lessons: list[str]
    is_outdated: bool  # One of those lessons was adjusted afterwards.


def total_overrides(book: Gradebook, students: Collection[int] | None) -> dict[int, TotalOverride]:
    """Load the latest override of the total for each of the few students who have one, among these or all."""
    decisions = models.Adjustment.objects.filter(klass=book.id, kind="total").values("id")
    targets = live_targets().filter(adjustment__in=decisions).select_related("adjustment", "enrolment")
    latest: dict[int, list[Any]] = {}
    for target in targets.order_by("adjustment", "id"):
        own = latest.get(student := target.enrolment.student_number, [])
        latest[student] = [*own, target] if own and own[0].adjustment_id == target.adjustment_id else [target]
    return {
        student: _total_override(book, own)
        for student, own in latest.items()
        if students is None or student in students
    }


def _total_override(book: Gradebook, targets: list[Any]) -> TotalOverride:
    adjustment, numbers = targets[0].adjustment, [each.assignment_id for each in targets]
    student = targets[0].enrolment.joined_to or targets[0].enrolment
    own, sections = list(with_joined([student.pk])), {WHOLE_CLASS, *map(section_key, student.sections)}
    later = live_targets().filter(
        Q(enrolment__in=own) | Q(enrolment=None),
        assignment__in=numbers,
        adjustment__gt=adjustment.pk,
        adjustment__kind__in=["override", "bonus", "points", "excuse"],
    )
    whom = later.values_list("enrolment", "adjustment__section")
    was_adjusted = any(enrolment or section_key(section) in sections for enrolment, section in whom)
    marks = models.AnswerMark.objects.filter(enrolment__in=own, assignment__in=numbers, made__gt=adjustment.made)
    decision = Decision("total", points=adjustment.points, out_of=adjustment.out_of)
    return TotalOverride(decision, [book.lesson_ids[n] for n in numbers], was_adjusted or marks.exists())
