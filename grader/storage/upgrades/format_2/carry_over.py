"""Fills the present tables from a gradebook in format 2, step by step."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from django.db.models import Max
from django.utils import timezone

from grader.course import Course
from grader.gradebook import classes, grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.enrolments import update_enrolments
from grader.gradebook.packing import unpack
from grader.gradebook.rules.marks import StudentFacts
from grader.storage.tables import reset_sequences
from grader.storage.upgrades.format_2 import decisions, entries, old_marks, records, server, work
from grader.storage.upgrades.format_2.history import read_history
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.old_tables import OldTables
from grader.storage.upgrades.format_2.people import People
from grader.storage.upgrades.format_2.seen_work import translate_seen_work


def carry_over(
    old: OldTables, folder: Path, course: Course, counted_then: Callable[[StudentFacts], StudentFacts] | None = None
) -> None:
    """Make the old gradebook's class in an empty database. Call it in a transaction.

    `counted_then` narrows a student's facts to those that counted, if that rule was older than format 2's.
    """
    book = classes.create_class(folder, classes.usual_id(course), course)
    last_arrival = old.database.execute("SELECT max(arrival) FROM gradebook_attempt").fetchone()[0]
    # Under another engine, all the work is tried again, and adopted only if no released mark moves or staff agree.
    models.Class.objects.filter(pk=book.id).update(engine=work.OLD_ENGINE, revision=(last_arrival or 0) + 1)
    book.reload()
    with book.writing():
        new, history = NewRows(book), read_history(old)
        released_through = _set_lessons(old, new)
        people = People(old, new, history)
        downloads = work.carry_work(old, new, people, released_through)
        people.add_accounts(downloads.authors, downloads.assignments)
        decisions.carry_decisions(new, people, history)
        entries.carry_entries(old, new, people, history)
        server.carry_server(old, new, people)
        new.write()
        reset_sequences()
        book.reload()
        update_enrolments(book, list(book.enrolments().values_list("id", flat=True)))
        # That has written the grades of those whose details it changed, which is nearly everyone.
        graded = set(models.Grade.objects.values_list("enrolment", flat=True).distinct())
        rest = set(grade_cache.holders_of_grades(book)) - graded
        grade_cache.refresh(book, rest | translate_seen_work(book))
        moves = old_marks.hold_released_marks(book, counted_then)
        entries.name_disputed_attempts()
        _carry_moves(old, book, people, moves)


def _set_lessons(old: OldTables, new: NewRows) -> dict[str, int]:
    """Carry the dates over, and return the last attempt that was released, for each lesson that was."""
    assignments, released_through = models.Assignment.objects, {}
    for lesson, due in (old.setting("due_dates", dict[str, datetime]) or {}).items():
        assignments.filter(id=new.assignment(lesson)).update(due=due)
    for row in old.server_rows("server_schedule"):
        own = assignments.filter(id=new.assignment(row["lesson"]))
        own.update(hidden=bool(row["closed"]), opens=row["opens"])
        if row["released_through"] is not None:
            own.update(released=timezone.now())  # Format 2 did not record when.
            released_through[row["lesson"]] = row["released_through"]
    return released_through


def _carry_moves(old: OldTables, book: Gradebook, people: People, by_upgrade: list[models.Change]) -> None:
    """Record the old moves and then the upgrade's own, and note which of them a command has printed."""
    changes = models.Change.objects
    changes.all().delete()  # Any that are there compare one step of this upgrade with another.
    moves, listed = [unpack(record, records.Move) for _, record in old.rows("move")], old.setting("moves_listed", int)

    def as_changes(some: list[records.Move]) -> list[models.Change]:
        known = ((each, people.by_old_id.get(each.student)) for each in some)
        return [
            models.Change(klass_id=book.id, enrolment_id=number, what=each.what, made=each.made)
            for each, number in known
            if number
        ]

    changes.bulk_create(as_changes(moves[: listed or 0]), batch_size=2000)
    models.Class.objects.filter(pk=book.id).update(changes_listed=changes.aggregate(last=Max("id"))["last"] or 0)
    changes.bulk_create([*as_changes(moves[listed or 0 :]), *by_upgrade], batch_size=2000)
