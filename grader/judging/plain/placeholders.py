"""Lets a file of tests be imported once, before there is a student, and then binds its imports to each student's."""

import ast
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, Protocol

from grader.course.text import read_text
from grader.protocol.messages import PACKAGE
from grader.runtime.live.naming import is_library
from grader.runtime.live.standins import SPECIAL_METHODS


class Names(Protocol):
    """The student's modules."""

    def lookup(self, name: str, module: str) -> Any: ...

    def bind(self, name: str, value: Any, module: str) -> None: ...

    def unbind(self, name: str, module: str) -> None: ...


class Placeholder:
    """For a name that has no value: as yet, or in this student's file."""

    def __init__(self, root: str, when_used: Callable[[], NoReturn]) -> None:
        self._root, self._when_used = root, when_used

    def __getattr__(self, name: str) -> NoReturn:
        if sys._getframe(1).f_code.co_filename.startswith(self._root):  # pytest looks at every global, too.
            self._when_used()
        raise AttributeError(name)


for _name in SPECIAL_METHODS.keys() - {"__repr__", "__hash__", "__dir__"} | {"__eq__", "__bool__"}:
    setattr(Placeholder, _name, lambda self, /, *_, **__: self._when_used())


class NeedsTheStudent(Exception):
    """The tests use the student's code while they are being imported."""


class StudentModules:
    """Puts a module in `sys.modules` for each file that a student writes."""

    def __init__(self, references: dict[str, str], root: str) -> None:
        self._references = references
        self._root = root
        self._waiting: dict[tuple[str, str], Placeholder] = {}
        self._was_needed = False
        self._when_missing: Callable[[str], NoReturn] = self._needed
        self.names: Names | None = None
        self.is_collecting = True
        self.modules = {name: self._module(name) for name in references}
        for file in references.values():  # A fork that meets a student's code may not read them.
            _contents(file)

    @contextmanager
    def installed(self) -> Iterator[None]:
        package = ModuleType(PACKAGE)
        vars(package).update(self.modules, __path__=[])
        ours = {PACKAGE: package} | self.modules | {f"{PACKAGE}.{name}": each for name, each in self.modules.items()}
        displaced = {name: sys.modules[name] for name in ours if name in sys.modules}
        sys.modules.update(ours)
        try:
            yield
        finally:
            for name in ours:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)

    def _module(self, module: str) -> ModuleType:
        owner = self

        class StudentsModule(ModuleType):
            def __getattr__(self, name: str) -> Any:
                return owner._lookup(name, module)

            def __setattr__(self, name: str, value: Any) -> None:
                (owner.names or owner._needed(name)).bind(name, value, module)

            def __delattr__(self, name: str) -> None:
                (owner.names or owner._needed(name)).unbind(name, module)

            @property
            def __doc__(self) -> Any:  # type: ignore[override]
                return owner.names and owner.names.lookup("__doc__", module)

        return StudentsModule(module)

    def _lookup(self, name: str, module: str) -> Any:
        if name == "__all__":
            defined, libraries = _contents(self._references[module])
            return [each for each in (*defined, *libraries) if not each.startswith("_")]
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if self.is_collecting:
            defined, libraries = _contents(self._references[module])
            if name in libraries:  # `from answer import *` may bring np, which must be the real one.
                return libraries[name]
            if self.names is None:
                if not sys._getframe(2).f_code.co_filename.startswith(self._root):
                    raise AttributeError(name)
                return self._waiting.setdefault((module, name), Placeholder(self._root, lambda: self._needed(name)))
            if name in defined:
                return self._or_placeholder(name, module)
        return (self.names or self._needed(name)).lookup(name, module)

    def _or_placeholder(self, name: str, module: str) -> Any:
        """One missing name fails the tests that use it, and not the whole file's import."""
        assert self.names
        try:
            return self.names.lookup(name, module)
        except (AttributeError, ImportError):
            return Placeholder(self._root, lambda: self._when_missing(name))

    def _needed(self, name: str) -> NoReturn:
        self._was_needed = True
        raise NeedsTheStudent(name)

    def can_be_rebound(self) -> bool:
        """Whether all that was imported is still just a global of some module, and not a test's parameter, say."""
        self._places = [
            (names, local, key)
            for module in course_modules(self._root)
            for names in [vars(module)]
            for local, value in names.items()
            for key, placeholder in self._waiting.items()
            if value is placeholder
        ]
        gc.collect()
        for key in self._waiting:
            # Besides the globals: the dict of those that wait, and `getrefcount`.
            if sys.getrefcount(self._waiting[key]) > 2 + sum(place[2] == key for place in self._places):
                return False
        return not self._was_needed

    def bind_to(self, names: Names, when_missing: Callable[[str], NoReturn], rebinds: bool) -> None:
        self.names, self._when_missing = names, when_missing
        for namespace, local, (module, name) in self._places if rebinds else ():
            namespace[local] = self._or_placeholder(name, module)


def course_modules(root: str) -> list[ModuleType]:
    """Those that were imported from the course's checks."""
    folders = tuple(str(Path(root, part, "checks")) for part in ("exercises", "solutions"))
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [module for module in modules if str(vars(module).get("__file__")).startswith(folders)]


_read: dict[str, tuple[list[str], dict[str, Any]]] = {}


def _contents(file: str) -> tuple[list[str], dict[str, Any]]:
    """The names that a reference defines, and what it imports from libraries."""
    if file not in _read:
        defined, libraries = _read[file] = [], {}
        with suppress(SyntaxError):
            for node in ast.parse(read_text(Path(file)) if Path(file).is_file() else "").body:
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                    defined.append(node.name)
                elif isinstance(node, ast.Import | ast.ImportFrom):
                    if is_library(getattr(node, "module", None) or node.names[0].name):
                        with suppress(Exception):
                            exec(compile(ast.Module([node], []), file, "exec"), {}, libraries)
                elif isinstance(node, ast.Assign | ast.AnnAssign):
                    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
                    defined += [each.id for each in names if isinstance(each.ctx, ast.Store)]
    return _read[file]
