"""Marks a student's notebook by its lesson's test cells."""

import ast
import io
from collections.abc import Iterator
from contextlib import closing
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import PurePosixPath

import msgspec
from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.course.source_notebooks import (
    SourceCell,
    cases_by_question,
    is_from_otter,
    read_source_cells,
    released_notebook,
)
from grader.judging.cells.commands import translate_test
from grader.judging.cells.doubts import kernel_feature, late_checks, skipped_command
from grader.judging.cells.records import GIVEN, LEND, VISIBLE, Run, Step
from grader.judging.cells.steps import Planner
from grader.judging.plain import marking
from grader.judging.plain.hosts import CELLS, Hosts
from grader.judging.plain.records import OUTSIDE_TESTS, Fault, Reports, TestReport
from grader.protocol.messages import Load
from grader.results import Cause, CheckResult, Evidence, LessonResult
from grader.sandbox import SandboxRunner
from grader.source.assignment_cells import cells_of, squeezed
from grader.source.choosing import read_work
from grader.source.files import File, list_folder
from grader.source.imports import is_installed, modules_reached
from grader.source.otter_answers import is_otters_own
from grader.source.parsing import parse
from grader.source.work import Work

_PARTLY = Cause("partial-credit", "This test cell gives only part of its points.", "Run it, and read what it prints.")
_HIDDEN = Cause("hidden-test", "A hidden test in this cell fails.", "Read the task again for a case that you left out.")
_ALL_OR_NOTHING = Cause(
    "all-or-nothing", "This case passes, but the question counts only if all of its cases do.", "Fix the other cases."
)
# In nbgrader these are ordinary errors, after which a test may go on to give partial credit.
_ORDINARY = {"is not implemented"}
_NOT_RUN = TestReport("", status="failed", fault=Fault("undecidable", "the run did not get that far"))
_FORBIDDEN = {"FileNotFoundError", "PermissionError"}


def notebook_sources(course: Course, lesson: Lesson, solved: bool) -> dict[str, str]:
    """The source notebook, or the released one, as if a student had handed it in."""
    path = course.reference(lesson)
    data = path.read_bytes() if solved else released_notebook(path)
    helpers = [file for file in list_folder(course.solutions) if solved and file.path.match("*.py")]
    own = File(PurePosixPath(lesson.file), len(data), partial(io.BytesIO, data))
    return read_work("", [own, *(file for file in helpers if len(file.path.parts) == 1)], course).sources


