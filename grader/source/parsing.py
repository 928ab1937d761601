"""Parses a student's code so that a syntax error spoils only the top-level statement that it is in."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise

CELL_MARKER = "# ---- cell "  # before each cell, in source that was taken from a notebook
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_STARTS_DEFINITION = re.compile(r"(?:def|class) +(\w+)")
_UNFINISHED = re.compile("triple-quoted|never closed|unexpected EOF|expected 'except'")
_BLOCKS = "body", "orelse", "handlers", "finalbody", "cases"
_MAX_ATTEMPTS = 20  # how many unindented lines of one broken statement are tried as its end
_MAX_FAULTS = 200
_SMALL = 50_000  # characters; a tree takes hundreds of times the memory of its source


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    message: str
    definition: str | None  # the function or class that it spoils
    span: range = range(0)  # the lines that were left out, counted from 0

    @classmethod
    def of(cls, error: Exception, line: int, offset: int, definition: str | None) -> "SyntaxFault":
        """`line` serves if the error has none. The parser counted its lines from `offset`."""
        if isinstance(error, SyntaxError):
            message = re.sub(r"(?<=line )\d+", lambda number: str(int(number[0]) + offset), error.msg)
            return cls((error.lineno or line) + offset, message, definition)
        return cls(line + offset, str(error) or "the code is nested too deeply", definition)


@dataclass(frozen=True)
class Parsed:
    """Shared between callers, so never changed."""

    statements: list[ast.stmt]
    faults: list[SyntaxFault]


def parse(source: str) -> Parsed:
    return (_parse_small if len(source) < _SMALL else _parse_large)(source)


def parse_statements(source: str) -> list[ast.stmt]:
    """Those that Python can read."""
    return parse(source).statements


def lines_of(node: ast.stmt) -> range:
    """Counted from 0, with its decorators."""
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first - 1, node.end_lineno or node.lineno)


def cell_spans(lines: list[str]) -> list[range]:
    """Each cell's lines, with its marker. A script is one cell."""
    if not lines[0].startswith(CELL_MARKER):
        return [range(len(lines))]
    starts = [number for number, line in enumerate(lines) if line.startswith(CELL_MARKER)]
    return [range(*ends) for ends in pairwise([*starts, len(lines)])]


def place_of(source: str, number: int) -> str:
    """A line as its author knows it: in a notebook, by its cell."""
    before = source.split("\n")[:number] if source.startswith(CELL_MARKER) else []
    for distance, line in enumerate(reversed(before)):
        if line.startswith(CELL_MARKER):
            return f"cell {line.removeprefix(CELL_MARKER)[:6]}, line {distance}"
    return f"line {number}"


def statements_within(statement: ast.AST) -> Iterator[ast.AST]:
    """Itself and those in its blocks, at any depth. This is several times quicker than ast.walk."""
    nodes = [statement]
    for node in nodes:
        yield node
        if hasattr(node, "body") or hasattr(node, "cases"):
            nodes += [each for block in _BLOCKS for each in getattr(node, block, ())]


def nodes_within(root: ast.AST, annotations: bool = True) -> list[ast.AST]:
    """Like ast.walk, but quicker, and without the markers of context such as Load and Store."""
    nodes = [root]
    for node in nodes:
        for field in _fields_to_follow(node._fields, annotations):
            child = getattr(node, field, None)
            if isinstance(child, ast.AST):
                nodes.append(child)
            elif child and type(child) is list:
                nodes += [each for each in child if isinstance(each, ast.AST)]
    return nodes


@cache
def _fields_to_follow(fields: tuple[str, ...], annotations: bool) -> list[str]:
    left_out = ("ctx",) if annotations else ("ctx", "annotation", "returns")
    return [field for field in fields if field not in left_out]


def dump(node: ast.AST) -> str | None:
    """Like ast.dump. None if the node is nested too deeply, or has a number too long to write out."""
    try:
        return ast.dump(node)
    except (RecursionError, ValueError):
        return None


