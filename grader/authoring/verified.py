"""Remembers which lessons have passed `verify` as they now are, so that a release need not try them again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import platformdirs

from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.errors import UserError
from grader.judging.digests import digest, files_digest, lesson_digests


def not_yet_verified(course: Course, lessons: Sequence[Lesson]) -> list[Lesson]:
    def has_passed(lesson: Lesson, fingerprint: str) -> bool:
        record = _in_course(course, lesson)
        return _in_cache(fingerprint).exists() or (record.is_file() and fingerprint.encode() in record.read_bytes())

    return [lesson for lesson, fingerprint in _fingerprints(course, lessons) if not has_passed(lesson, fingerprint)]


def remember(course: Course, lessons: Sequence[Lesson], in_course: bool = False) -> None:
    """A record in the course travels with it, and so spares whoever gets a copy."""
    for lesson, fingerprint in _fingerprints(course, lessons):
        with suppress(UserError):  # Without a cache, the next release only takes longer.
            write_file(_in_cache(fingerprint), b"")
        if in_course:
            write_file(_in_course(course, lesson), f"{fingerprint}\n".encode())


def _fingerprints(course: Course, lessons: Sequence[Lesson]) -> Iterator[tuple[Lesson, str]]:
    contents = lesson_digests(course)
    styles = files_digest(course, [path for folder in course.styles() for path in folder.glob("*.py")])
    for lesson in lessons:
        own = files_digest(course, [course.hints(lesson), course.recorded_answers(lesson)])
        yield lesson, digest(metadata.version("attnlab"), contents[lesson.id], styles, own)


def _in_cache(fingerprint: str) -> Path:
    return platformdirs.user_cache_path("attnlab") / "verified" / fingerprint


def _in_course(course: Course, lesson: Lesson) -> Path:
    return course.solutions / "verified" / lesson.module
