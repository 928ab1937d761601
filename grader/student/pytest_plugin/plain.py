"""Under `pytest`, a course's plain tests are ordinary tests. With --submission, the sandbox's verdicts stand in."""

import sys
from collections.abc import Generator
from contextlib import AbstractContextManager, chdir, nullcontext, suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from grader.course import Course
from grader.course.layout import nearest_root
from grader.course.manifest import TESTS
from grader.errors import UserError


@cache
def _course_of(folder: Path) -> Course | None:
    """Of a folder of checks, if it has plain tests."""
    with suppress(UserError):  # A claim's own test reports that.
        if folder.name == "checks" and (root := nearest_root(folder)):
            course = Course.load(root)
            return course if any(lesson.shared_points for lesson in course.lessons) else None
    return None


class PlainTests:
    NAME = "attnlab-plain-tests"

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._work: Path | None = None
        self._set_aside: dict[Path | None, dict[str, Any]] = {}  # by folder, the modules imported from it

    def import_from_beside(self, file: Path) -> None:
        """Public tests import from exercises/, and hidden ones from solutions/."""
        course, work = _course_of(file.parent), file.parent.parent
        if course and work != self._work:
            names = [lesson.module for lesson in course.lessons if lesson.module in sys.modules]
            self._set_aside[self._work] = {name: sys.modules.pop(name) for name in names}
            sys.modules.update(self._set_aside.get(work, {}))
            self._work = work
            folders = [*map(str, (work, course.exercises, course.exercises / "checks"))]
            sys.path[:] = [*folders, *(entry for entry in sys.path if entry not in folders), str(course.root)]

    def _among_the_data(self, file: Path) -> AbstractContextManager[Any]:
        self.import_from_beside(file)
        course = _course_of(file.parent)
        return chdir(course.exercises) if course and course.exercises.is_dir() else nullcontext()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        with self._among_the_data(collector.path) if isinstance(collector, pytest.Module) else nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        with (
            nullcontext()
            if _is_claim(item) or self._config.getoption("--submission")
            else self._among_the_data(item.path)
        ):
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not self._config.getoption("--submission"):
            return
        from grader.judging.plain.reporting import keys_of
        from grader.student.pytest_plugin.items import verdict_item

        plain = [item for item in items if _course_of(item.path.parent) and not _is_claim(item)]
        for _, group in groupby(plain, lambda item: item.path):
            tests = list(group)
            for key, test in zip(keys_of(tests), tests, strict=True):
                items[items.index(test)] = verdict_item(test.getparent(pytest.Module), key, TESTS, key)


def _is_claim(item: pytest.Item) -> bool:
    return type(item).__name__ == "ClaimItem"
