"""Keeps a host for each file of tests that is in use."""

from pathlib import Path

import grader
from grader.course import Course, Lesson
from grader.course.provided import provided_modules
from grader.judging.plain.records import Setup
from grader.judging.plain.repository import Repository
from grader.judging.plain.running import Host
from grader.judging.plain.together import Together
from grader.runtime.live import kinds
from grader.sandbox import Sandbox
from grader.sandbox.launch import Launcher, Spawner
from grader.sandbox.libraries import libraries_in
from grader.sandbox.readable import without

PYTEST = "grader.judging.plain.collecting"
PROJECT = "grader.judging.plain.project_driver"
CELLS = "grader.judging.cells.driver"
_PROGRAM = "grader.judging.plain.host"
_MAX_HOSTS = 32
_PACKAGE = Path(grader.__file__).parent


class Hosts:
    def __init__(self, course: Course, sandbox: Sandbox | None = None) -> None:
        """Without a sandbox, they are for self-checks."""
        self._course = course
        self.sandbox = sandbox
        needed = _needed_by_hosts(course, sandbox.libraries) if sandbox else []
        self._template = sandbox.launcher_of(_PROGRAM, needed) if sandbox and needed else None
        self._together: Together | None = None
        if sandbox and any(each.run == "together" for each in course.lessons):
            self.together()  # Its template must be there before the judge forks.
        self._hosts: dict[tuple[Path, int], Host] = {}  # the least recently used first

    def host(self, lesson: Lesson, file: Path, driver: str = PYTEST) -> Host:
        key = file, file.stat().st_mtime_ns
        self._hosts[key] = self._hosts.pop(key) if key in self._hosts else self._new(lesson, file, driver)
        if len(self._hosts) > _MAX_HOSTS:
            self._hosts.pop(next(iter(self._hosts))).close()
        return self._hosts[key]

    def _new(self, lesson: Lesson, file: Path, driver: str) -> Host:
        course, sandbox = self._course, self.sandbox
        models = {
            each.module: next((path for path in places if path.is_file()), places[-1])
            for each in course.lessons
            if each.is_script
            for places in [(course.reference(each), course.recorded_starter(each), course.exercise(each))]
        }
        setup = Setup(
            driver,
            str(course.root),
            lesson.id,
            str(file),
            str(sandbox.provided.folder if sandbox else course.exercises),
            sandbox.provided.modules if sandbox else list(provided_modules(course)),
            {module: str(path) for module, path in models.items()},
            readable=self._readable(course.exercises / "checks", *[file.parent] * (driver == PYTEST)),
        )
        own = [path for path in (file, models.get(lesson.module)) if path and path.is_file()]
        launcher: Launcher = self._template or Spawner(_PROGRAM, libraries_in(own), course.root)
        return Host(launcher, setup, course.manifest.limits_for(lesson))

    def of_project(self, repository: Repository) -> Host:
        """Return the host for a project's isolated tests. Its child can read only the files of the handout."""
        sandbox, lesson, key = self.sandbox, repository.lesson, (Path(repository.name), 0)
        assert sandbox and self._template
        if key not in self._hosts:
            handout = Repository.of(self._course, lesson, hidden=False)
            tests = sandbox.tree(repository.name, repository.given)
            hidden = [tests.folder / x for x, path in repository.given.items() if handout.given.get(x) != path]
            setup = Setup(
                *(PROJECT, str(tests.folder), lesson.id, "", str(tests.folder), []),
                repository.students_modules(),
                repository.collection,
                self._readable(tests.folder),
            )
            tree, shared = sandbox.tree(handout.name, handout.given), list(map(str, without(tests.folder, hidden)))
            self._hosts[key] = Host(self._template, setup, sandbox.limits_of(lesson.id), tree, shared)
        return self._hosts[key]

    def together(self) -> Together:
        """In a self-check too, such tests get a process and a folder of their own."""
        if self._together is None:
            self._together = Together(self.sandbox or Sandbox.of(self._course, [], confined=False))
        return self._together

    def _readable(self, *tests: Path) -> list[str] | None:
        if not (self.sandbox and self.sandbox.confined):
            return None
        ours = [*without(_PACKAGE, [_PACKAGE / "shipped"]), self.sandbox.provided.folder, *filter(Path.exists, tests)]
        return [*self.sandbox.libraries_paths(programs=True), *map(str, ours)]

    def interrupt(self) -> None:
        for host in list(self._hosts.values()):
            host.interrupt()
        if self._together:
            self._together.interrupt()

    def close(self) -> None:
        """They start again when they are needed."""
        for host in self._hosts.values():
            host.close()
        if self._together and not self.sandbox:
            self._together.sandbox.close()
            self._together = None


def _needed_by_hosts(course: Course, libraries: list[str]) -> list[str]:
    """Most of a notebook's libraries are for the student's cells. Its host imports what the test cells use."""
    drivers = {
        CELLS if each.is_notebook else PROJECT if each.is_project else PYTEST
        for each in course.lessons
        if each.is_notebook or each.shared_points
    }
    if drivers == {CELLS}:
        libraries = [name for name in libraries if name in kinds.LIBRARIES]
    return [*libraries, *sorted(drivers)] if drivers else []
