"""Everything that has been decided in the class, and every mark that has moved."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from grader.gradebook import models
from grader.gradebook.decision_text import decisions_numbered
from grader.server.access import STAFF, allow
from grader.server.site import Visit
from grader.server.views.lookup import page_of


@allow(*STAFF)
def decisions(request: HttpRequest, here: Visit) -> HttpResponse:
    made = models.Adjustment.objects.filter(klass=here.book.id, source__undone=None).order_by("-id")
    page = page_of(request, made.values_list("id", flat=True), 50)
    listed = decisions_numbered(here.book, list(page))
    names = models.Enrolment.objects.in_bulk([each.people[0] for each in listed if len(each.people) == 1])
    return render(request, "staff/history.html", {"page": page, "decisions": listed, "names": names})


@allow(*STAFF)
def changes(request: HttpRequest, here: Visit) -> HttpResponse:
    moved = models.Change.objects.filter(klass=here.book.id).select_related("enrolment").order_by("-id")
    return render(request, "staff/changes.html", {"page": page_of(request, moved)})
