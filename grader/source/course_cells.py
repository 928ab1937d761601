"""Takes out of a handed-in notebook what the course put there: its set-up, labs, figures and self-checks."""

import ast
import re
from functools import cache
from pathlib import Path

from grader.course.lessons import SETUP_BEGINS, SETUP_ENDS, Code, read_blocks
from grader.source.names import Definition
from grader.source.parsing import parse_statements

_OUR_MODULE = "grader.notebook"
_OUR_NAMES = {"check", "hint", "require", "grader"}
_REGIONS = {SETUP_BEGINS: SETUP_ENDS, "### BEGIN HIDDEN TESTS": "### END HIDDEN TESTS"}


def without_regions(source: str) -> str:
    """The set-up, and nbgrader's hidden tests. Lines keep their numbers."""
    for begins, ends in _REGIONS.items():
        first, *others = source.split(begins)
        pieces = [first]
        for piece in others:
            inside, closed, after = piece.partition(ends)
            pieces += [begins, "\n" * inside.count("\n") + after if closed else piece]
        source = "".join(pieces)
    return source


def without_labs(source: str, lesson_folder: Path) -> str:
    """Imports, constants and definitions stay, since an answer may have come to rely on them."""
    if SETUP_BEGINS not in source and _OUR_MODULE not in source:
        return source
    statements, lines = parse_statements(source), source.split("\n")
    labs, helpers = _labs(lesson_folder)
    ours = set(_OUR_NAMES) - {node.name for node in statements if isinstance(node, ast.FunctionDef)}
    if "grader = otter." in source:  # Its checks say where an otter assignment's tests run.
        ours.discard("grader")
    for node in statements:
        imported = _imported(node)
        if _OUR_MODULE in imported or imported & helpers:
            ours |= {alias.asname or alias.name for alias in getattr(node, "names", ())}
        elif node.col_offset or _is_kept(node) or not (_text(node, lines) in labs or ours & _names_read(node)):
            continue
        span = slice(node.lineno - 1, node.end_lineno)
        if node.col_offset == 0 and not re.search(r";\s*(from|import)\b", "".join(lines[span][-1:])):
            lines[span] = [""] * len(lines[span])
    return "\n".join(lines)


def lab_definitions(lesson_folder: Path) -> set[str]:
    return {
        node.name
        for source in _lab_sources(lesson_folder)
        for node in parse_statements(source)
        if isinstance(node, Definition)
    }


def _lab_sources(lesson_folder: Path) -> list[str]:
    return [
        block.source for path in lesson_folder.glob("*.md") for block in read_blocks(path) if isinstance(block, Code)
    ]


@cache
def _labs(lesson_folder: Path) -> tuple[set[str], set[str]]:
    """Their statements, and the helper modules that they may import."""
    sources = _lab_sources(lesson_folder)
    statements = {_text(node, source.split("\n")) for source in sources for node in parse_statements(source)}
    return statements, {path.stem for path in lesson_folder.glob("*.py")}


def _text(node: ast.stmt, lines: list[str]) -> str:
    return "".join("".join(lines[node.lineno - 1 : node.end_lineno]).split())


def _imported(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import):
        return {alias.name for alias in node.names}
    return {node.module or ""} if isinstance(node, ast.ImportFrom) else set()


def _is_kept(node: ast.stmt) -> bool:
    is_constant = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)


def _names_read(node: ast.stmt) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
