"""Checking and handing in, alike for the pages and the API. Nothing here parses a student's code."""

import io
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, TypeVar

import msgspec
from django.db import OperationalError, transaction
from django.http import HttpRequest
from msgspec import Meta, Struct

from grader.course import Lesson
from grader.errors import GraderFault, Overtaken, UserError
from grader.gradebook.database import atomic
from grader.gradebook.hand_ins import record_hand_in
from grader.gradebook.models.fields import storable
from grader.results import LessonResult
from grader.server import drafts, progress
from grader.server.access import EVERYONE, STUDENT, Refused, allow
from grader.server.schedule import lessons_for, terms_for
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.server.uploads import editor_files
from grader.server.verdicts import NO_SELF_CHECK
from grader.source.files import File, from_texts
from grader.workers.service import Busy, Service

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

    files: Annotated[
        dict[Annotated[Text, Meta(min_length=1, max_length=200)], Text], Meta(min_length=1, max_length=drafts.MAX_FILES)
    ]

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
    late: str | None  # what its lateness costs, in words


def body_of(request: HttpRequest, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"The request is not the JSON that this takes: {error}.") from error


def result_of(here: Visit, task: Callable[[Service], Future[T]]) -> T:
    if not here.site.waiting.acquire(blocking=False):
        raise Refused(503, "Too many checks are running just now. Try again in a moment.")
    try:
        return here.site.judges.submit(here.book.written, task).result()
    finally:
        here.site.waiting.release()


def _saved_imports(here: Visit, lesson: Lesson, files: Mapping[str, str]) -> dict[str, str]:
    """Return the member's other saved files that these may import. A worker finds out which they really do."""
    saved = {name: text for name, text in drafts.modules_of(here.member).items() if name not in files}
    found: dict[str, str] = {}
    texts = list(files.values()) if saved and not lesson.is_project else []
    for text in texts:
        lines = _IMPORT_LINE.finditer(text.replace("\\\n", " "))
        names = (f"{word[0]}.py" for line in lines for word in re.finditer(r"\w+", line[0]))
        named = {name for name in names if name in saved and name not in found}
        found |= {name: saved[name] for name in named}
        texts += (saved[name] for name in named)
    return found


def check(here: Visit, lesson: Lesson, files: Mapping[str, str]) -> LessonResult:
    """Run the self-check, and note how it went."""
    files = drafts.whole_project(here.member, here.book.course, lesson, files)
    saved, open_ids = _saved_imports(here, lesson, files), [each.id for each in lessons_for(here)]
    written = here.book.written.lesson(lesson.id)
    result = result_of(here, lambda service: service.check(str(here.member.pk), files, saved, written, open_ids))
    if not here.book.written.has_self_check(lesson):
        result.notes.append(NO_SELF_CHECK)
    with suppress(OperationalError), atomic():  # A full disk need not cost them the verdict.
        progress.record(here, lesson, result, saved | dict(files))
        drafts.remember(here.member, files, "when you checked it")
    return result


def _hand_in(here: Visit, lesson: Lesson, files: list[File], saved: Mapping[str, str], at: datetime) -> Receipt:
    book, member, terms = here.book, here.member, terms_for(here, lesson, at)
    if terms.has_closed and terms.dates.closes:
        when = in_words(terms.dates.closes, book.zone)
        raise Refused(403, f"{lesson.id} closed on {when}, so this was NOT handed in.")
    number = record_hand_in(book, member.pk, lesson.id, files, from_texts(saved), at, terms.lateness.late)
    transaction.on_commit(here.site.backlog.wake)
    names = sorted([*(str(file.path) for file in files), *saved])
    return Receipt(number, (member.joined_to or member).username, lesson.id, at, names, terms.lateness.note)


def hand_in_from_editor(
    here: Visit,
    lesson: Lesson,
    files: Mapping[str, str],
    revisions: Mapping[str, int],
    earlier: Mapping[str, bytes],
    at: datetime,
) -> Receipt:
    """Store an attempt with the saved files that it imports. It is on disk when this returns, and is graded later.

    `revisions` are those of the drafts as the page has them, so that a stale tab hands nothing in.
    `earlier` are a project's files that came from elsewhere, and that the editor cannot show.
    """
    saved = _saved_imports(here, lesson, files)
    with atomic():
        if changed := drafts.changed_since(here.member, saved | dict(files), revisions):
            raise Overtaken(f"{changed[0]} has just been changed in another tab or on another device.")
        drafts.remember(here.member, files, drafts.HANDED_IN)
        files = drafts.whole_project(here.member, here.book.course, lesson, files)
        # Where the editor could not take in an answer, it still shows the starter.
        starters = drafts.project_texts(here.book.course, lesson) if earlier else {}
        kept = {name: data for name, data in earlier.items() if files.get(name) == starters.get(name)}
        sent = from_texts({name: text for name, text in files.items() if name not in kept})
        sent += [File(PurePosixPath(name), len(data), partial(io.BytesIO, data)) for name, data in kept.items()]
        return _hand_in(here, lesson, sent, saved, at)


def hand_in_from_api(here: Visit, lesson: Lesson, files: Mapping[str, str]) -> Receipt:
    """Do the same for files from the student's own machine, and put them into the editor."""
    at, saved = datetime.now(UTC), _saved_imports(here, lesson, files)
    is_plain = lesson.file in files and lesson.is_script
    with atomic():
        receipt = _hand_in(here, lesson, from_texts(files), saved, at)
        if is_plain:
            drafts.take_in(here.member, here.book.course, lesson, files, at)
    if not is_plain:
        _open_in_editor(here, lesson, from_texts(files), at)
    return receipt


def hand_in_upload(here: Visit, lesson: Lesson, files: list[File], at: datetime) -> tuple[Receipt, drafts.TakenIn]:
    """Store an upload, and put its files into the editor.

    It may be a zip, which only a worker opens, so all the member's saved helpers go with it.
    """
    others = {each.file for each in here.book.course.lessons} | {file.path.name for file in files}
    helpers = {name: text for name, text in drafts.modules_of(here.member).items() if name not in others}
    receipt = _hand_in(here, lesson, files, {} if lesson.is_project else helpers, at)
    return receipt, _open_in_editor(here, lesson, files, at)


def _open_in_editor(here: Visit, lesson: Lesson, files: list[File], at: datetime) -> drafts.TakenIn:
    """The hand-in is stored already, and its receipt must come whatever goes wrong here."""
    about = editor_files, files, here.book.course_as_set, lesson.id
    with suppress(Refused, Busy, GraderFault, OperationalError):
        found = result_of(here, lambda service: service.read(str(here.member.pk), *about))
        return drafts.take_in(here.member, here.book.course, lesson, {k: storable(v) for k, v in found.items()}, at)
    return drafts.TakenIn([], [])
