"""Runs in the test host: a student's cells go to the sandbox, and the test cells between them run here."""

import ast
import io
import numbers
import re
import sys
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

import msgspec

from grader.course.source_notebooks import SourceCell, is_from_otter, read_source_cells, without_hidden_parts
from grader.judging.cells.commands import translate_test
from grader.judging.cells.kernel import find_source_in, stand_for_main
from grader.judging.cells.namespace import CaseNames, Namespace
from grader.judging.cells.origins import Origins, TestCell, hidden_lines, single_imports
from grader.judging.cells.records import LEND, VISIBLE, Run, Step
from grader.judging.plain.records import OUTSIDE_TESTS, Fault, Job, Setup, TestReport
from grader.judging.plain.remote import Student
from grader.runtime.doctests import Doctest, WrongOutput
from grader.runtime.surroundings import sendable
from grader.sandbox.libraries import libraries_in, preload
from grader.source.names import bound_by
from grader.source.parsing import UNPARSABLE, parse

if TYPE_CHECKING:
    from grader.judging.plain.host import TakeJobs

_ENDED = "ended in "  # before the key of a step that a process did not survive
_AFTER = "after "  # before a test cell's id, while its names are passed on
_CLOSING = "closing "  # before a test cell's id, while an empty cell closes its figures
_AS_A_KERNEL = """
__import__("sys").modules["__main__"] = __import__("sys").modules[__name__]
__name__ = "__main__"
def display(*shown, **options): pass
def get_ipython(): pass
"""
# The judge runs the checks, so all that a notebook asks of otter does nothing.
_WITHOUT_OTTER = """
class Notebook:
    def __init__(self, *arguments, **options): pass
    check = check_all = export = to_pdf = run_plugin = add_plugin_files = __init__
__import__("sys").modules["otter"] = type(__import__("sys"))("otter")
__import__("sys").modules["otter"].Notebook, grader = Notebook, Notebook()
del Notebook
"""
_RESEED = "__import__('random').seed(1); __import__('numpy').random.seed(1)"
_WORD = re.compile(r"\w+")
_MAY_DRAW = re.compile(r"matplotlib|pylab|seaborn|plt\.|\.plot\b|\.hist\b")


def serve(setup: Setup, take_jobs: "TakeJobs") -> None:
    warnings.simplefilter("ignore")
    cells, provided = read_source_cells(Path(setup.file)), {name.partition(".")[0] for name in setup.provided_modules}
    visible = [replace(cell, source=without_hidden_parts(cell.source)) for cell in cells]
    tests = {True: (whole := _Tests(cells, provided)), False: whole if visible == cells else _Tests(visible, provided)}
    # After `import matplotlib`, a test may use the parts of it that the student's cells import.
    libraries = libraries_in([Path(setup.file), *Path(setup.provided_folder).glob("*.py")])
    preload(tuple(name for name in libraries if name.partition(".")[0] in sys.modules))

    def run(student: Student, job: Job) -> None:
        order = msgspec.msgpack.decode(job.given, type=Run)
        tests[order.hidden].run(student, order, job.done)

    take_jobs(run)


@dataclass(frozen=True)
class _Compiled:
    statements: CodeType
    last: CodeType | None  # the expression whose value is the partial credit


