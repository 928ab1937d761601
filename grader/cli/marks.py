"""adjust and mark."""

from pathlib import Path

import click

from grader.cli.options import Place, gradebook_options, lesson_option
from grader.errors import UserError


@click.command()
@click.argument("who", metavar="[STUDENT]", required=False)
@click.option("--all", "everyone", is_flag=True, help="For the whole class, in place of a STUDENT.")
@click.option("--section", metavar="NAME", help="For one of the roster's sections, in place of a STUDENT.")
@lesson_option
@click.option("--extend", metavar="WHEN", help="A new due date, or a number of days.")
@click.option("--override", metavar="MARK", help="Set one lesson's mark, or the total.")
@click.option("--bonus", metavar="POINTS", help="Add to one lesson's mark, up to its maximum.")
@click.option("--above-maximum", is_flag=True, help="Let the bonus pass the maximum.")
@click.option("--excuse", is_flag=True, help="Count these lessons neither way.")
@click.option("--accept", is_flag=True, help="Let the mark stand, and resolve the flags.")
@click.option("--submitted", metavar="WHEN", help="When it was handed in, if the download does not say.")
@click.option("--match", metavar="KEY", help="Their id, login or email address in the roster or the LMS.")
@click.option("--same-as", metavar="STUDENT", help="Another student in the gradebook, who is the same person.")
@click.option("--rename", metavar="ID", help="Correct their id.")
@click.option("--drop", is_flag=True, help="Take them out of the class. Their work is kept.")
@click.option("--bring-back", is_flag=True, help="Put a student who was dropped back in the class.")
@click.option("--clear", is_flag=True, help="Withdraw earlier adjustments. For just one, see attnlab undo.")
@click.option("--reason", required=True, help="Kept with the adjustment, for staff only.")
@gradebook_options
def adjust(
    who: str | None,
    everyone: bool,
    section: str | None,
    lesson_names: tuple[str, ...],
    above_maximum: bool,
    reason: str,
    place: Place,
    **choices: str | bool | None,
) -> None:
    """Record a decision about one student (by id, login or name), a section or the class. It survives regrading.

    Without --lesson it covers every lesson graded so far.
    """
    from grader.cli.deciding import Asked, decide_for_many, decide_for_one
    from grader.cli.gradebooks import existing, rewrite_reports, say
    from grader.gradebook.class_list import Directory

    if sum(map(bool, (who, everyone, section))) != 1:
        raise UserError("Give a STUDENT, or --section NAME, or --all.")
    if len(given := [(name, str(value)) for name, value in choices.items() if value]) != 1:
        raise UserError(f"Give one of {', '.join('--' + name.replace('_', '-') for name in sorted(choices))}.")
    if above_maximum and not choices["bonus"]:
        raise UserError("--above-maximum goes with --bonus. Nothing else passes the maximum.")
    if not reason.strip():
        raise UserError("The reason is empty.")
    with existing(place) as book:
        lessons = [each.id for each in book.course.select(lesson_names)] if lesson_names else []
        asked = Asked(*given[0], reason, above_maximum, lessons)
        said = decide_for_one(book, Directory(book).find(who), asked) if who else decide_for_many(book, section, asked)
        say(*said, *rewrite_reports(book))


@click.command()
@click.argument("who", metavar="[STUDENT]", required=False)
@click.option("--lesson", "lesson_name", metavar="ID")
@click.option("--question", metavar="ID")
@click.option("--points", metavar="N")
@click.option("--comment", default="", metavar="TEXT", help="The student sees this.")
@click.option("--from", "sheet", type=click.Path(path_type=Path), metavar="FILE", help="A spreadsheet of marks.")
@gradebook_options
def mark(
    who: str | None,
    lesson_name: str | None,
    question: str | None,
    points: str | None,
    comment: str,
    sheet: Path | None,
    place: Place,
) -> None:
    """Mark one written answer, or many --from the sheet that `export answers` writes."""
    from grader.cli.gradebooks import existing, rewrite_reports, say, whoever_runs_this
    from grader.gradebook import mark_sheets
    from grader.gradebook.class_list import Directory
    from grader.gradebook.grade_table import GradeTable

    one = [who, lesson_name, question, points]
    if any([*one, comment]) if sheet else not all(one):
        raise UserError("Give a STUDENT with --lesson, --question and --points; or --from, and none of those.")
    with existing(place) as book:
        if sheet:
            markings = mark_sheets.read_markings(sheet, book)
        else:
            student = Directory(book).find(str(who)).pk
            markings = [
                mark_sheets.marking(book.course, student, str(lesson_name), str(question), str(points), comment)
            ]
        count = mark_sheets.record_markings(book, markings, whoever_runs_this())
        left = sum(len(row.awaiting) for row in GradeTable(book))
        say(f"Marks recorded: {count}. Answers that still await one: {left}.", *rewrite_reports(book))
