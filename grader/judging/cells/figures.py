"""Leaves out the drawing that no test can see, which is most of the cost of a notebook with plots.

Figures are closed at the end of each cell. So if a cell ends by making one, and nothing reads the names that it
binds, then neither the figure nor an error in making it can change a mark. The calls' arguments still run.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from grader.source.names import Use, bound_by
from grader.source.parsing import UNPARSABLE, parse

_PYPLOT = "plt", "pyplot"
_WORD = re.compile(r"\w+")
_MAX_STATEMENTS = 60
_LITERAL = ast.Constant | ast.Tuple | ast.Load
# These change only a figure. `savefig`, `rc` and `set_cmap`, for three, outlast it.
_DRAWS = re.compile(
    r"figure|subplots?|axes|gc[af]|add_(subplot|axes)|twin[xy]|show|tight_layout|subplots_adjust|"
    r"plot|scatter|barh?|hist(2d)?|(box|violin)plot|pie|step|stem|errorbar|fill(_between)?|loglog|semilog[xy]|"
    r"(im|mat)show|pcolor(mesh)?|contourf?|quiver|streamplot|plot_surface|ax[hv](line|span)|[hv]lines|"
    r"(set_)?(title|[xyz](label|lim|scale|ticks|ticklabels))|set|set_aspect|suptitle|"
    r"legend|colorbar|grid|axis|text|annotate|tick_params"
)
_FINDS_ANY_NAME = re.compile(r"\b(globals|locals|vars|eval|exec)\b|import __main__|from __main__|\.modules\b")
_MAY_WATCH_CALLS = re.compile(r"(?i)patch\b|mock|setattr|\b(plt|pyplot)\.\w+ *=(?!=)")


@dataclass(frozen=True)
class _Ending:
    binds: frozenset[str]
    without: str  # the whole cell, with this left out


def without_unseen_drawing(cells: Sequence[str], tests: Sequence[str]) -> list[str]:
    """`cells` are all that run in the sandbox, and `tests` all that run between them."""
    endings = [_ending(cell) if any(f"{name}." in cell for name in _PYPLOT) else None for cell in cells]
    if not any(endings) or any(map(_MAY_WATCH_CALLS.search, tests)):
        return list(cells)
    read = {name for ending in endings if ending for name in ending.binds}  # until shown not to be
    if read and not any(map(_FINDS_ANY_NAME.search, [*tests, *cells])):
        mentioning = [code for code in (*tests, *cells) if not read.isdisjoint(_WORD.findall(code))]
        read &= {name for code in mentioning for name in _needs(code)}
    return [
        ending.without if ending and ending.binds.isdisjoint(read) else cell
        for cell, ending in zip(cells, endings, strict=True)
    ]


@lru_cache(maxsize=1024)
def _needs(cell: str) -> frozenset[str]:
    """The names that it may read as another cell left them."""
    lines, needs, own = cell.split("\n"), set[str](), set[str]()
    for statement in parse(cell).statements:
        use = Use.of(statement, lines)
        needs |= (use.reads_now | use.changes) - own | use.reads_later
        own |= use.binds if isinstance(statement, ast.Assign) else set()
    return frozenset(needs)


@lru_cache(maxsize=1024)
def _ending(cell: str) -> _Ending | None:
    """The longest run of drawing that ends it."""
    parsed = parse(cell)
    last = [] if parsed.faults else parsed.statements[-_MAX_STATEMENTS:]
    for position, first in enumerate(last):
        drawing = _Drawing()
        with suppress(*UNPARSABLE):
            if first.col_offset == 0 and all(map(drawing.takes, last[position:])):
                before = cell.split("\n")[: first.lineno - 1]
                return _Ending(frozenset(drawing.binds), "\n".join([*before, *drawing.only_if_seen(last[position:])]))
    return None


class _Drawing:
    """Statements that only draw, on figures of their own."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.binds: set[str] = set()
        self.arguments: list[str] = []

    def takes(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(ast.Call(ast.Name("print"), positional, [])) if self.modules:
                return all(self._takes_argument(each) or _only_makes_text(each) for each in positional)
            case ast.Expr(ast.Call() as call):
                return self._draws(call)
            case ast.Assign([target], ast.Call() as call) if _is_names(target) and self._draws(call):
                self.binds |= bound_by(statement)
                return self.binds.isdisjoint(_PYPLOT)
        return False

    def only_if_seen(self, statements: list[ast.stmt]) -> list[str]:
        """A figure that is already open may be one that a test has a name for."""
        pyplot = "__import__('sys').modules.get('matplotlib.pyplot')"
        is_seen = " or ".join(f"{name} is not {pyplot} or {name}.get_fignums()" for name in sorted(self.modules))
        is_seen += " or 'print' in __import__('builtins').globals()"
        instead = [*self.arguments, *(f"{name} = None" for name in sorted(self.binds)), "pass"]
        drawn = (f" {ast.unparse(each)}" for each in statements)
        return [f"if {is_seen}:", *drawn, "else:", *(f" {each}" for each in instead)]

    def _draws(self, node: ast.expr) -> bool:
        """Whether it is a part of one of these figures."""
        match node:
            case ast.Call(ast.Attribute(owner, method), positional, keywords) if _DRAWS.fullmatch(method):
                if isinstance(owner, ast.Name) and owner.id in _PYPLOT:
                    self.modules.add(owner.id)
                elif not self._draws(owner):
                    return False
                return all(map(self._takes_argument, [*positional, *(each.value for each in keywords)]))
            case ast.Subscript(owner, index):
                return self._draws(owner) and all(isinstance(each, _LITERAL) for each in ast.walk(index))
        return isinstance(node, ast.Name) and node.id in self.binds

    def _takes_argument(self, node: ast.expr) -> bool:
        if any(isinstance(each, ast.Name) and each.id in self.binds for each in ast.walk(node)):
            return self._draws(node)
        self.arguments.append(f"[{ast.unparse(node)}]")  # In a list, since it may have a star.
        return True


def _only_makes_text(node: ast.expr) -> bool:
    """As `"Axes: " + str(axes)` does."""
    calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
    return not any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)) and all(
        isinstance(each, ast.Name) and each.id in ("str", "repr", "type") for each in calls
    )


def _is_names(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) or (
        isinstance(target, ast.Tuple | ast.List) and all(map(_is_names, target.elts))
    )
