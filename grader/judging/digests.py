"""Fingerprints of everything besides a student's work that decides a result."""

from collections.abc import Iterable
from functools import cache, cached_property
from hashlib import blake2b
from pathlib import Path

import msgspec

import grader
from grader.course import Course, Lesson
from grader.course.provided import provided_files
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue, KnownMistake
from grader.errors import UserError
from grader.judging.dependencies import Dependencies
from grader.sandbox.libraries import course_libraries


def digest(*parts: object) -> str:
    return blake2b(msgspec.msgpack.encode(parts, order="sorted"), digest_size=16).hexdigest()


def checks_digest(course: Course, lesson: Lesson, with_mistakes: bool = True) -> str:
    """Hash all that the lesson's results depend on, in the grader and in the course."""
    return digest(grader_digest(), content_digest(course, lesson, with_mistakes))


def content_digest(course: Course, lesson: Lesson, with_mistakes: bool = True) -> str:
    """Hash the parts of the course that the lesson's results depend on.

    Dates, late policy, titles, written questions, lessons' text, hints and other lessons' points are not among them.
    """
    return _ContentDigests(course, with_mistakes).of(lesson)


def lesson_digests(course: Course) -> dict[str, str]:
    """Return every lesson's `content_digest`, by id. This reads each file once."""
    digests = _ContentDigests(course, with_mistakes=True)
    return {lesson.id: digests.of(lesson) for lesson in course.lessons}


class _ContentDigests:
    def __init__(self, course: Course, with_mistakes: bool) -> None:
        self._course = course
        self._with_mistakes = with_mistakes
        self._dependencies = Dependencies(course)
        self._file = cache(lambda path: files_digest(course, [path]))
        self._checking: dict[str, str] = {}  # by lesson

    def of(self, lesson: Lesson) -> str:
        # Follow-through marks a function by how the student's functions from earlier lessons do on their own checks.
        lessons = [*self._dependencies.earlier_lessons(lesson), lesson]
        self._checking |= {each.id: self._checking_digest(each) for each in lessons if each.id not in self._checking}
        checking = [self._checking[each.id] for each in lessons]
        causes = [mistake.cause for mistake in self._mistakes_of(lesson)]
        return digest(self._common, checking, lesson.parts, lesson.optional, causes)

    @cached_property
    def _common(self) -> str:
        """Every child has all the provided files and libraries, so any answer may depend on any of them."""
        course, manifest = self._course, self._course.manifest
        rules = manifest.limits.model_dump(), manifest.tolerances.model_dump(), manifest.follow_through
        libraries = sorted(manifest.libraries), course_libraries(course)
        unreadable = course.mistakes() if self._catalogue is None else []
        return digest(rules, libraries, files_digest(course, [*provided_files(course).values(), *unreadable]))

    def _checking_digest(self, lesson: Lesson) -> str:
        """Hash what decides which of the lesson's checks pass, and which mistake a failure is put down to."""
        shape: tuple[object, ...] = lesson.id, lesson.file, isinstance(lesson.worth, dict), list(lesson.parts)
        if own := lesson.model_dump(include={"files", "run", "tests", "left_out", "limits"}, exclude_defaults=True):
            shape += (own,)
        bans = [ban.model_dump() for ban in self._course.bans(lesson)]
        files = [self._file(path) for path in self._dependencies.files(lesson)]
        mistakes = [
            (each.id, each.function, list(each.edit.items()), each.cost, each.cause is None)
            for each in self._mistakes_of(lesson)
        ]
        return digest(shape, bans, files, mistakes)

    def _mistakes_of(self, lesson: Lesson) -> list[KnownMistake]:
        return [mistake for mistake in self._catalogue or () if mistake.lesson.id == lesson.id]

    @cached_property
    def _catalogue(self) -> list[KnownMistake] | None:
        """None if it cannot be read. Grading and `verify` then say why."""
        try:
            return Catalogue(self._course).mistakes if self._with_mistakes else []
        except (UserError, SyntaxError):
            return None


def files_digest(course: Course, paths: Iterable[Path]) -> str:
    """Code counts as its text, however it was saved."""
    contents = {
        path.relative_to(course.root).as_posix(): read_text(path)
        if path.suffix in (".py", ".toml")
        else path.read_bytes()
        for path in paths
        if path.is_file()
    }
    return digest(contents)


@cache
def grader_digest() -> str:
    """Hash the parts of attnlab's own source that decide a result."""
    package = Path(grader.__file__).parent
    folders = "course", "checks", "protocol", "source", "runtime", "sandbox", "judging", "diagnosis"
    paths = [path for folder in folders for path in sorted((package / folder).rglob("*.py"))]
    return digest([path.read_bytes() for path in (*paths, package / "markers.py", package / "results.py")])
