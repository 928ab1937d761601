"""What a lesson's page asks for as the student works. Answers carry HTML that is ready to show."""

from typing import Annotated, Literal

from django.http import Http404, HttpRequest, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from msgspec import Meta, Struct

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.database import atomic
from grader.gradebook.models.fields import storable
from grader.reports.prose import as_html
from grader.server import drafts, schedule, work
from grader.server.access import EVERYONE, allow
from grader.server.editable import MAX_DRAFT_KB
from grader.server.lesson_pages import lesson_page
from grader.server.models import QuizAnswer
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.server.uploads import notebook_draft
from grader.server.verdicts import verdict_of
from grader.server.views import receipts
from grader.source.files import from_texts
from grader.source.written import written_answers

_as_saving = allow(*EVERYONE, methods=["POST"], max_kb=MAX_DRAFT_KB, rate="600/minute", budget="drafts")
_MAX_PREVIEWED = 100_000  # characters of a student's own, in one request


class _Save(Struct):
    name: str
    text: work.Text | None  # None deletes the file.
    base: int


class _Keep(Struct):
    name: str
    text: work.Text
    why: Literal["before it was replaced", "before it was deleted", "from another tab or device"]


class _Preview(Struct):
    sheet: work.Text = ""
    cells: Annotated[list[work.Text], Meta(max_length=2000)] = []


class _Notebook(Struct):
    text: work.Text


class _Choice(Struct):
    question: str
    choice: Annotated[int, Meta(ge=0, lt=100)]


def current_state(request: HttpRequest, here: Visit, lesson: Lesson) -> dict[str, object]:
    """Return all that can change under an open page: the drafts, the receipts, and what handing in now would cost."""
    now = timezone.now()
    terms = schedule.terms_for(here, lesson, now)
    return drafts.for_page(here.member, here.book.course, lesson, lesson_page(here, lesson).labs) | {
        "terms": render_to_string("terms.html", {"terms": terms}, request),
        "changes_in": terms.next_change and terms.next_change.timestamp() - now.timestamp(),
        "receipts": receipts.listing(request, here, lesson),
    }


@allow(*EVERYONE, rate="240/minute")
def state(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    return JsonResponse(current_state(request, here, schedule.lesson_for(here, name)))


@work.as_check
def check(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson = schedule.lesson_for(here, name)
    verdict = verdict_of(work.check(here, lesson, work.body_of(request, work.Files).files))
    context = {"verdict": verdict, "lesson": lesson, "can_hand_in": not here.member.is_staff}
    return JsonResponse({"html": render_to_string("verdict.html", context, request), "said": verdict.headline})


@_as_saving
def save(request: HttpRequest, here: Visit) -> JsonResponse:
    asked = work.body_of(request, _Save)
    try:
        draft = drafts.save(here.member, asked.name, asked.text, asked.base)
    except drafts.Conflict as conflict:
        return JsonResponse({"text": drafts.text_of(conflict.draft), "revision": conflict.draft.revision}, status=409)
    return JsonResponse({"revision": draft.revision})


@_as_saving
def keep(request: HttpRequest, here: Visit) -> JsonResponse:
    asked = work.body_of(request, _Keep)
    drafts.keep(here.member, asked.name, asked.text, asked.why)
    return JsonResponse({})


@allow(*EVERYONE, rate="240/minute")
def history(request: HttpRequest, here: Visit) -> JsonResponse:
    name = drafts.check_name(request.GET.get("name", ""))
    snapshots = drafts.versions_of(draft__enrolment=here.member, draft__name=name)
    versions = [{"label": f"{in_words(x.made, here.book.zone)}, {x.why}", "text": x.text} for x in snapshots]
    return JsonResponse({"versions": versions})


@allow(*EVERYONE, methods=["POST"], max_kb=MAX_DRAFT_KB, rate="120/minute")
def preview(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    """Show an answer sheet's answers as a marker will see them, or a notebook's Markdown cells."""
    lesson, asked = schedule.lesson_for(here, name), work.body_of(request, _Preview)
    given, room, cells = lesson_page(here, lesson).given_cells, _MAX_PREVIEWED, []
    for text in asked.cells:
        room -= 0 if text in given else len(text)
        cells.append(given.get(text) or (as_html(text) if room >= 0 else "<p>This is too long to preview.</p>"))
    sheet = from_texts({here.book.course.answer_sheet(lesson).name: asked.sheet[:_MAX_PREVIEWED]})
    answers = written_answers(sheet, lesson, here.book.course) if asked.sheet else {}
    return JsonResponse({"cells": cells, "answers": {id: as_html(text) for id, text in answers.items()}})


@allow(*EVERYONE, methods=["POST"], max_kb=work.MAX_UPLOAD_KB, rate="30/minute")
def notebook(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    """Turn a notebook from the student's computer into a draft, which their page then saves."""
    lesson, sent = schedule.lesson_for(here, name), work.body_of(request, _Notebook)
    if not lesson.is_notebook:
        raise Http404
    about = notebook_draft, sent.text, here.book.course_as_set, lesson.id
    text = work.result_of(here, lambda service: service.read(str(here.member.pk), *about))
    if text is None or len(text) > MAX_DRAFT_KB * 1024 // 2:
        raise UserError("It cannot be read as a notebook, or its cells are too long for the editor.")
    return JsonResponse({"text": storable(text)})


@allow(*EVERYONE, methods=["POST"], rate="240/minute")
def quiz(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    lesson, asked = schedule.lesson_for(here, name), work.body_of(request, _Choice)
    if asked.question not in lesson_page(here, lesson).quiz_ids:
        raise Http404
    with atomic():
        QuizAnswer.objects.update_or_create(
            {"choice": asked.choice}, enrolment=here.member, lesson=lesson.id, question=asked.question
        )
    return JsonResponse({})
