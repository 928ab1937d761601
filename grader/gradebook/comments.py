"""What staff add to an automatic mark: a comment on a line of code, and a ruling on one named mistake."""

from django.utils import timezone
from msgspec.structs import asdict, replace

from grader.course import Lesson
from grader.errors import Overtaken, UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.facts import with_joined
from grader.gradebook.grade_cache import Move
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.gradebook.rules.records import MistakeRuling
from grader.gradebook.typed_values import checked_text
from grader.judging.digests import digest
from grader.results import Place, as_mark


def code_digest(source: str) -> str:
    return digest(source)


def comment_on_line(
    book: Gradebook, student: int, lesson: Lesson, at: Place, text: str, author: str, *, seen: str
) -> models.LineComment:
    """Comment on the code that counts. `seen` is the `code_digest` of the module as the marker read it."""
    with book.writing():
        details = details_of(GradeTable(book, [lesson], students=[student]))
        source, submission = details.sources[lesson.id].get(at.module, ""), details.grades.cells[lesson.id].submission
        if code_digest(source) != seen:
            raise Overtaken("Other code of theirs counts now. Look again.")
        if not 1 <= at.line <= len(lines := source.rstrip().split("\n")):
            raise UserError(f"{at.module}.py has no line {at.line}.")
        comment, _ = models.LineComment.objects.get_or_create(  # A form that is sent twice makes one comment.
            {"quoted": lines[at.line - 1], "author": author, "submission_id": submission},
            enrolment_id=student,
            assignment=book.assignments[lesson.id],
            module=at.module,
            line=at.line,
            code_digest=seen,
            text=checked_text(text, "comment"),
            withdrawn=None,
        )
        grade_cache.refresh(book, [student], [lesson.id])  # Their feedback has changed.
    return comment


def withdraw_comment(book: Gradebook, student: int, number: int) -> None:
    with book.writing():
        theirs = models.LineComment.objects.filter(enrolment__in=list(with_joined([student])), withdrawn=None)
        if not (comment := theirs.filter(id=number).first()):
            raise Overtaken("That comment has been withdrawn already.")
        theirs.filter(id=number).update(withdrawn=timezone.now())
        grade_cache.refresh(book, [student], [comment.assignment.lesson])


def rulings_of(book: Gradebook, lesson: str) -> dict[tuple[str, str, str], models.MistakeRuling]:
    """Return the latest ruling on each mistake in a lesson, by its function, id and message."""
    rows = models.MistakeRuling.objects.filter(assignment=book.assignments[lesson]).order_by("id")
    return {(each.function, each.mistake, each.message): each for each in rows}


def rule_on_mistake(book: Gradebook, lesson: Lesson, ruling: MistakeRuling, seen: str | None = None) -> list[Move]:
    """Rule for everyone who has made a mistake, or will. A ruling that gives nothing withdraws the one before it.

    `seen` is the number of the ruling that the marker saw, or "" if they saw none.
    """
    if not 0 <= ruling.credit <= lesson.auto_score:
        raise UserError(f"The credit must be from 0 to {as_mark(lesson.auto_score)}.")
    ruling = replace(ruling, comment=checked_text(ruling.comment, "comment", may_be_empty=True))
    with book.writing():
        rulings = rulings_of(book, lesson.id)
        present = rulings.get((ruling.function, ruling.mistake, ruling.message)) or rulings.get(
            (ruling.function, ruling.mistake, "")
        )
        if seen is not None and seen != (str(present.pk) if present else ""):
            raise Overtaken(f"{(present and present.author) or 'Someone'} has ruled on this mistake since you saw it.")
        models.MistakeRuling.objects.create(assignment=book.assignments[lesson.id], **asdict(ruling))
        found = {"function": ruling.function, "name": ruling.mistake, "kind": models.Finding.MISTAKE}
        results = models.Finding.objects.filter(**found).values("result")
        made_it = models.Submission.objects.filter(
            assignment=book.assignments[lesson.id], evaluation__result__in=results
        )
        cause = f"{ruling.author} ruled on {ruling.mistake}"
        return grade_cache.refresh(book, made_it.values_list("enrolment", flat=True), [lesson.id], cause)
