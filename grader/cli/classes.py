"""class new, class list, history and undo."""

from pathlib import Path

import click

from grader.cli.options import Place, course_option, database_option, gradebook_options, out_option
from grader.errors import UserError


@click.group("class")
def class_() -> None:
    """Start a class, or list them. One gradebook, and one server, can have any number."""


@class_.command()
@click.argument("id")
@course_option
@click.option("--copy", "original", metavar="ID", help="Take this class's staff and policy, and shift its dates.")
@click.option(
    "--shift", "days", type=click.IntRange(-3660, 3660), metavar="DAYS", help="How far --copy shifts the dates."
)
@click.option("--title", default="", help="As pages show it. Default: the course's.")
@out_option
@database_option
def new(
    id: str,
    course_folder: Path | None,
    original: str | None,
    days: int | None,
    title: str,
    out: Path,
    database: str | None,
) -> None:
    """Start a class. A copy has no students, and by default starts whole weeks later: after the original, and today."""
    from grader.cli.gradebooks import say
    from grader.course import find_course
    from grader.gradebook import classes
    from grader.gradebook.database import Location
    from grader.storage.opening import open_database

    if days is not None and not original:
        raise UserError("--shift goes with --copy.")
    course = find_course(course_folder) if course_folder or not original else None
    with open_database(Location(out, database), say, create=not original):
        if course and not original:
            book, shifted = classes.create_class(out, id, course, title), []
        else:
            source = classes.find_class(out, original)
            assert source
            days = classes.usual_shift(source) if days is None else days
            book = classes.copy_class(source, id, days, title, course)
            shifted = [
                f"Its dates are {days} days later, and start on {date:%a %d %b %Y}."
                for date in classes.dates_of(book)[:1]
            ]
        staff = ", ".join(book.enrolments().values_list("username", flat=True))
        invite = f"For a link that signs you in: attnlab invite YOUR-ID --role instructor --class {book.id}"
        started = f"Started the class {book.id}, on the course {book.course.manifest.title}."
        say(f"{started} Its pages are under /c/{book.id}/.", *shifted, f"Its staff: {staff}." if staff else invite)


@class_.command("list")
@out_option
@database_option
def list_(out: Path, database: str | None) -> None:
    """List the classes, each with its title, its size and its course's folder."""
    from grader.cli.gradebooks import say
    from grader.feedback.failure import printable
    from grader.gradebook import classes, models
    from grader.gradebook.book import Gradebook
    from grader.gradebook.database import Location
    from grader.storage.opening import open_database

    with open_database(Location(out, database), say):
        for book in (Gradebook(out, row) for row in models.Class.objects.order_by("made")):
            source = classes.source_of(book) or "its folder is gone"
            size, course = book.students().count(), book.written.manifest.id
            columns = book.id, book.row.title, f"{size} students", f"{course} ({source})"
            click.echo("\t".join(map(printable, columns)))


@click.command()
@gradebook_options
def history(place: Place) -> None:
    """List a class's rosters, downloads and decisions, each with the number by which to undo it."""
    from grader.cli.gradebooks import open_class, say
    from grader.gradebook import models
    from grader.gradebook.decision_text import decisions_numbered

    with open_class(place) as book:
        names = {each.pk: each.username for each in models.Enrolment.objects.filter(klass=book.id)}
        entries = [
            (each.made, f"import {each.pk}", f"{each.name}: {each.summary}", bool(each.undone))
            for each in models.Import.objects.filter(klass=book.id)
        ]
        own = models.Adjustment.objects.filter(klass=book.id, source=None).values("id")
        for each in decisions_numbered(book, own):
            whom = "" if each.whom else f"{names[each.people[0]]}, "
            entries.append((each.made, f"decision {each.decision.number}", f"{whom}{each}", not each.is_in_force))
        for made, name, what, is_undone in sorted(entries):
            say(f"{made.astimezone(book.zone):%Y-%m-%d %H:%M}  {name}  {what}{'  (undone)' if is_undone else ''}")


@click.command()
@click.argument("what", metavar="import|decision", type=click.Choice(["import", "decision"], case_sensitive=False))
@click.argument("number", type=click.IntRange(1, 2**62))
@gradebook_options
def undo(what: str, number: int, place: Place) -> None:
    """Undo one roster, download or decision. `attnlab history` gives their numbers."""
    from grader.cli.gradebooks import existing, rewrite_reports, say, whoever_runs_this
    from grader.gradebook import adjustments
    from grader.gradebook.imports.undoing import undo_import

    with existing(place) as book:
        if what == "import":
            said = [undo_import(book, number, whoever_runs_this())]
        else:
            adjustments.withdraw(book, number, whoever_runs_this())
            said = [f"Decision {number} is undone."]
        say(*said, *rewrite_reports(book))
