"""Puts decisions into words, and lists them for staff."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.facts import WHOLE_CLASS, live_targets, section_key, with_joined
from grader.gradebook.grade_rows import Student
from grader.gradebook.rules.records import Decision
from grader.results import as_mark

_FIELDS = "kind", "reason", "author", "section", "points", "out_of", "above_maximum", "time", "days", "key"


def describe(decision: Decision) -> str:
    """Say what a decision does, without its reason. A student may read this."""
    when = decision.time.isoformat(" ", "minutes") if decision.time else ""
    points, out_of, days = as_mark(decision.points or 0), as_mark(decision.out_of or 0), decision.days or 0
    limit = "which may pass the maximum" if decision.above_maximum else "up to the maximum"
    return {
        "override": f"mark set to {points} of {out_of}",
        "total": f"total set to {points} of {out_of}",
        "bonus": f"a bonus of {points}, {limit}",
        "points": f"{points} given back for {decision.key}",
        "excuse": "excused",
        "extend": f"extended to {when}" if when else f"extended by {days:g} {'day' if days == 1 else 'days'}",
        "submitted": f"handed in at {when}",
        "accept": "mark accepted",
        "match": f"known as {decision.key}",
        "same": f"the same person as {decision.key}",
        "confirm": "confirmed as a member of the class",
        "rename": f"id corrected to {decision.key}",
        "drop": "dropped from the class",
        "restore": "brought back into the class",
    }[decision.kind]


@dataclass(frozen=True)
class Listed:
    """One decision as staff see it in a list."""

    decision: Decision
    made: datetime
    lessons: list[str]
    people: list[int]  # the enrolments that it names; none if it holds for a whole section
    is_in_force: bool
    withdrawn_by: str

    @property
    def whom(self) -> str:
        """The section or class that it was made for, or "" if it was made for one student."""
        if self.decision.section is None:
            return ""
        return self.decision.section or "the class"

    def __str__(self) -> str:
        decision = self.decision
        why = [decision.reason, self.whom and f"for {self.whom}", decision.author and f"by {decision.author}"]
        return f"{', '.join(self.lessons) or 'overall'}: {describe(decision)} ({'; '.join(filter(None, why))})"


def _listed(book: Gradebook, targets: Sequence[models.AdjustmentTarget]) -> Listed:
    """Sum up some targets of one decision. While any is in force, those that were withdrawn are left out."""
    adjustment, in_force = targets[0].adjustment, [each for each in targets if not each.withdrawn]
    shown = in_force or targets
    decision = Decision(**{name: getattr(adjustment, name) for name in _FIELDS}, number=adjustment.pk)
    lessons = list(dict.fromkeys(book.lesson_ids[each.assignment_id] for each in shown if each.assignment_id))
    people = list(dict.fromkeys(each.enrolment_id for each in shown if each.enrolment_id))
    return Listed(decision, adjustment.made, lessons, people, bool(in_force), shown[0].withdrawn_by)


def _grouped(book: Gradebook, targets: Collection[models.AdjustmentTarget]) -> list[Listed]:
    by_decision = defaultdict(list)
    for target in targets:
        by_decision[target.adjustment_id].append(target)
    return [_listed(book, by_decision[number]) for number in sorted(by_decision)]


def without_replaced(in_force: Sequence[Listed]) -> list[Listed]:
    """Leave out those of one student's decisions, oldest first, that a later one has replaced on all their lessons."""
    kept, later = [], set[tuple[object, ...]]()
    for each in reversed(in_force):
        kind, section, reason = each.decision.kind, each.decision.section, each.decision.reason.casefold()
        slot = {"bonus": (kind, section, reason), "extend": (kind, section), "override": (kind,)}.get(kind)
        places = {(lesson, slot) for lesson in each.lessons} if slot else set()
        is_overridden = kind == "bonus" and all((lesson, ("override",)) in later for lesson in each.lessons)
        if not (is_overridden or (places and places <= later)):
            kept.append(each)
        later |= places
    return kept[::-1]


def _is_for(target: models.AdjustmentTarget, sections: Sequence[str]) -> bool:
    return section_key(target.adjustment.section) in {WHOLE_CLASS, *map(section_key, sections)}


def decisions_numbered(book: Gradebook, numbers: Collection[Any] | QuerySet[Any]) -> list[Listed]:
    """List these decisions of the class, undone or not, the oldest first."""
    targets = models.AdjustmentTarget.objects.filter(adjustment__in=numbers, adjustment__klass=book.id)
    return _grouped(book, targets.prefetch_related("adjustment").order_by("id"))


def decisions_about(book: Gradebook, student: models.Enrolment) -> list[Listed]:
    """List every decision that bears on one person, or did before it was undone, the oldest first."""
    theirs = Q(enrolment__in=list(with_joined([student.pk])))
    if not student.is_staff:
        theirs |= Q(enrolment=None)
    targets = models.AdjustmentTarget.objects.filter(theirs, adjustment__source__undone=None)
    own = targets.filter(adjustment__klass=book.id).select_related("adjustment").order_by("id")
    return _grouped(book, [each for each in own if each.enrolment_id or _is_for(each, student.sections)])


def decisions_in_force(book: Gradebook, students: Sequence[Student]) -> dict[int, list[str]]:
    """Describe the decisions that are in force for each of many students."""
    holders = dict(book.enrolments().exclude(joined_to=None).values_list("id", "joined_to"))
    own = defaultdict[int | None, list[models.AdjustmentTarget]](list)
    for target in live_targets().filter(adjustment__klass=book.id).select_related("adjustment").order_by("id"):
        own[holders.get(target.enrolment_id, target.enrolment_id)].append(target)
    standing, found = own.pop(None, []), {}
    by_sections: dict[tuple[str, ...], tuple[list[Listed], list[str]]] = {}
    for student in students:
        if (sections := tuple(student.sections)) not in by_sections:
            shared = _grouped(book, [each for each in standing if _is_for(each, sections)])
            by_sections[sections] = shared, list(map(str, without_replaced(shared)))
        shared, found[student.number] = by_sections[sections]
        if theirs := _grouped(book, own.get(student.number, [])):
            merged = sorted([*shared, *theirs], key=lambda each: each.decision.number)
            found[student.number] = list(map(str, without_replaced(merged)))
    return found
