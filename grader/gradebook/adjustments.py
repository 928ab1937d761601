"""Checks, records and withdraws what staff decide about students' marks, and about who students are."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from msgspec.structs import replace

from grader.errors import Overtaken, UserError
from grader.gradebook import grade_cache
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList
from grader.gradebook.database import batches
from grader.gradebook.decision_text import describe
from grader.gradebook.enrolments import checked_id, pass_on_sections, update_enrolments
from grader.gradebook.facts import WHOLE_CLASS, Facts, live_targets, section_key, with_joined
from grader.gradebook.models import Adjustment, AdjustmentTarget, Enrolment
from grader.gradebook.people import require_unused_id, section_names
from grader.gradebook.rules.marks import Mark, mark_of
from grader.gradebook.rules.records import UNREAD, Decision
from grader.gradebook.typed_values import checked_text
from grader.judging.digests import digest
from grader.results import as_mark

_STANDING = "extend", "excuse", "bonus"  # For many, these also hold for whoever joins or hands in later.
_CLEARED_WITH_THE_REST = "match", "same", "confirm"
_OR_TERMS = "or the lesson's points or times have changed."


def state_of(mark: Mark) -> str:
    """Return a hash of all that a form about one mark shows, to be given back as `seen`."""
    submissions = [each.hand_in.submission for each in mark.counted.candidates] if mark.counted else []
    marked = [each.marked.number for each in mark.answers if each.marked]
    return digest(
        submissions, marked, [each.number for each in mark.decisions], mark.lesson.max_score, str(mark.deadline)
    )


def _marks(book: Gradebook, students: Sequence[int], lessons: Sequence[str]) -> Iterable[tuple[int, Mark]]:
    for batch in batches(students):
        facts = Facts(book, batch, lessons)
        yield from (
            (student, mark_of(facts.rules[id], facts.about(student, id))) for student in batch for id in lessons
        )


def record(
    book: Gradebook, student: int, decision: Decision, lessons: Sequence[str], seen: str | None = None
) -> Decision:
    """Record a decision about one student and the named lessons, and return it as it was recorded."""
    with book.writing():
        _require_holder(book, student)
        decision, lessons = _checked(book, decision, lessons)
        marks = [mark for _, mark in _marks(book, [student], lessons)]
        if seen is not None and seen != "".join(map(state_of, marks)):
            raise Overtaken(
                f"Since you opened this page, there has been new work or another decision on this mark, {_OR_TERMS}"
            )
        decision = _save(book, decision, [_target(book, decision, student, mark) for mark in marks])
        grade_cache.refresh(book, [student], lessons, _cause(decision))
    return decision


def state_for_many(book: Gradebook, kind: str, lesson: str) -> str:
    """Return a hash of the decisions on a lesson that one for many could overwrite, to be given back as `seen`."""
    decisions = Adjustment.objects.filter(klass=book.id, kind=kind)
    if kind in _STANDING:  # It leaves each student's own alone.
        decisions = decisions.exclude(section=None)
    targets = live_targets().filter(adjustment__in=decisions.values("id"), assignment=book.assignments[lesson])
    numbers = sorted(set(targets.values_list("adjustment", flat=True)))
    return digest(numbers, book.lessons[lesson].max_score, str(book.zone))


def record_for_many(
    book: Gradebook, section: str, decision: Decision, lessons: Sequence[str], seen: str | None = None
) -> tuple[Decision, int]:
    """Record a decision for a section or `WHOLE_CLASS`. Return it as it was recorded, and how many students it is for.

    An extension, an excusal or a bonus holds for whoever joins or hands in later. The rest is about today's work.
    """
    with book.writing():
        if seen is not None and seen != "".join(state_for_many(book, decision.kind, id) for id in lessons):
            raise Overtaken(
                f"Since you opened this page, someone has made or undone such a decision on this lesson, {_OR_TERMS}"
            )
        section, members = members_of(book, section)
        decision, lessons = _checked(book, replace(decision, section=section), lessons)
        if decision.kind in _STANDING:
            targets, affected, count = (
                [AdjustmentTarget(assignment=book.assignments[id]) for id in lessons],
                None,
                len(members),
            )
        else:
            marks = (each for each in _marks(book, members, lessons) if _concerns(decision, each[1]))
            targets = [_target(book, decision, student, mark) for student, mark in marks]
            affected = {each.enrolment_id for each in targets if each.enrolment_id}
            if not (count := len(affected)):
                raise UserError("That applies to nobody there, so nothing was recorded.")
        decision = _save(book, decision, targets)
        grade_cache.refresh(book, affected, lessons, _cause(decision))
    return decision, count


def members_of(book: Gradebook, section: str) -> tuple[str, list[int]]:
    """Return a section's name as the roster has it, and its present students."""
    students = book.students().values_list("id", "sections")
    if section == WHOLE_CLASS:
        return section, [number for number, _ in students]
    names = {section_key(name): name for name in section_names(book)}
    if (key := section_key(section)) not in names:
        known = f"It has: {'; '.join(names.values())}." if names else "Take in a roster that has a Section column."
        raise UserError(f"The class has no section {section!r}. {known}")
    return names[key], [number for number, sections in students if key in map(section_key, sections)]