class CellTests:
    def __init__(self, course: Course, lesson: Lesson, hidden: bool, hosts: Hosts) -> None:
        assert hosts.sandbox
        self._course, self._lesson, self._hidden, self._sandbox = course, lesson, hidden, hosts.sandbox
        self._host = hosts.host(lesson, course.reference(lesson), CELLS)
        self._cells = read_source_cells(course.reference(lesson))
        self._planner = Planner(course.reference(lesson), lesson.module)
        self._cases = cases_by_question(self._cells)
        self._tests = {cell.id: cell for cell in self._cells if cell.role == "test"}

    @cached_property
    def reference(self) -> Reports:
        work = Work(self._course, notebook_sources(self._course, self._lesson, solved=True))
        given = msgspec.msgpack.encode(Run(self._steps(work), self._hidden))
        with closing(SandboxRunner(self._sandbox)) as runner:
            return self._host.on_reference(runner, self._load(work), given)

    @cached_property
    def _starter_work(self) -> Work:
        return Work(self._course, notebook_sources(self._course, self._lesson, solved=False))

    @cached_property
    def starter(self) -> Reports:
        with closing(SandboxRunner(self._sandbox)) as runner:
            return self._reports(self._starter_work, self._steps(self._starter_work), runner, reseeded=True)

    @cached_property
    def _fixed(self) -> dict[str, set[str]]:
        """By test, the course's data that it reads and that no answer changes: the starter leaves it just the same."""
        given = {key: {use for use in each.uses if use.startswith(GIVEN)} for key, each in self.reference.items()}
        return {key: uses & self.starter.get(key, TestReport(key)).uses for key, uses in given.items() if uses}

    def _load(self, work: Work) -> Load:
        """The lesson's module starts empty."""
        module, notebooks = self._lesson.module, {each.module for each in self._course.lessons if each.is_notebook}
        reached = {} if work.sources.keys() <= notebooks else modules_reached(module, work.sources)
        helpers = [work.program(name).module for name in reached if name != module]
        load = Work(self._course, {module: ""}).load_request(self._lesson)
        return replace(load, modules=[*load.modules, *helpers])

    def _source(self, work: Work) -> str:
        return work.sources.get(self._lesson.module, "")

    def _steps(self, work: Work, with_edits: bool = False) -> list[Step]:
        return self._planner.steps(self._source(work), with_edits)

    def _reports(self, work: Work, steps: list[Step], runner: SandboxRunner, reseeded: bool = False) -> Reports:
        known = {key: replace(report, uses=report.uses | _ORDINARY) for key, report in self.reference.items()}
        known |= {step.key: known[step.test] for step in steps if step.test in known}
        given = msgspec.msgpack.encode(Run(steps, self._hidden, reseeded))
        return self._host.on_student(runner, self._load(work), known, given)

    def shares(self, name: str) -> dict[SourceCell, float]:
        """Return the test cells that decide the points of this name, and each one's share of them."""
        cases = self._cases.get(name, [])
        if not self._hidden:  # A check tries each public case alike, even one that is worth nothing.
            usable = (case for case in cases if case.points or self.reference.get(case.id, _NOT_RUN).passed)
            cases = [case for case in usable if case.released == case.source] or cases[:1]
        total = sum(case.points for case in cases)
        if not (total and self._hidden) or _is_all_or_nothing(cases[0]):
            return {case: 1 / len(cases) for case in cases}
        return {case: case.points / total for case in cases if case.points}

    def starter_earns(self, name: str) -> bool:
        """Say whether an untouched notebook earns any of the points of this name."""
        cases = self.shares(name)
        earning = [earned(self.starter.get(case.id, _NOT_RUN), case) > 0 for case in cases]
        return all(earning) if any(map(_is_all_or_nothing, cases)) else any(earning)

    def obstacle(self, name: str) -> str | None:
        """Say why this test cell, or this question of otter's, cannot mark anybody."""
        if name not in self._cases:
            return f"{self._lesson.file} has no test cell of that id"
        return next(filter(None, map(self._obstacle_of, self.shares(name))), None)

    def _obstacle_of(self, cell: SourceCell) -> str | None:
        name = cell.id
        report = self.reference.get(name) or self.reference.get(OUTSIDE_TESTS) or TestReport(name, status="failed")
        if "AUTOTEST" in cell.source and not cell.otter:
            return "nbgrader has not yet made its AUTOTEST lines into tests; run nbgrader generate_assignment first"
        if command := translate_test(cell.source if self._hidden else cell.released).skipped:
            return f"it has the command `{command[:100]}`, which grading does not run"
        if name not in self.reference or not report.passed:
            lacking = sorted(_lacks(self.reference))
            advice = f" (the notebook needs {', '.join(lacking)}, which is not installed)" if lacking else ""
            return _why_it_fails(report) + (advice or self._earlier_error(name))
        if self._hidden and earned(report, cell) < 1:
            return f"the source notebook itself earns only {report.points:g} of its points"
        return None

    def _earlier_error(self, name: str) -> str:
        """A name that is missing is seldom the real trouble."""
        if "NameError" not in self.reference.get(name, TestReport(name)).message:
            return ""
        before = takewhile(lambda report: report.key != name, self.reference.values())
        errors = [each.raised for each in before if each.raised and each.key not in self._tests]
        return f" (an earlier cell failed with {' '.join(str(errors[0]).split())[:200]})" if errors else ""

    def result(self, work: Work, runner: SandboxRunner) -> LessonResult:
        lesson, steps = self._lesson, self._steps(work)
        fixed = self._fixed if lesson.points else {}
        reports = self._reports(work, steps, runner) if lesson.points else {}
        for key, report in reports.items():
            if report.passed and report.points != 0 and (changed := _changed(fixed.get(key, set()), report.uses)):
                report.fault = Fault("undecidable", f"it passes, but {changed} is not as the course gave it")
        result = LessonResult("graded", 0.0, lesson.auto_score, optional=lesson.optional)
        for name, worth in lesson.points.items():
            self._mark(result, name, worth, reports, work)
        result.score = round(sum(check.score for check in result.checks), 2)
        if result.score < lesson.auto_score - 0.005:
            for doubt in self._doubts_about_the_page(result, steps, reports, work, runner):
                result.flag(doubt)
            self._explain(result, reports, work)
        return result

    def _mark(self, result: LessonResult, name: str, worth: float, reports: Reports, work: Work) -> None:
        """Add the checks of one test cell, or of one of otter's questions."""
        checks, doubts, why = [], [], self.obstacle(name)
        shares = self.shares(name)
        for cell, share in (shares or {SourceCell(name, "test", True, "", 0): 1}).items():
            report = TestReport(cell.id, fault=Fault("unsupported", why)) if why else reports.get(cell.id, _NOT_RUN)
            checks.append(self._check(name, cell, worth * share, report, work))
            doubts.append(marking.doubt_about(report))
        if any(map(_is_all_or_nothing, shares)) and any(check.status != "passed" for check in checks):
            checks = [_forfeited(check) if check.status == "passed" else check for check in checks]
        result.checks += checks
        if doubt := next(filter(None, doubts), None):
            result.flag(f"{self._called(name)} ({worth:g} points) needs marking by hand: {doubt}.")

    def _called(self, name: str) -> str:
        return f"Question {name}" if is_from_otter(self._cells) else f"Test cell {name}"

    def _check(self, name: str, cell: SourceCell, worth: float, report: TestReport, work: Work) -> CheckResult:
        about = name, cell.id, _title(cell)
        if report.passed:
            if (share := earned(report, cell)) == 1:
                return CheckResult(*about, "passed", worth, worth)
            return CheckResult(*about, "failed", worth * share, worth, [_PARTLY])
        if report.raised and "NotImplementedError" in report.raised.kinds:
            return CheckResult(*about, "not_attempted", 0.0, worth)
        is_visible = report.case == VISIBLE
        causes = [marking.RAISES] if report.raised else [] if is_visible else [_HIDDEN]
        if report.fault:
            causes = [marking.cause_of(report.fault, [ban.what for ban in self._course.bans(self._lesson)])]
        elif cell.otter and cell.otter.failure_message:
            causes.append(
                Cause("instructors-message", cell.otter.failure_message, "Run the case, and read its output.")
            )
        # Only the line: the code has met hidden values by now, so what it gives or raises could repeat them.
        example = Evidence(report.line, "", "this line fails") if is_visible else None
        return CheckResult(*about, "failed", 0.0, worth, causes, marking.evidence_of(report, work), example)

    def _doubts_about_the_page(
        self, result: LessonResult, steps: list[Step], reports: Reports, work: Work, runner: SandboxRunner
    ) -> Iterator[str]:
        """Marks were lost. Give the reasons to think that the student saw those tests pass."""
        lost = {check.id: check.function for check in result.checks if check.status != "passed"}

        def earning_more(steps: list[Step], others: Reports) -> Iterator[str]:
            for step in (step for step in steps if step.test in lost and step.key in others):
                cell, counted = self._tests[step.test], reports.get(step.test, _NOT_RUN)
                if earned(others[step.key], cell) > earned(counted, cell) and not marking.doubt_about(counted):
                    yield self._called(lost[step.test])

        for name in dict.fromkeys(earning_more(steps, reports)):
            yield f"{name} is run more than once. The last run counts, but an earlier one earns more."
        if is_from_otter(self._cells):
            yield from late_checks(self._cells, self._source(work), lost)
        elif (edited := self._steps(work, with_edits=True)) != steps:
            for name in dict.fromkeys(earning_more(edited, self._reports(work, edited, runner))):
                yield f"{name} earns more with the student's edits to locked cells or test cells, which do not count."
        yield from skipped_command(self._cells, steps)

    def _explain(self, result: LessonResult, reports: Reports, work: Work) -> None:
        """Marks were lost. An error that the reference does not have may be why, and may be no fault of theirs."""
        new = {key: each for key, each in reports.items() if self.reference.get(key, TestReport(key)).passed}
        result.lacks = sorted(_lacks(new))
        if result.lacks:
            result.flag(
                f"The notebook needs {', '.join(result.lacks)}, which is not installed. Install it and grade again."
            )
        for report in new.values():
            if report.raised and _FORBIDDEN.intersection(report.raised.kinds):
                result.flag(f"The notebook may need a file or a right that it lacks in the sandbox: {report.raised}.")
                break
        for doubt in kernel_feature(new):
            result.flag(doubt)
        if is_from_otter(self._cells) and any(each.fault and each.fault.kind == "timeout" for each in new.values()):
            result.flag("A cell or a test ran out of time. Otter has no such limit, so the code may only be slow.")
        result.notes += [
            f"The answer cell {cell.id} did not run to its end."
            for cell in self._cells
            if cell.role == "answer" and (run := new.get(f"cell {cell.id} 1")) and _was_cut_short(run)
        ]
        if not (result.score or result.flags) and self._code(work) <= self._code(self._starter_work):
            result.status, result.notes = "not_attempted", []
            result.checks = [
                CheckResult(each.function, each.id, each.title, "not_attempted", 0.0, each.max_score)
                for each in result.checks
            ]

    def _code(self, work: Work) -> set[str]:
        ours = {cell.id for cell in self._cells if cell.is_the_courses}
        cells = (cell for cell in cells_of(self._source(work)) if cell.id not in ours)
        return {squeezed(cell.text) for cell in cells if not is_otters_own(cell.text)}


