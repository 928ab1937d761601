"""Puts starters back, and never loses what was there."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.course.projects import starter_files
from grader.course.starters import answer_sheet_of, known_starter
from grader.course.text import decode, read_text
from grader.errors import UserError
from grader.student.whereabouts import shown


def restore_missing(course: Course, lessons: Sequence[Lesson]) -> Iterator[str]:
    """Says what it does."""
    for lesson in lessons:
        files = _starters(course, lesson)
        if lesson.asked and not lesson.is_notebook:
            files[course.answer_sheet(lesson)] = answer_sheet_of(lesson).encode()
        for path, data in files.items():
            if not path.exists():
                write_file(path, data)
                yield f"Wrote a fresh {shown(course, path)}."


def start_again(course: Course, lesson: Lesson) -> Iterator[str]:
    """Says what it does."""
    if not (starters := _starters(course, lesson)):
        raise UserError(f"This copy of the course has no record of {lesson.file}. Ask your instructor for it.")
    for path, data in starters.items():
        if path.is_file() and read_text(path) != decode(data):
            yield f"Your earlier file is now {shown(course, set_aside(path))}."
    yield from restore_missing(course, [lesson])


def _starters(course: Course, lesson: Lesson) -> dict[Path, bytes]:
    if lesson.is_project:
        return {course.exercise(lesson) / name: data for name, data in starter_files(course, lesson).items()}
    return {course.exercise(lesson): starter.encode()} if (starter := known_starter(course, lesson)) else {}


def set_aside(path: Path) -> Path:
    """Renames a file to the first free name, so that a fresh one can take its place."""
    names = (path.with_stem(f"{path.stem}-old{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))
