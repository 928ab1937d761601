"""One student's record, as staff see it: all their marks, and all that lies behind one of them."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from grader.gradebook import comments
from grader.gradebook.decision_text import decisions_about
from grader.gradebook.enrolments import live_accounts
from grader.gradebook.facts import with_joined
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.reports.listings import Listing
from grader.reports.student_view import student_view
from grader.reports.summary import Summary
from grader.results import Place
from grader.server import schedule
from grader.server.access import STAFF, allow
from grader.server.decision_forms import ACTIONS, kinds_for
from grader.server.forms import Form, carried_out, data_of, number_in, say_outcome
from grader.server.models import Draft, Progress
from grader.server.site import Visit
from grader.server.views.lookup import student_numbered


@allow(*STAFF)
def student(request: HttpRequest, here: Visit, number: int) -> HttpResponse:
    book, who = here.book, student_numbered(here, number)
    table = GradeTable(book, students=[who.pk])
    (row,) = table
    # Every lesson has a row here, so that a decision can be made before anything is handed in.
    others = [lesson for lesson in book.course.lessons if lesson.id not in row.cells and not lesson.dropped]
    cells = dict(row.cells)
    if others:
        cells |= GradeTable(book, others, students=[who.pk], count_named=False).rows[0].cells
    family = list(with_joined([who.pk]))
    drafts = Draft.objects.filter(enrolment__in=family, deleted=False).exclude(name__contains=":").order_by("name")
    context = {
        "student": who,
        "table": table,
        "row": row,
        "total": Summary(table).total_of(row),
        "lessons": [(lesson, cells[lesson.id]) for lesson in book.course.lessons if lesson.id in cells],
        "actions": {kind: ACTIONS[kind] for kind in kinds_for(here)},
        "decisions": decisions_about(book, who),
        "suggested": live_accounts()
        .filter(enrolment=who, suggested__status="active")
        .select_related("suggested")
        .last(),
        "checks": Progress.objects.filter(enrolment__in=family).order_by("-checked"),
        "drafts": [(each.name, Listing(each.text)) for each in drafts],
    }
    return render(request, "staff/student.html", context)


@allow(*STAFF)
def feedback(request: HttpRequest, here: Visit, number: int) -> HttpResponse:
    table = GradeTable(here.book, students=[student_numbered(here, number).pk], released="released" in request.GET)
    context = {"view": student_view(table, details_of(table)), "title": here.book.row.title, "layout": "layout.html"}
    return render(request, "feedback.html", context)


class _CommentForm(Form):
    module = forms.CharField()
    seen = forms.CharField()
    line = forms.IntegerField(min_value=1, max_value=10**7)
    text = forms.CharField()


@allow(*STAFF, methods=["GET", "POST"])
def mark(request: HttpRequest, here: Visit, number: int, name: str) -> HttpResponse:
    book, who, lesson = here.book, student_numbered(here, number), schedule.lesson_for(here, name)
    form = _CommentForm(data_of(request))

    def comment() -> str:
        typed = form.cleaned_data
        at = Place(typed["module"], typed["line"])
        comments.comment_on_line(book, who.pk, lesson, at, typed["text"], here.author, seen=typed["seen"])
        return "The comment is saved. They see it once the mark for this code is released."

    def withdraw() -> str:
        comments.withdraw_comment(book, who.pk, number_in(request.POST, "withdraw"))
        return "The comment is withdrawn."

    if "withdraw" in request.POST:
        say_outcome(request, withdraw)
        return redirect(request.path)
    if carried_out(request, form, comment):
        return redirect(request.path)
    table = GradeTable(book, [lesson], students=[who.pk], count_named=False)
    details = details_of(table)
    released = (
        GradeTable(book, [lesson], students=[who.pk], released=True) if book.assignments[lesson.id].released else None
    )
    context = {
        "student": who,
        "lesson": lesson,
        "cell": details.grades.cells[lesson.id],
        "shown": released.rows[0].cells[lesson.id] if released else None,
        "mark": details.marks[lesson.id],
        "files": student_view(table, details).lessons[0].files,
        "digests": {module: comments.code_digest(text) for module, text in details.sources[lesson.id].items()},
        "comments": details.comments[lesson.id],
        "actions": {kind: ACTIONS[kind] for kind in kinds_for(here)},
        "decisions": [each for each in decisions_about(book, who) if lesson.id in each.lessons],
        "form": form,
    }
    return render(request, "staff/mark.html", context, status=400 if form.errors else 200)
