"""The class as a whole: the staff's first page, who is stuck, and the report."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from grader.gradebook import models, regrades
from grader.gradebook.class_record import OF_PRESENT_STUDENTS
from grader.gradebook.grade_table import MarksTable
from grader.reports import similar_code
from grader.reports.pages import report_context
from grader.reports.summary import Summary
from grader.server.access import EVERYONE, STAFF, allow
from grader.server.backlog import waiting_in
from grader.server.progress import live_class
from grader.server.sign_ins import unexpired_links
from grader.server.site import Visit
from grader.server.views import students
from grader.server.views.assignments import has_unreleased

_CELLS_IN_ONE_REPORT = 10_000  # In a larger class, the report has the mistakes of one lesson at a time.


@allow(*EVERYONE)
def home(request: HttpRequest, here: Visit) -> HttpResponse:
    if not here.member.is_staff:
        return students.lessons(request, here)
    book, summary = here.book, Summary(MarksTable(here.book))
    waiting = book.students().filter(person__last_login=None)
    numbers = [book.assignments[each.id].pk for each in summary.table.lessons if each.asked]
    unmarked = models.GradeAnswer.objects.filter(OF_PRESENT_STUDENTS, assignment__in=numbers, score=None)
    has_dates = any(book.policy(id).due for id in book.lessons) or any(
        x.hidden or x.opens for x in book.assignments.values()
    )
    context = {
        "size": len(summary.table.students),
        "flagged": len(summary.flagged),
        "unmarked": unmarked.values("enrolment").distinct().count(),
        "requests": regrades.requests(book).filter(reply=None).count(),
        "being_graded": waiting_in(book).count(),
        "to_release": [
            x.id for x in summary.table.lessons if book.counts(x, summary.table.now) and has_unreleased(book, x.id)
        ],
        "has_dates": has_dates,
        "not_signed_in": waiting.count(),
        "without_link": waiting.exclude(id__in=unexpired_links().values("enrolment")).count(),
        "proposal": models.Proposal.objects.filter(klass=book.id).first(),
        "course_error": here.site.watcher.errors.get(book.id),
        "judge_problem": here.site.judges.problem(book.written),
        "summary": summary,
    }
    return render(request, "staff/home.html", context)


@allow(*STAFF)
def live(request: HttpRequest, here: Visit) -> HttpResponse:
    context = {"live": live_class(here.book), "waiting": waiting_in(here.book).count()}
    return render(request, "staff/live.html", context)


@allow(*STAFF, rate="120/minute")
def report(request: HttpRequest, here: Visit) -> HttpResponse:
    table = MarksTable(here.book)
    chosen = [lesson for lesson in table.lessons if lesson.id == request.GET.get("lesson")]
    is_small = len(table.students) * len(table.lessons) <= _CELLS_IN_ONE_REPORT
    lessons = chosen or (table.lessons if is_small else (table.counted or table.lessons)[-1:])
    context = report_context(table, lessons, partial(here.url, "student"))
    return render(request, "staff/report.html", context | {"chosen": lessons, "is_small": is_small})


@allow(*STAFF, methods=["GET", "POST"], rate="120/minute")
def similar(request: HttpRequest, here: Visit) -> HttpResponse:
    book, comparisons = here.book, here.site.comparisons
    if request.method == "POST":
        comparisons.ask(book.id)
        return redirect(here.url("similar"))
    is_running = book.id in comparisons.asked
    last, pairs = similar_code.last_comparison(book)
    students = book.students().in_bulk({number for pair in pairs for number in pair.students})
    context = {
        "last": last,
        "pairs": pairs,
        "is_current": last is not None and last.work == similar_code.work_digest(book),
        "is_running": is_running,
        "has_failed": book.id in comparisons.failed and not is_running,
        "names": {number: each.display_name for number, each in students.items()},
        "link": partial(here.url, "student"),
    }
    return render(request, "staff/similar.html", context)
