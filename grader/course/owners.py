"""Works out which lessons a data file, figure or helper module belongs to, so that it can be held back with them.

A lesson owns the files that its text, reference or checks name or import, and those that these name in turn. A file
that no lesson owns is shared by all.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath

from grader.course.files import paths_under
from grader.course.imported_words import imported_words
from grader.course.layout import Course
from grader.course.manifest import Lesson
from grader.course.source_notebooks import read_source_cells
from grader.course.text import read_text

_PLACES = "lessons/*.py", "lessons/figures/**/*", "lessons/data/**/*", "exercises/**/*", "solutions/checks/**/*"
_SHARED = "lessons/figures/", "lessons/data/", "exercises/"  # the folders whose files go to students
_FIGURE = re.compile(r"(?m)^ {0,3}[`~]{3,} *figure +(\S+)")
# Between the parts of a path: "a/b", Path("a") / "b", or join("a", "b").
_SEPARATOR = r"""/|["']\)?\s*[/,]\s*["']"""


class Owners:
    def __init__(self, course: Course) -> None:
        self._root = course.root
        starters = {f"exercises/{lesson.file}" for lesson in course.lessons}
        found = paths_under(course.root, *_PLACES).keys() - starters
        apart = "exercises/hints/", "exercises/checks/answers/", *(each for each in starters if each.endswith("/"))
        self._files = {name for name in found if not name.startswith(apart)}
        self._files |= {self._name(path) for path in map(course.reference, course.lessons) if path.is_file()}
        self._paths = {name: PurePosixPath(name) for name in self._files}
        self._by_path = _by_path(self._files)
        self._named_by = cache(self._read)
        self._owners: dict[str, set[str]] = defaultdict(set)  # by file, the lessons' ids
        for lesson in course.lessons:
            for name in self._reached(self._name(path) for path in _own_files(course, lesson)):
                self._owners[name].add(lesson.id)
        # Any lesson may use these without naming them, and so may use the files that they name.
        listed = [f"exercises/{pattern}" for pattern in course.manifest.provides]
        common = [
            name
            for name in self._files - self._owners.keys()
            if name.endswith("/conftest.py") or any(fnmatch(name, pattern) for pattern in listed)
        ]
        for name in self._reached(common):
            self._owners.pop(name, None)

    def only_for_others(self, lesson_ids: Collection[str]) -> set[str]:
        """Return the files that only other lessons than these own, as paths from the course's root."""
        return {name for name, ids in self._owners.items() if name.startswith(_SHARED) and ids.isdisjoint(lesson_ids)}

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def _reached(self, starts: Iterable[str]) -> set[str]:
        pending = list(starts)
        reached = set(pending)
        code = [name for name in pending if name.endswith((".py", ".md", ".ipynb"))]
        for name in code:
            new = self._named_by(name) - reached
            reached |= new
            code += [each for each in new if each.endswith(".py")]
        return reached

    def _read(self, name: str) -> set[str]:
        """Return the files that this one names or imports."""
        path = self._root / name
        text = (
            "\n".join(cell.source for cell in read_source_cells(path)) if path.suffix == ".ipynb" else read_text(path)
        )
        named = {f"lessons/figures/{figure}.js" for figure in _FIGURE.findall(text)}
        imported = imported_words(text)
        by_path, rest = self._named_by_path(text)
        for file, path_of_file in self._paths.items():
            is_imported = path_of_file.suffix == ".py" and {path_of_file.stem, path_of_file.parts[1]} & imported
            # A lesson's text may well mention another lesson's exercise file, without using it.
            is_reference = file == f"solutions/{path_of_file.name}"
            if is_imported or (not is_reference and _has_name(rest, path_of_file.name)):
                named.add(file)
        return named | by_path

    def _named_by_path(self, text: str) -> tuple[set[str], str]:
        """Return the files at the quoted paths, and the text without those paths.

        A path that leads only as far as a folder, such as f"data/{name}.csv", stands for all that is in the folder.
        """
        named: set[str] = set()

        def take(mention: re.Match[str]) -> str:
            parts = tuple(re.split(_SEPARATOR, mention[1]))
            while parts not in self._by_path:
                parts = parts[:-1]
            named.update(self._by_path[parts])
            return " ".join(["", *re.split(_SEPARATOR, mention[1])[len(parts) :], ""])

        if tops := sorted(re.escape(parts[0]) for parts in self._by_path if len(parts) == 1):
            # The last part leaves out a dictionary's key, as in batch["data"].
            path = rf"""["'](?:\./)?((?:{"|".join(tops)})\b(?![.-]|["'][\]:])(?:(?:{_SEPARATOR})[\w. -]+)*)"""
            text = re.sub(path, take, text)
        return named, text


def _own_files(course: Course, lesson: Lesson) -> Iterator[Path]:
    places = course.lesson_text, course.reference, course.public_checks, course.hidden_checks
    return (path for place in places if (path := place(lesson)).is_file())


def _by_path(files: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """Return the files at or below each path by which running code can reach a folder of data."""
    found = defaultdict(list)
    for name in files:
        parts = PurePosixPath(name).parts[1:]
        if len(parts) > 1 and parts[0] != "checks" and not name.startswith("lessons/figures/"):
            for depth in range(1, len(parts) + 1):
                found[parts[:depth]].append(name)
    return dict(found)


def _has_name(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", text) is not None
