"""Runs a lesson's labs and a student's own lines in their live interpreter. The page asks how each is getting on."""

import base64
from functools import partial
from typing import Annotated

from django.http import HttpRequest, JsonResponse
from django.template.loader import render_to_string
from markupsafe import Markup
from msgspec import Meta, Struct

from grader.course import Lesson
from grader.protocol.cells import Plotted, Source, Tabled
from grader.publish.notebooks import widgets
from grader.server import drafts, schedule, work
from grader.server.access import EVERYONE, Refused, allow
from grader.server.forms import number_in
from grader.server.lesson_pages import lesson_page
from grader.server.site import Visit
from grader.workers.cells import Cell
from grader.workers.interpreter import Run
from grader.workers.tasks import Interpret
from grader.workers.transcript import Drawn, Output

_QUICK_SECONDS = 0.3  # A cell that ends this soon is answered in the request that started it.


class _Source(Struct):
    name: Annotated[str, Meta(pattern=r"\A[\w ]{1,30}\Z")]
    text: work.Text


class _Asked(Struct):
    cell: _Source
    above: Annotated[list[_Source], Meta(max_length=1000)] = []
    files: Annotated[dict[work.Text, work.Text], Meta(max_length=drafts.MAX_FILES)] = {}
    is_after_file: bool = False  # The cell can use the names in the lesson's own file.


def _modules(here: Visit, open_lessons: list[Lesson], files: dict[str, str]) -> dict[str, str]:
    """Return all that a cell can import. A lesson that the student has not touched has its starter."""
    course = here.book.course
    texts = {name: text for each in open_lessons for name, text in drafts.starting_texts(course, each).items()}
    texts |= drafts.modules_of(here.member) | files
    closed = {each.file for each in course.lessons} - {each.file for each in open_lessons}
    return {
        name[:-3]: text
        for name, text in texts.items()
        if name.endswith(".py") and name not in closed and "/" not in name
    }


@work.as_check
def run(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    site, course, lesson = here.site, here.book.written, schedule.lesson_for(here, name)
    asked, open_lessons = work.body_of(request, _Asked), schedule.lessons_for(here)
    source, *above = (Source(each.name, each.text) for each in (asked.cell, *asked.above))
    preamble = f"from grader.notebook import draw\nfrom {lesson.module} import *" if asked.is_after_file else ""
    cell = Cell(source, _modules(here, open_lessons, asked.files), above, preamble)
    task = Interpret(course.lesson(lesson.id), frozenset(x.id for x in open_lessons), str(site.models.folder))
    started = Run(cell, site.models.needed_by(source.text, lesson))
    id = site.interpreters.add(str(here.member.pk), course.root, task, partial(site.judges.fork, course), started)
    if not started.waits_for:
        started.ended.wait(_QUICK_SECONDS)
    return _report(here, lesson, id, started, 0)


@allow(*EVERYONE, methods=["GET", "POST"])
def follow(request: HttpRequest, here: Visit, name: str, id: str) -> JsonResponse:
    """Say what a cell has shown from some output on. A POST also stops it, or the `earlier` cells."""
    lesson, interpreters = schedule.lesson_for(here, name), here.site.interpreters
    if not (found := interpreters.find(str(here.member.pk), id)):
        raise Refused(404, "The server has restarted or forgotten this run. Run it again.")
    if request.method == "POST":
        interpreters.stop(str(here.member.pk), id, earlier="earlier" in request.GET)
    return _report(here, lesson, id, found, number_in(request.GET, "start"))


@allow(*EVERYONE, methods=["POST"], rate="30/minute")
def restart(request: HttpRequest, here: Visit, name: str) -> JsonResponse:
    here.site.interpreters.restart(str(here.member.pk), schedule.lesson_for(here, name).id)
    return JsonResponse({})


def _report(here: Visit, lesson: Lesson, id: str, run: Run, start: int) -> JsonResponse:
    has_ended = run.ended.is_set()  # This is read first, so that no output of an ended run is left out.
    outputs, known = run.outputs, lesson_page(here, lesson).figures
    return JsonResponse(
        {
            "id": id,
            "outputs": [_html(each, known) for each in outputs[start:]],
            # Printing may go on in the last output, so the page asks for that one again.
            "start": len(outputs) - (bool(outputs) and not isinstance(outputs[-1], Drawn | Plotted | Tabled)),
            "notice": run.notice,
            "waiting": _why_waiting(run),
            "is_behind_own": run.waits_for == "earlier cell",
            "has_ended": has_ended,
            "failure": run.error,
        }
    )


def _why_waiting(run: Run) -> str:
    place = f" You are number {run.place} in the queue." if run.place else ""
    return {
        "": "",
        "model": f"The server is fetching {' and '.join(run.models)}, which it does only once.",
        "earlier cell": "Waiting for your earlier cell to finish.",
        "turn": f"Waiting for a turn, since others are running theirs.{place}",
        "memory": f"Waiting for memory, since others have models loaded.{place}",
    }[run.waits_for]


def _html(output: Output, known: list[str]) -> str:
    match output:
        case Drawn(name, props) if name in known:
            return widgets.element(name, props)
        case Drawn():
            return Markup("<p>This lesson's page can draw only: {}.</p>").format(", ".join(known) or "nothing")
        case Plotted(png):
            address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            return f'<img alt="The figure that this cell drew" src="{address}">'
        case Tabled():
            return render_to_string("table.html", {"table": output})
    return Markup('<pre tabindex="0">{}</pre>').format(output.text)