def is_main_block(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]):
            return True
    return False


def _parse(source: str) -> Parsed:
    """Cell by cell, so that a quote or a bracket that is left open cannot swallow the next."""
    lines, parsed = source.split("\n"), Parsed([], [])
    with warnings.catch_warnings(action="ignore"):
        for cell in cell_spans(lines):
            try:
                parsed.statements.extend(_parse_lines(lines, cell.start, cell.stop))
            except UNPARSABLE:
                for found in _parse_in_pieces(lines, cell, len(parsed.faults)):
                    if isinstance(found, SyntaxFault):
                        parsed.faults.append(found)
                    else:
                        parsed.statements.append(found)
    return parsed


_parse_small, _parse_large = lru_cache(32)(_parse), lru_cache(1)(_parse)


def _parse_lines(lines: list[str], first: int, end: int) -> list[ast.stmt]:
    if first < 2000:  # Blank lines in front are far quicker than renumbering, until there are many.
        return ast.parse("\n" * first + "\n".join(lines[first:end])).body
    try:
        return ast.increment_lineno(ast.parse("\n".join(lines[first:end])), first).body
    except SyntaxError as error:
        moved = SyntaxFault.of(error, 1, first, None)
        error.lineno, error.msg = moved.line, moved.message
        raise


def _parse_in_pieces(lines: list[str], cell: range, faults: int) -> Iterator[ast.stmt | SyntaxFault]:
    starts = [cell.start, *(number for number in cell[1:] if _STARTS_STATEMENT.match(lines[number])), cell.stop]
    piece = 0
    while piece < len(starts) - 1:
        # In a file that is hardly Python at all, only definitions and imports are worth a try.
        hopeless = faults >= _MAX_FAULTS
        if hopeless and not lines[starts[piece]].startswith(("def ", "class ", "import ", "from ")):
            piece += 1
            continue
        ends = starts[piece + 1 : piece + 1 + (1 if hopeless else _MAX_ATTEMPTS)]
        found, used = _parse_piece(lines, starts[piece], ends)
        faults += sum(isinstance(each, SyntaxFault) for each in found)
        yield from found
        piece += used


def _parse_piece(lines: list[str], first: int, ends: list[int]) -> tuple[list[ast.stmt | SyntaxFault], int]:
    """The statement that starts at line `first`, and how many of the possible ends it took."""
    unfinished = []
    for used, (start, end) in enumerate(pairwise([first, *ends]), 1):
        try:
            return [*_parse_lines(lines, first, end)], used
        except UNPARSABLE as error:
            heading = first if used == 1 or not lines[first].startswith("@") else start
            named = _STARTS_DEFINITION.match(lines[heading])
            fault = replace(SyntaxFault.of(error, first + 1, 0, named and named[1]), span=range(first, end))
            # An unindented line may belong to a string or a bracket, or follow a decorator.
            decorates = lines[start].startswith("@")
            if not (decorates or _UNFINISHED.search(fault.message)):
                sound = _before_stray_indent(lines, first, fault.line) if isinstance(error, IndentationError) else []
                return [*sound, replace(fault, definition=None) if sound else fault], used
            unfinished.append(fault)
            if _STARTS_DEFINITION.match("".join(lines[end : end + 1])) and not decorates:
                break  # Reading on would pair this quote with the next function's docstring.
    return [unfinished[0]], 1


def _before_stray_indent(lines: list[str], first: int, line: int) -> list[ast.stmt]:
    """A stray indented line does not spoil the finished statement above it."""
    try:
        sound = _parse_lines(lines, first, line - 1)
    except UNPARSABLE:
        return []
    last = sound[-1] if sound else None
    while isinstance(last, ast.FunctionDef | ast.ClassDef):
        last = last.body[-1]
    return sound if sound and (last is sound[-1] or isinstance(last, ast.Return)) else []
