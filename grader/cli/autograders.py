"""export nbgrader and export gradescope."""

from collections.abc import Sequence
from pathlib import Path

import click

from grader.cli.authors import require_verified
from grader.cli.publishing import show_kept, show_not_provided
from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.errors import UserError


def _lessons_to_export(course: Course, names: Sequence[str]) -> list[Lesson]:
    """Return the named lessons or, if none is named, those that are neither optional nor dropped."""
    chosen = [lesson for lesson in course.select(names) if names or not lesson.optional]
    for lesson in chosen:
        if lesson.dropped and names:
            raise UserError(
                f"{lesson.id} is dropped in course.toml, so an autograder cannot mark it. "
                "Leave it out of --lesson, or remove its line `dropped = true`."
            )
        if lesson.dropped:
            click.echo(f"{lesson.id} is dropped in course.toml, so it is left out.")
    lessons = [lesson for lesson in chosen if not lesson.dropped]
    if not lessons:
        raise UserError("Every lesson is dropped or optional. To export an optional lesson, name it with --lesson.")
    return lessons


def export_autograder(
    host: str, course: Course, lesson_names: Sequence[str], target: Path | None, assignment: str | None
) -> None:
    lessons = _lessons_to_export(course, lesson_names)
    require_verified(course, lessons)
    show_not_provided(course)
    points = f"{sum(lesson.max_score for lesson in lessons):g} points"
    if host == "gradescope":
        from grader.platforms.gradescope import package as gradescope

        target = target or Path("autograder.zip")
        write_file(target, gradescope.autograder_zip(course, lessons))
        click.echo(f"Wrote {target}, which holds the answers. Make a programming assignment worth {points},")
        click.echo("and upload it there under Configure Autograder.")
        if by_hand := sum(lesson.max_score - lesson.auto_score for lesson in lessons):
            click.echo(f"Of those points, {by_hand:g} are for written questions: give them to manual grading there.")
        return
    from grader.platforms.nbgrader import assignment as nbgrader
    from grader.platforms.nbgrader.layout import CONFIG

    root = target or Path("." if Path(CONFIG).exists() else "nbgrader-course")
    assignment = assignment or course.manifest.id
    exported_before = {path.stem for path in (root / "source" / assignment).glob("*.ipynb")}
    kept = nbgrader.export_assignment(course, lessons, root, assignment)
    click.echo(f"Wrote {root / 'source' / assignment}, worth {points}. It holds the answers.")
    show_kept(kept)
    click.echo(f"By the lines at the end of {CONFIG}, nbgrader autograde marks it in attnlab's sandbox.")
    click.echo(f"Next, in {root.resolve()}: nbgrader generate_assignment {assignment}")
    if any(lesson.dropped and lesson.stem in exported_before for lesson in course.lessons):
        click.echo(
            "Add --force to that, because a lesson was dropped. If nbgrader has graded any work, it will refuse."
        )
        click.echo(f"In that case, take the lesson's points away with: nbgrader autograde {assignment} --force")
