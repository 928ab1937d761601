"""Works out which marks each LMS should have, and why any is held back."""

from datetime import datetime
from typing import NamedTuple

from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.grade_rows import StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.models import Submission
from grader.results import as_mark
from grader.server.lti.models import Column, Delivery, LmsCourse, LmsUser

_WITHDRAWN = "The lesson is not released, or is dropped."


class Owed(NamedTuple):
    """A mark, or why there is none."""

    wanted: str = ""
    held: str = ""
    submission: int | None = None


def bring_up_to_date(book: Gradebook) -> None:
    """Record what each of the class's connected courses should have now."""
    lessons = [each for each in book.course.lessons if book.assignments[each.id].released and not each.dropped]
    users = LmsUser.objects.filter(course__klass=book.id, course__approved=True, is_staff=False, has_left=False)
    rows = list(users.values_list("id", "course", "enrolment", "enrolment__joined_to"))
    for lesson in lessons:
        table = GradeTable(book, [lesson], released=True)
        owed = {row.student.number: _owed(row, lesson.id) for row in table}
        for course in LmsCourse.objects.filter(klass=book.id, approved=True):
            theirs = {
                user: owed.get(joined_to or own, Owed(held="They were dropped from the class."))
                for user, within, own, joined_to in rows
                if within == course.pk
            }
            columns = list(Column.objects.filter(course=course, lesson=lesson.id))
            for column in columns or [Column.objects.create(course=course, lesson=lesson.id)]:
                _record(book, column, theirs)
    closed = Delivery.objects.filter(column__course__klass=book.id).exclude(column__lesson__in=[x.id for x in lessons])
    if (closed := closed.exclude(held=_WITHDRAWN)).exists():
        closed.update(wanted="", held=_WITHDRAWN, problem="")


def _owed(row: StudentGrades, lesson: str) -> Owed:
    cell = row.cells[lesson]
    if cell.excused:
        return Owed(held="They are excused, which LTI cannot say. Excuse them in the LMS.")
    if row.flags:
        return Owed(held=f"It is flagged. {row.flags[0]}")
    if row.awaiting:
        return Owed(held="A written answer awaits its mark.")
    if cell.status == "not_due":
        return Owed(held="It is not due for them yet.")
    # They may have used their extension since the release, so an untouched starter is not yet a 0.
    is_unused = cell.extended and not (cell.has_work or cell.score or cell.overridden or cell.accepted)
    if row.handed_in_nothing or not row.has_total or (is_unused and not row.total_overridden):
        return Owed(held="They had handed in nothing at the release. To send a 0, set their mark.")
    return Owed(f"{as_mark(row.score)} / {as_mark(row.max_score)}", submission=cell.submission)


def _times(book: Gradebook, lesson: str, submissions: list[int]) -> dict[int, datetime]:
    """Return when each piece of work came, where that is known, since Canvas would otherwise call it late."""
    policy = book.policy(lesson)
    return {
        number: policy.in_zone(time)
        for batch in batches(submissions, 900)
        for number, time in Submission.objects.filter(id__in=batch).values_list("id", "attempt__time")
        if time and (time.tzinfo or book.zone_name)
    }


def _record(book: Gradebook, column: Column, owed: dict[int, Owed]) -> None:
    present = {row[0]: row[1:] for row in Delivery.objects.filter(column=column).values_list("user", "wanted", "held")}
    changed = {user: each for user, each in owed.items() if present.get(user) != (each.wanted, each.held)}
    times = _times(book, column.lesson, [each.submission for each in changed.values() if each.submission])
    Delivery.objects.bulk_create(
        (
            Delivery(user_id=user, column=column, wanted=x.wanted, held=x.held, handed_in=times.get(x.submission or 0))
            for user, x in changed.items()
        ),
        update_conflicts=True,
        update_fields=["wanted", "held", "handed_in", "problem", "failures", "retry_at"],
        unique_fields=["user", "column"],
    )
