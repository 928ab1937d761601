"""Runs `attnlab verify` on a new version of a course, in another process and at a low priority."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from grader.authoring.verified import not_yet_verified
from grader.course import Course, Lesson

_MAX_LINES = 40
_NICENESS = 10  # At the lowest priority of all, it would hardly advance while a class keeps the cores busy.


class Verification:
    """One run of `verify`, on the lessons whose checks have changed and that have not passed it as they are."""

    def __init__(self, course: Course, lessons: Sequence[Lesson]) -> None:
        self._root, self._lessons, self._users = course.root, {each.id for each in lessons}, 1
        self._problems: list[str] | None = []
        self._process: subprocess.Popen[bytes] | None = None
        if lessons := not_yet_verified(course, lessons):
            # The server makes its own starters and answers, so it is no fault if the author's are out of date.
            self._home = tempfile.TemporaryDirectory(prefix="attnlab-")
            self._copy, self._output = Path(self._home.name, "course"), Path(self._home.name, "output")
            shutil.copytree(course.root, self._copy)
            options = ["--update", "--device=cpu", "--jobs=1", *(f"--lesson={each.id}" for each in lessons)]
            command = [sys.executable, "-P", "-m", "grader", "verify", f"--course={self._copy}", *options]
            with self._output.open("wb") as output:
                self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            self._problems = None
            with suppress(psutil.Error):
                psutil.Process(self._process.pid).nice(_NICENESS)

    def covers(self, course: Course, lessons: Sequence[Lesson]) -> bool:
        return self._users > 0 and course.root == self._root and {each.id for each in lessons} == self._lessons

    def shared(self) -> Self:
        """Note that one more class waits for this run."""
        self._users += 1
        return self

    def problems(self) -> list[str] | None:
        """Return what `verify` found, or None while it is still running."""
        if self._problems is None and self._process and (status := self._process.poll()) is not None:
            said = self._output.read_text(errors="replace").replace(f"{self._copy}/", "")
            _, found, listed = said.rpartition("\nProblems (")
            lines = listed.splitlines()[1:] if found else said.splitlines()[-_MAX_LINES:]
            self._problems = (
                [] if status == 0 else [each.strip() for each in lines[:_MAX_LINES]] or ["verify was stopped."]
            )
            self._home.cleanup()
        return self._problems

    def stop(self) -> None:
        """Note that one class no longer waits for this run, and end it if none does."""
        self._users -= 1
        if self._process and self._problems is None and not self._users:
            self._process.kill()  # Its workers end with it.
            self._process.wait()
            self._home.cleanup()
