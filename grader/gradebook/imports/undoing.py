"""Undoes a roster or a download. What it brought is kept, but stops counting unless another import has it too."""

from django.db.models import Q
from django.utils import timezone

from grader.errors import Overtaken, UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.enrolments import ask_for_review, update_enrolments
from grader.wording import counted


def undo_import(book: Gradebook, number: int, author: str) -> str:
    """Undo one import, and say what that did."""
    with book.writing():
        if not (source := models.Import.objects.filter(klass=book.id, id=number).first()):
            raise UserError(f"This class has no import number {number}.")
        if source.undone:
            raise Overtaken(f"{source.name} has been undone already, by {source.undone_by or 'someone'}.")
        size = book.students().count()
        source.undone, source.undone_by = timezone.now(), author
        source.save()
        changed = _update_submissions(source)
        listed = models.Account.objects.filter(source=source).values_list("enrolment", flat=True)
        decided = models.AdjustmentTarget.objects.filter(adjustment__source=source).values_list("enrolment", flat=True)
        cause, students = f"{source.name} was undone", {each.enrolment_id for each in changed}
        update_enrolments(book, {*listed, *decided, *students}, cause)
        ask_for_review(students)
        lessons = {book.lesson_ids[each.assignment_id] for each in changed}
        grade_cache.refresh(book, students, lessons, cause, with_released=True)
        _stop_counting(book, source)
        withdrawn = {each.attempt_id for each in changed if each.withdrawn}
        kept = models.Submission.objects.filter(attempt__klass=book.id, withdrawn=False).values_list("attempt")
        attempts = len(withdrawn - {number for (number,) in kept})  # It may count for another lesson.
        said = f"{source.name} is undone. The class had {counted(size, 'student')}, and has {book.students().count()}."
    return f"{said} Attempts that no longer count: {attempts}." if source.kind == models.Import.DOWNLOAD else said


def _update_submissions(source: models.Import) -> list[models.Submission]:
    """Withdraw the submissions that no other import brought, and bring back those that this one replaced."""
    concerned = models.Submission.objects.filter(Q(sources=source) | Q(replaced_by=source))
    still_brought = models.Submission.sources.through.objects.filter(submission__in=concerned.values("id"))
    kept = set(still_brought.filter(**{"import__undone": None}).values_list("submission", flat=True))
    changed = []
    for submission in concerned.distinct():
        replaced_by = submission.replaced_by_id
        withdrawn = submission.pk not in kept or replaced_by not in (None, source.pk)
        if withdrawn != submission.withdrawn:
            submission.withdrawn = withdrawn
            changed.append(submission)
    for withdrawn in (False, True):
        # The course may have changed while a submission was out.
        to_do = {} if withdrawn else {"to_do": models.Submission.GRADE}
        for batch in batches([each.pk for each in changed if each.withdrawn == withdrawn], 900):
            models.Submission.objects.filter(id__in=batch).update(withdrawn=withdrawn, **to_do)
    models.Submission.objects.filter(replaced_by=source).update(replaced_by=None)
    return changed


def _stop_counting(book: Gradebook, source: models.Import) -> None:
    """A lesson that this import brought into the total leaves it, unless a later download is for that lesson too."""
    for assignment in source.counted.all():
        later = models.Import.objects.filter(kind=source.kind, assignments=assignment, undone=None, id__gt=source.pk)
        if heir := later.first():
            heir.counted.add(assignment)
        else:
            models.Assignment.objects.filter(id=assignment.pk).update(counts_now=False)
    book.reload()
