"""The import graph of a student's modules."""

import ast
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import PurePath, PurePosixPath

from grader.course import Course
from grader.protocol.messages import PACKAGE
from grader.source.files import Allowance, Unreadable
from grader.source.parsing import is_main_block, parse_statements, statements_within

MAX_DEPTH = 8  # packages within packages


@cache
def is_installed(name: str) -> bool:
    """Say whether a top-level name is that of a library here."""
    folders = [entry for entry in sys.path if entry.endswith("-packages")]
    return name in sys.stdlib_module_names or PathFinder.find_spec(name, folders) is not None


def module_name(path: PurePath) -> str:
    """The dotted name under which a file at this relative path is imported."""
    return ".".join(path.parent.parts if path.stem == "__init__" else (*path.parent.parts, path.stem))


def path_of(module: str) -> str:
    """Return the relative path of a module's file. A project's files are known by their paths already."""
    return f"{module if '/' in module else module.replace('.', '/')}.py"


def modules_reached(module: str, sources: Mapping[str, str]) -> dict[str, str]:
    """The module, then those that it may import, directly or through others. Only these are read from `sources`."""
    if module not in sources:
        return {}
    found = {module: sources[module]}
    unreached = {name: name.rpartition(".")[2] for name in sources if name != module}
    pending = [module]
    for name in pending:
        if any(word in found[name] for word in unreached.values()):  # Most files need no parsing.
            for imported in sorted(imports_of(name, found[name]) & unreached.keys()):
                found[imported] = sources[imported]
                del unreached[imported]
                pending.append(imported)
    return found


def with_imports(files: Mapping[str, str], saved: Mapping[str, str], course: Course) -> dict[str, str]:
    """Return `files`, and the `saved` .py files that they import, directly or through others. Both are by path.

    A file that is over the course's limits is still returned, so that reading it says why, but it is never parsed.
    """
    found = dict(files)
    unreached = {name.removesuffix(".py"): name for name in saved if name.endswith(".py") and name not in files}
    allowance = Allowance(course.manifest.limits.file_kb)
    pending = [name for name in files if name.endswith(".py")]
    for name in pending:
        if not unreached:
            break
        for module in sorted(_imports_within(allowance, found[name], name.removesuffix(".py")) & unreached.keys()):
            helper = unreached.pop(module)
            found[helper] = saved[helper]
            pending.append(helper)
    return found


def bounded_imports(source: str, module: str, course: Course) -> set[str]:
    """Like `imports_of`, for a source of any size. One that is over the course's limits gives an empty set."""
    return _imports_within(Allowance(course.manifest.limits.file_kb), source, module)


def _imports_within(allowance: Allowance, source: str, module: str) -> set[str]:
    try:
        allowance.admit(PurePosixPath(f"{module}.py"), source)
    except Unreadable:
        return set()
    return imports_of(module, source)


def imports_of(module: str, source: str) -> set[str]:
    """Every dotted name that may be a module which this one imports, with its parents."""
    paths = [name.lstrip(".").removeprefix(f"{PACKAGE}.").split(".")[:MAX_DEPTH] for name in names_imported(source)]
    own_packages = module.split(".")[:MAX_DEPTH] if module else []
    paths += [own_packages[:depth] + path for path in paths for depth in range(1, len(own_packages) + 1)]
    return {".".join(path[:length]) for path in paths for length in range(1, len(path) + 1)}


def names_imported(source: str) -> set[str]:
    """As they are written: `from a import b` gives a.b, and a relative import keeps its dots."""
    statements = [each for each in parse_statements(source) if not is_main_block(each)]
    walk = ast.walk if "import_module" in source or "__import__" in source else statements_within
    return {name for statement in statements for node in walk(statement) for name in _imported_by(node)}


def _imported_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        origin = "." * node.level + (f"{node.module}." if node.module else "")
        yield from (origin + alias.name for alias in node.names)
    elif isinstance(node, ast.Call):
        called = getattr(node.func, "attr", "") or getattr(node.func, "id", "")
        if called in ("import_module", "__import__"):
            match node.args:
                case [ast.Constant(str(name)), *_]:
                    yield name
