"""The helper modules and data files that a course gives its students. They lie in exercises/, beside the starters."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from grader.course.files import paths_under
from grader.course.imported_words import imported_words
from grader.course.layout import Course
from grader.course.manifest import Lesson
from grader.course.owners import Owners
from grader.course.projects import python_files
from grader.course.source_notebooks import read_source_cells
from grader.course.text import read_text

_NOT_PROVIDED = "checks/", "hints/"


def provided_files(course: Course, lessons: Iterable[Lesson | str] | None = None) -> dict[str, Path]:
    """By path within exercises/: all the data, and the modules that the course imports or lists under `provides`.

    Any other module may be somebody's own try, and must not take the place of a student's file of that name.
    With `lessons`, or their ids, the files that belong only to other lessons are left out.
    """
    files = _others(course)
    modules = {name for name in files if name.endswith(".py")}
    used = {name for name in modules if any(fnmatch(name, pattern) for pattern in course.manifest.provides)}
    texts = [*course_code(course), *(read_text(files[name]) for name in used)] if modules else []
    for text in texts:
        words = imported_words(text)
        found = {name for name in modules - used if re.split(r"[/.]", name)[0] in words}
        used |= found
        texts += (read_text(files[name]) for name in found)
    provided = {name: path for name, path in files.items() if name in used or name not in modules}
    if lessons is None or not provided:
        return provided
    withheld = Owners(course).only_for_others({each if isinstance(each, str) else each.id for each in lessons})
    return {name: path for name, path in provided.items() if f"exercises/{name}" not in withheld}


def provided_modules(course: Course) -> dict[str, str]:
    """Sources, by module name."""
    return {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): read_text(path)
        for name, path in provided_files(course).items()
        if name.endswith(".py")
    }


def not_provided(course: Course) -> list[str]:
    return sorted(_others(course).keys() - provided_files(course).keys())


def _others(course: Course) -> dict[str, Path]:
    """A deleted lesson's starter is known by its reference."""
    taken = {path.name for path in course.solutions.glob("*")} | {lesson.file for lesson in course.lessons}
    projects = tuple(lesson.file for lesson in course.lessons if lesson.is_project)
    taken |= {f"{Path(name).stem}.md" for name in taken} | {"submission.zip"}
    return {
        name: path
        for name, path in paths_under(course.exercises, "**/*").items()
        if name not in taken and not name.startswith(_NOT_PROVIDED + projects) and not name.endswith(".ipynb")
    }


def course_code(course: Course) -> list[str]:
    """Of the references and the checks."""
    shared = paths_under(course.root, "exercises/checks/**/*.py", "solutions/checks/**/*.py").values()
    texts = [read_text(path) for path in shared if not path.name.startswith("test_")]
    for lesson in course.lessons:
        texts += [
            read_text(path) for path in (course.public_checks(lesson), course.hidden_checks(lesson)) if path.is_file()
        ]
        texts += map(read_text, python_files(course, lesson) if lesson.is_project else ())
        if (path := course.reference(lesson)).is_file():
            cells = read_source_cells(path) if lesson.is_notebook else None
            texts += [cell.source for cell in cells if cell.is_code] if cells else [read_text(path)]
    return texts
