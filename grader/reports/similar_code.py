"""Compares the code that counts across a class, and keeps the pairs that stand out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils import timezone
from msgspec import Struct

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_record import OF_PRESENT_STUDENTS
from grader.gradebook.course_versions import CourseAsSet
from grader.gradebook.packing import pack, unpack
from grader.gradebook.reading import Contents
from grader.judging.digests import digest
from grader.reports.similarity import Passage, Similarity

PAIRS_WITH_PASSAGES = 30
_PASSAGES = 6


class Answer(NamedTuple):
    """One student's code for one lesson. Those with the same attempt are a group."""

    student: int
    lesson: str
    attempt: int
    code: bytes  # a packed `Contents`


class SimilarPair(Struct):
    """Two students whose code is unusually alike, with the most surprising of what they share."""

    students: tuple[int, int]
    surprise: int
    lessons: list[str]
    passages: list[Passage]
    more_passages: int


def _counted(book: Gradebook) -> Any:
    numbers = [book.assignments[id].pk for id, lesson in book.lessons.items() if not lesson.dropped]
    grades = models.Grade.objects.filter(OF_PRESENT_STUDENTS, assignment__in=numbers, released__in=[False])
    return grades.filter(has_work=True).exclude(result=None)


def work_digest(book: Gradebook) -> str:
    """Return a hash that changes when other code counts."""
    return digest(sorted(_counted(book).values_list("enrolment", "submission")))


def answers_of(book: Gradebook) -> list[Answer]:
    """Load the code that counts, still packed, so that nothing here parses it."""
    columns = "enrolment", "assignment__lesson", "submission__attempt", "submission__evaluation__code"
    rows = _counted(book).order_by("enrolment__username", "assignment").values_list(*columns)
    return [Answer(student, lesson, attempt, bytes(code)) for student, lesson, attempt, code in rows]


def compare(course: CourseAsSet, answers: Sequence[Answer]) -> list[SimilarPair]:
    """Find the pairs, the most surprising first. This parses students' code, so the server runs it in a worker."""
    similarity = Similarity(course.course())
    numbers = {f"{position:09}": student for position, student in enumerate(dict.fromkeys(x.student for x in answers))}
    names = {student: name for name, student in numbers.items()}
    for each in answers:
        contents = unpack(each.code, Contents)
        source = contents.source or "\n".join(contents.helpers.values())  # A project has only the latter.
        similarity.add(names[each.student], each.lesson, source, together=each.attempt)
    pairs = []
    for rank, pair in enumerate(similarity.pairs()):
        passages, (first, second) = pair.passages if rank < PAIRS_WITH_PASSAGES else [], pair.students
        students = numbers[first], numbers[second]
        pairs.append(
            SimilarPair(students, pair.surprise, pair.lessons, passages[:_PASSAGES], len(passages[_PASSAGES:]))
        )
    return pairs


def save_pairs(book: Gradebook, work: str, pairs: Sequence[SimilarPair]) -> None:
    """Keep a comparison of the work with this `work_digest`."""
    values = {"work": work, "detail": pack(pairs), "made": timezone.now()}
    with book.writing():
        models.SimilarityReport.objects.update_or_create(values, klass_id=book.id)


def last_comparison(book: Gradebook) -> tuple[models.SimilarityReport | None, list[SimilarPair]]:
    """Return the last comparison, with those of its pairs who are both still in the class."""
    if not (report := models.SimilarityReport.objects.filter(klass=book.id).first()):
        return None, []
    pairs, present = unpack(report.detail, list[SimilarPair]), set(book.students().values_list("id", flat=True))
    return report, [pair for pair in pairs if present.issuperset(pair.students)]


def compare_if_changed(book: Gradebook) -> None:
    """Compare the class's code in this process, unless the last comparison was of the same work."""
    work = work_digest(book)
    if not models.SimilarityReport.objects.filter(klass=book.id, work=work).exists():
        save_pairs(book, work, compare(book.course_as_set, answers_of(book)))
