"""Consoles, progress bars, and what a self-check prints."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from grader.course import Course, Lesson
from grader.course.manifest import TESTS
from grader.feedback.devices import device_line
from grader.feedback.failure import describe_failure, printable
from grader.feedback.hints import hint_command
from grader.feedback.stages import progress_of
from grader.results import CheckResult, LessonResult

_MAX_TESTS_SHOWN = 3


def make_console(stderr: bool = False, notebook: bool = False) -> Console:
    """No markup, so that users' text stays text; and no squeezing of tables that go to a file."""
    console = Console(
        stderr=stderr,
        force_jupyter=False,
        force_terminal=notebook or None,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )
    if not console.is_terminal:
        console.width = 160
    return console


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    console = make_console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def show_self_check(
    console: Console,
    course: Course,
    results: Sequence[tuple[Lesson, LessonResult]],
    in_notebook: bool = False,
    in_cells: bool = False,
) -> None:
    left = outstanding(results)
    files = {lesson.id: course.exercise(lesson).relative_to(course.root).as_posix() for lesson, _ in results}
    files = dict.fromkeys(files, "this notebook") if in_cells else files
    if len(results) > 1:
        show_progress(console, results)
    # Of a whole course, the details of the first unfinished lesson are enough to go on with.
    for lesson, result in left[:1] if len(results) > 1 else results:
        _show_lesson(console, lesson, files[lesson.id], result)
    if any(check.id == "device" and check.status in ("passed", "failed") for _, r in results for check in r.checks):
        console.print(device_line({None}))
    if left:
        lesson, function = left[0][0], unfinished(*left[0])[0]
        console.print(f"Next: {'' if function == TESTS else f'{function} in '}{files[lesson.id]}", style="bold")
        if course.hints(lesson).is_file():
            console.print(f"Stuck? {hint_command(lesson, function, 1, in_notebook)}")
    elif not any(result.checks for _, result in results):
        console.print("There is no self-check here. Your work is checked when you hand it in.")
    else:
        following = [lesson for lesson, result in results if result.left_out]
        following += course.lessons[course.lessons.index(results[-1][0]) + 1 :]
        onward = "".join(f" Next{', if you like' * each.optional}: {each.heading}" for each in following[:1])
        console.print(f"All checks pass.{onward}", style="bold green")


def show_clues(console: Console, clues: Sequence[str]) -> None:
    for clue in clues:
        console.print(printable(clue), style="yellow")


def _show_lesson(console: Console, lesson: Lesson, file: str, result: LessonResult) -> None:
    console.print(f"{lesson.id}  {lesson.title}", style="bold")
    for function in _parts(lesson, result):
        checks = result.checks_of(function)
        progress = progress_of(checks)
        if all(check.status == "not_attempted" for check in checks):
            console.print(Text.assemble(("  todo", "yellow"), f"  {function}: not attempted"))
        elif progress.now:
            done = [Text(f"{stage} done", "green") for stage in progress.done]
            now = Text(f"now {progress.now} ({progress.tally} pass)", "bold")
            steps = Text(", ").join([*done, now, *(Text(f"then {stage}", "dim") for stage in progress.later)])
            console.print(Text.assemble(("  FAIL", "red"), f"  {function}: ", steps))
        else:
            mark = ("  ok  ", "green") if all(check.status == "passed" for check in checks) else ("  FAIL", "red")
            console.print(Text.assemble(mark, f"  {function}: {progress.tally} checks pass"))
    for note in result.notes:
        console.print(printable(f"  note  {note}"))
    for check in _worth_showing(result):
        text = Text("\n" + describe_failure(lesson.id, file, check))
        text.highlight_regex(r"(?m)^FAIL.*", "bold red")
        text.highlight_regex(r"(?m)^ +Next:", "bold")
        console.print(text)
    console.print()


def show_progress(console: Console, results: Sequence[tuple[Lesson, LessonResult]]) -> None:
    table = Table("Lesson", "", "Done", "", box=box.SIMPLE_HEAD, pad_edge=False)
    for lesson, result in results:
        left = unfinished(lesson, result)
        state = "done" if not left else "not attempted" if result.status != "graded" else f"to do: {', '.join(left)}"
        state = state if _parts(lesson, result) else "no self-check"
        state = "optional" if result.left_out else state
        done = f"{len(_parts(lesson, result)) - len(left)}/{len(_parts(lesson, result))}"
        if not (left or result.checks):
            done, state = "", "no self-check"
        table.add_row(lesson.id, lesson.title, done, state, style="green" if result.checks and not left else "")
    console.print(table, soft_wrap=False)


def outstanding(results: Sequence[tuple[Lesson, LessonResult]]) -> list[tuple[Lesson, LessonResult]]:
    """The lessons with work left. An optional one counts once it is begun, or when it is checked on its own."""
    asked = [(lesson, result) for lesson, result in results if len(results) == 1 or not result.left_out]
    return [(lesson, result) for lesson, result in asked if unfinished(lesson, result)]


def unfinished(lesson: Lesson, result: LessonResult) -> list[str]:
    return [name for name in _parts(lesson, result) if {check.status for check in result.checks_of(name)} != {"passed"}]


def _parts(lesson: Lesson, result: LessonResult) -> list[str]:
    """Those that have a self-check."""
    return list(lesson.parts if result.status == "missing" else result.marks_by_function())


def _worth_showing(result: LessonResult) -> list[CheckResult]:
    failures = [check for name in result.marks_by_function() for check in progress_of(result.checks_of(name)).failures]
    tests = [check for check in failures if check.function == TESTS]
    return [check for check in failures if check not in tests[_MAX_TESTS_SHOWN:]]
