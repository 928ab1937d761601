"""What the commands on a gradebook share: opening a class, following its course's edits, and listing what moved."""

import getpass
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from grader.cli.options import Place
from grader.course import Course, find_course
from grader.course.layout import SHIPPED, nearest_root
from grader.errors import UserError
from grader.feedback.failure import printable
from grader.gradebook import adoption, classes, models
from grader.gradebook.book import Gradebook
from grader.gradebook.course_versions import save_version, snapshot
from grader.gradebook.database import Location
from grader.gradebook.grade_table import GradeTable
from grader.storage.opening import Say, no_gradebook, open_database


def say(*lines: str) -> None:
    if lines:
        click.echo(printable("\n".join(lines)))


def listed(title: str, lines: list[str]) -> list[str]:
    return [f"{title} ({len(lines)}):", *(f"  {line}" for line in lines)] if lines else []


def whoever_runs_this() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user with no name.
        return ""


@contextmanager
def open_class(
    place: Place, tell: Say = say, create: bool = False, choose: Callable[[Place], str | None] = lambda place: None
) -> Iterator[Gradebook]:
    """Open the named class, else the one that `choose` gives, else the only one.

    With `create`, a gradebook that has none gets its first.
    """
    location = Location(place.out, place.database)
    if create and not (place.database or location.file.exists()):
        find_course(place.course)  # A mistake here should leave no empty gradebook behind.
    with open_database(location, tell, place.course, create):
        is_first = create and not models.Class.objects.exists()
        book = _first_class(place, tell) if is_first else classes.find_class(place.out, place.class_id or choose(place))
        if book is None:
            raise no_gradebook(location)
        yield book


def _first_class(place: Place, tell: Say) -> Gradebook:
    course = find_course(place.course)
    id = place.class_id or classes.usual_id(course)
    try:
        book = classes.create_class(place.out, id, course)
    except UserError:
        if not (made_meanwhile := classes.find_class(place.out, None)):
            raise
        return made_meanwhile
    tell(f"Starting the class {book.id}, on the course {course.manifest.title} ({course.root}).")
    if course.root == SHIPPED and not place.course:
        tell("That is attnlab's own course. For one of yours, give --course, or run this in its folder.")
    return book


def edited_course(book: Gradebook, chosen: Path | None) -> Course | None:
    """Load the course as it is now, from the chosen folder or else the class's own. Return None if that is gone."""
    own, nearest = classes.source_of(book), nearest_root(Path.cwd())
    course = find_course(chosen) if chosen else Course.load(own) if own else None
    if not chosen and nearest not in (None, SHIPPED, own) and models.Class.objects.count() == 1:
        usual = find_course()
        is_same_course = usual.manifest.id == book.written.manifest.id
        if own in (None, SHIPPED) and (is_same_course or classes.holds_nothing(book)):
            course = usual
        elif course and is_same_course and usual.manifest != course.manifest:
            raise UserError(
                f"This class has the course in {course.root}. The one in {usual.root} has other points, dates or "
                "rules. Say which you mean with --course."
            )
    if course and course.manifest.id != book.written.manifest.id and not classes.holds_nothing(book):
        raise UserError(
            f"The class {book.id} is for the course {book.written.manifest.id!r}, not {course.manifest.id!r}. "
            "Give that --course; or start another class with attnlab class new, or in another --out."
        )
    return course


def offered_version(book: Gradebook, course: Course | None) -> str:
    """Store the course's files as they are now, and return their version."""
    if course is None:
        return book.row.version_id
    version = save_version(book.folder, snapshot(course))
    classes.remember_source(book, course.root)
    return str(version.digest)


@contextmanager
def existing(place: Place) -> Iterator[Gradebook]:
    """Open a class for a command that grades nothing. It follows an edit of the course, if that needs no grading."""
    with open_class(place) as book:
        if adoption.is_shown_to_students(book):
            if place.course:
                edited_course(book, place.course)  # This refuses another course than the class's.
        elif (version := offered_version(book, edited_course(book, place.course))) != book.row.version_id:
            if adoption.needs_no_grading(book, adoption.on_version(book, version)):
                adoption.adopt(book, version, None)
                _write_reports(book)  # A date or a maximum may have changed, even if no mark has moved.
            else:
                say("The course's checks have changed. These marks are from before that: run attnlab grade.")
        yield book


def unlisted_changes(book: Gradebook) -> list[str]:
    """Return the moves of marks that no command has printed yet, and note that they now have been."""
    with book.writing():
        rows = models.Change.objects.filter(klass=book.id, id__gt=book.row.changes_listed).select_related("enrolment")
        if changes := list(rows.order_by("id")):
            book.row.changes_listed = changes[-1].pk
            book.row.save()
    return list(map(str, changes))


def rewrite_reports(book: Gradebook) -> list[str]:
    """Bring the files in the results folder up to date, and return the lines that list the marks which moved."""
    _write_reports(book)
    lines = listed("Marks that moved", unlisted_changes(book))
    if book.submissions().exclude(to_do=models.Submission.DONE).exists():
        lines.append("Some work must be looked at again, so run: attnlab grade")
    return lines


def _write_reports(book: Gradebook) -> None:
    from grader.reports.pages import write_reports  # Its templates are slow to load, and most exports need none.

    write_reports(GradeTable(book))


def catch_up(book: Gradebook) -> list[str]:
    """Rewrite the reports if marks have moved since the last command, so that they agree with an upload."""
    has_news = models.Change.objects.filter(klass=book.id, id__gt=book.row.changes_listed).exists()
    return rewrite_reports(book) if has_news else []