class _Tests:
    def __init__(self, cells: list[SourceCell], provided: set[str]) -> None:
        self._origins = Origins(cells, provided)
        self._words = {word for test in self._origins.tests.values() for word in test.words}
        self._may_draw = any(_MAY_DRAW.search(cell.source) for cell in cells if cell.is_code)
        self._prelude = _AS_A_KERNEL + (_WITHOUT_OTTER if is_from_otter(cells) else "")
        self._compiled: dict[str, _Compiled | Doctest] = {}
        for name, test in self._origins.tests.items():
            with suppress(SyntaxError, ValueError):  # It is reported when the cell's turn comes.
                self._compiled[name] = self._compile(test)
        self._import_libraries()

    def _compile(self, test: TestCell) -> _Compiled | Doctest:
        otter, filename = test.cell.otter, f"<{test.cell.id}>"
        imports = _Imports(self._origins, in_functions=bool(otter))
        if otter and otter.is_doctest:
            return Doctest(test.python, filename, imports.visit)
        tree, last = imports.visit(ast.parse(test.python)), None
        is_silenced = otter or re.search(r";\s*(#.*\s*)*\Z", test.python)
        gives_value = translate_test(test.cell.source).gives_value and not is_silenced
        if gives_value and tree.body and isinstance(tree.body[-1], ast.Expr):
            last = compile(ast.fix_missing_locations(ast.Expression(tree.body.pop().value)), filename, "eval")
        return _Compiled(compile(ast.fix_missing_locations(tree), filename, "exec"), last)

    def _import_libraries(self) -> None:
        """Once, and not in each student's fork."""
        tests = self._origins.tests.values()
        ours = [(name, origin.code) for test in tests for name, origin in test.rebound.items() if origin.code]
        words = self._words | {word for _, code in ours if "def " in code for word in _WORD.findall(code)}
        statements = [code for name, code in ours if name in words and "def " not in code]
        for test in tests:
            nodes = (node for each in parse(test.python).statements for node in ast.walk(each))
            imports = (each for node in nodes if isinstance(node, ast.stmt) for each in single_imports(node))
            statements += [*test.stars, *(ast.unparse(each) for each in imports if self._origins.is_ours(each))]
        for statement in dict.fromkeys(statements):
            with suppress(Exception), redirect_stdout(io.StringIO()):
                exec(statement, {})

    def run(self, student: Student, order: Run, done: set[str]) -> None:
        """After a crash or a hang it starts again, to rebuild the names, but without the step that was to blame."""
        names = Namespace(student, self._origins)
        find_source_in(order.steps)
        if self._words & {"__main__", "main"}:
            stand_for_main(names)
        with student.test(OUTSIDE_TESTS):
            student.unguard()
            student.run(self._prelude + _RESEED * order.reseeded, "<attnlab>")
        fatal = {key.removeprefix(_ENDED) for key in done if key.startswith(_ENDED)}
        for step in [step for step in order.steps if step.key in done][-1:]:
            with student.test(_ENDED + step.key):
                fatal.add(step.key)
        last_used = {word: at for at, step in enumerate(order.steps) for word in _WORD.findall(step.code or "")}
        for position, step in enumerate(order.steps):
            if student.ended:
                return
            if step.code is not None:
                _run_theirs(student, _definitions_of(step) if step.key in fatal else step)
                continue
            test = self._origins.tests[step.test]
            names.catch_up(test)
            if step.key not in fatal:
                with student.test(step.key) as report:
                    student.guard_generators()
                    student.lend(LEND in test.python)
                    self._run_test(test, names, student, report)
                upcoming = (self._origins.tests[each.test] for each in order.steps[position + 1 :] if each.test)
                names.let_go(next(upcoming, None))
                _pass_on(student, names, step.key, test, {word for word, last in last_used.items() if last > position})
                if self._may_draw and not student.ended:
                    _run_theirs(student, Step(_CLOSING + step.key, "", "<attnlab>"))

    def _run_test(self, test: TestCell, names: Namespace, student: Student, report: TestReport) -> None:
        errors = _OwnErrors()
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(errors):
                compiled = self._compiled.get(test.cell.id) or self._compile(test)
                value = None
                if isinstance(compiled, Doctest):
                    compiled.run(CaseNames(names))
                else:
                    exec(compiled.statements, CaseNames(names) if test.cell.otter else names)
                    value = eval(compiled.last, names) if compiled.last else None
        except (Exception, SystemExit) as error:
            _note_failure(error, test, student, report)
            return
        if errors.getvalue() and not test.cell.otter:  # As in nbgrader, a test may fail by saying so there.
            report.status, report.message = "failed", sendable(errors.getvalue())
        # nbgrader gives full marks for anything but a number from 0 up. It would take NumPy's for no number.
        elif isinstance(value, numbers.Real) and not isinstance(value, bool) and (points := float(value)) >= 0:
            report.points = points
            if points > test.cell.points + 1e-9:
                report.fault = Fault("undecidable", f"it gives {points:g} points, out of {test.cell.points:g}")