def _require_holder(book: Gradebook, student: int) -> None:
    if not book.enrolments().filter(id=student, joined_to=None).exists():
        raise Overtaken("That student has since been joined to another, or removed.")


def _concerns(decision: Decision, mark: Mark) -> bool:
    """For many at once, nobody's excusal or known time is replaced, and no unread work is accepted as a 0."""
    if decision.kind == "override":
        return not mark.result.excused
    if not mark.counted:
        return False
    if decision.kind == "accept":
        return bool(mark.result.flags and (mark.counted.chosen.raw or mark.result.overridden))
    lateness = [mark.counted.chosen.late, *(each.late for each in mark.answers)]
    return mark.has_work and any(each.flag or each.untimed for each in lateness)


def _checked(book: Gradebook, decision: Decision, ids: Sequence[str]) -> tuple[Decision, list[str]]:
    """Refuse a decision that makes no sense, and return it with the lessons on which it has an effect."""
    decision = replace(decision, reason=checked_text(decision.reason, "reason"))
    if not ids or any(id not in book.lessons for id in ids):
        raise UserError("Name a lesson of the course that this decision is about.")
    most, points = round(sum(book.lessons[id].max_score for id in ids), 2), decision.points or 0.0
    if decision.kind in ("override", "bonus", "points") and len(ids) != 1:
        what = "A bonus" if decision.kind == "bonus" else "An override"
        raise UserError(f"{what} is for one lesson, so that each upload knows whether it is part of it.")
    if decision.kind in ("override", "total"):
        if not 0 <= points <= most:
            raise UserError(f"The mark must be from 0 to {as_mark(most)}.")
        decision = replace(decision, out_of=most)
    elif decision.kind in ("bonus", "points") and not 0 < points <= most:
        raise UserError(f"The points must be more than 0, and at most {as_mark(most)}.")
    elif decision.kind == "extend":
        return decision, _extended(book, decision, ids)
    return decision, list(ids)


def _extended(book: Gradebook, decision: Decision, ids: Sequence[str]) -> list[str]:
    if decision.time is None:
        if not (decision.days and 0 < decision.days < 1000):
            raise UserError("An extension must be for more than 0 days, and fewer than 1,000.")
        return list(ids)
    policies = {id: book.policy(id) for id in ids}
    later = [id for id, each in policies.items() if each.due is None or each.in_zone(decision.time) > each.due]
    if not later:
        due = min(each.due for each in policies.values() if each.due)
        raise UserError(f"That is no extension: the work is due at {due:%Y-%m-%d %H:%M %Z} anyway.")
    return later


def _target(book: Gradebook, decision: Decision, student: int, mark: Mark) -> AdjustmentTarget:
    target = AdjustmentTarget(enrolment_id=student, assignment=book.assignments[mark.lesson.id], work=mark.work)
    if decision.kind in ("override", "total", "accept") and mark.counted:
        target.through = max(each.hand_in.submission for each in mark.counted.candidates)
        if mark.counted.latest.found is None:
            target.work = UNREAD
    if decision.kind == "accept":
        if mark.is_pending:
            raise UserError(f"{mark.lesson.id} is still being graded, so there is no mark to accept yet.")
        target.flags = mark.result.flags
    elif decision.kind in ("extend", "submitted", "points"):
        target.attempt_id = decision.attempt or _attempt_in_question(mark)
    return target


def _attempt_in_question(mark: Mark) -> int | None:
    """Return the attempt whose lateness is meant: the latest with code or answers, unless a flag asks about another."""
    if mark.counted is None:
        return None
    hand_ins = (each.hand_in for each in mark.counted.candidates)
    with_work = [each.attempt for each in hand_ins if each.has_work or (each.found and each.found.answers)]
    chosen = mark.counted.chosen
    flagged = [chosen.hand_in.attempt] if chosen.late.flag and chosen.hand_in.has_work else []
    return next(iter([*flagged, *(each.attempt for each in mark.answers if each.late.flag), *with_work[-1:]]), None)


def _save(
    book: Gradebook, decision: Decision, targets: Sequence[AdjustmentTarget], other: int | None = None
) -> Decision:
    names = "kind", "reason", "author", "section", "points", "out_of", "above_maximum", "time", "days", "key"
    adjustment = Adjustment.objects.create(klass_id=book.id, other_id=other, **{x: getattr(decision, x) for x in names})
    for target in targets:
        target.adjustment = adjustment
    AdjustmentTarget.objects.bulk_create(targets)
    return replace(decision, number=adjustment.pk)


def _cause(decision: Decision) -> str:
    return f"{describe(decision)}, by {decision.author}" if decision.author else describe(decision)


