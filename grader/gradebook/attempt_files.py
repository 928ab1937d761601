"""Keeps an attempt's files as they were handed in, so that they can be read again."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from msgspec import Struct

from grader.course import Course
from grader.gradebook import blobs, models
from grader.gradebook.packing import Damaged, decompress
from grader.source.files import MAX_STUDENT_FILES, MAX_STUDENT_MB, File, Unreadable, may_hold_code


class ListedFile(Struct, frozen=True, array_like=True):
    """A file's name, size and hash. A list of these is part of an attempt's fingerprint."""

    path: str
    size: int
    digest: str = ""  # empty where only the name and size are kept
    is_link: bool = False


@dataclass
class AttemptFiles:
    """The files of one attempt. They can be sent to a worker, and are unpacked only when they are read."""

    handed_in: list[File] = field(default_factory=list)
    saved: list[File] = field(default_factory=list)  # the student's other files on the server at that moment


def listed(files: list[File], course: Course) -> tuple[list[ListedFile], dict[str, bytes]]:
    """List files, with their contents by digest. Past a limit only names and sizes are kept, which reading flags."""
    room = MAX_STUDENT_MB * 2**20
    # This is for a file that cannot hold code, such as a video or a model's weights.
    largest = max(course.manifest.limits_for(lesson).data_mb for lesson in course.lessons) * 2**20
    if len(files) > MAX_STUDENT_FILES or sum(file.size for file in files if may_hold_code(file.path)) > room:
        room = -1
    kept, contents = [], {}
    for file in sorted(files, key=lambda file: (not may_hold_code(file.path), file.path, file.size)):
        name = ""
        if file.size <= room and (may_hold_code(file.path) or file.size <= largest):
            try:
                data = file.read()
                name, room = blobs.content_digest(data), room - file.size
                contents[name] = data
            except Unreadable:
                pass  # Reading it from here fails in the same way.
        kept.append(ListedFile(str(file.path), file.size, name, file.opener is None))
    return kept, contents


def attach(attempt: int, files: Sequence[ListedFile], are_saved_copies: bool = False) -> None:
    """Record an attempt's files, whose contents are stored already."""
    models.AttemptFile.objects.bulk_create(
        models.AttemptFile(
            attempt_id=attempt,
            path=each.path,
            size=each.size,
            blob_id=each.digest or None,
            is_link=each.is_link,
            is_saved_copy=are_saved_copies,
        )
        for each in files
    )


def files_of(attempts: Sequence[int]) -> dict[int, AttemptFiles]:
    """Load the files of a few attempts."""
    rows = models.AttemptFile.objects.filter(attempt__in=attempts).order_by("id")
    listing = list(rows.values_list("attempt", "path", "size", "blob", "is_link", "is_saved_copy"))
    contents = blobs.load(row[3] for row in listing if row[3])
    found: dict[int, AttemptFiles] = defaultdict(AttemptFiles)
    for attempt, path, size, digest, is_link, is_saved_copy in listing:
        if digest and digest not in contents:
            raise Damaged(f"it has lost the handed-in file {path}")
        file = File(PurePosixPath(path), size, None if is_link else partial(_open, contents.get(digest)))
        (found[attempt].saved if is_saved_copy else found[attempt].handed_in).append(file)
    return found


def _open(data: bytes | None) -> IO[bytes]:
    if data is None:
        raise OSError
    return io.BytesIO(decompress(data))
