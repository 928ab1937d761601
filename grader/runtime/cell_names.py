"""Finds the names that a cell needs from other cells, and the statements that would give it them."""

import ast
from collections.abc import Iterator

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def names_needed(cell: ast.Module) -> set[str]:
    """Return the names that a cell seems to use before it has defined them."""
    needed, defined = set[str](), set[str]()
    for statement in cell.body:
        nodes = list(ast.walk(statement))
        used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        own = {name for node in nodes for name in _bound_by(node)}
        if isinstance(statement, ast.Assign | ast.AugAssign):  # As in `x = x + 1`, the right side comes first.
            own = {name for node in ast.walk(statement.value) for name in _bound_by(node)}
        if isinstance(statement, ast.AugAssign):
            used |= names_defined(statement)
        needed |= used - own - defined
        defined |= names_defined(statement)
    return needed


def names_defined(node: ast.AST) -> set[str]:
    """Return the names that a cell or a statement leaves behind. A star import counts as the name "*"."""
    if isinstance(node, (*_SCOPES, ast.Lambda, ast.comprehension)):
        return set(_bound_by(node))
    return set(_bound_by(node)).union(*map(names_defined, ast.iter_child_nodes(node)))


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, _SCOPES):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.arg):
        yield node.arg
