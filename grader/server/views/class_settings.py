"""The class's own settings: its policy, the version of its course, and a copy for next term."""

from datetime import timedelta

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from grader.errors import Overtaken, UserError
from grader.gradebook import adoption, assignments, classes, models
from grader.gradebook.basis import engine_digest
from grader.gradebook.course_versions import differing_files
from grader.server import sign_ins
from grader.server.access import INSTRUCTOR, allow, whole_sign_in
from grader.server.course_watcher import adopt_as_previewed
from grader.server.forms import Form, carried_out, data_of, say_outcome, with_moves
from grader.server.policy_forms import ClassForm
from grader.server.site import Visit
from grader.server.views.assignments import NO_CHANGE
from grader.server.views.lookup import page_of

_MAX_SHIFT_DAYS = 3660


@allow(INSTRUCTOR, methods=["GET", "POST"])
def policy(request: HttpRequest, here: Visit) -> HttpResponse:
    book = here.book
    form = ClassForm(data_of(request), book)

    def save() -> str:
        with book.writing():
            if not (columns := form.columns()):
                return NO_CHANGE
            return with_moves("The settings are saved.", assignments.change_class(book, columns, here.author))

    if carried_out(request, form, save):
        here.site.backlog.wake()
        return redirect(here.url("settings"))
    book.reload()  # A change that was refused has been rolled back.
    return render(request, "staff/settings.html", {"form": form}, status=400 if form.errors else 200)


@allow(INSTRUCTOR, methods=["GET", "POST"])
def course(request: HttpRequest, here: Visit) -> HttpResponse:
    book, site = here.book, here.site
    if request.method == "POST":
        say_outcome(request, lambda: _adopt(request, here))
        site.watcher.wake()
        site.backlog.wake()
        return redirect(here.url("course"))
    context: dict[str, object] = {
        "source": classes.source_of(book),
        "error": site.watcher.errors.get(book.id),
        "proposal": None,
    }
    if proposal := models.Proposal.objects.filter(klass=book.id).first():
        changes = models.ProposedChange.objects.filter(proposal=proposal).order_by(
            "-released", "enrolment__username", "id"
        )
        context |= {
            "proposal": proposal,
            "files": differing_files(book.row.version_id, proposal.version_id),
            "is_upgrade": book.row.engine != engine_digest(),
            "lost": adoption.lessons_lost(book, adoption.on_version(book, proposal.version_id)),
            "page": page_of(request, changes.select_related("enrolment")),
            "released": changes.filter(released=True).count(),
            "seen": adoption.released_state(adoption.saved_preview(proposal)),
        }
    return render(request, "staff/course.html", context)


def _adopt(request: HttpRequest, here: Visit) -> str:
    book = here.book
    with book.writing():
        proposal = models.Proposal.objects.filter(klass=book.id, version=request.POST.get("version")).first()
        if proposal is None:
            raise Overtaken("That version has been adopted already, or the course has changed again since.")
        if proposal.problems and "despite" not in request.POST:
            raise UserError("This version does not verify. Mend it, or tick the box to adopt it all the same.")
        moved = adopt_as_previewed(
            book, here.site.judges, request.POST.get("seen", ""), f"{here.author} adopted a new version"
        )
    if moved is None:
        raise Overtaken(
            "Nothing was adopted, because other released marks would move now. They are being worked out again."
        )
    return f"The class now has the new version. Marks that moved: {moved}."


class _CopyForm(Form):
    id = forms.CharField(
        label="Id", max_length=60, help_text="It is part of the class's address, as in attention-2031."
    )
    title = forms.CharField(label="Title", max_length=200)


@allow(INSTRUCTOR, methods=["GET", "POST"], rate="30/minute")
def copy(request: HttpRequest, here: Visit) -> HttpResponse:
    book, dates, person = here.book, classes.dates_of(here.book), whole_sign_in(request)
    form = _CopyForm(data_of(request), initial={"title": book.row.title})
    if dates:
        form.fields["starts"] = forms.DateField(
            label=f"Its first date, which here is {dates[0]:%a %d %b %Y}",
            help_text="Every date moves by the same number of days, and keeps its time.",
            widget=forms.DateInput({"type": "date", "min": "2000-01-01", "max": "2900-01-01"}, "%Y-%m-%d"),
            initial=dates[0].date() + timedelta(days=classes.usual_shift(book)),
        )

    def make() -> str:
        days = (form.cleaned_data["starts"] - dates[0].date()).days if dates else 0
        if abs(days) > _MAX_SHIFT_DAYS:
            raise UserError("The first date must be within ten years of this class's.")
        made.append(classes.copy_class(book, form.cleaned_data["id"], days, form.cleaned_data["title"]).id)
        said = f"This is the new class. It has the staff and the policy of {book.id}, and no students yet."
        if sign_ins.open_also(request, made[0]) and not person.has_usable_password():
            return f"{said} Your LMS opens only {book.id}, so set a password now, under Account."
        return said

    made: list[str] = []
    if carried_out(request, form, make):
        return redirect(reverse("home", args=made))
    return render(request, "staff/copy.html", {"form": form}, status=400 if form.errors else 200)
