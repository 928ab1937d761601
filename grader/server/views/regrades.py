"""Asking for a regrade, and answering."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from grader.errors import UserError
from grader.gradebook import regrades
from grader.gradebook.typed_values import read_signed_points
from grader.server.access import STAFF, STUDENT, allow
from grader.server.forms import number_in
from grader.server.site import Visit
from grader.server.views.lookup import page_of
from grader.server.views.students import marks_page


@allow(STUDENT, methods=["POST"], rate="10/minute")
def ask(request: HttpRequest, here: Visit) -> HttpResponse:
    name, _, item = request.POST.get("item", "").partition("/")
    try:
        if not (lesson := here.book.lessons.get(name)):
            raise UserError("You can ask only about a mark that has been released.")
        regrades.request_regrade(here.book, here.member.student_number, lesson, item, request.POST.get("text", ""))
    except UserError as error:
        messages.error(request, str(error))
        return marks_page(request, here, status=400)
    messages.success(request, "Your request is with the staff. Their answer will appear here.")
    return redirect(here.url("marks"))


@allow(*STAFF, methods=["GET", "POST"])
def requests(request: HttpRequest, here: Visit) -> HttpResponse:
    book, sent = here.book, request.POST
    if request.method == "POST":
        try:
            if (points := read_signed_points(sent.get("points", ""))) < 0:
                raise UserError("An answer only adds points. To lower a mark, set it on the student's page.")
            moved = regrades.answer_request(book, number_in(sent, "request"), sent.get("text", ""), here.author, points)
            messages.success(request, " ".join(["The request is answered.", *moved]))
            return redirect(request.get_full_path())
        except UserError as error:
            messages.error(request, str(error))
    context = {
        "page": page_of(request, regrades.requests(book), 50),
        "questions": {(lesson.id, each.id) for lesson in book.course.lessons for each in lesson.questions},
        "refused": number_in(sent, "request"),
    }
    return render(request, "staff/regrades.html", context, status=400 if sent else 200)
