"""What a lesson's page asks for as the student works. Answers carry HTML that is ready to show."""

import io
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from markupsafe import Markup
from msgspec import Meta, Struct

from grader.errors import UserError
from grader.publish.notebooks import widgets
from grader.server import drafts, schedule, work
from grader.server.access import EVERYONE, allow
from grader.server.lesson_pages import lesson_page
from grader.server.models import Snapshot
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.server.verdicts import verdict_of
from grader.source.files import File


class _Run(Struct):
    cells: Annotated[list[work.Text], Meta(min_length=1, max_length=50)]
    files: dict[str, work.Text] = {}


class _Save(Struct):
    name: str
    text: work.Text
    base: int
    keep_old: bool = False


def _shown(request: HttpRequest, template: str, status: int = 200, said: str = "", **context: object) -> JsonResponse:
    return JsonResponse({"html": render_to_string(template, context, request), "said": said}, status=status)


@work.as_check
def check(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson = schedule.lesson_for(here, name)
    verdict = verdict_of(work.check(here, lesson, work.body_of(request, work.Files).files))
    return _shown(request, "verdict.html", said=verdict.headline, verdict=verdict, can_hand_in=not here.member.is_staff)


@work.as_check
def run(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson, asked = schedule.lesson_for(here, name), work.body_of(request, _Run)
    output, known = work.run(here, lesson, asked.files, asked.cells), lesson_page(here, lesson).figures
    unknown = f"This lesson's page can draw only: {', '.join(known)}."
    figures = [Markup(widgets.element(each, props)) if each in known else unknown for each, props in output.figures]
    return _shown(request, "output.html", output=output, figures=figures)


@work.as_hand_in(max_kb=work.MAX_CODE_KB)
def hand_in(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson = schedule.lesson_for(here, name)
    receipt = work.hand_in_texts(here, lesson, work.body_of(request, work.Files).files)
    return _shown(request, "receipts.html", 201, _said(here, receipt), receipts=work.receipts(here, lesson))


def _said(here: Visit, receipt: work.Receipt) -> str:
    files, time = ", ".join(receipt.files), in_words(receipt.received_at, here.book.zone)
    return f"Handed in {files} on {time}. Your receipt is number {receipt.receipt}."


@work.as_hand_in(max_kb=work.MAX_UPLOAD_KB)
def upload(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    at, lesson = datetime.now(UTC), schedule.lesson_for(here, name)
    files = [
        File(PurePosixPath(str(each.name)), each.size or 0, partial(io.BytesIO, each.read()))
        for each in request.FILES.getlist("files")
    ]
    if not files:
        raise UserError("No file was chosen, so nothing was handed in.")
    messages.success(request, _said(here, work.hand_in_upload(here, lesson, files, at)))
    return redirect(here.url("lesson", lesson.id))


@allow(*EVERYONE, methods=["POST"], max_kb=256, rate="600/minute")
def save(request: HttpRequest, here: Visit) -> JsonResponse:
    asked = work.body_of(request, _Save)
    try:
        draft = drafts.save(here.member, asked.name, asked.text, asked.base, asked.keep_old)
    except drafts.Conflict as conflict:
        return JsonResponse({"text": conflict.draft.text, "revision": conflict.draft.revision}, status=409)
    return JsonResponse({"revision": draft.revision})


@allow(*EVERYONE, rate="120/minute")
def history(request: HttpRequest, here: Visit) -> JsonResponse:
    name = drafts.check_name(request.GET.get("name", ""))
    snapshots = Snapshot.objects.filter(draft__enrolment=here.member, draft__name=name).order_by("-id")
    return JsonResponse(
        {
            "versions": [
                {"label": f"{in_words(each.made, here.book.zone)}, {each.why}", "text": each.text} for each in snapshots
            ]
        }
    )
