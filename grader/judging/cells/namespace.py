"""The global names of the test cells. A student's names are fetched from the sandbox as they are needed."""

import builtins
import hashlib
import io
import pickle
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from grader.judging.cells.origins import Origin, Origins, TestCell
from grader.judging.cells.records import GIVEN
from grader.judging.plain.remote import Student
from grader.runtime.live.standins import is_stand_in

_ASIDE = "__attnlab__"  # in the student's module, for what we ask of it
# What an import gave, in words that are the same in every process.
_IDENTITY = "[str(getattr({0}, key, None)) for key in ('__module__', '__qualname__', '__name__')]"
_PLAIN = "{0} if isinstance({0}, (int, float, str)) else " + _IDENTITY


class _FetchingNames(dict[str, Any]):
    """Global names, of which `__missing__` fetches some. They show in `dir()` and `globals().get` all the same."""

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def get(self, name: str, default: Any = None) -> Any:
        if not sys._getframe(1).f_code.co_filename.startswith("<"):  # A library, such as warnings, is looking.
            return super().get(name, default)
        try:
            return self[name]
        except KeyError:
            return default


class Namespace(_FetchingNames):
    def __init__(self, student: Student, origins: Origins) -> None:
        super().__init__(__name__="__main__", __builtins__=builtins, display=print, get_ipython=lambda: None)
        self._student = student
        self._origins = origins
        self._origin_of: dict[str, Origin] = {}
        self._fetched: dict[str, Any] = {}
        self._held: list[Any] = []
        self._patched: set[str] = set()
        self.stored: dict[str, str] = {}  # by this test cell: each name, and the import that bound it, if one did
        self._made: dict[str, tuple[Any, str]] = {}  # the course's own, with the code that made each
        self._importing = ""
        self._last: TestCell | None = None
        self._stars_run = 0
        self._store("__import_here__", self._import_here)
        self._store("__import_there__", self._import_there)

    def _store(self, name: str, value: object) -> None:
        super().__setitem__(name, value)

    def catch_up(self, test: TestCell) -> None:
        """Take in what the cells above this test have bound. A student may have put the tests in another order."""
        self.stored = {}
        last, self._last = self._last, test
        for star in test.stars[self._stars_run :]:
            names: dict[str, Any] = {}
            with suppress(Exception):
                exec(star, names)
                self.update({name: value for name, value in names.items() if name not in self._origin_of})
        self._stars_run = max(self._stars_run, len(test.stars))
        moved = {name: each for name, each in test.origins.items() if not last or last.origins.get(name) is not each}
        for name in moved | test.rebound:
            self.pop(name, None)
        self._origin_of |= moved | test.rebound
        if not last or last.print_options != test.print_options:
            for statement in test.print_options:
                with suppress(Exception):
                    exec(statement, self)

    def let_go(self, upcoming: TestCell | None) -> None:
        """Of what a test fetched. Data that both sides hold is compared at every turn.

        That is far quicker than sending a table again, so one that the next test names is held on to.
        """
        named = (value for name, value in self._fetched.items() if upcoming and name in upcoming.words)
        self._held = [value for value in named if type(value).__module__.partition(".")[0] == "pandas"]
        self._fetched.clear()
        for name in self._patched - self.stored.keys():
            self.pop(name, None)
        self._patched.clear()

    def __missing__(self, name: str) -> Any:
        origin = self._origin_of.get(name)
        if origin is None and (name in vars(builtins) or name.startswith("__")):
            raise KeyError(name)
        if origin and origin.code:
            return self._make(name, origin)
        if name in self._fetched:
            return self._fetched[name]
        try:
            value = self._student.lookup(name)
        except AttributeError:
            raise KeyError(name) from None
        if origin and origin.kind == "given" and name not in self._origins.assigned:
            self._student.report.uses.add(f"{GIVEN}{name} {_digest(value)}")
        if name not in self._origins.assigned:
            self._fetched[name] = value
        return value

    def _make(self, name: str, origin: Origin) -> Any:
        made: dict[str, Any] = {}
        exec(compile(origin.code, "<the course's cell>", "exec"), self, made)
        if origin.kind == "expected" and self._ask(_PLAIN.format(name)) != eval(_PLAIN.format(name), made):
            raise KeyError(name)
        self._store(name, made[name])
        self._made[name] = made[name], origin.code
        return made[name]

    def _ask(self, expression: str) -> Any:
        self._student.run(f"{_ASIDE} = {expression}", "<attnlab>")
        return self._student.lookup(_ASIDE)

    def __setitem__(self, name: str, value: Any) -> None:
        """Only what the source notebook's functions read is passed on at once, or a hidden answer would be."""
        self._store(name, value)
        self.stored[name] = self._importing
        if name in self._origins.shared and not (self._importing or isinstance(value, ModuleType)):
            self.pass_on(name, value)
            if name in self._origins.assigned:
                self.pop(name)

    def pass_on(self, name: str, value: Any) -> None:
        """A function of the course's that a test puts back is defined there again, or each call would come here."""
        made, code = self._made.get(name, (None, ""))
        if code and value is made:
            self._student.run(code, "<attnlab>")
        else:
            self._student.bind(name, value)

    def is_in_the_source(self, name: str) -> bool:
        return name in self._origin_of or dict.__contains__(self, name)

    def patch(self, name: str, value: Any) -> None:
        """On both sides, whoever reads it."""
        self._store(name, value)
        self.pass_on(name, value)
        self._patched.add(name)

    def unpatch(self, name: str) -> None:
        self.pop(name, None)
        self._student.unbind(name)

    def __delitem__(self, name: str) -> None:
        was_here = self.pop(name, self) is not self
        self._fetched.pop(name, None)
        self.stored.pop(name, None)
        if name in self._origins.shared or name in self._origin_of or not was_here:
            self._origin_of[name] = Origin("answer")
            try:
                self._student.unbind(name)
            except AttributeError:
                if not was_here:
                    raise KeyError(name) from None

    def _import_here(self, statement: str) -> None:
        self._importing = statement
        try:
            exec(statement, self)
        finally:
            self._importing = ""

    def _import_there(self, statement: str, names: list[str]) -> None:
        self._student.run(statement, "<attnlab>")
        for name in names:
            self.pop(name, None)
            self._origin_of[name] = Origin("answer")

    def keys(self) -> Any:
        theirs = [name for name in self._ask("list(globals())") if isinstance(name, str)]
        return dict.fromkeys([*super().keys(), *theirs]).keys()


class CaseNames(_FetchingNames):
    """The names of one of otter's cases. What it binds reaches neither the student's code nor another case."""

    def __init__(self, names: Namespace) -> None:
        super().__init__(__name__="__main__", __builtins__=builtins, __import_here__=lambda code: exec(code, self))
        self._names = names

    def __missing__(self, name: str) -> Any:
        return self._names[name]

    def __delitem__(self, name: str) -> None:
        self.pop(name, None)

    def keys(self) -> Any:
        return dict.fromkeys([*super().keys(), *self._names.keys()]).keys()

    def __iter__(self) -> Any:
        return iter(self.keys())


class _DataPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if type(thing) is np.ndarray and thing.dtype.kind in "biufc":  # Pickling its dtype is the slow part.
            return tuple, ((thing.dtype.str, thing.shape, thing.tobytes()),)
        return (str, ("an object",)) if is_stand_in(thing) else NotImplemented


def _digest(value: object) -> str:
    pickler = _DataPickler(data := io.BytesIO())
    pickler.fast = True  # Equal data then pickles alike, whichever of its parts are one object.
    with suppress(Exception):
        pickler.dump(value)
    return hashlib.blake2b(data.getvalue(), digest_size=12).hexdigest()
