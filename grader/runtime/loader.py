"""Imports a student's files from memory, keeping every top-level statement that works."""

import builtins
import importlib
import linecache
import marshal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.protocol.messages import PACKAGE, Load
from grader.runtime.repository import import_from
from grader.runtime.sound_helpers import Ask, made_sound

# Given a module's name and a line, wraps the running of that top-level statement.
StatementGuard = Callable[[str, int], AbstractContextManager[None]]


class NotHandedIn(ModuleNotFoundError):
    """Another exercise's file."""


class Overwrites(NameError):
    """A statement would put something else in the place of a graded function."""


class Workspace(MetaPathFinder, Loader):
    """Serves each file both as `name` and as `exercises.name`."""

    def __init__(self, request: Load, guard: StatementGuard, ask: Ask | None = None) -> None:
        self._files = {module.name: module for module in request.modules}
        self._exercises = request.exercises
        self._packages = {name.rsplit(".", n)[0] for name in self._files for n in range(1, name.count(".") + 1)}
        self._entry = request.entry
        self._guard = guard
        self._sound, self._ask = request.sound_helpers, ask
        self._imported: dict[str, ModuleType] = {}
        self._shadowing = request.shadowing
        self.filenames = {module.filename for module in request.modules}
        self.in_project = {str(Path(x).absolute()): f"{request.lesson}/{x}" for x in request.files if request.roots}
        if request.roots:
            import_from(request.roots)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Outside this block, sys.modules is as if the student's files had never been imported."""
        names = {PACKAGE, *self._imported, *self._exercises}
        names |= {f"{PACKAGE}.{name}" for name in self._exercises}
        displaced = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        sys.modules.update(self._imported)
        sys.meta_path[:0] = [self] * bool(self._entry)
        real_import = builtins.__import__
        if self._shadowing:
            vars(builtins)["__import__"] = partial(self._import, real_import)
        try:
            yield
        finally:
            builtins.__import__ = real_import
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            for name in self._imported:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)

    def _import(self, real_import: Callable[..., Any], name: str, *arguments: Any, **options: Any) -> Any:
        """Give the student's own files their `queue.py`, while libraries go on getting the real one."""
        importer = str((arguments[0] or {}).get("__name__")) if arguments else ""
        if name in self._shadowing and importer in self._imported and importer != f"{PACKAGE}.{name}":
            return importlib.import_module(f"{PACKAGE}.{name}")
        return real_import(name, *arguments, **options)

    def entry_module(self) -> ModuleType:
        if not self._entry:  # A project has none.
            return ModuleType("")
        return self._imported.get(self._entry) or importlib.import_module(self._entry)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        name = fullname.removeprefix(f"{PACKAGE}.")
        if fullname == PACKAGE:
            return ModuleSpec(fullname, self, is_package=True)
        if name in self._exercises and name not in self._files:
            raise NotHandedIn(f"{name}.py is imported, but was not handed in", name=name)
        if name in self._exercises or (
            (name in self._files or name in self._packages) and not self._is_library(fullname)
        ):
            return ModuleSpec(fullname, self, is_package=name in self._packages)
        return None

    def _is_library(self, name: str) -> bool:
        """A file named after a library never stands in for it under that name."""
        top = name.partition(".")[0]
        if top == PACKAGE or top in self._imported:
            return False
        found = PathFinder.find_spec(top, [entry for entry in sys.path if entry.endswith("-packages")])
        return top in sys.stdlib_module_names or found is not None

    def exec_module(self, module: ModuleType) -> None:
        self._imported[module.__name__] = module
        file = self._files.get(module.__name__.removeprefix(f"{PACKAGE}."))
        if file is None:  # A package with no __init__.py.
            return
        module.__file__ = file.filename
        module.__package__ = module.__package__ or PACKAGE  # So that `from . import` works too.
        linecache.cache[file.filename] = (0, None, file.source.splitlines(keepends=True), file.filename)
        names = vars(module)
        for statement in file.statements:
            graded = {name: names[name] for name in self._exercises.get(file.name, ()) if callable(names.get(name))}
            with self._guard(file.name, statement.line):
                exec(marshal.loads(statement.code), names)
                if lost := [name for name in graded if not callable(names.get(name))]:
                    names.update(graded)
                    raise Overwrites(f"it would overwrite {lost[0]}", name=lost[0])
        for owner, name in self._sound:
            if owner == file.name and self._ask:
                faulty = names.get(name)
                names[name] = made_sound(faulty, owner, name, self._ask)
                if (home := getattr(faulty, "__module__", None)) in self._imported and home != module.__name__:
                    theirs = vars(self._imported[home])  # It is from a helper file, where others may call it.
                    theirs.update({each: names[name] for each in theirs if theirs[each] is faulty})