class _OwnErrors(io.StringIO):
    """What a test writes to standard error, without what is passed on from the student's code."""

    def write(self, text: str) -> int:
        is_passed_on = dict.get(sys._getframe(1).f_globals, "__name__", "").startswith("grader.")
        return len(text) if is_passed_on else super().write(text)


class _Imports(ast.NodeTransformer):
    """Sends each import at a cell's top level to the process where it belongs. Otter's tests may be functions."""

    def __init__(self, origins: Origins, in_functions: bool) -> None:
        self._origins = origins
        self._left_alone = ast.ClassDef if in_functions else ast.FunctionDef | ast.ClassDef

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") != "__future__":
            return [self._call(each) for each in single_imports(node)]
        return node if isinstance(node, self._left_alone) else self.generic_visit(node)

    def _call(self, statement: ast.stmt) -> ast.stmt:
        text = ast.unparse(statement)
        call = f"__import_there__({text!r}, {sorted(bound_by(statement))})"
        (made,) = ast.parse(f"__import_here__({text!r})" if self._origins.is_ours(statement) else call).body
        return ast.increment_lineno(made, statement.lineno - 1)


def _definitions_of(step: Step) -> Step:
    """With only its definitions and imports, which nbgrader's interrupt would have left in place."""
    kinds = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
    kept = []
    for statement in parse(step.code or "").statements:
        if isinstance(statement, kinds):
            with suppress(*UNPARSABLE):  # It is nested too deeply, or has a number too long to write out.
                kept.append(ast.unparse(statement))
    return Step(_ENDED + step.key, "\n".join(kept), "<attnlab>")


def _run_theirs(student: Student, step: Step) -> None:
    with student.test(step.key, is_one_turn=True) as report:
        student.unguard()
        try:
            student.run("\n" * (step.first_line - 1) + (step.code or ""), step.filename, is_whole=True)
        except (Exception, SystemExit) as error:
            report.status, report.raised = "failed", student.raised_by_student(error)


def _pass_on(student: Student, names: Namespace, key: str, test: TestCell, used_later: set[str]) -> None:
    """A student's later cells may use what a test cell bound, unless only its hidden part did."""
    wanted = [name for name in names.stored if name in test.visible | test.read_later and name in used_later]
    if wanted and not student.ended:
        with student.test(_AFTER + key):
            student.unguard()
            for name in wanted:
                with suppress(Exception):
                    if statement := names.stored[name]:
                        student.run(statement, "<attnlab>")
                    elif not isinstance(names[name], ModuleType):
                        names.pass_on(name, names[name])


def _note_failure(error: BaseException, test: TestCell, student: Student, report: TestReport) -> None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line or 1 for frame, line in frames if frame.f_code.co_filename == f"<{test.cell.id}>"]
    if isinstance(error, WrongOutput):
        lines = [error.line]
    report.status, report.raised = "failed", student.raised_by_student(error)
    if lines:
        report.line = test.python.split("\n")[lines[-1] - 1].strip()
        report.case = "" if hidden_lines(test.python).intersection(lines) else VISIBLE
    fault, report.message = report.fault, str(report.raised or type(error).__name__)
    if not report.raised:
        with suppress(BaseException):  # Its text may ask the student's objects for theirs.
            report.message = sendable(f"{report.message}: {error}".removesuffix(": "))
    report.fault = fault or student.ended
