"""new, import and verify."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from grader.cli.options import course_option, device_option, jobs_option, lesson_option
from grader.errors import UserError

if TYPE_CHECKING:
    from grader.course import Course, Lesson


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--lesson", "lesson_id", is_flag=False, flag_value="", metavar="[ID]", help="Add a lesson to a course that exists."
)
@course_option
def new(folder: Path | None, lesson_id: str | None, course_folder: Path | None) -> None:
    """Write a small working course into DIR, or add a lesson to one: a reference, and a file of plain tests."""
    from grader.authoring import scaffold
    from grader.course.layout import MANIFEST, nearest_root

    if lesson_id is None and not folder:
        raise UserError("Give a folder for a new course, or --lesson to add a lesson to this one.")
    root = folder or course_folder or nearest_root(Path.cwd())
    if not root:
        raise UserError(f"There is no {MANIFEST} here or above. To start a course, run: attnlab new DIR")
    if is_new := bool(folder) and (lesson_id is None or not (root / MANIFEST).exists()):
        written = scaffold.new_course(root, lesson_id or None)
    else:
        written = scaffold.new_lesson(root, lesson_id or None)
    click.echo("\n  ".join([f"In {root}:", *written]))
    click.echo(f"Edit those, and then run: {f'cd {root} && ' * is_new}attnlab verify")


@click.command("import")
@click.argument("system", type=click.Choice(["nbgrader", "otter"], case_sensitive=False))
@click.argument("folder", metavar="PATH", type=click.Path(path_type=Path))
@click.option("--assignment", metavar="NAME", help="For nbgrader. Default: the only one that there is.")
@click.option("--to", "target", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The new course.")
def import_(system: str, folder: Path, assignment: str | None, target: Path) -> None:
    """Make a course of an assignment, with a lesson for each notebook.

    For nbgrader, PATH is the course folder. For otter, it is the master notebook.
    """
    from grader.platforms.nbgrader.importing import import_assignment
    from grader.platforms.otter.importing import import_master

    if system == "otter":
        if assignment:
            raise UserError("An otter master notebook is one assignment, so leave out --assignment.")
        imported, tests, submitted = import_master(folder, target), "tested questions", Path("SUBMISSIONS")
    else:
        imported, tests, submitted = import_assignment(folder, assignment, target), "test cells", folder / "submitted"
    for lesson in imported.course.lessons:
        by_hand = lesson.max_score - lesson.auto_score
        click.echo(
            f"{lesson.id}: {lesson.auto_score:g} points from {len(lesson.points)} {tests}"
            + (f", and {by_hand:g} from {len(lesson.asked)} written questions." if by_hand else ".")
        )
    click.echo("".join(f"{remark}\n" for remark in imported.remarks), nl=False)
    click.echo(f"{target} holds the answers. Next: attnlab grade {submitted} --course {target}")


def require_verified(course: "Course", lessons: "Sequence[Lesson]") -> None:
    """Verifies the lessons that have changed since they last passed."""
    from grader.authoring import verified
    from grader.authoring.verify import verify as run
    from grader.judging.judge import Settings
    from grader.student import terminal

    if not course.solutions.is_dir():
        raise UserError(f"{course.root} has no solutions folder, so it is not the instructors' edition.")
    if changed := verified.not_yet_verified(course, lessons):
        click.echo(f"Verifying {', '.join(lesson.id for lesson in changed)} first.", err=True)
        with terminal.progress_bar("Verifying") as advance:
            report = run(Settings(course, "cpu", trusted=True), changed, None, advance)
        if report.problems:
            refusal = "The course does not verify, so nothing was written. To try it again, run: attnlab verify"
            raise UserError("\n  ".join([refusal, *report.problems]))
        verified.remember(course, changed)


@click.command()
@lesson_option
@device_option
@jobs_option
@click.option("--update", is_flag=True, help="First rewrite the starters in exercises/, and the self-check's answers.")
@course_option
def verify(
    lesson_names: tuple[str, ...],
    device: Literal["auto", "cpu", "cuda"],
    jobs: int | None,
    update: bool,
    course_folder: Path | None,
) -> None:
    """Test the course itself, against its right answers and known mistakes."""
    from grader.authoring import verified
    from grader.authoring import verify as gate
    from grader.course import find_course
    from grader.diagnosis.catalogue import Catalogue
    from grader.judging.judge import Settings
    from grader.sandbox.libraries import uses_torch
    from grader.student import terminal
    from grader.student.devices import device_line

    course = find_course(course_folder)
    lessons = course.select(lesson_names)
    if update:
        gate.update_generated_files(course, lessons)
    # All that runs here is the author's own code.
    settings = Settings(course, device, trusted=True)
    with terminal.progress_bar("Verifying") as advance:
        report = gate.verify(settings, lessons, jobs, advance)
    right = f"{report.right_answers} right answer{'s' * (report.right_answers != 1)}"
    click.echo(f"Tried {right}, the starters and {report.entries} known mistakes.")
    if unplaced := Catalogue(course).unplaced:
        click.echo(f"Left out the known mistakes of {', '.join(sorted(unplaced))}, which no lesson grades.")
    if uses_torch(course):
        click.echo(device_line({report.gpu}))
    if report.entries:
        click.echo(f"\nPass the self-check, but fail the hidden checks ({len(report.hidden_only)}):")
        click.echo("".join(f"  {name}\n" for name in report.hidden_only))
    if report.decided_by_child:
        click.echo(
            f"Decided by the student's own ==, < or `in` ({len(report.decided_by_child)}); attributes are surer:"
        )
        click.echo("".join(f"  {name}\n" for name in sorted(report.decided_by_child)))
    if not report.problems:
        verified.remember(course, lessons, in_course=update)
    report.problems += [f"exercises/{name} is not the current starter: see --update." for name in report.stale_starters]
    if report.problems:
        click.secho(f"Problems ({len(report.problems)}):", fg="red", bold=True)
        click.echo("".join(f"  {problem}\n" for problem in report.problems), nl=False)
        sys.exit(1)
    click.secho("The course is sound.", fg="green", bold=True)
