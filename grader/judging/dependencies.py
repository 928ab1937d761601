"""Finds the files and the other lessons that a lesson's checks may use. Where that is unclear, they count as used."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.files import paths_under
from grader.course.projects import repository_paths
from grader.course.text import read_text

_CHECKS = "exercises/checks/", "solutions/checks/"
_NEVER_READ = (
    *("exercises/checks/answers/", "exercises/hints/"),
    *("solutions/mistakes/", "solutions/styles/", "solutions/verified/"),
)
_LOADED_BY_PYTEST = "conftest.py", "__init__.py"
_WORD = re.compile(r"\w+")
_LESSONS_FOLDER = re.compile(r"""["'/]lessons["']|lessons/data""")


class Dependencies:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._text = cache(read_text)
        self._named_by = cache(self._find_named)
        found = paths_under(course.root, "solutions/**/*", "exercises/**/*", "lessons/*.py", "lessons/data/**/*")
        starters = {course.exercise(lesson) for lesson in course.lessons}
        projects = [
            f"{top}/{each.file}" for each in course.lessons if each.is_project for top in ("exercises", "solutions")
        ]
        apart = *_NEVER_READ, *projects
        self._files = {
            name: path for name, path in found.items() if not name.startswith(apart) and path not in starters
        }

    def files(self, lesson: Lesson) -> list[Path]:
        """Return its reference and checks, the files that every lesson may use, and all that these name."""
        if lesson.is_project:
            folders = self._course.exercise(lesson), self._course.reference(lesson)
            return [path for folder in folders for path in repository_paths(folder).values()]
        return sorted(self._reached(self._own(lesson)) | self._common)

    def earlier_lessons(self, lesson: Lesson) -> list[Lesson]:
        """Return the earlier lessons whose functions a student's answer to this one may have as graded helpers."""
        earlier = takewhile(lambda each: each.id != lesson.id, self._course.lessons)
        return list(filter(self._may_have_subjects, earlier)) if self._may_have_subjects(lesson) else []

    def _may_have_subjects(self, lesson: Lesson) -> bool:
        """Only a Subject has follow-through, and making one takes an import from `grader`."""
        if not lesson.is_script:
            return False
        return bool(lesson.points) or any(
            "grader" in self._text(path) for path in self.files(lesson) if path.suffix == ".py"
        )

    def _own(self, lesson: Lesson) -> list[Path]:
        places = self._course.reference, self._course.public_checks, self._course.hidden_checks
        return [path for place in places if (path := place(lesson)).is_file()]

    @cached_property
    def _common(self) -> set[Path]:
        """Code can put a file's name together as it runs. So these count for all: whatever lies with the checks or
        the references, unless it is a module that some lesson names."""
        named = self._reached(path for lesson in self._course.lessons for path in self._own(lesson))
        beside = [path for name, path in self._files.items() if name.startswith((*_CHECKS, "solutions/"))]
        return self._reached(
            path
            for path in beside
            if path.name in _LOADED_BY_PYTEST or not (path in named and self._is_code(path))
            if path.parent != self._course.solutions or not self._is_code(path)  # A deleted lesson's reference.
        )

    def _is_code(self, path: Path) -> bool:
        return path.suffix == ".py" or (path.suffix == ".ipynb" and path.parent == self._course.solutions)

    def _reached(self, starts: Iterable[Path]) -> set[Path]:
        pending = list(starts)
        reached = set(pending)
        for path in pending:
            if self._is_code(path):
                pending += self._named_by(path) - reached
                reached |= self._named_by(path)
        return reached

    def _find_named(self, path: Path) -> set[Path]:
        """Any mention counts, since a module can be imported, run or read in many ways."""
        text = self._text(path)
        words = set(_WORD.findall(text))
        reads_lessons = "lessons" in words and _LESSONS_FOLDER.search(text)
        return {
            self._files[name]
            for name, modules, filename in self._names
            if not words.isdisjoint(modules)
            or (filename and filename in text)
            or (reads_lessons and name.startswith("lessons/"))
        }

    @cached_property
    def _names(self) -> list[tuple[str, list[str], str]]:
        """For each file: its path, the words by which it could be imported, and otherwise its file name."""
        found: list[tuple[str, list[str], str]] = []
        for name, path in self._files.items():
            if path.suffix != ".py" or name.startswith("lessons/"):  # No check can import the labs' helpers by name.
                found.append((name, [], path.name))
            else:
                packages = [part for part in name.split("/")[1:-1] if part != "checks"]
                found.append((name, [*packages, path.stem], ""))
        return [(name, [word for word in words if word != "__init__"], file) for name, words, file in found]
