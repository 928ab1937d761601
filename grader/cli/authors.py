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
    from grader.platforms.imported_course import Imported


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


_target_option = click.option(
    "--to", "target", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The new course."
)


@click.group("import", context_settings={"token_normalize_func": str.lower})
def import_() -> None:
    """Make a course of a repository with a pytest suite, or of an nbgrader or otter assignment."""


@import_.command("pytest")
@click.argument("repository", metavar="REPO", type=click.Path(path_type=Path))
@click.option(
    "--answers",
    multiple=True,
    required=True,
    type=click.Path(path_type=Path),
    help="A file or folder in REPO that students write. Repeat it for several.",
)
@click.option("--starter", metavar="REPO", type=click.Path(path_type=Path), help="As students get it. Default: stubs.")
@click.option("--tests", multiple=True, type=click.Path(path_type=Path), help="Default: all that pytest finds.")
@click.option("--together", is_flag=True, help="Run the tests in the sandbox with the code, and not apart from it.")
@_target_option
def import_pytest(
    repository: Path,
    answers: tuple[Path, ...],
    starter: Path | None,
    tests: tuple[Path, ...],
    together: bool,
    target: Path,
) -> None:
    """Make a course of the solved repository REPO: one lesson, with a point for each test."""
    from grader.authoring.importing_pytest import import_repository

    click.echo("\n".join(import_repository(repository, answers, starter, tests, together, target)))
    click.echo(f"{target} holds the answers. Next: attnlab verify --course {target}")


@import_.command("nbgrader")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--assignment", metavar="NAME", help="Default: the only one that there is.")
@_target_option
def import_nbgrader(folder: Path, assignment: str | None, target: Path) -> None:
    """Make a course of an assignment in nbgrader's course FOLDER, with a lesson for each notebook."""
    from grader.platforms.nbgrader.importing import import_assignment

    _describe_import(import_assignment(folder, assignment, target), "test cells", folder / "submitted", target)


@import_.command("otter")
@click.argument("master", metavar="NOTEBOOK", type=click.Path(path_type=Path))
@_target_option
def import_otter(master: Path, target: Path) -> None:
    """Make a course of an otter master NOTEBOOK, with one lesson."""
    from grader.platforms.otter.importing import import_master

    _describe_import(import_master(master, target), "tested questions", Path("SUBMISSIONS"), target)


def _describe_import(imported: "Imported", tests: str, submitted: Path, target: Path) -> None:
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
    from grader.feedback import terminal
    from grader.judging.judge import Settings

    if not course.solutions.is_dir():
        raise UserError(f"{course.root} has no solutions folder, so it is not the instructors' edition.")
    if changed := verified.not_yet_verified(course, lessons):
        click.echo(f"Verifying {', '.join(lesson.id for lesson in changed)} first.", err=True)
        with terminal.progress_bar("Verifying") as advance:
            report = run(Settings(course, "cpu", trusted=True), changed, None, advance)
        if report.problems:
            refusal = "The course does not verify, so nothing was written. To try it again, run: attnlab verify"
            raise UserError("\n  ".join([refusal, *report.problems, *report.remarks]))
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
    from grader.feedback import terminal
    from grader.feedback.devices import device_line
    from grader.judging.judge import Settings
    from grader.sandbox.libraries import has_gpu_checks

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
    if has_gpu_checks(course):
        click.echo(device_line({report.gpu}))
    if report.entries:
        click.echo(f"\nPass the self-check, but fail the hidden checks ({len(report.hidden_only)}):")
        click.echo("".join(f"  {name}\n" for name in report.hidden_only))
    if report.decided_by_child:
        click.echo(
            f"Decided by the student's own ==, < or `in` ({len(report.decided_by_child)}); attributes are surer:"
        )
        click.echo("".join(f"  {name}\n" for name in sorted(report.decided_by_child)))
    click.echo("".join(f"{remark}\n" for remark in report.remarks), nl=False)
    if not report.problems:
        verified.remember(course, lessons, in_course=update)
    report.problems += [f"exercises/{name} is not the current starter: see --update." for name in report.stale_starters]
    if report.problems:
        click.secho(f"Problems ({len(report.problems)}):", fg="red", bold=True)
        click.echo("".join(f"  {problem}\n" for problem in report.problems), nl=False)
        sys.exit(1)
    click.secho("The course is sound.", fg="green", bold=True)
