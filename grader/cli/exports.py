"""export."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import Place, gradebook_options, lesson_option
from grader.errors import UserError, needs_extra

if TYPE_CHECKING:
    from grader.course import Course

_UPLOADS = ["canvas", "moodle", "moodle-worksheet", "blackboard", "brightspace"]
_AUTOGRADERS = ["nbgrader", "gradescope"]
_FEEDBACK = ["canvas-feedback", "moodle-feedback"]
_FORMATS = [*_UPLOADS, *_FEEDBACK, "csv", "answers", "nbgrader-marks", *_AUTOGRADERS]


@click.command()
@click.argument("form", metavar="FORMAT", type=click.Choice(_FORMATS, case_sensitive=False))
@click.option("--from", "template", type=click.Path(path_type=Path), metavar="FILE", help="The LMS's own export.")
@click.option("--column", metavar="NAME", help="The grade item that gets the marks.")
@click.option(
    "--points",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="N",
    help="Scale to this. Default: the item's points.",
)
@lesson_option
@click.option("--zeros", is_flag=True, help="Give 0 to those who handed in nothing.")
@click.option("--comments", is_flag=True, help="Put feedback in the Moodle worksheet, beside the comments it has.")
@click.option("--to", "target", type=click.Path(path_type=Path), metavar="PATH", help="A file, or nbgrader's folder.")
@click.option("--assignment", metavar="NAME", help="Its name in nbgrader. Default: the course's id.")
@gradebook_options
def export(
    form: str,
    template: Path | None,
    column: str | None,
    points: float | None,
    lesson_names: tuple[str, ...],
    zeros: bool,
    comments: bool,
    target: Path | None,
    assignment: str | None,
    place: Place,
) -> None:
    """Write marks or feedback to upload, or an autograder for another system.

    For marks, FORMAT is canvas, moodle, moodle-worksheet, blackboard, brightspace, csv or nbgrader-marks. Anyone who
    is flagged, awaits marking or is not surely matched is left out and listed.

    canvas-feedback and moodle-feedback write a zip of feedback, which the LMS hands to each student.

    answers writes the written answers that await marking, as a sheet for `attnlab mark --from`.

    nbgrader writes a source assignment, and gradescope an autograder's zip. Both hold the answers.
    """
    if form not in (*_UPLOADS, "csv") and (template or column or points or zeros):
        raise UserError(f"--from, --column, --points and --zeros have no meaning for {form}.")
    if comments and form != "moodle-worksheet":
        raise UserError("Only moodle-worksheet can carry --comments. For Canvas, use: attnlab export canvas-feedback")
    if assignment and not re.fullmatch(r"\w[\w.-]*", assignment):
        raise UserError("--assignment may have only letters, digits, dots, dashes and underscores.")
    if form in _AUTOGRADERS:
        from grader.cli.autograders import export_autograder

        export_autograder(form, _course_as_set(place), lesson_names, target, assignment)
        return

    from grader.cli.gradebooks import catch_up, existing, listed, say
    from grader.course.files import write_file
    from grader.gradebook.grade_table import GradeTable
    from grader.platforms import formats
    from grader.platforms.exporting import Request
    from grader.reports.pages import reports_folder

    with existing(place) as book:
        grades = GradeTable(book, book.course.select(lesson_names) if lesson_names else [])
        say(*catch_up(book))
        if form == "nbgrader-marks":
            formats.require_graded(grades)
            with needs_extra("nbgrader"):
                from grader.platforms.nbgrader.marks import write_marks
            made = write_marks(grades, target := target or Path(), assignment or book.course.manifest.id)
        else:
            made = formats.export(form, grades, Request(template, column, points, zeros, bool(lesson_names), comments))
            target = target or reports_folder(book) / made.name
            if template and target.resolve() == template.resolve():
                raise UserError(f"That would overwrite {template}. Choose another name with --to.")
            if form == "answers" and target.exists():
                raise UserError(f"{target} exists, and may hold a marker's work. Delete it, or choose another --to.")
            if target.is_file() and not _is_an_export(target, made.name):
                raise UserError(f"That would overwrite {target}, which is no earlier export. Choose another --to.")
            write_file(target, made.data)
    said = [f"Wrote {made.count} {made.unit} to {target}.", *made.remarks, *listed("Left out", made.left_out)]
    say(*said, *filter(None, [made.advice]))


def _course_as_set(place: Place) -> "Course":
    """Load the course for an autograder. If a class is here, the lessons that it has dropped are dropped in it too."""
    from grader.course import Course, find_course
    from grader.gradebook.database import Location

    course = find_course(place.course)
    if not (place.database or place.class_id or Location(place.out).file.exists()):
        return course
    from grader.cli.gradebooks import open_class

    with open_class(place) as book:
        if book.written.manifest.id != course.manifest.id:
            return course
        dropped = {id: each.dropped for id, each in book.assignments.items() if each.dropped is not None}
    lessons = [each.model_copy(update={"dropped": dropped.get(each.id, each.dropped)}) for each in course.lessons]
    return Course(course.root, course.manifest.model_copy(update={"lessons": lessons}))


def _is_an_export(path: Path, usual_name: str) -> bool:
    """And not the gradebook, the course or a download."""
    if usual_name.endswith(".zip"):
        return "feedback" in path.name.casefold()
    return path.name == usual_name or path.resolve().suffix.casefold() in ("", ".csv", ".tsv", ".txt", ".xls")
