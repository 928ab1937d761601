"""What a lesson's notebook imports: the self-check, hints, figures, and the student's own functions."""

import bdb
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from IPython.display import display_html

from grader.course import Course, Lesson, find_course
from grader.course.lessons import Figure, Questions, read_lesson
from grader.errors import UserError
from grader.publish.notebooks import widgets

if TYPE_CHECKING:
    from grader.results import LessonResult
    from grader.source.work import Work
    from grader.student.selfcheck import SelfCheck


_unpacked: list[Course] = []  # the course that a set-up cell unpacked, if the student works in cells


def use_cells(course_folder: str) -> None:
    """From now on the student's work is what the notebook's cells have defined, and not the files in exercises/."""
    _unpacked[:] = [Course.load(Path(course_folder))]


def _course() -> Course:
    return _unpacked[0] if _unpacked else find_course()


def _work(course: Course) -> "Work":
    from grader.notebook.cells import work_in_cells
    from grader.source.work import Work

    return work_in_cells(course) if _unpacked else Work.in_folder(course, course.exercises)


def _result(course: Course, lesson: Lesson) -> "LessonResult":
    with _with_breakpoints():
        return _self_check(course.root).grading(_work(course)).result(lesson)


@contextmanager
def _with_breakpoints() -> Iterator[None]:
    """A kernel hands breakpoint() to its graphical debugger, which ignores it unless that is switched on."""
    hook, debugpy = sys.breakpointhook, sys.modules.get("debugpy")
    if not (debugpy and debugpy.is_client_connected()):
        sys.breakpointhook = sys.__breakpointhook__
    try:
        yield
    finally:
        sys.breakpointhook = hook


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        print(error)
    except bdb.BdbQuit:
        print("You left the debugger, so the check did not finish.")


@cache
def _self_check(root: Path) -> "SelfCheck":
    from grader.student.selfcheck import SelfCheck

    return SelfCheck(Course.load(root))


@_without_traceback()
def check(lesson_name: str) -> None:
    """Checks the lesson's exercise as it is now."""
    from grader.feedback import terminal

    course = _course()
    lesson = course.lesson(lesson_name)
    result = _result(course, lesson)
    console = terminal.make_console(notebook=True)
    with console.capture() as shown:
        terminal.show_self_check(console, course, [(lesson, result)], in_notebook=True, in_cells=bool(_unpacked))
        terminal.show_clues(console, [] if _unpacked else _clues(course, lesson))
    print(shown.get(), end="")


def _clues(course: Course, lesson: Lesson) -> list[str]:
    """A cell that has been run is seen even before the notebook is saved."""
    from grader.student import whereabouts

    work, live = _work(course), vars(sys.modules["__main__"])
    names = whereabouts.unwritten(course, work, lesson)
    if in_cells := [name for name in names if getattr(live.get(name), "__module__", None) == "__main__"]:
        return [
            f"A cell of this notebook defines {', '.join(in_cells)}, but only exercises/{lesson.file} is checked. "
            "Copy your code into that, and save."
        ]
    return whereabouts.clues(course, work, [lesson])


def require(lesson_name: str, function: str) -> None:
    """Fails unless the function passes its self-check, which is what `nbgrader validate` looks for."""
    course = _course()
    if any(each.status != "passed" for each in _result(course, course.lesson(lesson_name)).checks_of(function)):
        raise AssertionError(f'{function} does not pass yet. To see why, run check("{lesson_name}").')


@_without_traceback()
def hint(lesson_name: str, function: str | None = None, step: int = 1) -> None:
    from grader.feedback.hints import describe_hints

    course = _course()
    print(describe_hints(course, course.lesson(lesson_name), function, step, in_notebook=True))


@_without_traceback()
def show(lesson_name: str, name: str) -> None:
    """Shows one of the lesson's own figures, or sets of questions, again."""
    course = _course()
    lesson = course.lesson(lesson_name)
    blocks = read_lesson(course, lesson)
    named = {widgets.block_name(each, blocks): each for each in blocks if isinstance(each, Figure | Questions)}
    if not (block := named.get(name)):
        raise UserError(f"The lesson has changed since this notebook was made. Run: attnlab lab {lesson.id} --fresh")
    html = widgets.standalone(course, widgets.figure_name(block), widgets.block_html(block, lesson, blocks))
    display_html(html, raw=True)


@_without_traceback()
def draw(name: str, **props: Any) -> None:
    """Draws a figure of the course with your own data. Tensors and arrays are welcome."""
    course = _course()
    display_html(widgets.standalone(course, name, widgets.element(name, _plain(props))), raw=True)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN.


@contextmanager
def my_work(lesson_name: str) -> Iterator[ModuleType]:
    """Gives the lesson's exercise file as it is saved now. A stub ends the block with a note, not an error."""
    from grader.runtime.performer import Performer

    course = _course()
    lesson = course.lesson(lesson_name)
    request = _work(course).load_request(lesson)
    performer = Performer(
        request, lambda skipped: print(f"Line {skipped.line} failed: {skipped.reason}"), lambda _: None
    )
    with performer.ready():
        performer.load()
    with performer.workspace.importable(), _with_breakpoints():
        try:
            yield performer.workspace.entry_module()
        except NotImplementedError as error:
            where = "in its cell, run that" if _unpacked else f"in exercises/{lesson.file}, save"
            print(f"Write {str(error) or 'your answer'} {where}, and run this cell again.")


def passes(*lesson_names: str) -> bool:
    """Whether these lessons pass their self-checks. If not, it shows what is left to do in the first that does not."""
    from grader.feedback.terminal import unfinished

    course = _course()
    for lesson in map(course.lesson, lesson_names):
        if unfinished(lesson, _result(course, lesson)):
            print(f"This needs your {lesson.id} to pass its checks. Finish it, and run this cell again.\n")
            check(lesson.id)
            return False
    return True
