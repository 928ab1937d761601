"""Which libraries an answer may use."""

import re
import sys
from collections.abc import Iterable
from functools import cache

from grader.course import Course, Lesson
from grader.course.imported_words import imported_words
from grader.course.provided import course_code, provided_modules
from grader.protocol.messages import PACKAGE
from grader.source.imports import is_installed, names_imported
from grader.source.work import Work

_ALWAYS = ("numpy", "torch")  # They come with the grader.


def library_warnings(work: Work, course: Course, lessons: Iterable[Lesson]) -> list[str]:
    """For what these lessons' files import, besides each other and the course's libraries."""
    programs = [each for lesson in lessons if lesson.module in work.sources for each in work.reachable(lesson.module)]
    imported = {name.partition(".")[0] for each in programs for name in names_imported(each.module.source)}
    imported -= {part for name in work.sources for part in name.split(".")} | {each.module for each in course.lessons}
    imported -= {"", "__main__", PACKAGE, *sys.stdlib_module_names}
    listed = _listed(course)
    others = [name for name in sorted(imported) if not _is_among(name, set(map(_plain, [*listed, "IPython"])))]
    # What the course's own checks and helpers import is there as well.
    ours = imported_words("\n".join([*course_code(course), *provided_modules(course).values()])) if others else set()
    return [
        f"Your code imports {name}, which grading may not have. If your answer needs it, ask your instructor. You can "
        f"count on Python's own modules, and on {', '.join(listed)}."
        for name in others
        if name not in ours
    ]


def _is_among(name: str, libraries: set[str]) -> bool:
    return _plain(name) in libraries or (is_installed(name) and bool(_providers(name) & libraries))


def _listed(course: Course) -> list[str]:
    return [*dict.fromkeys([*_ALWAYS, *(re.split(r"[^\w.-]", each)[0] for each in course.manifest.libraries)])]


@cache
def _providers(name: str) -> set[str]:
    """What pip calls the library: scikit-learn, for sklearn."""
    from importlib.metadata import packages_distributions

    return set(map(_plain, packages_distributions().get(name, ())))


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).casefold()
