"""Tells a failure that is ours, because a library is not installed, from one that is the student's."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from importlib.util import find_spec

from grader.course import Course, Lesson
from grader.protocol.messages import PACKAGE, Raised
from grader.results import Cause
from grader.source.parsing import nodes_within
from grader.source.work import Work

LACKS_LIBRARY = Cause(
    "lacks-library",
    "Your code needs a library that is not installed here, so it could not be judged in full.",
    "If you meant a file of your own, check its name. Otherwise use the course's libraries, or ask your instructor.",
)
_ANY_NAME = "*"
_MISSPELT = 0.8  # how alike two names are when one is a slip for the other


class MissingLibraries:
    """Follows top-level names through one lesson's files, to the imports behind them that cannot work here."""

    def __init__(self, course: Course, work: Work, lesson: Lesson) -> None:
        self._own = {name for module in work.sources for name in module.split(".")}
        self._own |= {PACKAGE, course.solutions.name, *(each.module for each in course.lessons)}
        self._libraries: dict[str, set[str]] = defaultdict(set)  # name -> the missing libraries that it imports
        self._uses: dict[str, set[str]] = defaultdict(set)  # name -> the names that it is made from
        for program in work.reachable(lesson.module):
            statements = list(program.tree)
            for statement in statements:  # Not by recursion, for which a chain of `elif`s can be too deep.
                statements += self._read(statement)

    def behind(self, function: str, raised: Raised) -> set[str]:
        """The missing libraries that may be why `function` raised this."""
        name = raised.name
        if name and raised.kinds[0] == "NameError":
            return self._reached_from(name)
        if name and name.isidentifier() and "ModuleNotFoundError" in raised.kinds:
            return set() if self._is_own(name) else {name}  # It may be an installed library that needs it.
        return self._reached_from(function)  # Such as a definition whose decorator failed, or a fallback to None.

    def _read(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """Yields the statements within it that are still to be read."""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                self._libraries[name] |= self._missing(statement, alias)
                self._uses[name] |= {alias.name} if isinstance(statement, ast.ImportFrom) else set()
        elif isinstance(statement, ast.If | ast.Try | ast.With):
            for inner in ast.iter_child_nodes(statement):
                for each in inner.body if isinstance(inner, ast.ExceptHandler) else [inner]:
                    if isinstance(each, ast.stmt):
                        yield each
        else:
            self._read_definition(statement)

    def _read_definition(self, statement: ast.stmt) -> None:
        nodes = nodes_within(statement, annotations=False)
        names = [node for node in nodes if isinstance(node, ast.Name)]
        stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        local = stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
        uses = {node.id for node in names} - local
        uses |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}  # as in helpers.name
        imports = [
            (node, alias) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names
        ]
        # One statement may bind thousands of names, so they share what it uses, under a key that is no name.
        key = str(id(statement))
        self._uses[key] = uses | {alias.name for _, alias in imports}
        self._libraries[key].update(*(self._missing(*each) for each in imports))
        for name in [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else stored:
            self._uses[name].add(key)

    def _reached_from(self, name: str) -> set[str]:
        names = [name if name in self._uses else _ANY_NAME]
        seen = set(names)
        for each in names:
            new = self._uses.get(each, set()) - seen
            names += new
            seen |= new
        return set().union(*(self._libraries.get(each, ()) for each in names))

    def _missing(self, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> set[str]:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            return set()
        top = (getattr(statement, "module", None) or alias.name).partition(".")[0]
        return set() if _is_installed(top) or self._is_own(top) else {top}

    def _is_own(self, name: str) -> bool:
        """One of the student's modules or the course's, or a slip for one."""
        return any(
            name.casefold() == own.casefold()
            or (own.startswith(f"{name}_") and any(map(str.isdigit, name)))
            or (abs(len(name) - len(own)) <= 2 and SequenceMatcher(None, name, own).ratio() >= _MISSPELT)
            for own in self._own
        )


@cache
def _is_installed(name: str) -> bool:
    """`find_spec` raises an error for a loaded module that has no spec, such as `__main__`."""
    return name in sys.modules or find_spec(name) is not None
