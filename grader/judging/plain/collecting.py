"""The driver for a file of pytest or unittest tests. It collects them once, if it can, and runs them in each fork."""

import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stderr
from pathlib import Path
from typing import NoReturn

import pytest

from grader.judging.plain.beside import CodeBeside
from grader.judging.plain.host import TakeJobs
from grader.judging.plain.placeholders import Placeholder, StudentModules, course_modules
from grader.judging.plain.records import OUTSIDE_TESTS, Fault, Job, Setup
from grader.judging.plain.remote import Student
from grader.judging.plain.reporting import Reporter, keys_of
from grader.protocol.messages import Raised
from grader.runtime.surroundings import sendable

_UNUSED_PLUGINS = "cacheprovider", "faulthandler", "junitxml", "pastebin", "stepwise", "logging", "doctest"
_SLOW_PLUGINS = "warnings", "unraisableexception", "threadexception"


def serve(setup: Setup, take_jobs: TakeJobs) -> None:
    sys.path.append(str(Path(setup.root, "exercises", "checks")))  # Hidden tests may import the public ones.
    modules = StudentModules(setup.references, setup.root)
    with modules.installed():
        _Run(setup, modules).collect_once(take_jobs)
        for module in course_modules(setup.root):
            del sys.modules[module.__name__]
        take_jobs(_Run(setup, modules).collect_and_run)


class _Run(Reporter):
    def __init__(self, setup: Setup, modules: StudentModules) -> None:
        super().__init__()
        self._setup = setup
        self._modules = modules
        self._beside: CodeBeside | None = None
        self._student: Student | None = None

    def collect_once(self, take_jobs: TakeJobs) -> None:
        """Returns only if the tests cannot be collected without a student."""

        def run(items: list[pytest.Item], student: Student, job: Job) -> None:
            with self._joined(student, job, rebinds=True) as importing:
                importing.close()
                self._run_tests(items, student)

        def once_collected(items: list[pytest.Item]) -> None:
            if self.report.passed and self._modules.can_be_rebound():
                take_jobs(lambda student, job: run(items, student, job))

        self._pytest(once_collected)

    def collect_and_run(self, student: Student, job: Job) -> None:
        def once_collected(items: list[pytest.Item]) -> None:
            importing.close()
            self._run_tests(items, student)

        # A call that makes a test's parameter may be unwritten. That fails the tests that use it, and no others.
        student.unwritten_at_import = lambda: Placeholder(self._setup.root, lambda: student.fail(Fault("unwritten")))
        with self._joined(student, job, rebinds=False) as importing, redirect_stderr(io.StringIO()) as said:
            if self._pytest(once_collected) == pytest.ExitCode.USAGE_ERROR:
                self.report.status, self.report.message = "failed", sendable(said.getvalue().strip())

    def _pytest(self, once_collected: Callable[[list[pytest.Item]], None]) -> int:
        self.once_collected = once_collected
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
            self.report = importing.enter_context(student.test(OUTSIDE_TESTS))
            if job.load:
                self._beside = whole.enter_context(CodeBeside.loaded(job.load, self._setup.root, self.report))
                self.is_beside_the_code = True
            self._modules.bind_to(self._beside or student, when_missing, rebinds)
            yield importing

    def _run_tests(self, items: list[pytest.Item], student: Student) -> None:
        self._modules.is_collecting = False
        for key, item, following in student.to_run(keys_of(items), items):
            with student.test(key) as self.report, ExitStack() as watching:
                student.lend(item.get_closest_marker("lend") is not None)
                if self._beside:
                    watching.enter_context(self._beside.watching(self.report))
                self.run_test(item, following)

    def is_a_test_file(self, filename: str) -> bool:
        root = self._setup.root
        return filename.startswith(root) and bool(re.search(r"[/\\]checks[/\\]", filename.removeprefix(root)))

    def raised_by_student(self, error: BaseException) -> Raised | None:
        return (self._beside or self._student).raised_by_student(error) if self._student else None

    def explaining(self) -> AbstractContextManager[None]:
        return self._student.explaining() if self._student else nullcontext()

    @pytest.fixture
    def tmp_path(self) -> Path:
        """In the one folder that the student's code can reach."""
        return Path(tempfile.mkdtemp())
