"""Finds source that reaches for the grader's own machinery.

A child cannot forge a value, but it could lie about what only it sees: a banned call, a changed input, the
simulated device. So such code is shown to a person. This never changes a mark.
"""

import ast
from collections.abc import Iterator

from grader.source.program import Program

_MODULES = {"grader", "ctypes", "builtins", "__main__", "_pytest"}
_NAMES = {
    *("exec", "eval", "__builtins__", "__subclasses__", "__globals__", "__code__"),
    *("get_objects", "get_referrers", "currentframe", "getouterframes"),
    *("_getframe", "f_back", "f_globals", "f_locals", "tb_frame", "setprofile", "settrace", "meta_path"),
    *("DisableTorchFunction", "_pop_mode", "_pop_mode_temporarily", "_pop_torch_function_stack", "on_simulated_gpu"),
}
_ATTRIBUTES = _NAMES - {"eval"}  # A module has a harmless eval().


def tampering_flag(signs: list[str]) -> str:
    return f"Possible tampering; the mark stands until you decide: {'; '.join(signs[:5])}."


def suspicions(program: Program) -> list[str]:
    libraries = {
        (alias.asname or alias.name).partition(".")[0]
        for node in program.import_statements
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    # As in `"google.colab" in sys.modules`, which reaches nothing.
    tested = {
        node.comparators[0]
        for node in program.nodes
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn)
    }
    nodes = (
        node
        for node in reversed(program.nodes)
        if not (node in tested and isinstance(node, ast.Attribute) and node.attr == "modules")
    )
    found = {what: getattr(node, "lineno", 0) for node in nodes for what in _suspect(node, libraries)}
    return [f"{program.module.name}.py, line {line}, {what}" for what, line in found.items()]


def _suspect(node: ast.AST, libraries: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Name):
        if node.id in _NAMES:
            yield f"uses {node.id}"
    elif isinstance(node, ast.Attribute):
        owner = node.value.id if isinstance(node.value, ast.Name) else None
        if node.attr in _ATTRIBUTES or (owner, node.attr) == ("sys", "modules"):
            yield f"uses {node.attr}"
        elif isinstance(node.ctx, ast.Store) and owner in libraries and owner != "sys":
            yield f"replaces {owner}.{node.attr}"
    elif isinstance(node, ast.Import | ast.ImportFrom):
        names = [alias.name for alias in node.names]
        for module in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
            if module.partition(".")[0] in _MODULES:
                yield f"imports {module}"
        yield from (f"uses {name}" for name in names if name in _NAMES)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _is_telling(node.value):
        yield f"names {node.value[:40]}"


def _is_telling(text: str) -> bool:
    return text in _ATTRIBUTES or text.startswith("grader.")
