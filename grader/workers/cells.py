"""The judge's side of running cells: it gives the child its files, and believes nothing that comes back."""

import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from grader.course import Course, Lesson
from grader.course.lessons import Code, read_lesson
from grader.course.text import read_text
from grader.errors import UserError
from grader.judging.judge import Judge
from grader.protocol.cells import MAX_PRINTED, Answer, CellEnded, CellOutput, Drew, Question, RunCells, Wrote
from grader.protocol.messages import Load
from grader.results import LessonResult
from grader.sandbox.connection import Connection, Stopped
from grader.source.files import Allowance, Unreadable
from grader.source.imports import modules_reached
from grader.source.ipython import cell_as_python
from grader.source.records import Submission
from grader.source.work import Work
from grader.student import terminal
from grader.student.hints import describe_hints

_SHARE = 6  # of a graded call's time limits, for one cell: a lab may train a model
_MAX_FIGURES = 20  # in one run
_MAX_FIGURE_BYTES = 2**20
_MAX_QUESTIONS = 100
_MAX_DEPTH = 20  # of a figure's props
_OVERWRITTEN = re.compile(r"(?m)^[^\n]*\r(?!$)")  # by a progress bar


@dataclass(frozen=True)
class Given:
    """What a run may see of the course."""

    lessons: Collection[str]  # the ids of the open ones
    lab_data: Mapping[str, Path]  # by path within lessons/
    withheld: frozenset[str]  # the names of the provided files that it may not read


