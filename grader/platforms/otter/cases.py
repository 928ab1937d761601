"""Reads the test cells of an otter master notebook, and shares a question's points among them."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from grader.platforms.otter.settings import CaseSettings, PointsForEach, QuestionSettings, read_settings
from grader.runtime.doctests import with_expected_output

_SETTINGS = re.compile(
    r'(?is)(?:.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG[^\n]*(.*?)\n"{1,3}\s*#\s*END\s*TEST\s*CONFIG[^\n]*\n?'
)
_HIDDEN = re.compile(r"(?i)[ \t]*#.*\bhidden\b.*\n?")


@dataclass(frozen=True)
class Case:
    code: str  # to run among the notebook's variables
    settings: CaseSettings
    lacks_output: bool = False  # It is in OK format, and ends in an expression whose value was not saved.


def read_case(text: str, outputs: Sequence[dict[str, Any]], is_doctest: bool) -> Case:
    """Return the case that a test cell states. Raise ValueError if it is not well formed."""
    settings = CaseSettings()
    if header := _HIDDEN.match(text):
        settings = CaseSettings(hidden=True)
    elif header := _SETTINGS.match(text):
        settings = read_settings(CaseSettings, header[1])
    code = text[header.end() :] if header else text
    try:
        statements = ast.parse(code).body
    except SyntaxError as error:
        raise ValueError(f"a test must be plain Python, and `{(error.text or '').strip()}` is not") from None
    if is_doctest:
        output = "".join(map(_text_of, outputs))
        ends_in_a_value = bool(statements) and isinstance(statements[-1], ast.Expr)
        return Case(with_expected_output(code, output), settings, ends_in_a_value and not output)
    match statements:
        case [ast.FunctionDef() as function] | [ast.FunctionDef() as function, _]:
            return Case("\n".join([*code.split("\n")[: function.end_lineno], "", _call_of(function)]), settings)
    raise ValueError("with `ok_format: false`, a test is one function and at most one call of it")


def _text_of(output: dict[str, Any]) -> str:
    """Grading passes over standard error, where a saved warning would be."""
    if output.get("name") == "stderr":
        return ""
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))


def _call_of(function: ast.FunctionDef) -> str:
    """Otter passes each parameter the variable of that name, or None. `env` gets all of the variables."""
    names = [each.arg for each in (*function.args.args, *function.args.kwonlyargs)]
    arguments = (f"{name}=globals()" if name == "env" else f'{name}=globals().get("{name}")' for name in names)
    return f"{function.name}({', '.join(arguments)})"


def points_of_cases(question: QuestionSettings, cases: Sequence[Case]) -> list[float]:
    """Return what each case is worth by otter's rules. Raise ValueError if the points do not fit."""
    stated, total = [case.settings.points for case in cases], question.points
    if isinstance(total, PointsForEach):
        total = total.each * len(cases)
    elif isinstance(total, list):
        if len(total) != len(cases):
            raise ValueError(f"{question.name} lists points for {len(total)} cases, but has {len(cases)}")
        stated, total = total, None
    taken = sum(points or 0 for points in stated)
    if total is None:
        total = taken or 1
    if taken > total + 1e-9:
        raise ValueError(f"{question.name} has {total:g} points, but its cases have {taken:g}")
    return [max(total - taken, 0) / stated.count(None) if points is None else points for points in stated]
