"""Keeps a student's code from steering what a test's process reads or writes."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grader
from grader.judging.plain.guard import Guarded
from grader.judging.plain.records import Fault, Job, Setup
from grader.sandbox.scratch import stamp

_WRITING = os.O_WRONLY | os.O_RDWR


class FileWatch:
    def __init__(self, setup: Setup, job: Job, student: Guarded) -> None:
        self._job = job
        self._student = student
        self._read: set[str] = set()  # provided files, in this test
        self._opened_by_reference = {use for uses in (job.known or {}).values() for use in uses}
        self._solutions = _folders(Path(setup.root, "solutions"), Path(grader.__file__).with_name("shipped"))
        self._own = _folders(job.folder)
        self._harmless = _folders(*_libraries(), setup.provided_folder, Path(setup.root, "exercises", "checks"))
        (self._provided,) = _folders(setup.provided_folder)
        self._tests = _folders(Path(setup.root, "solutions", "checks"))
        self._unnamed = {
            path.name
            for path in Path(setup.root, "solutions", "checks").rglob("*")
            if path.suffix not in ("", ".py", ".pyc")
        }

    def note_names_in(self, turn: bytes) -> None:
        """A test may open its own data as it likes, unless the child may have told it which file to open."""
        self._unnamed -= {name for name in self._unnamed if name.partition(".")[0].encode(errors="replace") in turn}

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes | Path):
            self._opening(os.path.abspath(os.fsdecode(arguments[0])), bool(arguments[2] & _WRITING))  # noqa: PTH100

    def _opening(self, path: str, writes: bool) -> None:
        if f"{path}{os.sep}".startswith(self._own):
            if not writes and (name := path.removeprefix(self._own[0])) in self._job.stamps:
                self._read.add(name)
                self._require_unchanged(name)
            return
        is_a_test = path.startswith(self._tests) and (
            path.endswith((".py", ".pyc")) or Path(path).name in self._unnamed
        )
        is_harmless = is_a_test or (path.startswith(self._harmless) and not path.startswith(self._solutions))
        if Path(path).is_relative_to(os.devnull) or (is_harmless and not writes and not self._is_withheld(path)):
            return
        # A returned path, such as the reference's, could otherwise be read and quoted in feedback.
        use = f"{'writes' if writes else 'reads'} {path}"
        if not (use in self._opened_by_reference or self._student.as_the_reference(use)):
            self._student.fail(Fault("undecidable", f"the code would have the test open {path[:200]}"))

    def _is_withheld(self, path: str) -> bool:
        """Whether it is a provided file that the child was not given, such as the data of an unopened lesson."""
        name = path.removeprefix(self._provided)
        return name != path and name not in self._job.stamps and Path(path).is_file()

    def end_test(self) -> None:
        read, self._read = self._read, set()
        for name in read:
            self._require_unchanged(name)

    def _require_unchanged(self, name: str) -> None:
        """The child shares this folder, and could rewrite the data that a test takes its answers from."""
        changed = stamp(Path(self._job.folder, name)) != self._job.stamps[name]
        if changed and not self._student.as_the_reference(f"changes {name}"):
            self._student.fail(Fault("undecidable", f"the code has changed {name}, which the test reads"))


def _libraries() -> Iterator[str | Path]:
    yield from (Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    yield from (entry for entry in sys.path if entry.endswith("-packages"))
    yield from (Path(grader.__file__).parent, "/usr/share", "/sys/devices")


def _folders(*paths: str | Path) -> tuple[str, ...]:
    return tuple(f"{path}{os.sep}" for path in paths)
