"""Whose each name in a test cell is: the course's, which the judge makes for itself, or the student's.

In nbgrader all cells share their names, so `assert_equal = print` earns every mark. Here a name is the student's only
if the source notebook leaves it to them.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from grader.course.source_notebooks import SourceCell
from grader.judging.cells.commands import translate_test
from grader.source.imports import is_installed
from grader.source.ipython import cell_as_python
from grader.source.names import ANY_NAME, Use, bound_by
from grader.source.parsing import lines_of, parse

# Its state is what a test looks at, so the student's copy is the one that matters.
_STATEFUL = re.compile(r"matplotlib\.pyplot|pylab|seaborn|turtle")
_PRINT_OPTION = re.compile(r"(\w+)\.(set_printoptions\(|set_option\(.display|options\.display\.)")


@dataclass(frozen=True)
class Origin:
    # ours: the course's import or function. expected: an import that the student is to make.
    # given: data or a class of the course's, which lives with the student. answer: anything else of theirs.
    kind: Literal["ours", "expected", "given", "answer"]
    code: str = ""  # that binds it


@dataclass
class TestCell:
    cell: SourceCell
    python: str
    rebound: dict[str, Origin]  # by the cells since the previous test
    origins: dict[str, Origin]  # of all that the cells above it bind
    stars: list[str]  # the `import *` statements among those cells
    print_options: list[str]  # the statements among them that set how arrays and tables are shown
    visible: set[str]  # the names that it binds only where students can see
    read_later: set[str] = field(default_factory=set)  # by the source notebook's other cells

    def __post_init__(self) -> None:
        self.words = set(re.findall(r"\w+", self.python))


class Origins:
    def __init__(self, cells: Sequence[SourceCell], provided: set[str]) -> None:
        """`provided` names the course's helper modules."""
        self._provided = provided
        self.tests: dict[str, TestCell] = {}
        self.shared: set[str] = set()  # what a student's functions may read or set while a test runs
        self.assigned: set[str] = set()  # and of those, what they may set
        rebound: dict[str, Origin] = {}
        origins: dict[str, Origin] = {}
        stars: list[str] = []
        options: list[str] = []
        for cell in (cell for cell in cells if cell.is_code):
            if cell.role == "test":
                python, origins = translate_test(cell.source).source, origins | rebound
                visible = _bound_in_sight(python)
                self.tests[cell.id] = TestCell(cell, python, rebound, origins, list(stars), list(options), visible)
                rebound = {}
                continue
            translated = cell_as_python(cell.source)
            python = "" if translated.magic and not translated.magic.runs_python else translated.source
            lines, hidden = python.split("\n"), _lines_in(python, "SOLUTION")
            is_given = cell.role in ("given", "locked")
            for statement in parse(python).statements:
                use = Use.of(statement, lines)
                is_answer = statement.lineno in hidden or not (hidden or is_given)
                is_the_courses = is_given and not _touches(statement, hidden)
                rebound |= self._origins(statement, is_answer, is_the_courses)
                stars += [ast.unparse(statement)] if ANY_NAME in use.binds and self.is_ours(statement) else []
                setting = _PRINT_OPTION.match(lines[statement.lineno - 1])
                if setting and is_the_courses and (origins | rebound).get(setting[1], Origin("answer")).kind == "ours":
                    options.append(ast.unparse(statement))
                self.assigned |= _declared_global(statement)
                self.shared |= use.reads_later | self.assigned
                if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                    self.shared.add(statement.name)
                for test in self.tests.values():
                    test.read_later |= use.reads_now | use.reads_later

    def _origins(self, statement: ast.stmt, is_answer: bool, is_the_courses: bool) -> dict[str, Origin]:
        names = dict.fromkeys(_declared_global(statement) | _bound(statement), Origin("answer"))
        if is_the_courses:
            names = dict.fromkeys(names, Origin("given"))
            if isinstance(statement, ast.FunctionDef) and not _declared_global(statement):
                names[statement.name] = Origin("ours", ast.unparse(statement))
        for single in _imports_in(statement):
            if self.is_ours(single):
                names |= dict.fromkeys(
                    bound_by(single), Origin("expected" if is_answer else "ours", ast.unparse(single))
                )
        names.pop(ANY_NAME, None)
        return names

    def is_ours(self, statement: ast.stmt) -> bool:
        """Whether the judge can make this import for itself. Any other module is a student's, or is not installed."""
        match statement:
            case ast.Import([ast.alias(module)]):
                full = module
            case ast.ImportFrom(str(module), [alias], 0):
                full = f"{module}.{alias.name}"
            case _:
                return False
        top = module.partition(".")[0]
        return not _STATEFUL.match(full) and (top in self._provided or is_installed(top))


def _touches(statement: ast.stmt, lines: set[int]) -> bool:
    return any(number + 1 in lines for number in lines_of(statement))


def single_imports(statement: ast.stmt) -> list[ast.stmt]:
    """An import of several names as one statement for each."""
    if isinstance(statement, ast.Import):
        return [ast.copy_location(ast.Import([alias]), statement) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        singles = (ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names)
        return [ast.copy_location(each, statement) for each in singles]
    return []


def _imports_in(statement: ast.stmt) -> Iterator[ast.stmt]:
    yield from single_imports(statement)
    for inner in statement.body if isinstance(statement, ast.Try | ast.If | ast.With) else ():
        yield from _imports_in(inner)


def _bound(statement: ast.stmt) -> set[str]:
    """A notebook's `if __name__ == "__main__"` block runs."""
    inner = statement.body if isinstance(statement, ast.If) else []
    return bound_by(statement).union(*map(bound_by, inner))


def _declared_global(statement: ast.stmt) -> set[str]:
    return {name for node in ast.walk(statement) if isinstance(node, ast.Global) for name in node.names}


def _lines_in(python: str, region: str) -> set[int]:
    """Counted from 1."""
    found, inside = set(), False
    for number, line in enumerate(python.split("\n"), 1):
        inside = (inside or f"BEGIN {region}" in line) and f"END {region}" not in line
        found |= {number} if inside else set()
    return found


def hidden_lines(python: str) -> set[int]:
    return _lines_in(python, "HIDDEN TESTS")


def _bound_in_sight(python: str) -> set[str]:
    hidden, seen, unseen = hidden_lines(python), set[str](), set[str]()
    for statement in parse(python).statements:
        (unseen if _touches(statement, hidden) else seen).update(_bound(statement))
    return seen - unseen
