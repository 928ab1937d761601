"""Runs one of otter's OK-format test cases, which passes if it shows just the output that was saved with it."""

import ast
import io
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

_EXPECTED = "#>"  # begins each line of the saved output, below the last statement
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int\d+|float\d+|str_)\(([^()]*)\))")


def with_expected_output(code: str, output: str) -> str:
    """Return the text of a case, which is its code with the output as comments."""
    return "\n".join([code.rstrip(), *(f"{_EXPECTED} {line}" for line in output.splitlines())])


class WrongOutput(AssertionError):
    def __init__(self, line: int, shown: str, expected: str) -> None:
        super().__init__(f"it shows {shown.strip()[:500] or 'nothing'}, and not {expected.strip()[:500] or 'nothing'}")
        self.line = line


class Doctest:
    """As in otter, the last statement must show all of the expected output, and the others must show nothing."""

    def __init__(self, case: str, filename: str, rewrite: Callable[[ast.Interactive], Any] = lambda tree: tree) -> None:
        body = ast.parse(case).body
        below = case.split("\n")[body[-1].end_lineno :] if body else []
        saved = (line[len(_EXPECTED) + 1 :] for line in below if line.startswith(_EXPECTED))
        self._expected = "".join(f"{line}\n" for line in saved)
        self._statements = [
            (each.lineno, compile(ast.fix_missing_locations(rewrite(ast.Interactive([each]))), filename, "single"))
            for each in body
        ]

    def run(self, names: dict[str, Any]) -> None:
        """Raise WrongOutput, or the statement's own error, at the first statement that fails."""
        hook, sys.displayhook = sys.displayhook, _show
        try:
            for number, (line, code) in enumerate(self._statements, 1):
                with redirect_stdout(io.StringIO()) as printed:
                    exec(code, names)
                expected = self._expected if number == len(self._statements) else ""
                if not _matches(expected, printed.getvalue()):
                    raise WrongOutput(line, printed.getvalue(), expected)
        finally:
            sys.displayhook = hook


def _show(value: object) -> None:
    """Python's own hook would also keep the value in `_`, and so keep a student's table in use."""
    if value is not None:
        print(repr(value))


def _matches(expected: str, shown: str) -> bool:
    """Compare as doctest does, which takes True for 1. A saved `True` may also be `np.True_` since NumPy 2."""
    want, got = (
        [line if line.strip() else "" for line in _NUMPY_SCALAR.sub(r"\1\2", text).splitlines()]
        for text in (expected, shown)
    )
    return want == got or (want, got) in ((["1"], ["True"]), (["0"], ["False"]))
