"""Tells a definition in which nothing has been written yet."""

import ast
from collections.abc import Iterator

from grader.source.parsing import statements_within


def functions_of(definition: ast.stmt) -> list[ast.FunctionDef]:
    """A function itself, or a class's methods."""
    body = definition.body if isinstance(definition, ast.ClassDef) else [definition]
    return [node for node in body if isinstance(node, ast.FunctionDef)]


def is_stub(definition: ast.stmt) -> bool:
    functions = functions_of(definition)
    return bool(functions) and all(map(is_unwritten, functions))


def is_unwritten(function: ast.FunctionDef) -> bool:
    raises = any(isinstance(node, ast.Raise) and _is_raise_line(node) for node in statements_within(function))
    return (raises and _gets_to_the_raise_line(function.body)) or all(
        isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in function.body
    )


def _is_raise_line(node: ast.Raise) -> bool:
    match node.exc:
        case ast.Call(func=ast.Name("NotImplementedError")) | ast.Name("NotImplementedError"):
            return True
    return False


def _branches_of(node: ast.If) -> Iterator[list[ast.stmt]]:
    """Each `elif` lies within the one before it, so a long chain is too deep to follow by recursion."""
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(branch := rest[0], ast.If):
        yield branch.body
        rest = branch.orelse
    yield rest


def _gets_to_the_raise_line(body: list[ast.stmt]) -> bool:
    """Before it can give anything back. A starter may supply lines around that one, a `return` among them."""
    for node in body:
        match node:
            case ast.Raise() if _is_raise_line(node):
                return True
            case ast.For() | ast.While() | ast.With() if _gets_to_the_raise_line(node.body):
                return True
            case ast.If() if all(map(_gets_to_the_raise_line, _branches_of(node))):
                return True
        exits = ast.Return | ast.Yield | ast.YieldFrom | ast.Break | ast.Continue
        if not isinstance(node, ast.FunctionDef) and any(isinstance(each, exits) for each in ast.walk(node)):
            return False
    return False
