"""The part of this package that students get, and what pip must install for it and for a course."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata

from grader.course import Course, Lesson
from grader.course.files import Files, files_under, within
from grader.course.imported_words import imported_words
from grader.course.provided import course_code, provided_modules
from grader.publish.templating import PACKAGE

STUDENTS_FOLDERS = [
    *("cli", "notebook", "publish/notebooks", "student", "feedback"),
    *("checks", "diagnosis", "judging", "sandbox", "runtime", "source", "protocol", "course"),
]
# The tool imports these only for a course that does, or only to grade.
_ON_DEMAND = {"torch", "scipy", "pandas", "ruff", "ipython", "platformdirs", "hypothesis"}
# A notebook's host has no use for the command line, and has its own PyTorch.
_NOT_IN_NOTEBOOKS = {"click", "jupyterlab", "psutil", "py-landlock", "pyseccomp", "tomlkit", "watchfiles", "torch"}


@cache
def students_tool() -> Files:
    return within("grader", files_under(PACKAGE, "*", "publish/__init__.py", *map("{}/**/*".format, STUDENTS_FOLDERS)))


def name_in(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0].casefold())


def our_requirements(extra: str = "") -> list[str]:
    lines = metadata.requires("attnlab") or []
    return [re.sub(r"; *extra ==.*", "", line) for line in lines if "extra ==" not in line or f"'{extra}'" in line]


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _imported_by(code: Iterable[str], provided: Iterable[str] = ()) -> set[str]:
    """The installed distributions that hold what it imports, but for the modules that the course provides."""
    modules = {word for text in code for word in imported_words(text)} - sys.stdlib_module_names
    modules -= {"grader", *provided}
    return {name_in(name) for module in modules for name in _distributions().get(module, ())}


def course_requirements(course: Course) -> list[str]:
    """The libraries that it lists, and those that its references, checks and helpers import."""
    ours = {name_in(line): line for line in our_requirements()}
    provided = provided_modules(course)
    imported = _imported_by([*course_code(course), *provided.values()], provided)
    return _each_once([*course.manifest.libraries, *(ours.get(name, name) for name in sorted(imported))])


def edition_requirements(course: Course, lessons: Sequence[Lesson]) -> list[str]:
    code = (data.decode() for name, data in students_tool().items() if name.endswith(".py"))
    needed = _imported_by(code) - _ON_DEMAND | {"tzdata", "py-landlock", "pyseccomp"}  # Not every system has these.
    tool = [line for line in our_requirements("lab") if name_in(line) in needed | {"jupyterlab"}]
    return _each_once([*tool, *(need for lesson in lessons for need in lesson.needs), *course_requirements(course)])


def notebook_requirements(course: Course, lessons: Sequence[Lesson]) -> list[str]:
    return [line for line in edition_requirements(course, lessons) if name_in(line) not in _NOT_IN_NOTEBOOKS]


def _each_once(requirements: list[str]) -> list[str]:
    """A bare name adds nothing to an earlier line about it."""
    return [
        line
        for position, line in enumerate(requirements)
        if not any(line in (earlier, name_in(earlier)) for earlier in requirements[:position])
    ]
