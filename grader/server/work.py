"""Checking, running and handing in, alike for the pages and the API. Nothing here parses a student's code."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, TypeVar

import msgspec
from django.db import OperationalError, transaction
from django.db.models import Q
from django.http import HttpRequest
from msgspec import Meta, Struct

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.database import atomic
from grader.gradebook.facts import with_joined
from grader.gradebook.hand_ins import record_hand_in
from grader.intake.records import SERVER
from grader.intake.stamps import Stamp
from grader.results import LessonResult
from grader.server import drafts, progress
from grader.server.access import EVERYONE, STUDENT, Refused, allow
from grader.server.schedule import dates_for, lessons_for
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.source.files import File, from_texts
from grader.workers.service import CellOutput, Service

T = TypeVar("T")
MAX_CODE_KB = 2048
MAX_UPLOAD_KB = 20 * 1024
as_check = allow(*EVERYONE, methods=["POST"], max_kb=MAX_CODE_KB, rate="120/minute", budget="checks")
as_hand_in = partial(allow, STUDENT, methods=["POST"], rate="30/minute;500/day", budget="hand-ins")
Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]  # PostgreSQL cannot hold a NUL.
# A line with the word `import` on it, and whatever a bracket there carries over to the next lines.
_IMPORT_LINE = re.compile(r"(?m)^[^\n]*?import[^\n(]*(?:\([^)]{0,2000})?[^\n]*")


class Files(Struct):
    """The body of a check or a hand-in."""

    files: Annotated[dict[Annotated[Text, Meta(min_length=1, max_length=200)], Text], Meta(min_length=1, max_length=50)]

    def __post_init__(self) -> None:
        for path in map(PurePosixPath, self.files):
            if path.is_absolute() or ".." in path.parts or not path.name:
                raise ValueError(f"{str(path)!r} is not a file's name")


@dataclass(frozen=True)
class Receipt:
    """What a student is given once an attempt is stored."""

    receipt: int
    student: str
    lesson: str
    received_at: datetime
    files: list[str]


@dataclass(frozen=True)
class ListedReceipt(Receipt):
    """An attempt as its student's pages list it."""

    is_timed: bool  # Otherwise its LMS gave no time, and `received_at` is when staff took its download in.


def body_of(request: HttpRequest, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"The request is not the JSON that this takes: {error}.") from error


def _result_of(here: Visit, task: Callable[[Service], Future[T]]) -> T:
    if not here.site.waiting.acquire(blocking=False):
        raise Refused(503, "Too many checks are running just now. Try again in a moment.")
    try:
        return here.site.judges.submit(here.book.written, task).result()
    finally:
        here.site.waiting.release()


def _saved_imports(here: Visit, files: Mapping[str, str]) -> dict[str, str]:
    """Return the member's other saved files that these may import. A worker finds out which they really do."""
    saved = {name: text for name, text in drafts.modules_of(here.member).items() if name not in files}
    found: dict[str, str] = {}
    texts = list(files.values()) if saved else []
    for text in texts:
        lines = _IMPORT_LINE.finditer(text.replace("\\\n", " "))
        names = (f"{word[0]}.py" for line in lines for word in re.finditer(r"\w+", line[0]))
        named = {name for name in names if name in saved and name not in found}
        found |= {name: saved[name] for name in named}
        texts += (saved[name] for name in named)
    return found


def check(here: Visit, lesson: Lesson, files: Mapping[str, str]) -> LessonResult:
    """Run the self-check, and note how it went."""
    saved, open_ids = _saved_imports(here, files), [each.id for each in lessons_for(here)]
    written = here.book.written.lesson(lesson.id)
    result = _result_of(here, lambda service: service.check(str(here.member.pk), files, saved, written, open_ids))
    with suppress(OperationalError), atomic():  # A full disk need not cost them the verdict.
        progress.record(here.member, lesson, result)
        drafts.remember(here.member, files, "when you checked it")
    return result


def run(here: Visit, lesson: Lesson, files: Mapping[str, str], cells: Sequence[str]) -> CellOutput:
    """Run cells, and return what the last one shows, or the first error before it."""
    course, open_lessons = here.book.course, lessons_for(here)
    texts = drafts.starting_texts(course, lesson) | drafts.modules_of(here.member) | dict(files)
    # A cell can ask for the hints and the verdict of any lesson whose file it has.
    closed = {each.file for each in course.lessons} - {each.file for each in open_lessons}
    sources = {name[:-3]: text for name, text in texts.items() if name.endswith(".py") and name not in closed}
    about = sources, here.book.written.lesson(lesson.id), cells, len(cells) - 1, [each.id for each in open_lessons]
    return _result_of(here, lambda service: service.run(str(here.member.pk), *about))[-1]


def _hand_in(here: Visit, lesson: Lesson, files: list[File], saved: Mapping[str, str], at: datetime) -> Receipt:
    book, member = here.book, here.member
    if book.policy(lesson.id).closes and (closes := dates_for(here, [lesson])[lesson.id].closes) and at > closes:
        raise Refused(403, f"{lesson.id} closed on {in_words(closes, book.zone)}, so this was NOT handed in.")
    number = record_hand_in(book, member.pk, lesson.id, files, from_texts(saved), at)
    transaction.on_commit(here.site.backlog.wake)
    student = member.joined_to or member
    return Receipt(number, student.username, lesson.id, at, sorted([*(str(file.path) for file in files), *saved]))


def hand_in_texts(here: Visit, lesson: Lesson, files: Mapping[str, str]) -> Receipt:
    """Store an attempt with the saved files that it imports. It is on disk when this returns, and is graded later."""
    at, saved = datetime.now(UTC), _saved_imports(here, files)
    with atomic():
        drafts.remember(here.member, files, drafts.HANDED_IN)
        return _hand_in(here, lesson, from_texts(files), saved, at)


def hand_in_upload(here: Visit, lesson: Lesson, files: list[File], at: datetime) -> Receipt:
    """Store an upload. It may be a zip, which only a worker opens, so all the member's saved helpers go with it."""
    others = {each.file for each in here.book.course.lessons} | {file.path.name for file in files}
    helpers = {name: text for name, text in drafts.modules_of(here.member).items() if name not in others}
    return _hand_in(here, lesson, files, helpers, at)


def receipts(here: Visit, lesson: Lesson | None = None) -> list[ListedReceipt]:
    """List the member's hand-ins, and an LMS's that have the lesson's code; the latest to reach us first."""
    student = here.member.joined_to or here.member
    theirs = models.Submission.objects.filter(enrolment__in=list(with_joined([student.pk])), withdrawn=False)
    theirs = theirs.filter(Q(attempt__system=SERVER) | ~Q(evaluation__has_code=False)).order_by("-attempt")
    columns = "attempt", "assignment", "attempt__time", "attempt__zone", "attempt__received"
    wanted = here.book.lessons if lesson is None else [lesson.id]
    rows = [row for row in theirs.values_list(*columns).distinct() if here.book.lesson_ids[row[1]] in wanted]
    names = defaultdict(list)
    if lesson and rows:  # Only a lesson's own page lists the files.
        files = models.AttemptFile.objects.filter(attempt__in=[row[0] for row in rows[:50]]).order_by("id")
        for number, path in files.values_list("attempt", "path"):
            names[number].append(path)
    return [
        ListedReceipt(
            number,
            student.username,
            here.book.lesson_ids[assignment],
            (moment := Stamp("", time, zone).moment(here.book.zone)) or received,
            names[number],
            moment is not None,
        )
        for number, assignment, time, zone, received in rows
    ]
