"""check, hint, lab, restore and submit."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import course_option, lesson_option
from grader.errors import UserError, needs_extra

if TYPE_CHECKING:
    from grader.results import LessonResult

_PACKED = "It is in the zip too, unchecked. To be sure of your marks, copy your code across and submit again."
_LEFT_OUT = "It is NOT handed in: copy your code across, and submit again."


@click.command()
@click.argument("lesson_name", metavar="[LESSON]", required=False)
@click.option("--watch", "-w", is_flag=True, help="Check again whenever you save, until Ctrl-C.")
@course_option
def check(lesson_name: str | None, watch: bool, course_folder: Path | None) -> None:
    """Check your exercises: one lesson (such as 5.2), or the whole course.

    Exits with 1 until everything checked passes.
    """
    from grader.course import find_course
    from grader.feedback import terminal
    from grader.source.libraries import library_warnings
    from grader.student import whereabouts

    course = find_course(course_folder)
    lessons = course.select([lesson_name] if lesson_name else [])
    if watch:
        from grader.student import watching

        watching.watch(course, lessons, terminal.make_console())
        return

    from grader.student.selfcheck import SelfCheck  # Last, as PyTorch is slow to import.

    grading = SelfCheck(course).grading()
    results = [(lesson, grading.result(lesson)) for lesson in lessons]
    terminal.show_self_check(terminal.make_console(), course, results)
    terminal.show_clues(terminal.make_console(), whereabouts.clues(course, grading.work, lessons))
    if len(results) > 1:  # Of which only the first that is unfinished shows its notes.
        shown = [note for _, result in terminal.outstanding(results)[:1] for note in result.notes]
        _warn([each for each in library_warnings(grading.work, course, lessons) if each not in shown])
    sys.exit(bool(terminal.outstanding(results)))


@click.command()
@click.argument("lesson_name", metavar="LESSON")
@click.argument("function", required=False)
@click.option("--step", "-s", type=click.IntRange(1), default=1, metavar="N", help="Show the hints up to this one.")
@course_option
def hint(lesson_name: str, function: str | None, step: int, course_folder: Path | None) -> None:
    """Get a nudge for a lesson, or for one FUNCTION. Each further step tells more."""
    from grader.course import find_course
    from grader.feedback.hints import describe_hints

    course = find_course(course_folder)
    click.echo(describe_hints(course, course.lesson(lesson_name), function, step))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="[LESSON] [JUPYTER OPTIONS]", nargs=-1, type=click.UNPROCESSED)
@click.option("--fresh", is_flag=True, help="Start the lesson's notebook anew. The old one is kept under another name.")
@course_option
def lab(words: tuple[str, ...], fresh: bool, course_folder: Path | None) -> None:
    """Open a lesson in JupyterLab; by default, the first that you have not begun.

    Notebooks that exist are never overwritten. Options such as --no-browser and --port=8899 go to JupyterLab.
    """
    from grader.course import find_course
    from grader.student.restoring import restore_missing, set_aside

    with needs_extra("lab"):
        from grader.publish.notebooks.launcher import first_not_begun, open_lab, without_options
        from grader.publish.notebooks.lessons import write_missing_notebooks

    course = find_course(course_folder)
    names, options = without_options(words)
    if len(names) > 1:
        raise click.UsageError(f"Name one lesson, not {' and '.join(names)}.")
    lesson = course.lesson(names[0]) if names else first_not_begun(course)
    if fresh and course.notebook(lesson).exists():
        click.echo(f"Your earlier notebook is now {set_aside(course.notebook(lesson)).name}.")
    for done in restore_missing(course, [lesson]):
        click.echo(done)
    write_missing_notebooks(course)
    click.echo(f"Opening {lesson.heading}. Press Ctrl-C here when you have finished.")
    open_lab(course, lesson, options)


@click.command()
@click.argument("lesson_name", metavar="[LESSON]", required=False)
@course_option
def restore(lesson_name: str | None, course_folder: Path | None) -> None:
    """Get a lesson's starter back; by default, every one that is missing.

    A file that you have worked on is kept under another name.
    """
    from grader.course import find_course
    from grader.student.restoring import restore_missing, start_again

    course = find_course(course_folder)
    steps = start_again(course, course.lesson(lesson_name)) if lesson_name else restore_missing(course, course.lessons)
    idle = "It is as it was handed out." if lesson_name else "Nothing is missing. To start a lesson again, name it."
    click.echo("\n".join(steps) or idle)


@click.command()
@click.option("--to", "target", type=click.Path(path_type=Path), default="submission.zip", show_default=True)
@click.option("--server", metavar="URL", help="Hand in to your course's server, and write no zip.")
@click.option("--token", envvar="ATTNLAB_TOKEN", show_envvar=True, help="From your account page there. Else it asks.")
@lesson_option
@course_option
def submit(
    target: Path, server: str | None, token: str | None, lesson_names: tuple[str, ...], course_folder: Path | None
) -> None:
    """Check your work, and pack it into one zip to hand in. Unfinished work may be handed in too.

    With --server, in a git clone that is no course's folder, it hands in the files that git tracks.
    """
    from grader.course import find_course
    from grader.course.files import within
    from grader.course.layout import nearest_root
    from grader.course.packing import pack
    from grader.feedback import terminal
    from grader.source.libraries import library_warnings
    from grader.source.work import Work
    from grader.source.written import unanswered
    from grader.student import whereabouts
    from grader.student.repositories import clone_around, data_files, project_files
    from grader.student.sending import send_clone, send_work

    def secret() -> str:
        return token or str(click.prompt(f"Your token, from {str(server).rstrip('/')}/account", hide_input=True))

    if server and not (course_folder or nearest_root(Path.cwd())) and (clone := clone_around(Path.cwd())):
        if len(lesson_names) > 1:
            raise UserError("A repository is the work for one lesson, so give --lesson once.")
        for line in send_clone(server, secret(), clone, lesson_names[0] if lesson_names else "project"):
            click.echo(line)
        return
    course = find_course(course_folder)
    work = Work.in_folder(course, course.exercises)
    strays = whereabouts.find_strays(course, work, course.select(lesson_names))
    if server:
        _warn([f"{each.describe(course)} {_LEFT_OUT}" for each in strays])
        for line in send_work(server, secret(), course, work, lesson_names):
            click.echo(line)
        return
    if lesson_names:
        raise UserError("--lesson goes with --server. A zip always holds all your work.")
    present = [lesson for lesson in course.lessons if lesson.module in work.sources and not lesson.is_project]
    files = {name: data for lesson in present for name, data in data_files(course, work, lesson).items()}
    for lesson in (each for each in course.lessons if each.is_project):
        files |= within(lesson.stem, project_files(course, lesson).files)
    sources = {each.module.name: each.module.source for lesson in present for each in work.reachable(lesson.module)}
    # What lies outside the course's folder may be anybody's.
    also = sorted({each.path for each in strays if each.path.is_relative_to(course.root)})
    pack(course, sources, target, {}, also, files)  # First, in case the code crashes the self-check.
    click.echo(f"Wrote {target}. Checking what is in it…")

    from grader.student.selfcheck import SelfCheck

    grading = SelfCheck(course).grading(work)
    results = [(lesson, grading.result(lesson)) for lesson in course.lessons]
    pack(course, sources, target, {lesson.id: _passed(result) for lesson, result in results}, also, files)
    terminal.show_progress(terminal.make_console(), results)
    left = sum(len(terminal.unfinished(lesson, result)) for lesson, result in terminal.outstanding(results))
    if left:
        click.echo(f"Unfinished: {left}, listed above. The rest still earns its marks.")
    elif any(result.checks for _, result in results):
        click.echo("Every check passes.")
    begun = [lesson for lesson, result in results if result.status not in ("missing", "not_attempted")]
    _warn([*library_warnings(work, course, present), *unanswered(course, begun)])
    _warn([f"{each.describe(course)} {_PACKED if each.path in also else _LEFT_OUT}" for each in strays])
    click.echo(f"Hand in {target}.")


def _passed(result: "LessonResult") -> list[str]:
    failed = {check.function for check in result.checks if check.status != "passed"}
    return sorted({check.function for check in result.checks} - failed)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.secho(f"Warning: {warning}", fg="yellow")
