"""Changes how lessons are set in a class: their dates and policy, whether they count, and the release of marks."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils import timezone

from grader.errors import Overtaken, UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.grade_cache import Move
from grader.gradebook.reading import questions_digest
from grader.gradebook.rules.policy import Policy

POLICY_FIELDS = "late_percent_per_day", "late_max_percent", "late_grace_minutes", "count", "asks_questions"


def set_lessons(book: Gradebook) -> None:
    """Give each lesson of the class's course version its assignment, if it has none. Call it while writing."""
    book.reload()
    models.Assignment.objects.bulk_create([each for each in book.assignments.values() if each.pk is None])
    book.reload()


def read_for_new_questions(book: Gradebook) -> None:
    """Have the grader look for the answers to questions that were not asked when the work was read."""
    for id, lesson in book.lessons.items():
        if lesson.asked:
            read = models.Submission.objects.filter(assignment=book.assignments[id], to_do=models.Submission.DONE)
            read.exclude(evaluation__questions=questions_digest(lesson)).update(to_do=models.Submission.REVIEW)


def change_class(book: Gradebook, values: Mapping[str, Any], author: str) -> list[Move]:
    """Change some of the class's columns, and return the marks that moved."""
    with book.writing():
        return _change(book, book.row, values, f"{author} changed the class's policy")


def change_assignment(book: Gradebook, lesson: str, values: Mapping[str, Any], author: str) -> list[Move]:
    """Change some of an assignment's columns, and return the marks that moved."""
    with book.writing():
        return _change(book, book.assignments[lesson], values, f"{author} changed how {lesson} is set")


def _change(
    book: Gradebook, row: models.Class | models.Assignment, values: Mapping[str, Any], cause: str
) -> list[Move]:
    before = {id: _marking_rules(book, id) for id in book.lessons}
    type(row).objects.filter(pk=row.pk).update(**values)
    book.reload()
    for id in book.lessons:
        _require_sound_dates(book, id, is_edited=book.assignments[id] == row)
    read_for_new_questions(book)
    return grade_cache.refresh(
        book, lessons=[id for id in before if _marking_rules(book, id) != before[id]], cause=cause
    )


def _marking_rules(book: Gradebook, id: str) -> object:
    policy = book.policy(id)
    return book.lessons[id], policy.zone, policy.due, policy.late, policy.counts_best


def _require_sound_dates(book: Gradebook, id: str, is_edited: bool) -> None:
    policy = book.policy(id)
    if not book.zone_name and (policy.opens or policy.due or policy.closes):
        raise UserError("Dates need a time zone. Choose the class's under Settings.")
    if is_edited:
        _require_order(id, policy)


def _require_order(id: str, policy: Policy) -> None:
    if policy.opens and any(later and later <= policy.opens for later in (policy.due, policy.closes)):
        raise UserError(f"{id} must open before it is due, and before it closes.")
    if policy.closes and policy.due and policy.closes < policy.due:
        raise UserError(f"{id} cannot close before it is due.")


def count_now(book: Gradebook, lessons: Collection[str], source: models.Import | None = None) -> None:
    """Bring lessons into the total, whatever their dates. Undoing the `source` takes them out again."""
    with book.writing():
        new = [book.assignments[id] for id in lessons if not book.assignments[id].counts_now]
        models.Assignment.objects.filter(id__in=[each.pk for each in new]).update(counts_now=True)
        if source:
            source.counted.add(*new)
        book.reload()


def release(book: Gradebook, lesson: str, author: str, through: int | None = None) -> None:
    """Show students the marks of what they have handed in. `through` is the last submission that staff have seen."""
    with book.writing():
        assignment = book.assignments[lesson]
        waiting = models.Submission.objects.filter(assignment=assignment, withdrawn=False, release=None)
        rows = list((waiting if through is None else waiting.filter(id__lte=through)).values_list("id", "enrolment"))
        if assignment.released and not rows:
            raise Overtaken(f"The marks for {lesson} have been released already.")
        models.Release.objects.bulk_create(models.Release(submission_id=number, author=author) for number, _ in rows)
        students = [enrolment for _, enrolment in rows] if assignment.released else None
        models.Assignment.objects.filter(id=assignment.pk).update(released=timezone.now())
        book.reload()
        grade_cache.refresh(book, students, [lesson])


def withdraw_release(book: Gradebook, lesson: str) -> None:
    """Stop showing students their marks for a lesson."""
    with book.writing():
        assignment = book.assignments[lesson]
        if not assignment.released:
            raise Overtaken(f"The marks for {lesson} are not released.")
        models.Release.objects.filter(submission__assignment=assignment).delete()
        models.Grade.objects.filter(assignment=assignment, released=True).delete()
        models.Assignment.objects.filter(id=assignment.pk).update(released=None)
        book.reload()
