"""Handing in from a lesson's page, and looking at what was handed in."""

import io
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.attempt_files import AttemptFiles, files_of
from grader.gradebook.models import Submission
from grader.server import drafts, receipts, schedule, work
from grader.server.access import EVERYONE, STUDENT, allow
from grader.server.present_files import PresentFiles
from grader.server.project_files import beyond_the_editor
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.server.views.files import as_zip
from grader.source.files import EARLIER_HAND_INS, File, Unreadable

as_summary = allow(STUDENT, rate="120/minute", budget="receipts")


class _HandIn(work.Files):
    revisions: dict[work.Text, int] = {}  # noqa: RUF012 (A Struct copies its defaults.)


def listing(request: HttpRequest, here: Visit, lesson: Lesson) -> str:
    """Return the part of a lesson's page that lists its receipts."""
    listed = receipts.receipts(here, lesson)
    latest = next((each for each in listed if not each.is_empty), None)
    is_edited = latest and PresentFiles(here, listed).differ_from(latest, lesson)
    return render_to_string("receipts.html", {"receipts": listed, "lesson": lesson, "is_edited": is_edited}, request)


def _said(here: Visit, receipt: work.Receipt) -> str:
    time = in_words(receipt.received_at, here.book.zone)
    return f"Received on {time}. Your receipt is number {receipt.receipt}. {receipt.late or ''}".strip()


@work.as_hand_in(max_kb=work.MAX_CODE_KB)
def hand_in(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson, sent = schedule.lesson_for(here, name), work.body_of(request, _HandIn)
    at, earlier = datetime.now(UTC), beyond_the_editor(here, lesson) if lesson.is_project else {}
    receipt = work.hand_in_from_editor(here, lesson, sent.files, sent.revisions, earlier, at)
    return JsonResponse({"html": listing(request, here, lesson), "said": _said(here, receipt)}, status=201)


@work.as_hand_in(max_kb=work.MAX_UPLOAD_KB)
def upload(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    at, lesson = datetime.now(UTC), schedule.lesson_for(here, name)
    files = [
        File(PurePosixPath(str(each.name)), each.size or 0, partial(io.BytesIO, each.read()))
        for each in request.FILES.getlist("files")
    ]
    if not files:
        raise UserError("No file was chosen, so nothing was handed in.")
    receipt, (changed, left_out) = work.hand_in_upload(here, lesson, files, at)
    opened = f"The editor now has its {', '.join(changed)}, and what was there is among the earlier versions."
    effect = opened if changed else "Your files in the editor are as they were."
    if left_out:
        effect += f" The editor cannot hold {', '.join(left_out)}, so check and hand in this work only by uploading it."
    messages.info(request, f"{_said(here, receipt)} Read what was found in it, under your code. {effect}")
    return redirect(f"{here.url('lesson', lesson.id)}#receipts")


def summary_named(here: Visit, name: str, number: int) -> tuple[Lesson, receipts.Summary]:
    """Summarise one of the member's own hand-ins, by its lesson and its receipt."""
    lesson = schedule.lesson_for(here, name)
    own = receipts.own_submissions(here).filter(attempt=min(number, 2**62), assignment=here.book.assignments[lesson.id])
    if not (submission := own.first()):
        raise Http404
    return lesson, receipts.summary_of(here, submission, lesson)


@as_summary
def summary(request: HttpRequest, here: Visit, name: str, number: int) -> JsonResponse:
    lesson, found = summary_named(here, name, number)
    return JsonResponse({"html": render_to_string("found.html", {"summary": found, "lesson": lesson}, request)})


def _contents(kept: AttemptFiles, folder: str = "") -> dict[str, bytes]:
    files = {}
    for file in (*kept.saved, *kept.handed_in):
        with suppress(Unreadable):
            files[f"{folder}{file.path}"] = file.read()
    return files


@allow(*EVERYONE, rate="120/minute")
def attempt_files(request: HttpRequest, here: Visit, number: int) -> FileResponse:
    visible = Submission.objects.all() if here.member.is_staff else receipts.own_submissions(here)
    if not visible.filter(attempt=min(number, 2**62), attempt__klass=here.book.id).exists():
        raise Http404
    return as_zip(f"attempt-{number}.zip", _contents(files_of([number])[number]))


@allow(*EVERYONE, rate="10/minute")
def my_files(request: HttpRequest, here: Visit) -> FileResponse:
    """Give what is in the editor, and each lesson's latest hand-in as it came."""
    files: dict[str, str | bytes] = {**drafts.files_of(here.member), **drafts.labs_of(here.member)}
    latest = {each.lesson: each.number for each in reversed(receipts.receipts(here))}
    for number, kept in files_of(list(latest.values())).items():
        files |= _contents(kept, f"{EARLIER_HAND_INS}{number}/")
    return as_zip("my-files.zip", files)
