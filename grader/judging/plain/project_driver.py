"""The driver for a project's isolated tests. Each module that is not one of the tests' own stays in the sandbox."""

import os
import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import pytest

from grader.judging.plain.generated import first_examples
from grader.judging.plain.host import TakeJobs
from grader.judging.plain.records import OUTSIDE_TESTS, Job, Setup
from grader.judging.plain.remote import Student
from grader.judging.plain.suite_reporter import SuiteReporter, warm_up
from grader.protocol.messages import Raised
from grader.runtime.repository import import_from

_REPLAYED_EXAMPLES = 5

warm_up()  # The hosts' template imports this module.


def serve(setup: Setup, take_jobs: TakeJobs) -> None:
    take_jobs(lambda student, job: _Run(setup, student).run(job))


class _InTheSandbox(ModuleType):
    """A module whose names are looked up in the child. Only its submodules are kept here."""

    _student: Student

    def __getattr__(self, name: str) -> Any:
        if name == "__all__" and not hasattr(self._student.module(self.__name__), name):
            return [each for each in dir(self._student.module(self.__name__)) if not each.startswith("_")]
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(name)
        return self._student.lookup(name, self.__name__)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        elif sys.modules.get(f"{self.__name__}.{name}") is not value or value is None:
            self._student.bind(name, value, self.__name__)
        elif not isinstance(value, _InTheSandbox):  # The tests may be a package within the student's.
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._student.unbind(name, self.__name__)


class _Finder(MetaPathFinder, Loader):
    def __init__(self, setup: Setup, student: Student) -> None:
        self._folder, self._paths, self._student = Path(setup.provided_folder), setup.references, student
        self._folders = {  # of packages, which need have no __init__.py
            name.rsplit(".", up)[0]: PurePosixPath(path.removesuffix("/__init__.py")).parents[up - 1]
            for name, path in self._paths.items()
            for up in range(1, name.count(".") + 1)
        }
        self._folders |= {x: PurePosixPath(path).parent for x, path in self._paths.items() if "__init__.py" in path}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        is_the_tests = name not in self._paths and (not folder or (self._folder / folder / "__init__.py").exists())
        if is_the_tests or name.partition(".")[0] in sys.stdlib_module_names:
            return None
        spec = ModuleSpec(name, self)
        spec.submodule_search_locations = [str(self._folder / folder)] if folder else None
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        vars(module := _InTheSandbox(spec.name))["_student"] = self._student
        return module

    def exec_module(self, module: ModuleType) -> None:
        self._student.module(module.__name__)


class _Run(SuiteReporter):
    def __init__(self, setup: Setup, student: Student) -> None:
        assert setup.project
        super().__init__(Path(setup.provided_folder), setup.project, student.send)
        self._setup, self._student, self._is_replay = setup, student, False

    def run(self, job: Job) -> None:
        def once_collected(keys: list[str], items: list[pytest.Item]) -> None:
            importing.close()
            os.chdir(job.folder)
            for key, item, following in self._student.to_run(keys, items):
                with self._student.test(key) as self.report:
                    self._student.lend(item.get_closest_marker("lend") is not None)
                    self.run_test(item, following)

        self._is_replay = job.max_turns is not None
        import_from([self._setup.provided_folder], self._setup.references)
        sys.meta_path.insert(0, _Finder(self._setup, self._student))
        with ExitStack() as importing:
            self.report = importing.enter_context(self._student.test(OUTSIDE_TESTS))
            self.run_pytest(once_collected, "--capture=sys", "-pno:cacheprovider")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        with first_examples(item, _REPLAYED_EXAMPLES) if self._is_replay else nullcontext():
            yield

    def raised_by_student(self, error: BaseException) -> Raised | None:
        return self._student.raised_by_student(error)

    def explaining(self) -> AbstractContextManager[None]:
        return self._student.explaining()

    @pytest.fixture
    def tmp_path(self) -> Path:
        """In the one folder that the student's code can reach."""
        return Path(tempfile.mkdtemp())