class CellRun:
    def __init__(self, judge: Judge, sources: Mapping[str, str], lesson: Lesson, given: Given) -> None:
        self._judge = judge
        self._course = judge.suite.course
        self._lesson = lesson
        self._given = given
        self._allowance = Allowance(self._course.manifest.limits.file_kb)
        self._sources: dict[str, str] = {}
        for module in sorted(sources, key=lambda module: (module != lesson.module, len(sources[module]))):
            try:
                self._allowance.admit(PurePosixPath(f"{module}.py"), sources[module])
                self._sources[module] = sources[module]
            except Unreadable as error:
                self._sources[module] = f"raise ImportError({str(error)!r})"
        self._results: dict[str, LessonResult] = {}
        self._figures = self._questions = 0

    def outputs(self, cells: Sequence[str], shown_from: int) -> list[CellOutput]:
        outputs = [CellOutput() for _ in cells]
        position = 0
        with closing(self._judge.sandbox.connect(withheld=self._given.withheld)) as child:
            _copy_lab_files(self._course, self._lesson, self._given.lab_data, child.scratch.path)
            try:
                with child.watchdog.timing(_SHARE):
                    child.send(self._request(cells))
                    for position, output in enumerate(outputs):
                        self._follow(child, output, position >= shown_from)
                        child.watchdog.next_step()
            except Stopped as stopped:
                outputs[position].error = f"Stopped: {stopped.stop.reason}."
                for output in outputs[position + 1 :]:
                    output.error = f"Not run, because an earlier cell was stopped: {stopped.stop.reason}."
        for output in outputs:
            dropped = "\n(The rest of what it printed is left out.)" * (len(output.printed) > MAX_PRINTED)
            output.printed = _OVERWRITTEN.sub("", output.printed[:MAX_PRINTED]) + dropped
        return outputs[shown_from:]

    def _request(self, cells: Sequence[str]) -> RunCells:
        work = Work(self._course, self._sources)
        programs = [work.program(module) for module in self._sources]
        notes = {
            program.module.name: "".join(
                f"Line {fault.line} of {program.module.filename} has a syntax error, so its statement was left out.\n"
                for fault in program.faults[:5]
            )
            for program in programs
        }
        exercises = {lesson.module: list(lesson.points) for lesson in self._course.lessons}
        files = Load([program.module for program in programs], self._lesson.module, exercises)
        return RunCells(files, [self._as_python(cell) for cell in cells], notes)

    def _as_python(self, cell: str) -> str:
        """A cell that is over the limits is never parsed. It raises an error that says so."""
        name = PurePosixPath("this cell")
        try:
            self._allowance.admit(name, cell)
            return cell_as_python(cell, partial(self._allowance.spend, name)).source
        except Unreadable as error:
            return f"raise SyntaxError({str(error)!r})"
        except RecursionError:
            return "raise SyntaxError('This cell has notebook commands nested too deeply.')"

    def _follow(self, child: Connection, output: CellOutput, is_shown: bool) -> None:
        """To the end of one cell."""
        while True:
            match child.receive():
                case Wrote(text):
                    output.printed += text if len(output.printed) <= MAX_PRINTED else ""
                case Drew() as drew:
                    if is_shown:
                        self._draw(drew, output)
                case Question() as question:
                    child.send(self._answer(question))
                case CellEnded(error):
                    output.error = error or output.error
                    return
                case _:
                    raise child.interference()

    def _draw(self, drew: Drew, output: CellOutput) -> None:
        known = sorted({path.stem for path in self._course.lesson_folder.glob("figures/*.js")} - {"shared"})
        self._figures += 1
        if drew.figure not in known:
            output.error = f"There is no figure {drew.figure[:80]!r}. The figures are {', '.join(known) or 'none'}."
        elif self._figures > _MAX_FIGURES:
            output.error = f"Only the first {_MAX_FIGURES} figures are drawn."
        elif (props := _props(drew.props)) is None:
            output.error = f"The data for {drew.figure} is too large to draw."
        else:
            output.figures.append((drew.figure, props))

    def _answer(self, question: Question) -> Answer:
        self._questions += 1
        if self._questions > _MAX_QUESTIONS:
            return Answer(f"One run may use check, passes, hint and my_work only {_MAX_QUESTIONS} times.")
        try:
            lesson = self._open_lesson(question.lesson)
            if question.function == "hint":
                return Answer(describe_hints(self._course, lesson, question.name, max(question.step, 1), True))
        except UserError as error:
            return Answer(str(error))
        if question.function == "my_work":
            return Answer(module=lesson.module)
        if lesson.id not in self._results:
            self._results[lesson.id] = self._judge.check(Submission("", self._sources), lesson, self._given.withheld)
        result = self._results[lesson.id]
        if question.function == "check":
            return Answer(self._verdict(lesson, result))
        if not terminal.unfinished(lesson, result):
            return Answer(passes=True)
        needs = f"This needs your {lesson.id} to pass its checks. Finish it, and run this again."
        return Answer(f"{needs}\n\n{self._verdict(lesson, result)}")

    def _open_lesson(self, name: str) -> Lesson:
        """Any other may not have been opened yet, so even its name is not given away."""
        opened = [each for each in self._course.lessons if each.id in self._given.lessons]
        lessons = [each for each in opened if each.id == self._lesson.id or each.module in self._sources]
        return _with_only(self._course, lessons).lesson(name)

    def _verdict(self, lesson: Lesson, result: LessonResult) -> str:
        console = terminal.make_console()
        with console.capture() as shown:
            terminal.show_self_check(console, _with_only(self._course, [lesson]), [(lesson, result)], in_notebook=True)
        return shown.get().rstrip()


def _with_only(course: Course, lessons: list[Lesson]) -> Course:
    return Course(course.root, course.manifest.model_copy(update={"lessons": lessons}))


def _props(encoded: bytes) -> dict[str, Any] | None:
    try:
        props = msgspec.json.decode(encoded, type=dict[str, Any]) if len(encoded) <= _MAX_FIGURE_BYTES else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    level: list[Any] = [props]
    for _ in range(_MAX_DEPTH):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        level = [item for each in nested for item in each]
    return None if level else props


def _copy_lab_files(course: Course, lesson: Lesson, data: Mapping[str, Path], folder: Path) -> None:
    for path in _helpers(course.root, lesson.id):
        shutil.copyfile(path, folder / path.name)
    for name, path in data.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)  # It may be a link to a provided file, which every child shares.
        shutil.copyfile(path, folder / name)


@cache
def _helpers(root: Path, lesson_id: str) -> list[Path]:
    """Those that the lesson's own labs import. Another file in lessons/ may be the author's alone."""
    course = Course.load(root)
    paths = {path.stem: path for path in course.lesson_folder.glob("*.py")}
    labs = "\n".join(block.source for block in read_lesson(course, course.lesson(lesson_id)) if isinstance(block, Code))
    sources = {name: read_text(path) for name, path in paths.items()} | {"": labs}
    return [paths[name] for name in modules_reached("", sources) if name]
