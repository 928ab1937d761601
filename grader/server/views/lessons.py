"""A lesson's page, and the files that go with it."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import patch_cache_control

from grader.course.files import within
from grader.course.projects import given_paths, handout_of
from grader.course.provided import provided_files
from grader.course.starters import starter_of
from grader.gradebook.models import Class
from grader.server import drafts, schedule
from grader.server.access import EVERYONE, allow
from grader.server.lesson_pages import lesson_page
from grader.server.models import QuizAnswer
from grader.server.site import Visit
from grader.server.views.files import as_zip
from grader.server.views.workspace import current_state


@allow(*EVERYONE)
def page(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    member, book = here.member, here.book
    lesson = schedule.lesson_for(here, name)
    made, open_lessons = lesson_page(here, lesson), schedule.lessons_for(here)
    state = current_state(request, here, lesson)
    quiz = QuizAnswer.objects.filter(enrolment=member, lesson=lesson.id).values_list("question", "choice")
    given = list(given_paths(book.course, lesson)) if lesson.is_project else []
    context = {
        "lesson": lesson,
        "page": made,
        "dates": schedule.dates_for(here, [lesson])[lesson.id],
        "now": timezone.now(),
        "following": open_lessons[open_lessons.index(lesson) + 1 :][:1],
        "has_self_check": book.written.has_self_check(lesson),
        "state": state,
        "given": given,
        "workspace": {
            "place": member.pk,
            "stores": [f"place-{member.pk}", _former_store(here)],
            "lesson": here.url("lesson", lesson.id),
            "drafts_url": here.url("drafts"),
            "own": list(drafts.starting_texts(book.course, lesson)),
            "sheet": book.course.answer_sheet(lesson).name,
            "folder": lesson.file if lesson.is_project else "",
            "reserved": [*(each.file for each in book.course.lessons), *(lesson.file + name for name in given)],
            "quiz": dict(quiz),
            "state": state,
        },
    }
    return render(request, "lesson.html", context)


def _former_store(here: Visit) -> str:
    """Name the store in which a browser may still hold text that it could not send before an upgrade."""
    is_first = not Class.objects.filter(made__lt=here.book.row.made).exists()
    return str(here.member.person_id) if is_first else f"{here.member.person_id}@{here.book.id}"


@allow(*EVERYONE)
def figures(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    lesson = schedule.lesson_for(here, name)
    response = HttpResponse(lesson_page(here, lesson).script, content_type="text/javascript; charset=utf-8")
    patch_cache_control(response, private=True, max_age=60)
    return response


@allow(*EVERYONE)
def image(request: HttpRequest, here: Visit, name: str, image: str) -> FileResponse:
    lesson = schedule.lesson_for(here, name)
    if not (path := lesson_page(here, lesson).images.get(image)):
        raise Http404
    return FileResponse(path.open("rb"))


@allow(*EVERYONE)
def given(request: HttpRequest, here: Visit, name: str, file: str) -> FileResponse:
    """Show one of the course's own files in a project, always as plain text."""
    lesson = schedule.lesson_for(here, name)
    if not (lesson.is_project and (path := given_paths(here.book.course, lesson).get(file))):
        raise Http404
    return FileResponse(path.open("rb"), content_type="text/plain; charset=utf-8")


@allow(*EVERYONE, rate="30/minute")
def starter(request: HttpRequest, here: Visit, name: str) -> FileResponse:
    course = here.book.course
    lesson = schedule.lesson_for(here, name)
    if lesson.is_project:
        return as_zip(f"{lesson.module}.zip", within(lesson.stem, handout_of(course, lesson)))
    provided = {name: path.read_bytes() for name, path in provided_files(course, [lesson]).items()}
    own = drafts.starting_texts(course, lesson) | {lesson.file: starter_of(course, lesson)}
    return as_zip(f"{lesson.module}.zip", {**provided, **own})
