"""Runs pytest on a whole repository, with the repository's own configuration."""

import io
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.config import ConftestImportFailure

from grader.course.projects import is_among_answers, is_test
from grader.judging.plain.generated import make_steady
from grader.judging.plain.records import Collection, TestReport
from grader.judging.plain.reporting import Reporter, keys_of
from grader.runtime.surroundings import sendable

# These spread, shuffle or measure a run, and bear on no verdict. Their options are accepted, and do nothing.
_IDLE_PLUGINS = {"attnlab", "pytest-xdist", "pytest-cov", "pytest-randomly", "pytest-random-order", "pytest-sugar"}
_IDLE_OPTIONS = "--cov", "--cov-report", "--cov-config", "--cov-fail-under", "--dist", "--numprocesses"
_IDLE_FLAGS = "--cov-branch", "--cov-append", "--no-cov", "--no-cov-on-fail"
_CONFIGURATIONS = "pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"


@cache
def installed_plugins() -> dict[str, ModuleType]:
    """Import the plugins that plain pytest would load. A template does this once, for all its forks."""
    found = {}
    for entry in metadata.entry_points(group="pytest11"):
        if entry.dist and entry.dist.name.casefold().replace("_", "-") not in _IDLE_PLUGINS:
            with suppress(Exception):
                found[entry.name] = entry.load()
    return found


def warm_up() -> None:
    """Run pytest once on nothing, so that no fork has to import what it and its plugins need only when they run."""
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as name:
        Path(name, "test_warming_up.py").write_text("def test(tmp_path_factory):\n    assert [1] == [2]\n")
        reporter = SuiteReporter(Path(name), Collection([], [], [], False), lambda report: None)
        path = list(sys.path)
        reporter.run_pytest(lambda keys, items: reporter.run_test(items[0], None), "-pno:cacheprovider")
        os.chdir(home)
        sys.path[:] = path
    sys.modules.pop("test_warming_up", None)


class SuiteReporter(Reporter):
    """A file that cannot be collected gets a report of its own, under its path, and the other files go on."""

    def __init__(self, folder: Path, collection: Collection, send: Callable[[TestReport], None]) -> None:
        super().__init__()
        self._folder, self._collection, self._send = folder, collection, send

    def run_pytest(self, once_collected: Callable[[list[str], list[pytest.Item]], None], *more: str) -> None:
        """`once_collected` is given the keys and the tests that count. If it is not called, `report` says why."""

        def choose(items: list[pytest.Item]) -> None:
            keyed = zip(keys_of(items, self._collection.names_files), items, strict=True)
            chosen = {key: item for key, item in keyed if not self._is_left_out(key)}
            once_collected(list(chosen), list(chosen.values()))

        self.once_collected, folder = choose, self._folder
        options = ["--maxfail=0", "--tb=no", "-qq", "--no-summary", "--no-header", f"--confcutdir={folder}"]
        options += [f"--rootdir={folder}", "-pno:faulthandler", "-pno:unraisableexception", *more]
        options += [] if any((folder / name).is_file() for name in _CONFIGURATIONS) else ["-c", os.devnull]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        os.chdir(folder)
        with redirect_stderr(io.StringIO()) as said:
            code = pytest.main([*self._collection.paths, *options], [self, *installed_plugins().values()])
        if code in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR) and self.report.passed:
            self.report.status, self.report.message = "failed", sendable(said.getvalue().strip() or "pytest failed")

    def _is_left_out(self, key: str) -> bool:
        file, left_out = key.partition("::")[0], self._collection.left_out
        return any(each in left_out for each in (key, key.partition("[")[0], file)) or self._is_an_answer(file)

    def _is_an_answer(self, path: str) -> bool:
        return is_among_answers(self._collection.answers, path)

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        group = parser.getgroup("idle")
        for name in _IDLE_OPTIONS:
            group._addoption(*["-n"] * (name == "--numprocesses"), name, nargs="?", dest=f"idle{name}")
        for name in _IDLE_FLAGS:
            group.addoption(name, action="store_true", dest=f"idle{name}")

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Any:
        try:
            return (yield)
        except ConftestImportFailure as failure:
            self.note_failure(failure.cause)
            raise

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        make_steady(session.items)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """A student's own doctests earn nothing, so their files need not even be imported for them."""
        path = Path(os.path.relpath(collection_path, self._folder)).as_posix()
        return (collection_path.is_file() and (self._is_an_answer(path) or path in self._collection.left_out)) or None

    def not_collected(self, path: str, error: BaseException) -> None:
        if not self._collection.names_files or path in ("", "."):
            return self.note_failure(error)
        outside, self.report = self.report, TestReport(path.partition("::")[0], f"{path} can be loaded")
        self.report.fault, outside.fault = outside.fault, None
        self.note_failure(error.cause if isinstance(error, ConftestImportFailure) else error)
        self._send(self.report)
        self.report = outside
        return None

    def is_a_test_file(self, filename: str) -> bool:
        path = Path(filename)
        return path.is_relative_to(self._folder) and (
            "checks" in path.parent.name or is_test(path.relative_to(self._folder).as_posix())
        )
