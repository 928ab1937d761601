"""A student's own pages: their lessons, marks and files."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from grader.course import Lesson
from grader.gradebook.attempt_files import files_of
from grader.gradebook.facts import with_joined
from grader.gradebook.grade_rows import Cell
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.gradebook.models import Submission
from grader.gradebook.regrades import items_of
from grader.reports.student_view import student_view
from grader.server import drafts, schedule, work
from grader.server.access import EVERYONE, STUDENT, allow
from grader.server.lesson_pages import introduction
from grader.server.models import Draft, Progress
from grader.server.site import Visit
from grader.server.views.files import as_zip
from grader.source.files import Unreadable


@dataclass(frozen=True)
class Card:
    """One lesson in a member's list of them."""

    lesson: Lesson
    is_open: bool
    opens: datetime | None
    due: datetime | None
    has_closed: bool
    progress: Progress | None
    handed_in: work.Receipt | None
    mark: Cell | None
    edited: datetime | None

    @property
    def has_newer_work(self) -> bool:
        return bool(self.handed_in and self.edited and self.edited > self.handed_in.received_at)

    @property
    def passes(self) -> bool:
        return self.progress is not None and 0 < self.progress.passed == self.progress.parts

    @property
    def is_to_do(self) -> bool:
        is_settled = self.handed_in or self.lesson.dropped or self.has_closed or (self.mark and self.mark.excused)
        return self.is_open and not is_settled


def _released(here: Visit) -> GradeTable:
    return GradeTable(here.book, students=[here.member.student_number], released=True)


@allow(*EVERYONE)
def lessons(request: HttpRequest, here: Visit) -> HttpResponse:
    member, book, now = here.member, here.book, timezone.now()
    dates = schedule.dates_for(here, book.course.lessons)
    progress = {each.lesson: each for each in Progress.objects.filter(enrolment=member.student_number)}
    receipts = {each.lesson: each for each in reversed(work.receipts(here))}
    table = _released(here)
    marks = table.rows[0].cells if table.lessons and not member.is_staff else {}
    saved = dict(Draft.objects.filter(enrolment=member).values_list("name", "saved"))
    cards = []
    for id, lesson in book.lessons.items():
        edits = (saved[name] for name in (lesson.file, book.course.answer_sheet(lesson).name) if name in saved)
        opens, (due, closes) = None if book.assignments[id].hidden else book.policy(id).opens, dates[id]
        is_open, has_closed = member.is_staff or book.is_open(id), closes is not None and closes < now
        own = progress.get(id), receipts.get(id), marks.get(id), max(edits, default=None)
        cards.append(Card(lesson, is_open, opens, due, has_closed, *own))
    to_do = (card for card in cards if card.is_to_do)
    upcoming = min(to_do, key=lambda card: card.lesson.optional and not card.progress, default=None)
    return render(request, "lessons.html", {"cards": cards, "next": upcoming, "introduction": introduction(here)})


@allow(STUDENT)
def marks(request: HttpRequest, here: Visit) -> HttpResponse:
    return marks_page(request, here)


def marks_page(request: HttpRequest, here: Visit, status: int = 200) -> HttpResponse:
    """Show a student their released marks, and the form for a regrade with whatever they had typed in it."""
    if not (table := _released(here)).lessons:
        return render(request, "marks.html", status=status)
    own = details_of(table)
    shown = {
        (id, each.hand_in.attempt) for id, mark in own.marks.items() if mark.counted for each in mark.counted.candidates
    }
    later = {each.lesson for each in work.receipts(here) if (each.lesson, each.receipt) not in shown}
    if waiting := [lesson.id for lesson in table.lessons if lesson.id in later]:
        messages.info(
            request, f"Your latest work on {', '.join(waiting)} came after the release, and is not shown yet."
        )
    items = [(lesson, item) for lesson, mark in own.marks.items() for item in items_of(mark)]
    context = {"view": student_view(table, own), "items": items, "title": here.book.row.title, "typed": request.POST}
    return render(request, "released.html", context | {"layout": "layout.html"}, status=status)


@allow(*EVERYONE)
def my_files(request: HttpRequest, here: Visit) -> FileResponse:
    return as_zip("my-files.zip", drafts.files_of(here.member))


@allow(*EVERYONE, rate="120/minute")
def attempt_files(request: HttpRequest, here: Visit, number: int) -> FileResponse:
    submissions = Submission.objects.filter(attempt=min(number, 2**62), attempt__klass=here.book.id)
    if not here.member.is_staff:
        submissions = submissions.filter(enrolment__in=list(with_joined([here.member.student_number])), withdrawn=False)
    if not submissions.exists():
        raise Http404
    kept, files = files_of([number])[number], {}
    for file in (*kept.saved, *kept.handed_in):
        with suppress(Unreadable):
            files[str(file.path)] = file.read()
    return as_zip(f"attempt-{number}.zip", files)