def _is_all_or_nothing(cell: SourceCell) -> bool:
    return bool(cell.otter and cell.otter.all_or_nothing)


def _forfeited(check: CheckResult) -> CheckResult:
    return CheckResult(check.function, check.id, check.title, "failed", 0.0, check.max_score, [_ALL_OR_NOTHING])


def earned(report: TestReport, cell: SourceCell) -> float:
    """As a share of the cell's points."""
    if not report.passed:
        return 0.0
    return 1.0 if report.points is None or report.points > cell.points - 1e-9 else report.points / cell.points


def _changed(fixed: set[str], uses: set[str]) -> str:
    def names(given: set[str]) -> set[str]:
        return {use.removeprefix(GIVEN).partition(" ")[0] for use in given if use.startswith(GIVEN)}

    return ", ".join(sorted(names(fixed) & names(uses - fixed)))


def _lacks(reports: Reports) -> Iterator[str]:
    raised = [each.raised for each in reports.values() if each.raised and "ModuleNotFoundError" in each.raised.kinds]
    names = {(each.name or "").partition(".")[0] for each in raised}
    return (name for name in names if name.isidentifier() and not is_installed(name))


def _was_cut_short(report: TestReport) -> bool:
    return not (report.passed or (report.raised and "NotImplementedError" in report.raised.kinds))


def _why_it_fails(report: TestReport) -> str:
    if report.fault or report.needs_lending:
        why, needs, _ = marking.why_it_cannot_run(report).partition(", which needs @")
        return f"{why}, which needs the line `{LEND}` in the cell" if needs else why
    where = f"at `{report.line[:100]}`, with" if report.line else "by writing to standard error:"
    return f"the source notebook fails {where} {' '.join(report.message.split())[:200]}"


@cache
def _title(cell: SourceCell) -> str:
    if cell.otter:
        return f"passes {'' if cell.released == cell.source else 'hidden '}case {cell.id.rpartition('-')[2]}"
    docstring = ast.get_docstring(ast.Module(parse(cell.released).statements, [])) or ""
    return " ".join(docstring.split())[:200] or "passes this test cell"
