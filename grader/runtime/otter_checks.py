"""Answers `grader.check` while a student works on an imported otter assignment, so otter need not be installed."""

import io
import json
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from grader.runtime.doctests import Doctest

CASES_SUFFIX = ".cases.json"  # after a notebook's stem


@dataclass(frozen=True)
class PublicCase:
    code: str
    is_doctest: bool
    success_message: str
    failure_message: str


@dataclass(frozen=True)
class CheckReport:
    """A notebook shows this when it is a cell's last value."""

    text: str
    passed_all: bool

    def __repr__(self) -> str:
        return self.text


class Notebook:
    """Has the methods that notebooks call on otter's class of this name."""

    folder: ClassVar[Path]  # of the files of public cases; the course's `otter.py` sets it

    def __init__(self, nb_path: str = "", *_: object, **__: object) -> None:
        files = sorted(self.folder.glob(f"*{CASES_SUFFIX}"))
        named = [path for path in files if path.name == Path(nb_path or "").stem + CASES_SUFFIX] or files
        if len(named) != 1:
            raise FileNotFoundError(f"The public cases of {nb_path or 'this notebook'} are not in {self.folder}.")
        questions = json.loads(named[0].read_bytes())
        self._cases = {name: [PublicCase(**case) for case in cases] for name, cases in questions.items()}

    def check(self, question: str, global_env: dict[str, Any] | None = None) -> CheckReport:
        """Run a question's public cases on the caller's variables."""
        if question not in self._cases:
            raise ValueError(f"There are no tests of {question!r}. There are tests of {', '.join(self._cases)}.")
        names, cases = sys._getframe(1).f_globals if global_env is None else global_env, self._cases[question]
        if not cases:
            return CheckReport(f"{question} has only hidden cases, which run when your work is graded.", True)
        details, passed = [], 0
        for number, case in enumerate(cases, 1):
            if error := _error_in(case, dict(names)):
                told = "\n".join(filter(None, [case.code, error, case.failure_message]))
                details.append(f"Case {number} fails:\n{textwrap.indent(told, '    ')}")
            else:
                passed += 1
                details += [case.success_message] if case.success_message else []
        summary = f"{question} passes {passed} of {len(cases)} public cases."
        return CheckReport("\n".join([summary, *details]), passed == len(cases))

    def check_all(self) -> CheckReport:
        """Run every question's public cases on the variables as they are now."""
        names = sys._getframe(1).f_globals
        reports = [self.check(question, names) for question in self._cases]
        return CheckReport("\n".join(each.text for each in reports), all(each.passed_all for each in reports))

    def export(self, *_: object, **__: object) -> None:
        print("There is nothing to export. Save this notebook, and hand it in.")

    to_pdf = run_plugin = add_plugin_files = export


def _error_in(case: PublicCase, names: dict[str, Any]) -> str:
    try:
        with redirect_stdout(io.StringIO()):
            if case.is_doctest:
                Doctest(case.code, "<case>").run(names)
            else:
                exec(compile(case.code, "<case>", "exec"), names)
    except Exception as error:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    return ""
