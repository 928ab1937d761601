"""Taking in a roster or an LMS's download: the preview, applying it, and undoing it."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import cast, get_args

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from grader.errors import Overtaken, UserError
from grader.gradebook import assignments, models
from grader.gradebook.imports.downloads import DownloadPlan, apply_download, plan_download
from grader.gradebook.imports.matching import Match
from grader.gradebook.imports.rosters import RosterPlan, apply_roster, plan_roster
from grader.gradebook.imports.undoing import undo_import
from grader.intake.records import FOLDERS, STRAY, Download
from grader.intake.roster_file import Meaning, read_roster
from grader.platforms.systems import read_download
from grader.server import sign_ins
from grader.server.access import INSTRUCTOR, allow
from grader.server.forms import naming_moves, number_in, say_outcome
from grader.server.settings import MAX_REQUEST_MB
from grader.server.site import Visit, person_of
from grader.server.views.decisions import back_to
from grader.server.views.files import KeptUpload
from grader.server.views.lookup import page_of
from grader.source.files import may_hold_code
from grader.source.handed_out import is_named_for

MEANINGS = {
    "id": "Id",
    "other_id": "Another id",
    "email": "Email address",
    "name": "Full name",
    "first_name": "First name",
    "last_name": "Last name",
    "section": "Section",
    "group": "Group",
    "ignored": "Not used",
}
_CHANGED = "Nothing was applied, because this is no longer what you saw. Look over it again, and then apply it."
_FORM_KB = 4096  # A preview has a box for each student.


@allow(INSTRUCTOR, methods=["GET", "POST"], max_kb=MAX_REQUEST_MB * 1024, rate="120/minute")
def listing(request: HttpRequest, here: Visit) -> HttpResponse:
    for kind in ("roster", "download"):
        if kind in request.FILES:
            return redirect(here.url(kind, KeptUpload.of(request, here, kind).token))
    if request.method == "POST":
        if "undo" not in request.POST:
            raise UserError("No file was chosen.")
        undo = partial(undo_import, here.book, number_in(request.POST, "undo"), here.author)
        say_outcome(request, naming_moves(here.book, undo))
        here.site.backlog.wake()
        return redirect(back_to(request, here.url("imports")))
    imports = models.Import.objects.filter(klass=here.book.id).prefetch_related("assignments").order_by("-id")
    return render(request, "staff/imports.html", {"page": page_of(request, imports, 50), "limit": MAX_REQUEST_MB})


def _unreadable(request: HttpRequest, here: Visit, error: UserError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect(here.url("imports"))


def _keep_apart(request: HttpRequest, suggestions: Sequence[Match]) -> None:
    """Decline the matches by name that the instructor has not left ticked."""
    agreed = set(request.POST.getlist("same"))
    for match in suggestions:
        if match.key not in agreed:
            match.decline()


def _numbers(request: HttpRequest, name: str) -> set[int]:
    return {number_in({name: each}, name) for each in request.POST.getlist(name)}


@allow(INSTRUCTOR, methods=["GET", "POST"], max_kb=_FORM_KB, rate="120/minute")
def roster(request: HttpRequest, here: Visit, token: str) -> HttpResponse:
    book, chosen = here.book, request.POST.getlist("meaning")
    meanings = cast(list[Meaning], chosen) if chosen and set(chosen) <= set(get_args(Meaning)) else None
    try:
        with (upload := KeptUpload(here, token)).reading() as path:
            read = read_roster(path, meanings)
    except UserError as error:
        return _unreadable(request, here, error)
    problem = ""
    if "apply" in request.POST:
        try:
            apply = naming_moves(book, lambda: _apply_roster(request, here, plan_roster(book, read)))
            messages.success(request, apply())
            upload.discard()
            return redirect(here.url("people"))
        except UserError as error:
            problem = upload.without_folder(str(error))
    context = {"plan": plan_roster(book, read), "meanings": MEANINGS, "problem": problem, "tidy": upload.without_folder}
    return render(request, "staff/roster.html", context, status=400 if problem else 200)


def _apply_roster(request: HttpRequest, here: Visit, plan: RosterPlan) -> str:
    if request.POST.get("state") != plan.state:
        raise Overtaken(_CHANGED)
    if plan.bad_rows and "skip" not in request.POST:
        raise UserError(
            "Some rows would be left out. Mend the file and send it again, or tick the box to go without them."
        )
    _keep_apart(request, plan.by_name)
    drop = {each.number for each in plan.not_listed} if "drop-all" in request.POST else _numbers(request, "drop")
    if not (source := apply_roster(here.book, plan, here.author, drop, _numbers(request, "bring-back"))):
        return "That roster says nothing new, so nothing was changed."
    if sign_ins.has_whole_sign_in(request, person_of(request)):
        sign_ins.share_sign_ins(here.book, list(here.book.students().filter(person=None)), person_of(request))
    return f"The roster is applied: {source.summary}. You can undo it under LMS."


def _named_lessons(here: Visit, read: Download) -> Counter[str]:
    """Count, by lesson, the attempts that have a file named for it."""
    lessons = here.book.course.lessons
    by_name: dict[str, set[str]] = {}
    counts = Counter[str]()
    for attempt in read.attempts:
        for file in attempt.files:
            if file.path.name not in by_name:
                by_name[file.path.name] = {each.id for each in lessons if is_named_for(file.path, each)}
        counts.update({id for file in attempt.files for id in by_name[file.path.name]})
    return counts


def _without_code(plan: DownloadPlan) -> set[Match]:
    """Return the newcomers who are only a file or folder with no code in it, such as a syllabus."""
    with_code = {
        match
        for each in plan.attempts
        if any(may_hold_code(x.path) for x in each.attempt.files)
        for match in each.authors
    }
    return {each for each in plan.added if each not in with_code and each.account.system in (FOLDERS, STRAY)}


@allow(INSTRUCTOR, methods=["GET", "POST"], max_kb=_FORM_KB, rate="120/minute")
def download(request: HttpRequest, here: Visit, token: str) -> HttpResponse:
    book = here.book
    try:
        with (upload := KeptUpload(here, token)).reading() as path:
            read = read_download(path, book.course)
    except UserError as error:
        return _unreadable(request, here, error)
    named, problem = _named_lessons(here, read), ""
    lessons = [id for id in book.lessons if 2 * named[id] > len(read.attempts)]
    if request.method == "POST":
        lessons = [id for id in book.lessons if id in request.POST.getlist("lesson")]
        try:
            with book.writing():
                messages.success(request, _apply_download(request, here, plan_download(book, read, lessons)))
            upload.discard()
            here.site.backlog.wake()
            return redirect(here.url("imports"))
        except UserError as error:
            problem = str(error)
    plan = plan_download(book, read, lessons)
    is_undated = not any(book.policy(id).due for id in lessons or book.lessons)  # Otherwise it counts when it is due.
    counts = "counts" in request.POST if request.method == "POST" else is_undated
    context = {"plan": plan, "counts": counts, "named": named, "without_code": _without_code(plan), "problem": problem}
    return render(request, "staff/download.html", context, status=400 if problem else 200)


def _apply_download(request: HttpRequest, here: Visit, plan: DownloadPlan) -> str:
    if not plan.lessons:
        raise UserError("Tick the lesson that this download is for.")
    if request.POST.get("state") != plan.state:
        raise Overtaken(_CHANGED)
    wanted = set(request.POST.getlist("add"))
    plan.leave_out({each for each in plan.added if each.key not in wanted})
    _keep_apart(request, plan.by_name)
    if not plan.attempts:
        raise UserError("Nobody in this download is ticked, so there is nothing to take in.")
    source = apply_download(here.book, plan, here.author)
    if "counts" in request.POST:
        assignments.count_now(here.book, plan.lessons, source)
    if source is None:
        return "The class has all the work in that download already, so none was taken in."
    return (
        f"{source.name} is taken in for {', '.join(plan.lessons)}: {source.summary}. What is new in it is being graded."
    )
