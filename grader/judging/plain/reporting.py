"""Turns what pytest says of a test into a report. It is the same wherever the tests run."""

import doctest
import inspect
import linecache
import re
import traceback
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pytest

from grader.judging.plain.records import OUTSIDE_TESTS, Fault, TestEnded, TestReport
from grader.markers import MARKERS
from grader.protocol.messages import MAX_TEXT, Raised
from grader.runtime.surroundings import sendable


class Reporter:
    """A pytest plugin. It fills in `report`, and leaves running the tests to `once_collected`."""

    def __init__(self) -> None:
        self.report = TestReport(OUTSIDE_TESTS)
        self.once_collected: Callable[[list[pytest.Item]], None] = lambda items: None
        self.is_beside_the_code = False

    def is_a_test_file(self, filename: str) -> bool:
        raise NotImplementedError

    def raised_by_student(self, error: BaseException) -> Raised | None:
        return None

    def explaining(self) -> AbstractContextManager[None]:
        return nullcontext()

    def run_test(self, item: pytest.Item, following: pytest.Item | None) -> None:
        self.report.title, self.report.points = _title(item), _points(item)
        self.report.case = sendable(item.name.partition("[")[2].removesuffix("]"))
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

    def pytest_configure(self, config: pytest.Config) -> None:
        for marker in MARKERS:
            config.addinivalue_line("markers", marker)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.once_collected(session.items)
        return True

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: object) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            error = call.excinfo.value
            is_wrapped = isinstance(error, pytest.Collector.CollectError)
            self.not_collected(report.nodeid, error.__cause__ if is_wrapped and error.__cause__ else error)

    def not_collected(self, path: str, error: BaseException) -> None:
        self.note_failure(error)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: Any, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""  # It takes longer than most tests.
        made = yield
        if made.failed and self.report.status != "failed":
            self.note_failure(call.excinfo.value if call.excinfo else AssertionError(str(made.longrepr)))
        elif made.skipped and self.report.status == "passed":
            self.report.status = "skipped"
        if self.is_beside_the_code and made.when == "teardown" and self.report.status == "failed":
            self.report.printed = sendable(made.capstdout)
        return made

    @pytest.hookimpl(wrapper=True)
    def pytest_assertrepr_compare(self) -> Generator[None, Any, Any]:
        with self.explaining():
            return (yield)
        return []

    def note_failure(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):  # Hypothesis gathers a test's different failures.
            error = error.exceptions[0]
        report = self.report
        report.status, report.message = "failed", type(error).__name__
        if type(error).__name__ == "FixtureLookupError":
            report.message = f"there is no fixture {getattr(error, 'argname', '')!r}"
            return
        if isinstance(error, doctest.DocTestFailure):
            report.line = sendable(error.example.source.strip())
            report.message = sendable(f"{error.got.strip()}, and not {error.example.want.strip()}")
            return
        error = error.exc_info[1] if isinstance(error, doctest.UnexpectedException) else error
        frames = [each for each in traceback.extract_tb(error.__traceback__) if self.is_a_test_file(each.filename)]
        if frames and (last := frames[-1]).lineno:
            lines = linecache.getlines(last.filename)[last.lineno - 1 : last.end_lineno or last.lineno]
            report.line = sendable(inspect.cleandoc("\n" + "".join(lines)))
        report.raised = report.raised or self.raised_by_student(error)
        if self.is_beside_the_code and isinstance(error, NotImplementedError) and report.raised:
            report.fault = report.fault or Fault("unwritten")
        if report.raised:
            report.message = str(report.raised)
        elif not isinstance(error, TestEnded):
            with self.explaining():
                kind = "" if isinstance(error, AssertionError | pytest.fail.Exception) else f"{report.message}: "
                report.message = sendable(f"{kind}{error}".strip(), MAX_TEXT)


def keys_of(items: list[pytest.Item], with_files: bool = False) -> list[str]:
    """A parametrized test's cases go by number, since their ids show their values."""
    seen = Counter[str]()
    keys = []
    for item in items:
        file, _, name = item.nodeid.partition("::")
        name = f"{file}::" * with_files + name.partition("[")[0].replace("::", ".")
        seen[name] += 1
        keys.append(f"{name}[{seen[name]}]" if "[" in item.name or seen[name] > 1 else name)
    return keys


def _title(item: pytest.Item) -> str:
    summary = " ".join((inspect.getdoc(getattr(item, "function", None) or "") or "").partition("\n\n")[0].split())
    name = re.sub(r"^test_?", "", item.name.partition("[")[0]).replace("_", " ")
    return summary if getattr(item, "function", None) and summary else name


def _points(item: pytest.Item) -> float | None:
    if not (marker := item.get_closest_marker("points")):
        return None
    (given, *_) = *marker.args, *marker.kwargs.values(), None
    return float(given) if isinstance(given, int | float) else float("nan")
