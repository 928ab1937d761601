"""A student's own pages: their lessons and marks."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from grader.course import Lesson
from grader.gradebook.grade_rows import Cell
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.gradebook.regrades import items_of
from grader.reports.student_view import student_view
from grader.server import schedule
from grader.server.access import EVERYONE, STUDENT, allow
from grader.server.lesson_pages import introduction
from grader.server.models import Progress
from grader.server.present_files import PresentFiles
from grader.server.receipts import Listed, receipts
from grader.server.site import Visit


@dataclass(frozen=True)
class Card:
    """One lesson in a member's list of them."""

    lesson: Lesson
    is_open: bool
    opens: datetime | None
    due: datetime | None
    has_closed: bool
    is_excused: bool
    progress: Progress | None  # their latest check, if their files are still those that it was of
    is_begun: bool
    handed_in: Listed | None  # the latest that may hold work
    is_empty: bool  # Their latest hand-in holds none.
    mark: Cell | None
    has_newer_work: bool

    @property
    def is_overdue(self) -> bool:
        is_owed = not (self.handed_in or self.lesson.dropped or self.lesson.optional or self.is_decided)
        return self.is_open and is_owed and self.due is not None and self.due < timezone.now()

    @property
    def is_decided(self) -> bool:
        return self.is_excused or (self.mark is not None and self.mark.overridden)

    @property
    def passes(self) -> bool:
        return self.progress is not None and 0 < self.progress.passed == self.progress.parts

    @property
    def is_to_do(self) -> bool:
        is_settled = self.handed_in or self.lesson.dropped or self.has_closed or self.is_decided
        return self.is_open and not is_settled


def _released(here: Visit) -> GradeTable:
    return GradeTable(here.book, students=[here.member.student_number], released=True)


@allow(*EVERYONE)
def lessons(request: HttpRequest, here: Visit) -> HttpResponse:
    member, book, now = here.member, here.book, timezone.now()
    dates = schedule.dates_for(here, book.course.lessons)
    progress = {each.lesson: each for each in Progress.objects.filter(enrolment=member.student_number)}
    listed, table = receipts(here), _released(here)
    marks = table.rows[0].cells if table.lessons and not member.is_staff else {}
    files = PresentFiles(here, listed)
    cards = []
    for id, lesson in book.lessons.items():
        opens, (due, closes, is_excused) = None if book.assignments[id].hidden else book.policy(id).opens, dates[id]
        is_open, has_closed = member.is_staff or book.is_open(id), closes is not None and closes < now
        own = [each for each in listed if each.lesson == id]
        checked, handed_in = progress.get(id), next((each for each in own if not each.is_empty), None)
        is_begun = bool(checked) or lesson.file in files.saved or bool(files.in_project(lesson))
        has_newer_work = files.differ_from(handed_in, lesson) or files.borrow_newer_work(handed_in, checked)
        checked = checked if checked and files.are_those_of(checked) else None
        work = checked, is_begun, handed_in, bool(own) and own[0].is_empty, marks.get(id), has_newer_work
        cards.append(Card(lesson, is_open, opens, due, has_closed, is_excused, *work))
    to_do = (card for card in cards if card.is_to_do)
    upcoming = min(to_do, key=lambda card: card.lesson.optional and not card.is_begun, default=None)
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
    later = {each.lesson for each in receipts(here) if (each.lesson, each.number) not in shown}
    if waiting := [lesson.id for lesson in table.lessons if lesson.id in later]:
        messages.info(
            request, f"Your latest work on {', '.join(waiting)} came after the release, and is not shown yet."
        )
    items = [(lesson, item) for lesson, mark in own.marks.items() for item in items_of(mark)]
    context = {"view": student_view(table, own), "items": items, "title": here.book.row.title, "typed": request.POST}
    return render(request, "released.html", context | {"layout": "layout.html"}, status=status)