def record_about_person(
    book: Gradebook, enrolment: Enrolment, decision: Decision, other: Enrolment | None = None
) -> Decision:
    """Record a decision about who someone is, or whether they are in the class. `other` is for "same"."""
    with book.writing():
        enrolment.refresh_from_db()
        _require_holder(book, enrolment.pk)
        decision = replace(decision, reason=checked_text(decision.reason, "reason", may_be_empty=True))
        if decision.kind == "match":  # If the class has someone with that key, they are that student.
            known = {each.number for each in ClassList(book).known_as(checked_id(decision.key))} - {enrolment.pk}
            if len(known) > 1:
                raise UserError(f"Several students have the id {decision.key}.")
            if known:
                decision, other = replace(decision, kind="same"), Enrolment.objects.get(id=known.pop())
        decision = _checked_about_person(book, enrolment, decision, other)
        decision = _save(book, decision, [AdjustmentTarget(enrolment=enrolment)], other.pk if other else None)
        if other and decision.kind == "same":
            pass_on_sections(enrolment, other)
        update_enrolments(book, [enrolment.pk], _cause(decision))
        enrolment.refresh_from_db()
    return decision


def _checked_about_person(
    book: Gradebook, enrolment: Enrolment, decision: Decision, other: Enrolment | None
) -> Decision:
    is_dropped = enrolment.status == Enrolment.DROPPED
    if decision.kind == "drop" and is_dropped:
        raise Overtaken(f"{enrolment} has been dropped already.")
    if decision.kind == "restore" and not is_dropped:
        raise Overtaken(f"{enrolment} is in the class already.")
    if decision.kind == "rename":
        if (id := checked_id(decision.key)) == enrolment.username:
            raise UserError(f"Their id is {id} already.")
        require_unused_id(book, id, but_for=enrolment.pk)
        return replace(decision, key=id)
    if decision.kind == "same":
        if other is None or other.is_staff or enrolment.is_staff:
            raise UserError("Only two students can be joined.")
        _require_holder(book, other.pk)
        if other == enrolment:
            raise UserError(f"{enrolment} is one student already.")
        if other.status == Enrolment.DROPPED and not is_dropped:
            raise UserError(f"{other} was dropped, so this work would leave the class too. Bring them back first.")
        return replace(decision, key=other.username)
    return decision


def withdraw(book: Gradebook, number: int, author: str, student: int | None = None) -> None:
    """Undo one decision; or with a `student`, only their part of one that was made for many."""
    with book.writing():
        if not _set_withdrawn(book, _targets_of(book, number, student).filter(withdrawn=None), author):
            raise Overtaken("That decision has been undone already.")


def put_back(book: Gradebook, number: int, author: str, student: int | None = None) -> None:
    """Bring back a decision that was undone. It keeps its place among the others."""
    with book.writing():
        if not _set_withdrawn(
            book, _targets_of(book, number, student).exclude(withdrawn=None), author, withdrawn=False
        ):
            raise Overtaken("That decision is in force already.")


def _targets_of(book: Gradebook, number: int, student: int | None) -> QuerySet[AdjustmentTarget]:
    if not Adjustment.objects.filter(klass=book.id, id=number, source__undone=None).exists():
        raise UserError(f"This class has no decision number {number}.")
    targets = AdjustmentTarget.objects.filter(adjustment=number)
    return targets if student is None else targets.filter(enrolment__in=list(with_joined([student])))


def clear(book: Gradebook, who: int | str, lessons: Sequence[str], author: str) -> int:
    """Undo the decisions of one student, or those made for a section. Return how many decisions that touched."""
    with book.writing():
        targets: Any = live_targets().filter(adjustment__klass=book.id)
        if isinstance(who, int):
            targets = targets.filter(enrolment__in=list(with_joined([who])))
        else:
            targets = targets.filter(adjustment__section=members_of(book, who)[0])
        if lessons:
            targets = targets.filter(assignment__lesson__in=lessons).exclude(adjustment__kind="total")
        else:
            about_people = targets.filter(assignment=None).exclude(adjustment__kind__in=_CLEARED_WITH_THE_REST)
            targets = targets.exclude(id__in=about_people.values("id"))
        return _set_withdrawn(book, targets, author)


def _set_withdrawn(book: Gradebook, targets: QuerySet[AdjustmentTarget], author: str, withdrawn: bool = True) -> int:
    rows = list(targets.values_list("id", "adjustment", "enrolment", "assignment"))
    values = (
        {"withdrawn": timezone.now(), "withdrawn_by": author} if withdrawn else {"withdrawn": None, "withdrawn_by": ""}
    )
    for batch in batches([row[0] for row in rows], 900):
        AdjustmentTarget.objects.filter(id__in=batch).update(**values)
    cause = f"{author or 'someone'} {'undid a decision' if withdrawn else 'put a decision back'}"
    update_enrolments(book, {enrolment for _, _, enrolment, assignment in rows if assignment is None}, cause)
    on_marks = [(enrolment, book.lesson_ids[assignment]) for _, _, enrolment, assignment in rows if assignment]
    students = {enrolment for enrolment, _ in on_marks}
    grade_cache.refresh(book, None if None in students else students, [lesson for _, lesson in on_marks], cause)
    return len({row[1] for row in rows})
