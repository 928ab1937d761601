"""Names everything besides a student's files that an evaluation rests on, so that a stale one can be found."""

from functools import cache
from pathlib import Path

from django.db.models import Q, QuerySet

from grader.course import Course
from grader.gradebook import models
from grader.gradebook.class_record import ClassRecord
from grader.gradebook.libraries import Installed
from grader.gradebook.reading import names_in, questions_digest, reader_digest
from grader.judging.digests import digest, grader_digest, lesson_digests


@cache
def engine_digest() -> str:
    """Return a hash of the parts of attnlab that can change a mark."""
    here = Path(__file__).parent
    return digest(
        grader_digest(), [path.read_bytes() for path in (here / "reading.py", *sorted(here.glob("rules/*.py")))]
    )


class Basis:
    """The checks of one course version, with this attnlab, this device and the libraries that are installed."""

    def __init__(self, course: Course, device: str) -> None:
        self.version, self.installed, names = course.root.name, Installed(), names_in(course)
        # By lesson. The first decides a result, and the second also what is read from the files.
        self.checks = {id: digest(grader_digest(), own, device) for id, own in lesson_digests(course).items()}
        self.whole = {
            each.id: digest(self.checks[each.id], engine_digest(), reader_digest(course, each, names))
            for each in course.lessons
        }

    def is_current(self, book: ClassRecord, field: str = "evaluation") -> Q:
        """Return the condition that a submission's evaluation, or its trial, rests on this basis."""
        condition = Q(pk=None)
        for id, lesson in book.lessons.items():
            if number := book.assignments[id].pk:
                asked = {f"{field}__questions": questions_digest(lesson)} if lesson.asked else {}
                condition |= Q(assignment=number, **{f"{field}__basis": self.whole[id]}, **asked)
        stored = models.Result.objects.values_list("libraries", flat=True).distinct()
        if changed := [each for each in stored if not self.installed.still_has(each)]:
            condition &= ~Q(**{f"{field}__result__in": models.Result.objects.filter(libraries__in=changed)})
        return condition

    def outdated(self, book: ClassRecord) -> QuerySet[models.Submission]:
        """Select the graded submissions whose evaluation does not rest on this basis."""
        graded = book.submissions().exclude(to_do=models.Submission.GRADE)
        return graded.exclude(id__in=book.submissions().filter(self.is_current(book)).values("id"))
