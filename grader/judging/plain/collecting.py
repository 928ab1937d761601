"""The driver for a file of pytest or unittest tests. It collects them once, if it can, and runs them in each fork."""

import inspect
import io
import linecache
import os
import re
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from grader.judging.plain.beside import CodeBeside
from grader.judging.plain.guard import TestEnded
from grader.judging.plain.placeholders import StudentModules, course_modules
from grader.judging.plain.records import OUTSIDE_TESTS, Fault, Job, Setup, TestReport
from grader.judging.plain.remote import Student
from grader.markers import MARKERS
from grader.protocol.messages import MAX_TEXT
from grader.runtime.surroundings import sendable

if TYPE_CHECKING:
    from grader.judging.plain.host import TakeJobs

_UNUSED_PLUGINS = "cacheprovider", "faulthandler", "junitxml", "pastebin", "stepwise", "logging", "doctest"
_SLOW_PLUGINS = "warnings", "unraisableexception", "threadexception"


def serve(setup: Setup, take_jobs: "TakeJobs") -> None:
    sys.path.append(str(Path(setup.root, "exercises", "checks")))  # Hidden tests may import the public ones.
    modules = StudentModules(setup.references, setup.root)
    with modules.installed():
        _Run(setup, modules).collect_once(take_jobs)
        for module in course_modules(setup.root):
            del sys.modules[module.__name__]
        take_jobs(_Run(setup, modules).collect_and_run)


class _Run:
    """A pytest plugin."""

    def __init__(self, setup: Setup, modules: StudentModules) -> None:
        self._setup = setup
        self._modules = modules
        self._report = TestReport(OUTSIDE_TESTS)
        self._beside: CodeBeside | None = None
        self._student: Student | None = None

    def collect_once(self, take_jobs: "TakeJobs") -> None:
        """Returns only if the tests cannot be collected without a student."""

        def run(items: list[pytest.Item], student: Student, job: Job) -> None:
            with self._joined(student, job, rebinds=True) as importing:
                importing.close()
                self._run_tests(items, student, job)

        def once_collected(items: list[pytest.Item]) -> None:
            if self._report.passed and self._modules.can_be_rebound():
                take_jobs(lambda student, job: run(items, student, job))

        self._pytest(once_collected)

    def collect_and_run(self, student: Student, job: Job) -> None:
        def once_collected(items: list[pytest.Item]) -> None:
            importing.close()
            self._run_tests(items, student, job)

        with self._joined(student, job, rebinds=False) as importing, redirect_stderr(io.StringIO()) as said:
            if self._pytest(once_collected) == pytest.ExitCode.USAGE_ERROR:
                self._report.status, self._report.message = "failed", sendable(said.getvalue().strip())

    def _pytest(self, once_collected: Callable[[list[pytest.Item]], None]) -> int:
        self._once_collected = once_collected
        folder = Path(self._setup.file).parent
        options = [f"-pno:{name}" for name in (*_UNUSED_PLUGINS, *_SLOW_PLUGINS)] + ["--capture=sys", "--tb=no", "-qq"]
        options += ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", "--no-summary"]
        return pytest.main([self._setup.file, *options], [self])

    @contextmanager
    def _joined(self, student: Student, job: Job, rebinds: bool) -> Iterator[ExitStack]:
        """To the student's code. Gives the span in which it is imported, for the caller to close."""

        def when_missing(name: str) -> NoReturn:
            student.fail(Fault("undefined", name))

        self._student = student
        with ExitStack() as whole, ExitStack() as importing:
            self._report = importing.enter_context(student.test(OUTSIDE_TESTS))
            if job.load:
                self._beside = whole.enter_context(CodeBeside.loaded(job.load, self._setup.root, self._report))
            self._modules.bind_to(self._beside or student, when_missing, rebinds)
            yield importing

    def _run_tests(self, items: list[pytest.Item], student: Student, job: Job) -> None:
        self._modules.is_collecting = False
        left = [(key, item) for key, item in zip(keys_of(items), items, strict=True) if key not in job.done]
        for position, (key, item) in enumerate(left, 1):
            if student.ended:
                return
            with student.test(key, _title(item)) as self._report, ExitStack() as watching:
                self._report.case = item.name.partition("[")[2].removesuffix("]")
                self._report.points = _points(item)
                student.lend(item.get_closest_marker("lend") is not None)
                if self._beside:
                    watching.enter_context(self._beside.watching(self._report))
                following = left[position][1] if position < len(left) else None
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

    def pytest_configure(self, config: pytest.Config) -> None:
        for marker in MARKERS:
            config.addinivalue_line("markers", marker)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._once_collected(session.items)
        return True

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: object) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            error = call.excinfo.value
            self._note_failure(
                error.__cause__ if isinstance(error, pytest.Collector.CollectError) and error.__cause__ else error
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: Any, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""  # It takes longer than most tests.
        made = yield
        if made.failed and self._report.status != "failed":
            self._note_failure(call.excinfo.value if call.excinfo else AssertionError(str(made.longrepr)))
        elif made.skipped and self._report.status == "passed":
            self._report.status = "skipped"
        if self._beside and made.when == "teardown":
            self._report.printed = sendable(made.capstdout)
        return made

    @pytest.hookimpl(wrapper=True)
    def pytest_assertrepr_compare(self) -> Generator[None, Any, Any]:
        with self._explaining():
            return (yield)
        return []

    def _explaining(self) -> AbstractContextManager[None]:
        return self._student.explaining() if self._student else nullcontext()

    def _note_failure(self, error: BaseException) -> None:
        report, folder = self._report, str(Path(self._setup.root))
        report.status, report.message = "failed", type(error).__name__
        if type(error).__name__ == "FixtureLookupError":
            report.message = f"there is no fixture {getattr(error, 'argname', '')!r}"
            return
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if re.search(r"[/\\]checks[/\\]", frame.filename.removeprefix(folder)) and frame.filename.startswith(folder)
        ]
        if frames and (last := frames[-1]).lineno:
            lines = linecache.getlines(last.filename)[last.lineno - 1 : last.end_lineno or last.lineno]
            report.line = sendable(inspect.cleandoc("\n" + "".join(lines)))
        if self._student and not report.raised:
            report.raised = (self._beside or self._student).raised_by_student(error)
        if self._beside and isinstance(error, NotImplementedError) and report.raised:
            report.fault = report.fault or Fault("unwritten")
        if report.raised:
            report.message = str(report.raised)
        elif not isinstance(error, TestEnded):
            with self._explaining():
                kind = "" if isinstance(error, AssertionError | pytest.fail.Exception) else f"{report.message}: "
                report.message = sendable(f"{kind}{error}".strip(), MAX_TEXT)

    @pytest.fixture
    def tmp_path(self) -> Path:
        """In the one folder that the student's code can reach."""
        return Path(tempfile.mkdtemp())


def keys_of(items: list[pytest.Item]) -> list[str]:
    """A parametrized test's cases go by number, since their ids show their values."""
    names = [item.nodeid.partition("::")[2].partition("[")[0].replace("::", ".") for item in items]
    seen = Counter[str]()
    keys = []
    for name, item in zip(names, items, strict=True):
        seen[name] += 1
        keys.append(f"{name}[{seen[name]}]" if "[" in item.name else name)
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
