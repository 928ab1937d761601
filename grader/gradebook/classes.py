"""Makes, copies and finds classes, and remembers the folder in which each one's course is edited."""

import os
import re
from datetime import datetime, timedelta
from math import floor
from pathlib import Path

from django.db import IntegrityError
from django.utils import timezone

from grader.course import Course
from grader.course.layout import MANIFEST, SHIPPED
from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.assignments import POLICY_FIELDS, set_lessons
from grader.gradebook.basis import engine_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.course_versions import save_version, snapshot
from grader.gradebook.database import atomic
from grader.gradebook.people import add_person


def usual_id(course: Course) -> str:
    """Return the id of a class that nobody has named."""
    return re.sub(r"[^a-z0-9]+", "-", course.manifest.id.casefold()).strip("-")[:60] or "class"


def find_class(folder: Path, id: str | None) -> Gradebook | None:
    """Return the named class, or the only one. The result is None if there is none and none was named."""
    rows = list(models.Class.objects.order_by("made"))
    chosen = [each for each in rows if id is None or each.pk == id.strip().casefold()]
    known = ", ".join(each.pk for each in rows) or "none"
    if id is not None and not chosen:
        raise UserError(f"There is no class {id!r}. The classes are: {known}. To make one, run: attnlab class new")
    if len(chosen) > 1:
        raise UserError(f"There are several classes, so say which with --class: {known}.")
    return Gradebook(folder, chosen[0]) if chosen else None


def create_class(folder: Path, id: str, course: Course, title: str = "") -> Gradebook:
    """Start a class on a course's files as they are now."""
    with atomic():
        book = _create(folder, id, save_version(folder, snapshot(course)), title)
        remember_source(book, course.root)
    return book


def _create(folder: Path, id: str, version: models.CourseVersion, title: str) -> Gradebook:
    id = id.strip().casefold()
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,59}", id):
        raise UserError("A class's id has up to 60 letters, digits, dots and dashes, such as attention-2031.")
    try:
        with atomic():
            row = models.Class.objects.create(
                id=id, title=title or version.title, version=version, engine=engine_digest()
            )
    except IntegrityError:
        raise UserError(f"There is a class called {id} already.") from None
    book = Gradebook(folder, row)
    set_lessons(book)
    return book


def dates_of(book: Gradebook) -> list[datetime]:
    """List every opening, due and closing date that is in force, the earliest first."""
    policies = map(book.policy, book.lessons)
    return sorted(time for each in policies for time in (each.opens, each.due, each.closes) if time)


def usual_shift(book: Gradebook) -> int:
    """Return how many days later a copy starts: the fewest whole weeks that put it after today and the original."""
    if not (dates := dates_of(book)):
        return 0
    return 7 * (floor((max(dates[-1], timezone.now()) - dates[0]) / timedelta(weeks=1)) + 1)


def copy_class(original: Gradebook, id: str, days: int, title: str = "", course: Course | None = None) -> Gradebook:
    """Start a class with another's staff, policy and rubrics, its dates so many days later, and no students."""
    folder = original.folder
    with atomic():
        if course:
            book = create_class(folder, id, course, title)
        else:
            book = _create(folder, id, original.row.version, title or original.row.title)
            book.row.source, book.row.source_beside = original.row.source, original.row.source_beside
        book.row.time_zone = original.row.time_zone or (None if book.zone_name else original.zone_name)
        for name in POLICY_FIELDS:
            setattr(book.row, name, getattr(original.row, name))
        book.row.save()
        for lesson in book.lessons.keys() & original.lessons.keys():
            _copy_assignment(original, book, lesson, days)
        book.reload()
        for each in original.enrolments().filter(status=models.Enrolment.ACTIVE).exclude(role=models.Enrolment.STUDENT):
            place = add_person(book, each.username, each.role, each.name, each.email)
            models.Enrolment.objects.filter(id=place.pk).update(person=each.person_id)
    return book


def _copy_assignment(original: Gradebook, book: Gradebook, lesson: str, days: int) -> None:
    old, new, policy = original.assignments[lesson], book.assignments[lesson], original.policy(lesson)
    for name in ("hidden", "undated", "dropped", *POLICY_FIELDS):
        setattr(new, name, getattr(old, name))
    new.opens, new.due, new.closes = (
        time and policy.days_after(time, days).replace(tzinfo=None)
        for time in (policy.opens, policy.due, policy.closes)
    )
    new.save()
    items = list(models.RubricItem.objects.filter(assignment=old).order_by("id"))
    for item in items:
        item.pk, item.assignment = None, new
    models.RubricItem.objects.bulk_create(items)


def remember_source(book: Gradebook, root: Path) -> None:
    """Note the folder whose edits are offered to the class."""
    source, beside = ("", "") if root == SHIPPED else (str(root), os.path.relpath(root, book.folder.resolve()))
    if (source, beside) != (book.row.source, book.row.source_beside):
        models.Class.objects.filter(pk=book.id).update(source=source, source_beside=beside)
        book.row.source, book.row.source_beside = source, beside


def source_of(book: Gradebook) -> Path | None:
    """Return the folder in which the class's course is edited, or None if that is gone."""
    if not book.row.source:
        return SHIPPED
    places = ((book.folder.resolve() / place).resolve() for place in (book.row.source_beside, book.row.source))
    return next((place for place in places if (place / MANIFEST).is_file() and place != SHIPPED), None)


def holds_nothing(book: Gradebook) -> bool:
    """Say whether no work on the class's course, no decision and no sign-in would be lost with it."""
    work = book.submissions().exclude(evaluation__begun=False)
    decided = models.Adjustment.objects.filter(klass=book.id)
    return not (work.exists() or decided.exists() or book.enrolments().exclude(person=None).exists())
