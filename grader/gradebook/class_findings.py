"""Counts the mistakes and failed claims in the work that counts, across a class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import Count

from grader.course import Lesson
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_record import OF_PRESENT_STUDENTS
from grader.gradebook.models import Finding


@dataclass
class Shared:
    """One mistake or failed claim, with everyone who has it.

    Two students share a mistake only if they were told the same thing, so two different errors are never one.
    """

    lesson: str
    function: str
    name: str
    message: str
    students: list[int] = field(default_factory=list)  # in the order of their ids
    cost: float = 0  # to the whole class, in raw marks


@dataclass(frozen=True)
class ClassFindings:
    """What went wrong in some lessons."""

    mistakes: list[Shared]  # by what they cost the class
    claims: list[Shared]  # by how many failed them
    graded: dict[str, int]  # by lesson, how many students have code that was graded


def class_findings(book: Gradebook, lessons: Sequence[Lesson]) -> ClassFindings:
    """Gather the findings of the present students. What a caller lost is charged to its helper's mistakes."""
    numbers = [book.assignments[each.id].pk for each in lessons]
    grades = models.Grade.objects.filter(OF_PRESENT_STUDENTS, assignment__in=numbers, released__in=[False])
    columns = (f"result__finding__{name}" for name in ("kind", "function", "name", "message", "cost"))
    found: dict[tuple[str, ...], Shared] = {}
    own: dict[tuple[int, str, str], list[tuple[Shared, float]]] = defaultdict(list)
    inherited = []
    rows = grades.filter(result__finding__isnull=False).values_list("enrolment", "assignment", *columns)
    for student, assignment, kind, function, name, message, cost in rows:
        if kind == Finding.THROUGH_HELPER:
            inherited.append(((student, name, function), cost))
            continue
        key = kind, book.lesson_ids[assignment], function, name, message
        shared = found.get(key) or found.setdefault(key, Shared(*key[1:]))
        shared.students.append(student)
        shared.cost += cost
        if cost:
            own[student, shared.lesson, function].append((shared, cost))
    for helper, lost in inherited:
        for shared, cost in own[helper]:
            shared.cost += lost * cost / sum(each for _, each in own[helper])
    usernames = dict(book.students().values_list("id", "username"))
    for shared in found.values():
        shared.students.sort(key=lambda number: usernames.get(number, ""))
    mistakes, claims = (
        [each for key, each in sorted(found.items()) if key[0] == kind] for kind in (Finding.MISTAKE, Finding.CLAIM)
    )
    mistakes.sort(key=lambda each: (-round(each.cost, 2), -len(each.students)))
    counts = grades.filter(has_work=True).exclude(result=None).values_list("assignment").annotate(Count("id"))
    graded = {each.id: 0 for each in lessons} | {book.lesson_ids[number]: count for number, count in counts}
    return ClassFindings(mistakes, sorted(claims, key=lambda each: -len(each.students)), graded)
