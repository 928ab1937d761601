"""Tells a definition that a student has worked on from one that is as the starter has it."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from grader.source.parsing import dump, nodes_within, statements_within
from grader.source.program import Program


def is_attempted(program: Program, name: str, starter: str) -> bool:
    """A starter may supply lines that look like work, and a student may write an answer below the raise line."""
    definition, supplied = program.definitions.get(name), _statements(starter)
    if definition is None:
        return True  # It may be bound in some other way, which only a call can show.
    if not program.is_stub(name):
        if "NotImplementedError" not in program.module.source:
            return True
        definitions = set(program.definitions.values())
        others = (node for node in program.tree if node not in definitions)
        return dump(definition) not in supplied or any(name in _names_in(node) for node in others)
    return any(dump(node) not in supplied for node in below_raise_lines(definition))


def sets_new_values(program: Program, starter: str) -> bool:
    """Say whether a top-level variable differs from the starter's, as an answer such as `flops = 42` does."""
    assignments = (node for node in program.tree if isinstance(node, ast.Assign | ast.AnnAssign))
    return any(dump(node) not in _statements(starter) for node in assignments)


@lru_cache(maxsize=256)
def _statements(source: str) -> set[str]:
    """A definition counts only if it has a gap to fill."""
    statements = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt))
    dumps = (dump(node) for node in statements if not hasattr(node, "name") or any(_raise_lines(node)))
    return set(filter(None, dumps))


def _names_in(root: ast.AST) -> set[str]:
    """Its names and strings, of every kind."""
    values = [value for node in nodes_within(root) for _, value in ast.iter_fields(node)]
    values += [each for value in values if isinstance(value, list) for each in value]
    return {value for value in values if isinstance(value, str)}


def _raise_lines(node: ast.AST) -> Iterator[ast.Raise]:
    raises = (each for each in statements_within(node) if isinstance(each, ast.Raise))
    return (each for each in raises if "NotImplementedError" in _names_in(each))


def below_raise_lines(definition: ast.stmt) -> Iterator[ast.stmt]:
    for function in statements_within(definition):
        if isinstance(function, ast.FunctionDef) and (lines := {each.lineno for each in _raise_lines(function)}):
            first = min(lines)
            below = (node for node in ast.walk(function) if isinstance(node, ast.stmt) and node.lineno > first)
            yield from (node for node in below if not hasattr(node, "body") and node.lineno not in lines)
