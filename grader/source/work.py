"""One person's source files, compiled on demand."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.files import Files
from grader.course.projects import changed_answers
from grader.course.text import read_text
from grader.protocol.messages import PACKAGE, Load
from grader.source.imports import module_name, modules_reached, path_of
from grader.source.parsing import nodes_within
from grader.source.program import Program, compile_program
from grader.source.projects import project_sources
from grader.source.records import Submission
from grader.source.shadowing import shadowing

Function = tuple[str, str]  # a module's name, and a name in it


class _Files(Mapping[str, str]):
    """Reads a file only when something imports it."""

    def __init__(self, paths: dict[str, Path], texts: dict[str, str]) -> None:
        self._paths: dict[str, Path | str] = {**paths, **texts}

    def __getitem__(self, name: str) -> str:
        found = self._paths[name]
        return read_text(found) if isinstance(found, Path) else found

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class Work:
    def __init__(
        self,
        course: Course,
        sources: Mapping[str, str],
        folder: Path | None = None,
        files: Mapping[str, Files] | None = None,
    ) -> None:
        """`sources` is by module name. With `folder`, code is compiled under its real path, for debuggers.

        `files` are each lesson's `Handed.files`, by its id.
        """
        self._course = course
        self._files = files or {}
        self.folder = folder or Path()
        self._programs: dict[str, Program] = {}
        self._reached: dict[str, list[str]] = {}
        self._known: dict[str, dict[str, Function]] = {}  # by module, what its names stand for
        self._named: dict[Function, list[Function]] = {}
        self.sources = sources

    @classmethod
    def in_folder(cls, course: Course, folder: Path) -> "Work":
        """The exercise files in `folder`, and the student's other modules there or at the course's root."""
        files = {path.stem: path for path in course.root.glob("*.py")}
        files |= {module_name(path.relative_to(folder)): path for path in folder.rglob("*.py")}
        work, listed = {}, dict[str, str]()
        for lesson in (each for each in course.lessons if each.is_project):
            files = {name: path for name, path in files.items() if not path.is_relative_to(folder / lesson.file)}
            work[lesson.id] = changed_answers(course, lesson, folder / lesson.file)
            listed |= project_sources(course, lesson, work[lesson.id]) if (folder / lesson.file).is_dir() else {}
        return cls(course, _Files(files, listed), folder, work)

    @classmethod
    def of(cls, course: Course, submission: Submission) -> "Work":
        return cls(course, submission.sources, files={id: each.files for id, each in submission.lessons.items()})

    def files(self, lesson: Lesson) -> Files:
        return self._files.get(lesson.id, {})

    def program(self, module: str) -> Program:
        if module not in self._programs:
            filename = str(self.folder / path_of(module))
            self._programs[module] = compile_program(module, filename, self.sources[module])
        return self._programs[module]

    def reachable(self, module: str) -> list[Program]:
        """The module, and the other files that it may import."""
        if module not in self._reached:
            self._reached[module] = list(modules_reached(module, self.sources))
        return [self.program(name) for name in self._reached[module]]

    def load_request(self, lesson: Lesson, with_bans: bool = True) -> Load:
        bans = self._course.bans(lesson) if with_bans else []
        return Load(
            [program.module for program in self.reachable(lesson.module)],
            lesson.module,
            {other.module: list(other.points) for other in self._course.lessons if not other.is_project},
            {pattern: ban.what for ban in bans for pattern in ban.operators},
            {pattern: ban.what for ban in bans for pattern in ban.functions},
            lesson=lesson.id,
            files=self.files(lesson),
            shadowing=shadowing(self.reachable(lesson.module)[1:], self.reachable(lesson.module)),
        )

    def callees(self, function: Function) -> list[Function]:
        """The student's functions and classes that this one names, directly or through others."""
        found, seen = [function], {function}
        for current in found:
            if current not in self._named:
                self._named[current] = [*dict.fromkeys(self._named_in(current))]
            new = [callee for callee in self._named[current] if callee not in seen]
            found += new
            seen.update(new)
        return found[1:]

    def home_of(self, function: Function) -> Function:
        """Follow the student's imports of a name to the file that defines it."""
        seen = set()
        while function not in seen:
            seen.add(function)
            function = self._names_in(function[0]).get(function[1], function)
        return function

    def _names_in(self, module: str) -> dict[str, Function]:
        if module not in self._known:
            program = self.program(module)
            unreadable = [fault.definition for fault in program.faults if fault.definition]
            own = {each: (module, each) for each in (*program.definitions, *unreadable)}
            self._known[module] = self._imports(program) | own
        return self._known[module]

    def _named_in(self, function: Function) -> Iterator[Function]:
        module, name = function
        program, known = self.program(module), self._names_in(module)
        if name not in program.definitions:
            return
        for node in nodes_within(program.definitions[name], annotations=False):  # A type is not called.
            if isinstance(node, ast.Name) and node.id in known:
                yield known[node.id]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
                owner = node.value.id if isinstance(node.value, ast.Name) else node.value.attr
                if known.get(owner, ("", "?"))[1] == "":
                    yield known[owner][0], node.attr

    def _imports(self, program: Program) -> dict[str, Function]:
        """Local name -> what it stands for; a whole module has an empty second part."""
        bound: dict[str, Function] = {}
        starred: set[str] = set()
        # From the last to the first, so that a module's names are gone through once, however often it is imported.
        for node in reversed(program.import_statements):
            origin = (getattr(node, "module", None) or "").removeprefix(PACKAGE).lstrip(".")
            for alias in reversed(node.names):
                name = alias.name.removeprefix(f"{PACKAGE}.")
                if origin in self.sources and name == "*":
                    if origin not in starred:
                        starred.add(origin)
                        bound = {each: (origin, each) for each in self.program(origin).definitions} | bound
                elif origin in self.sources:
                    bound.setdefault(alias.asname or name, (origin, name))
                elif not origin and name in self.sources:
                    bound.setdefault(alias.asname or name, (name, ""))
        return bound
