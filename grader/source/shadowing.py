"""Tells a helper that has a library's name, such as queue.py, from a stray file that happens to."""

import ast
from collections.abc import Iterator, Sequence

from grader.source.imports import is_installed
from grader.source.names import bound_by
from grader.source.program import Program


def shadowing(helpers: Sequence[Program], programs: Sequence[Program]) -> list[str]:
    """Name those of the helpers that have a library's name, and define something that the programs take from it."""
    found = []
    for helper in (each for each in helpers if is_installed(each.module.name.partition(".")[0])):
        name = helper.module.name
        taken = {word for each in programs if each is not helper for word in _taken_from(name, each)}
        if taken & {word for statement in helper.tree for word in bound_by(statement)}:
            found.append(name)
    return found


def _taken_from(module: str, program: Program) -> Iterator[str]:
    aliases = set()
    for node in program.import_statements:
        if isinstance(node, ast.Import):
            aliases |= {alias.asname or module for alias in node.names if alias.name == module}
        elif node.module == module:
            yield from (alias.name for alias in node.names)
            if node.names[0].name == "*":
                yield from (each.id for each in program.nodes if isinstance(each, ast.Name))
    for each in program.nodes:
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name) and each.value.id in aliases:
            yield each.attr
