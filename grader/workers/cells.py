"""The judge's side of a live interpreter: it gives the child its files, and believes nothing that comes back."""

import shutil
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec import Struct

from grader.course import Course, Lesson
from grader.course.lessons import Code, read_lesson
from grader.course.text import read_text
from grader.errors import UserError
from grader.feedback import terminal
from grader.feedback.hints import describe_hints
from grader.judging.judge import Judge
from grader.protocol.cells import Answer, CellEnded, Drew, Plotted, Question, RunCell, Source, Tabled, Wrote
from grader.protocol.messages import Load
from grader.results import LessonResult
from grader.sandbox.connection import Connection, Stopped
from grader.source.files import Allowance, Unreadable
from grader.source.imports import modules_reached
from grader.source.ipython import Translated, cell_as_python
from grader.source.records import Submission
from grader.source.work import Work
from grader.workers.transcript import Drawn, Output, Transcript

_SHARE = 30  # of a graded call's time limits, for one cell: a lab may train a model
_REPORT_SECONDS = 0.1
_MAX_FIGURE_BYTES = 2 * 2**20
_MAX_QUESTIONS = 100
_MAX_DEPTH = 20  # of a figure's props
_SKIPPED = "(Notebook commands, which start with % or !, have no effect here. Nothing is timed or installed.)\n"
_PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True)
class Given:
    """What an interpreter may see of the course."""

    lessons: Collection[str]  # the ids of the open ones
    lab_data: Mapping[str, Path]  # by path within lessons/
    withheld: frozenset[str]  # the names of the provided files that it may not read
    models: str  # the folder of the models that the server has fetched


class Cell(Struct, frozen=True):
    """What a student asks to run. `RunCell` explains the fields."""

    source: Source
    files: dict[str, str] = {}  # by module name
    above: list[Source] = []
    preamble: str = ""


class Shown(Struct, frozen=True):
    """A cell's outputs from some position on, which replace those that were reported for those positions."""

    start: int
    outputs: list[Output]


class Ended(Struct, frozen=True):
    """The last report on a cell."""

    error: str | None
    is_lost: bool = False  # The child has ended, with all its variables.


def start_child(judge: Judge, lesson: Lesson, given: Given) -> Connection:
    """Start a child that has the files which a lesson's labs use."""
    child = judge.sandbox.connect(withheld=given.withheld, shared=[given.models])
    _copy_lab_files(judge.suite.course, lesson, given.lab_data, child.scratch.path)
    return child


class CellRun:
    """One cell, from its start to its end."""

    def __init__(self, judge: Judge, lesson: Lesson, given: Given, cell: Cell, report: Callable[[Shown], None]) -> None:
        self._judge, self._course = judge, judge.suite.course
        self._lesson, self._given, self._cell, self._report = lesson, given, cell, report
        self._allowance = Allowance(self._course.manifest.limits.file_kb)
        self._sources: dict[str, str] = {}
        for module in sorted(cell.files, key=lambda module: (module != lesson.module, len(cell.files[module]))):
            try:
                self._allowance.admit(PurePosixPath(f"{module}.py"), cell.files[module])
                self._sources[module] = cell.files[module]
            except Unreadable as error:
                self._sources[module] = f"raise ImportError({str(error)!r})"
        self._results: dict[str, LessonResult] = {}
        self._questions, self._has_commands = 0, False
        self._transcript, self._lock, self._has_ended = Transcript(), threading.Lock(), threading.Event()

    def run(self, child: Connection) -> Ended:
        """Run the cell, and report what it shows as that comes."""
        (reporter := threading.Thread(target=self._keep_reporting, daemon=True)).start()
        try:
            request = self._request()
            if self._has_commands:
                with self._lock:
                    self._transcript.write(_SKIPPED)
            with child.watchdog.timing(_SHARE):
                child.send(request)
                return Ended(self._follow(child))
        except Stopped as stopped:
            return Ended(f"Stopped: {stopped.stop.reason}.", is_lost=True)
        finally:
            self._has_ended.set()
            reporter.join()

    def _keep_reporting(self) -> None:
        reported: list[Output] = []
        is_last = False
        while not is_last:
            is_last = self._has_ended.wait(_REPORT_SECONDS)
            with self._lock:
                outputs = self._transcript.outputs()
            start = len(reported) - (outputs[: len(reported)][-1:] != reported[-1:])
            if outputs[start:]:
                self._report(Shown(start, outputs[start:]))
            reported = outputs

    def _request(self) -> RunCell:
        cell, work = self._cell, Work(self._course, self._sources)
        own = self._as_python(cell.source.text)
        source, self._has_commands = Source(cell.source.name, own.source), bool(own.commands or own.magic)
        above = [Source(each.name, self._as_python(each.text).source) for each in cell.above]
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
        return RunCell(files, notes, source, above, cell.preamble, self._given.models)

    def _as_python(self, cell: str) -> Translated:
        """A cell that is over the limits is never parsed. It raises an error that says so."""
        name = PurePosixPath("this cell")
        try:
            self._allowance.admit(name, cell)
            return cell_as_python(cell, partial(self._allowance.spend, name))
        except Unreadable as error:
            return Translated(f"raise SyntaxError({str(error)!r})")
        except RecursionError:
            return Translated("raise SyntaxError('This cell has notebook commands nested too deeply.')")

    def _follow(self, child: Connection) -> str | None:
        """Take the child's messages until the cell ends, and return its error."""
        while True:
            match message := child.receive():
                case Wrote() | Drew() | Plotted() | Tabled():
                    with self._lock:
                        self._take(message)
                case Question():
                    child.send(self._answer(message))
                case CellEnded(error):
                    return error
                case _:
                    raise child.interference()

    def _take(self, message: Wrote | Drew | Plotted | Tabled) -> None:
        match message:
            case Wrote(text):
                self._transcript.write(text)
            case Drew(name, encoded) if (props := _props(encoded)) is not None:
                self._transcript.add(Drawn(name, props))
            case Plotted(png) if png.startswith(_PNG) and len(png) <= _MAX_FIGURE_BYTES:
                self._transcript.add(message)
            case Tabled():
                self._transcript.add(message)
            case _:
                self._transcript.write("(That figure is too large to show.)\n")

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
