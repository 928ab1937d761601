"""How each student's checks are going, and from that who is stuck."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q
from django.utils import timezone

from grader.course import Lesson
from grader.course.manifest import TESTS
from grader.gradebook.blobs import content_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.models import Enrolment, Grade
from grader.results import LessonResult
from grader.server.models import Progress
from grader.server.site import Visit

AT_WORK = timedelta(minutes=30)  # since their last check
_LONGEST_PAUSE = timedelta(minutes=10)  # Anything longer was a break.
_ROUNDING = 0.005


def code_digests(files: Mapping[str, str]) -> dict[str, str]:
    """Return a hash of each file that a verdict can rest on."""
    return {name: content_digest(text.encode()) for name, text in files.items() if not name.endswith(".md")}


def parts_passed(result: LessonResult) -> tuple[int, int]:
    """Count the parts that pass, and all of them. A part is a function, or in a lesson of tests alone, a test."""
    functions = list(result.marks_by_function())
    parts = [[each] for each in result.checks] if functions == [TESTS] else list(map(result.checks_of, functions))
    return sum(all(check.status == "passed" for check in part) for part in parts), len(parts)


def record(here: Visit, lesson: Lesson, result: LessonResult, files: Mapping[str, str]) -> None:
    """Note a member's latest check of a lesson, and the files that it was of."""
    where = {"enrolment_id": here.member.student_number, "lesson": lesson.id}
    row = Progress.objects.filter(**where).first() or Progress(**where)
    now, failures = timezone.now(), result.distinct_failures()
    # A fault in a helper is where they are stuck, and not the function that showed it.
    failures = [each for each in failures if not any(cause.helper for cause in each.causes)] or failures
    function = failures[0].function if failures else ""
    is_the_same = bool(function) and function == row.function
    row.seconds = seconds_stuck(row, now) if is_the_same else 0
    row.tries = row.tries + 1 if is_the_same else int(bool(function))
    told = (
        (each.function, message)
        for each in failures
        for message in [cause.message for cause in each.causes] or [f"Fails: {each.title}"]
    )
    row.function, row.mistakes, row.checked = function, list(dict.fromkeys(told)), now
    (row.passed, row.parts), row.files, row.version = (
        parts_passed(result),
        code_digests(files),
        here.book.row.version_id,
    )
    row.save()


def seconds_stuck(row: Progress, now: datetime) -> float:
    return float(row.seconds + min(now - row.checked, _LONGEST_PAUSE).total_seconds())


@dataclass(frozen=True)
class Stuck:
    """A student whose latest check fails, and who has not handed in right work since."""

    progress: Progress
    minutes: int


@dataclass(frozen=True)
class Shared:
    """A mistake that several students have at this moment: they were all told the same thing."""

    lesson: str
    function: str
    message: str
    students: list[Enrolment]


@dataclass(frozen=True)
class LiveClass:
    """The class at this moment."""

    size: int
    at_work: int
    stuck: list[Stuck]  # the longest first
    shared: list[Shared]
    lessons: list[tuple[Lesson, int, int]]  # with how many have begun it, and how many pass it


def _with_full_marks(book: Gradebook) -> Q:
    """Return the condition that a grade rests on code that passes every check."""
    condition = Q(pk=None)
    for id, lesson in book.lessons.items():
        condition |= Q(assignment=book.assignments[id].pk, result__score__gt=lesson.auto_score - _ROUNDING)
    return condition


def _grades(book: Gradebook) -> Any:
    numbers = [book.assignments[id].pk for id in book.lessons]
    return Grade.objects.filter(assignment__in=numbers, released__in=[False], enrolment__status=Enrolment.ACTIVE)


def _checks(book: Gradebook) -> Any:
    students = {"enrolment__role": Enrolment.STUDENT, "enrolment__status": Enrolment.ACTIVE}
    return Progress.objects.filter(enrolment__klass=book.id, lesson__in=list(book.lessons), **students)


def _stuck(book: Gradebook, latest: list[Progress], now: datetime) -> list[Stuck]:
    failing = [row for row in latest if row.function]
    right = _grades(book).filter(_with_full_marks(book), submission__attempt__received__gt=now - AT_WORK)
    columns = "enrolment", "assignment", "submission__attempt__received"
    solved = {(row[0], book.lesson_ids[row[1]]): row[2] for row in right.values_list(*columns)} if failing else {}
    stuck = [
        Stuck(row, int(seconds_stuck(row, now) // 60))
        for row in failing
        if solved.get((row.enrolment_id, row.lesson), row.checked) <= row.checked
    ]
    return sorted(stuck, key=lambda each: (-each.minutes, -each.progress.tries))


def _through_the_course(book: Gradebook) -> list[tuple[Lesson, int, int]]:
    """A student passes a lesson if their latest check does, or if the hand-in that counts has full marks."""
    begun, done, is_full = Counter[str](), Counter[str](), _with_full_marks(book)
    handed_in = _grades(book).filter(has_work=True)
    for number, count, full in handed_in.values_list("assignment").annotate(Count("id"), full=Count("id", is_full)):
        begun[book.lesson_ids[number]], done[book.lesson_ids[number]] = count, full
    own = Grade.objects.filter(enrolment=OuterRef("enrolment"), assignment__lesson=OuterRef("lesson"), released=False)
    passes = Q(passed=F("parts"), parts__gt=0)
    begun.update(
        dict(_checks(book).filter(~Exists(own.filter(has_work=True))).values_list("lesson").annotate(Count("id")))
    )
    done.update(
        dict(_checks(book).filter(passes, ~Exists(own.filter(is_full))).values_list("lesson").annotate(Count("id")))
    )
    return [
        (each, begun[id], done[id])
        for id, each in book.lessons.items()
        if begun[id] or not (each.optional or each.dropped)
    ]


def live_class(book: Gradebook) -> LiveClass:
    now = timezone.now()
    recent = _checks(book).filter(checked__gt=now - AT_WORK).select_related("enrolment").order_by("checked")
    latest = {row.enrolment_id: row for row in recent}  # Whoever has moved on is no longer stuck on an earlier lesson.
    stuck, alike = _stuck(book, list(latest.values()), now), defaultdict(list)
    for each in stuck:
        for function, message in each.progress.mistakes:
            alike[each.progress.lesson, function, message].append(each.progress.enrolment)
    shared = [Shared(*mistake, students) for mistake, students in alike.items() if students[1:]]
    shared.sort(key=lambda each: -len(each.students))
    return LiveClass(book.students().count(), len(latest), stuck, shared, _through_the_course(book))
