"""Notices code that has replaced part of pytest, of a library's comparisons, or of the tests, in a shared process."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pytest

_WATCHED = re.compile(
    r"(_?pytest|pluggy|unittest|doctest|builtins|math|(numpy|torch|pandas)\._?testing|grader\.judging)\b"
)
_COMPARISONS = "allclose", "isclose", "equal", "array_equal", "abs", "all"


class Fingerprint:
    """It is taken before any code of a student's has run. The reference's run shows which changes are innocent."""

    def __init__(self) -> None:
        modules = [
            (name, each) for name, each in sys.modules.items() if _WATCHED.match(name) and type(each) is ModuleType
        ]
        owners: list[tuple[str, Any]] = list(modules)
        for name, module in modules:
            classes = (each for each in vars(module).values() if isinstance(each, type) and each.__module__ == name)
            owners += [(f"{name}.{each.__name__}", each) for each in classes]
        places = [(label, vars(owner), key) for label, owner in owners for key in vars(owner)]
        libraries = [(name, vars(sys.modules[name])) for name in ("numpy", "torch") if name in sys.modules]
        places += [(name, names, key) for name, names in libraries for key in _COMPARISONS if key in names]
        self._before = [
            (label, names, key, value, value.__code__ if type(value) is FunctionType else None)
            for label, names, key in places
            if callable(value := names[key]) or isinstance(value, property | classmethod | staticmethod)
        ]

    def changes(self) -> set[str]:
        return {
            f"replaces {label}.{key}"
            for label, names, key, value, code in self._before
            if names.get(key) is not value or (code and value.__code__ is not code)
        }


def changes_to_tests(config: pytest.Config, is_a_test_file: Callable[[str], bool], folder: Path) -> Iterator[str]:
    """Name each function of a test file that is no longer the one in its text, and each hook from outside them."""
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and file.endswith(".py") and is_a_test_file(file) and Path(file).is_file():
            for name in re.findall(rb"(?m)^def (\w+)", Path(file).read_bytes()):
                code = getattr(vars(module).get(name.decode()), "__code__", None)
                if not code or (code.co_filename, code.co_name) != (file, name.decode()):
                    yield f"replaces {Path(file).name}'s {name.decode()}"
    for name, hook in vars(config.hook).items():
        for each in hook.get_hookimpls() if hasattr(hook, "get_hookimpls") else ():
            file = getattr(getattr(each.function, "__code__", None), "co_filename", "")
            if not (is_a_test_file(file) or (Path(file).is_absolute() and not Path(file).is_relative_to(folder))):
                yield f"adds a hook to {name}"
