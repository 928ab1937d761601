"""Connecting an LMS, and seeing which marks have not reached it."""

from collections import Counter

from django.contrib import messages
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.models import Enrolment, Grade
from grader.server import sign_ins
from grader.server.access import INSTRUCTOR, allow, within_rate
from grader.server.lti import registration
from grader.server.lti.enrolling import connect, disconnect, fetch_roster
from grader.server.lti.models import Column, Delivery, LmsCourse, LmsUser, Platform
from grader.server.lti.passback import undelivered
from grader.server.site import Visit, person_of

_MOST_LISTED = 500
_MOST_NAMED = 50


@allow(INSTRUCTOR, methods=["GET", "POST"])
def connections(request: HttpRequest, here: Visit) -> HttpResponse:
    book, places = here.book, sign_ins.places_open_to(request, person_of(request))
    taught = {each.klass_id for each in places if each.role == INSTRUCTOR}
    if request.method == "POST":
        try:
            messages.success(request, _act(request, here, taught))
            return redirect(here.url("lti"))
        except UserError as error:
            messages.error(request, str(error))
    connected = Q(column__course__klass=book.id, column__course__approved=True)
    deliveries = Delivery.objects.filter(connected)
    waiting = deliveries.filter(Q(wanted="") | ~Q(wanted=F("sent")))
    listed = waiting.select_related("column", "user__enrolment").order_by("-problem", "-sent", "held")
    columns = Column.objects.filter(course__klass=book.id).exclude(url="")
    context = {
        "fields": registration.FIELDS,
        "typed": request.POST,
        "platforms": Platform.objects.filter(classes=book.id).order_by("id"),
        "needs_code": registration.shared_platforms(book.id, taught).exists(),
        "courses": registration.courses_for(book.id, taught).select_related("platform").order_by("id"),
        "columns": columns.select_related("course").order_by("course", "lesson"),
        "arrived": deliveries.count() - waiting.count(),
        "on_the_way": undelivered().filter(connected).count(),
        "held": deliveries.filter(wanted="").count(),
        "doubled": _doubled(book),
        "unlinked": _unlinked(book),
        "waiting": listed[:_MOST_LISTED],
    }
    return render(request, "staff/lti.html", context, status=400 if request.method == "POST" else 200)


def _doubled(book: Gradebook) -> list[str]:
    columns = Column.objects.filter(course__klass=book.id, course__approved=True).values_list("course", "lesson")
    return sorted({lesson for (_, lesson), count in Counter(columns).items() if count > 1})


def _unlinked(book: Gradebook) -> QuerySet[Enrolment]:
    """Select those with work here whom no connected course has."""
    known = LmsUser.objects.filter(course__klass=book.id, course__approved=True, is_staff=False, has_left=False)
    joined = known.exclude(enrolment__joined_to=None).values("enrolment__joined_to")
    with_work = Grade.objects.filter(enrolment__klass=book.id, has_work=True).values("enrolment")
    others = book.students().exclude(id__in=known.values("enrolment")).exclude(id__in=joined)
    return others.filter(id__in=with_work).order_by("username")


def _act(request: HttpRequest, here: Visit, taught: set[str]) -> str:
    book, form = here.book, request.POST
    action, _, number = form.get("do", "").partition(" ")
    id = int(number) if number.isdecimal() and len(number) < 18 else 0
    connected = LmsCourse.objects.filter(klass=book.id, approved=True)
    match action:
        case "register":
            registration.register(book.id, taught, form)
            return "It is registered. Now open the tool once from your course in the LMS, and approve that course here."
        case "approve":
            connect(book, course := get_object_or_404(registration.courses_for(book.id, taught), id=id))
            return f"{course.title} is connected."
        case "code":
            within_rate(request, "10/minute", "approval codes", book.id)
            connect(book, course := registration.course_with_code(book.id, form.get("code", "")))
            return f"{course.title} is connected."
        case "disconnect":
            disconnect(book, course := get_object_or_404(connected, id=id))
            return f"{course.title} is disconnected, and its staff are signed out."
        case "roster":
            count, gone = fetch_roster(book, get_object_or_404(connected, id=id))
            more = f" and {len(gone) - _MOST_NAMED} more" * (len(gone) > _MOST_NAMED)
            names = ", ".join(map(str, gone[:_MOST_NAMED]))
            left = f" These have left, and their work is kept: {names}{more}." * bool(gone)
            return f"Students on the roster: {count}.{left}"
        case "forget":
            with book.writing():
                get_object_or_404(Column, id=id, course__klass=book.id).delete()
            return "That column is forgotten."
        case "retry":
            here.site.passback.try_again_now(book.id)
            return "Marks that have not arrived are being sent again."
    raise UserError("Choose one of the buttons.")
