"""Hands work in to a course's server."""

import json
import re
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

from grader.course import Course, Lesson
from grader.course.packing import archived
from grader.course.starters import answer_sheet_of, known_starter
from grader.course.text import read_text
from grader.errors import UserError
from grader.source.work import Work
from grader.student.repositories import Gathered, data_files, project_files, tracked_files

Body = dict[str, dict[str, str]] | bytes  # of a hand-in: JSON, or a zip


def send_work(server: str, token: str, course: Course, work: Work, lesson_names: Sequence[str]) -> Iterator[str]:
    """Each lesson that is begun, or the named ones. Gives a line about each."""
    chosen = [(lesson, _files(course, work, lesson)) for lesson in course.select(lesson_names)]
    begun = {
        lesson.id: _body(course, work, lesson, files)
        for lesson, files in chosen
        if work.files(lesson) or (files and (lesson_names or _is_begun(course, lesson, files)))
    }
    if not begun:
        raise UserError(f"Nothing was handed in, because no work was found in {course.exercises}.")
    yield from _send_each(server, token, begun)


def send_clone(server: str, token: str, clone: Path, lesson_id: str) -> Iterator[str]:
    """Hand in a git clone's tracked files. Gives lines about it."""
    if not (gathered := tracked_files(clone)).files:
        raise UserError(f"Nothing was handed in, because git tracks no file in {clone}.")
    yield from (f"Warning: {each}" for each in gathered.warnings)
    yield from _send_each(server, token, {lesson_id: gathered.as_zip()})


def _send_each(server: str, token: str, bodies: Mapping[str, Body]) -> Iterator[str]:
    receipts = 0
    for lesson, body in bodies.items():
        if receipt := _hand_in(server, token, lesson, body):
            at = datetime.fromisoformat(receipt["received_at"]).astimezone()
            yield f"{lesson}: handed in at {at:%Y-%m-%d %H:%M:%S %Z}. Receipt {receipt['receipt']}."
            yield from (f"    {line}" for line in _what_was_found(server, token, lesson, receipt))
            receipts += 1
        else:
            yield f"{lesson}: NOT handed in, because it is not open on the server."
    if not receipts:
        raise UserError("Nothing was handed in.")


def _files(course: Course, work: Work, lesson: Lesson) -> dict[str, str]:
    programs = work.reachable(lesson.module) if lesson.module in work.sources and lesson.is_script else []
    files = archived({each.module.name: each.module.source for each in programs})
    others = course.answer_sheet(lesson), course.exercise(lesson)
    return files | {path.name: read_text(path) for path in others if path.suffix != ".py" and path.is_file()}


def _body(course: Course, work: Work, lesson: Lesson, texts: dict[str, str]) -> Body:
    """Texts go as they are. With any other files, they all go as a zip."""
    gathered = project_files(course, lesson) if lesson.is_project else Gathered(data_files(course, work, lesson))
    if not gathered.files:
        return {"files": texts}
    gathered.files |= {name: text.encode() for name, text in texts.items()}
    return gathered.as_zip()


def _is_begun(course: Course, lesson: Lesson, files: Mapping[str, str]) -> bool:
    given = {lesson.file: known_starter(course, lesson), course.answer_sheet(lesson).name: answer_sheet_of(lesson)}
    return any(files[name].split() != text.split() for name, text in given.items() if name in files)


def _ask(server: str, token: str, lesson: str, route: str, body: Body | None = None) -> dict[str, Any]:
    address = urlsplit(server)
    if address.scheme not in ("http", "https") or not address.netloc:
        raise UserError("--server should be written like https://course.example.edu.")
    in_class = re.match(r"/c/[^/]+", address.path)  # The address of any of a class's pages will do.
    request = urllib.request.Request(
        f"{address.scheme}://{address.netloc}{in_class[0] if in_class else ''}/api/lessons/{quote(lesson)}/{route}",
        json.dumps(body).encode() if isinstance(body, dict) else body,
        {"Content-Type": "application/zip" if isinstance(body, bytes) else "application/json"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {quote(token.strip())}")
    with urllib.request.urlopen(request, timeout=60) as response:
        return dict(json.load(response))


def _what_was_found(server: str, token: str, lesson: str, receipt: Mapping[str, Any]) -> list[str]:
    try:
        said = _ask(server, token, lesson, f"receipts/{receipt['receipt']}")["said"]
    except (OSError, ValueError):
        said = ["It is stored, but the server could not say what it holds just now. See the lesson's page."]
    return [*filter(None, [receipt.get("late")]), *said]


def _hand_in(server: str, token: str, lesson: str, body: Body) -> dict[str, Any] | None:
    """Gives the receipt, or None if the server has not opened that lesson."""
    try:
        return _ask(server, token, lesson, "upload" if isinstance(body, bytes) else "submit", body)
    except HTTPError as error:
        said = json.load(error).get("error") if error.headers.get_content_type() == "application/json" else None
        if said and error.code == 404:
            return None
        raise UserError(f"{lesson} was NOT handed in. The server says: {said or error}") from error
    except (OSError, ValueError) as error:
        raise UserError(f"No receipt came for {lesson}, so hand it in again: {error}") from error
