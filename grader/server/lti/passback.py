"""Sends marks to the LMS. What is owed is in the database, so a restart loses nothing.

One thread sends, always the mark as it now stands, under a rising timestamp. An LMS refuses a score that is older
than the one it has, so a request that timed out and lands late cannot replace a newer mark.
"""

import time
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.exception import LtiException, LtiServiceException
from pylti1p3.grade import Grade
from pylti1p3.lineitem import LineItem
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from grader.course import Lesson
from grader.gradebook.book import Gradebook
from grader.gradebook.models import Class
from grader.server.background import BackgroundLoop
from grader.server.lti.connection import FAILURES, Connector, explain
from grader.server.lti.models import Column, Delivery, LmsCourse
from grader.server.lti.owed import bring_up_to_date

_LEAST_PAUSE_SECONDS = 2
_SHARE_OF_A_CORE = 0.03  # for looking for changed marks, which `attnlab adjust` may make from another process
_LONGEST_UNCHECKED_SECONDS = 60  # A due date can pass with nothing written.
_SENDING_SECONDS = 30  # before the marks are looked at again
_LONGEST_WAIT_SECONDS = 900
_ABOUT_ONE_SCORE = (400, 404, 409, 412, 422)  # Canvas answers 403 when it limits the rate.


def undelivered() -> QuerySet[Delivery]:
    return Delivery.objects.exclude(wanted="").exclude(wanted=F("sent"))


def line_item_for(lesson: Lesson) -> LineItem:
    return LineItem().set_tag(lesson.id).set_label(lesson.heading).set_score_maximum(lesson.max_score)


def _backoff(failures: int) -> float:
    return float(min(2 ** min(failures, 20), _LONGEST_WAIT_SECONDS))


class Passback(BackgroundLoop):
    """The loop that sends every class's released marks."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._resting: dict[int, tuple[int, float]] = {}  # by course: failures in a row, and until when
        self._looked_at: dict[str, tuple[Gradebook, float]] = {}  # by class: as it was then, and when

    def try_again_now(self, class_id: str) -> None:
        undelivered().filter(column__course__klass=class_id).update(retry_at=timezone.now())
        for number in LmsCourse.objects.filter(klass=class_id).values_list("id", flat=True):
            self._resting.pop(number, None)
        self.wake()

    def step(self) -> float:
        began = time.thread_time()
        books = list(map(self._up_to_date, Class.objects.filter(lmscourse__approved=True).distinct()))
        pause = (time.thread_time() - began) / _SHARE_OF_A_CORE
        for book in books:
            for course in LmsCourse.objects.filter(klass=book.id, approved=True).select_related("platform"):
                if self._resting.get(course.pk, (0, 0.0))[1] <= time.monotonic() and not self._send_some(book, course):
                    pause = 0
        return max(pause, _LEAST_PAUSE_SECONDS)

    def _up_to_date(self, row: Class) -> Gradebook:
        """Work out a class's marks again, if it has changed or has not been looked at for a while."""
        book, when = self._looked_at.get(row.pk, (None, 0.0))
        if book is None or book.row.revision != row.revision or time.monotonic() > when + _LONGEST_UNCHECKED_SECONDS:
            bring_up_to_date(book := Gradebook(self._folder, row))
            self._looked_at[row.pk] = book, time.monotonic()
        return book

    def _send_some(self, book: Gradebook, course: LmsCourse) -> bool:
        """False if it had to stop with marks still to send."""
        due = undelivered().filter(column__course=course, column__course__approved=True, retry_at__lte=timezone.now())
        # One that the LMS chokes on must not stand in front of the rest.
        numbers = list(due.order_by("failures", "id").values_list("id", flat=True))
        if not numbers:
            return True
        until = time.monotonic() + _SENDING_SECONDS
        with closing(Connector(course.platform, self._folder)) as connector:
            offered: Any = {"scope": course.scopes.split(), "lineitems": course.columns_url or None}
            service = AssignmentsGradesService(connector, offered)
            for number in numbers:
                if self.woken.is_set() or time.monotonic() > until:  # A release may have been withdrawn.
                    return False
                for delivery in due.filter(id=number).select_related("column__course", "user"):
                    try:
                        self._send(book, service, delivery)
                    except FAILURES as failure:
                        if not self._note(course, delivery, failure):
                            return True
                    else:
                        self._resting.pop(course.pk, None)
        return True

    def _send(self, book: Gradebook, service: AssignmentsGradesService, delivery: Delivery) -> None:
        url = delivery.column.url or self._find_column(book, service, delivery.column)
        # Moodle compares whole seconds.
        stamp = max(timezone.now(), delivery.stamped + timedelta(seconds=1) if delivery.stamped else timezone.now())
        row = Delivery.objects.filter(id=delivery.pk)
        row.update(sent="", stamped=stamp)  # With no answer, we will not know which mark it has.
        given, out_of = map(float, delivery.wanted.split("/"))
        grade = Grade().set_score_given(given).set_score_maximum(out_of).set_user_id(delivery.user.subject)
        grade.set_activity_progress("Completed").set_grading_progress("FullyGraded")
        grade.set_timestamp(stamp.isoformat(timespec="milliseconds"))
        if delivery.handed_in:
            grade.set_submitted_at(delivery.handed_in.isoformat(timespec="milliseconds"))
        if delivery.column.course.is_canvas:  # It would count each score as an attempt, of which there may be a limit.
            is_new = bool(delivery.handed_in and not delivery.stamped)
            about: Any = {"https://canvas.instructure.com/lti/submission": {"new_submission": is_new}}
            grade.set_extra_claims(about)
        service.put_grade(grade, LineItem().set_id(url))
        row.update(sent=delivery.wanted, problem="", failures=0)

    def _find_column(self, book: Gradebook, service: AssignmentsGradesService, column: Column) -> str:
        wanted = line_item_for(book.lessons[column.lesson])
        may_look = column.course.columns_url and service.can_read_lineitem()
        # A link that was changed to another lesson keeps its old tag.
        taken = set(Column.objects.filter(course=column.course).values_list("url", flat=True))
        found = may_look and service.find_lineitem_satisfying(
            lambda item: item.get("tag") == column.lesson and item.get("id") not in taken
        )
        if not found and not (may_look and service.can_create_lineitem()):
            raise LtiException("The LMS has no column for this lesson. Add a graded link to it, and open that once.")
        url = (found or service.create_lineitem(wanted)).get_id()
        if not url:
            raise LtiException("The LMS gave no address for this lesson's column.")
        Column.objects.filter(id=column.pk).update(url=url)
        return url

    def _note(self, course: LmsCourse, delivery: Delivery, failure: Exception) -> bool:
        """Whether the next score may still get through."""
        failures, problem = delivery.failures + 1, explain(failure)
        retry_at = timezone.now() + timedelta(seconds=_backoff(failures))
        Delivery.objects.filter(id=delivery.pk).update(problem=problem, failures=failures, retry_at=retry_at)
        answer = failure.response if isinstance(failure, LtiServiceException) else None
        if answer is None and isinstance(failure, LtiException):
            return True
        if answer is not None and answer.status_code in _ABOUT_ONE_SCORE and answer.url != course.platform.token_url:
            return True
        in_a_row = self._resting.get(course.pk, (0, 0.0))[0] + 1
        wait = _backoff(in_a_row)
        with suppress(InvalidHeader):
            wait = max(
                wait, Retry().parse_retry_after(answer.headers.get("Retry-After", "") if answer is not None else "")
            )
        self._resting[course.pk] = in_a_row, time.monotonic() + wait
        return False
