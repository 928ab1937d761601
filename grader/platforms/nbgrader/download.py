"""nbgrader's submitted folder."""

import re
from collections import defaultdict
from datetime import UTC

from grader.course import Course
from grader.intake.downloads import Sorted
from grader.intake.layouts import folder_each, small_text
from grader.intake.records import Account, Attempt, Key
from grader.intake.stamps import read_stamp
from grader.source.choosing import is_named_for
from grader.source.files import File, Unreadable

SYSTEM = "nbgrader"


def read_download(name: str, files: list[File], course: Course) -> Sorted | None:
    if not _is_nbgraders(name, files, course):
        return None
    folders: dict[tuple[str, ...], list[File]] = defaultdict(list)
    for file in files:
        folders[file.path.parent.parts[:2]].append(file)
    loose, paperwork = folder_each(folders.pop((), []))
    attempts = [_attempt(student, "".join(assignment), own) for (student, *assignment), own in folders.items()]
    # It keeps all of a course's assignments together, and another's files are no attempt at ours.
    ours: set[str] = set()
    for attempt in attempts:
        if attempt.label not in ours and any(_is_ours(file, course) for file in attempt.files):
            ours.add(attempt.label)
    if course.manifest.id in ours and any(lesson.is_notebook for lesson in course.lessons):
        ours = {course.manifest.id}  # It was imported from there, and the others may have notebooks of the same names.
    others = sorted({attempt.label for attempt in attempts} - ours - {""}) if ours else []
    ignored = f" (but not {', '.join(others)}, where nobody has work on this course)" if others else ""
    attempts = [attempt for attempt in attempts if attempt.label not in others]
    return f"nbgrader's submitted folder{ignored}", attempts + loose, paperwork


def _is_nbgraders(name: str, files: list[File], course: Course) -> bool:
    """A student can commit a timestamp.txt to their own repository, so one such file says nothing about the folder."""
    are_projects = [lesson.is_project for lesson in course.lessons]
    students = {file.path.parts[0] for file in files if file.path.parts[1:]}
    stamped = {file.path.parts[0] for file in files if file.path.parts[2:] == ("timestamp.txt",)}
    if name == "submitted" and not any(are_projects):
        return True
    return 2 * len(stamped) > len(students) and not all(are_projects)


def _attempt(student: str, assignment: str, files: list[File]) -> Attempt:
    own = [file.below(2 if assignment else 1) for file in files]
    stamps = [read_stamp(small_text(file), default=UTC) for file in own if str(file.path) == "timestamp.txt"]
    own = [file for file in own if str(file.path) != "timestamp.txt"]
    return Attempt(
        SYSTEM, [Account(SYSTEM, student, keys=[Key("id", student)])], own, assignment, stamps[0] if stamps else None
    )


def _is_ours(file: File, course: Course) -> bool:
    """By its name, or by defining all of a lesson's functions."""
    if file.path.name == "submission.zip" or any(is_named_for(file.path, lesson) for lesson in course.lessons):
        return True
    try:
        data = file.read() if file.path.suffix in (".py", ".ipynb") else b""
    except Unreadable:
        return False
    defined = {name.decode() for name in re.findall(rb"(?:def|class) (\w+)", data)}
    return any(lesson.points and lesson.points.keys() <= defined for lesson in course.lessons)
