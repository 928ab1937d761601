"""The API, for `attnlab submit --server` and for scripts. A token stands in for signing in."""

import io
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath

import msgspec
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from grader.errors import UserError
from grader.gradebook.class_list import Directory
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.reports.student_view import without_secrets
from grader.server import schedule, work
from grader.server.access import EVERYONE, Refused, allow
from grader.server.site import Visit, person_of
from grader.server.views.receipts import as_summary, summary_named
from grader.source.files import File


def _json(value: object, status: int = 200) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(value), content_type="application/json", status=status)


@csrf_exempt
@work.as_check
def check(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    lesson = schedule.lesson_for(here, name)
    return _json(work.check(here, lesson, work.body_of(request, work.Files).files))


@csrf_exempt
@work.as_hand_in(max_kb=work.MAX_CODE_KB)
def submit(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    lesson = schedule.lesson_for(here, name)
    return _json(work.hand_in_from_api(here, lesson, work.body_of(request, work.Files).files), 201)


@csrf_exempt
@work.as_hand_in(max_kb=work.MAX_UPLOAD_KB)
def upload(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    at, lesson, data = datetime.now(UTC), schedule.lesson_for(here, name), request.read()
    if not data.startswith(b"PK"):
        raise UserError("The request's body must be a zip, so nothing was handed in.")
    file = File(PurePosixPath("submission.zip"), len(data), partial(io.BytesIO, data))
    return _json(work.hand_in_upload(here, lesson, [file], at)[0], 201)


@as_summary
def receipt(request: HttpRequest, here: Visit, name: str, number: int) -> HttpResponse:
    lesson, found = summary_named(here, name, number)
    return _json(msgspec.structs.asdict(found) | {"said": found.sentences(lesson)})


@allow(*EVERYONE)
def student(request: HttpRequest, here: Visit, who: str) -> HttpResponse:
    member = here.member
    if not member.is_staff:
        is_former_id = who == person_of(request).login and not here.book.enrolments().filter(username=who).exists()
        if not (is_former_id or who in (member.username, (member.joined_to or member).username)):
            raise Refused(403, "A student can see only their own marks.")
        own = details_of(GradeTable(here.book, students=[member.student_number], released=True))
        return _json(without_secrets(own.result))
    try:
        found = Directory(here.book).find(who)
    except UserError:
        raise Http404 from None
    return _json(details_of(GradeTable(here.book, students=[found.pk])).result)
