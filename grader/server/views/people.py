"""Who is in the class: adding, correcting, dropping and joining people, and their sign-in links."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from grader.errors import UserError
from grader.gradebook import adjustments, people
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import Directory
from grader.gradebook.decision_text import decisions_about, describe
from grader.gradebook.enrolments import live_accounts
from grader.gradebook.facts import with_joined
from grader.gradebook.grade_table import grades_of
from grader.gradebook.models import Enrolment
from grader.gradebook.rules.records import Decision, Kind
from grader.reports.tables import as_csv
from grader.server import sign_ins
from grader.server.access import INSTRUCTOR, STAFF, STUDENT, allow, whole_sign_in
from grader.server.forms import EditForm, Form, carried_out, naming_moves, number_in, say_outcome
from grader.server.site import Visit
from grader.server.templating import alphabetical
from grader.server.views.assignments import NO_CHANGE
from grader.server.views.decisions import back_to
from grader.server.views.files import as_download
from grader.server.views.lookup import fits, member_numbered, page_of, searched

_ROLES = [(role, role.capitalize()) for role in (STUDENT, *STAFF)]
_VIEWS = {
    "": "Everyone",
    "students": "Students",
    "staff": "Staff",
    "waiting": "Not signed in yet",
    "dropped": "Dropped",
}


def _sections_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (" ".join(each.split()) for each in text.split(";")))))


class _AddForm(Form):
    login = forms.CharField(
        label="Id", max_length=200, help_text="Their student number or login, as the roster would have it."
    )
    name = forms.CharField(label="Name", max_length=200, required=False)
    email = forms.EmailField(label="Email address", max_length=200, required=False)
    section = forms.CharField(label="Section", max_length=500, required=False)
    role = forms.ChoiceField(label="Role", choices=_ROLES)


class _DetailsForm(EditForm):
    def __init__(self, data: QueryDict | None, book: Gradebook, member: Enrolment, is_me: bool) -> None:
        self._member, self._is_me = member, is_me
        super().__init__(data, book)

    def add_fields(self) -> None:
        self.fields["username"] = forms.CharField(
            label="Id", max_length=200, help_text="Their work stays theirs if you correct it."
        )
        self.fields["name"] = forms.CharField(label="Name", max_length=200, required=False)
        self.fields["email"] = forms.CharField(label="Email address", max_length=200, required=False)
        if not self._member.is_staff:
            self.fields["section"] = forms.CharField(
                label="Section", max_length=2000, required=False, help_text="Put a semicolon between several."
            )
        elif not self._is_me:
            self.fields["role"] = forms.ChoiceField(label="Role", choices=_ROLES[1:])

    def stored(self) -> dict[str, Any]:
        (member := self._member).refresh_from_db()
        return {name: getattr(member, name) for name in ("username", "name", "email", "role")} | {
            "section": "; ".join(member.sections)
        }


class _IdentityForm(Form):
    other = forms.CharField(max_length=200)


def _decide(here: Visit, member: Enrolment, kind: Kind, key: str = "", other: Enrolment | None = None) -> Decision:
    reason = f"They were also in the class as {member}." if other else ""  # It is listed on the other's page.
    return adjustments.record_about_person(here.book, member, Decision(kind, reason, here.author, key=key), other)


def _press(here: Visit, action: str, member: Enrolment) -> str:
    """Do what one of the buttons beside a person asks."""
    name = member.display_name
    if member == here.member:
        raise UserError("Another instructor must do that for you.")
    if action == "drop":
        _decide(here, member, "drop")
        return f"{name} is dropped, and cannot sign in to this class. Their work is kept, and you can bring them back."
    if action == "restore":
        _decide(here, member, "restore")
        return f"{name} is back in the class, with all their work."
    if action == "confirm":
        _decide(here, member, "confirm")
        return f"{name} is confirmed as a student of this class."
    sign_ins.end_sign_in(here.book, member)
    return f"{name} is signed out of this class everywhere. Make a new link to let them in again."


def _link_for(request: HttpRequest, here: Visit, member: Enrolment) -> tuple[Enrolment, str]:
    if member.status != Enrolment.ACTIVE:
        raise UserError(f"{member.display_name} was dropped. Bring them back first.")
    return member, sign_ins.new_links(here.book, [member], whole_sign_in(request), here.site.address)[0]


@allow(INSTRUCTOR, methods=["GET", "POST"])
def listing(request: HttpRequest, here: Visit) -> HttpResponse:
    book, sent, links = here.book, request.POST, []
    for action in ("drop", "restore", "confirm", "sign-out"):
        if action in sent:
            member = member_numbered(here, number_in(sent, action))
            say_outcome(request, partial(_press, here, action, member))
            return redirect(back_to(request, request.get_full_path()))
    form = _AddForm(sent if "login" in sent else None)

    def add() -> str:
        typed = form.cleaned_data
        with book.writing():
            member = people.add_person(
                book, typed["login"], typed["role"], typed["name"], typed["email"], _sections_in(typed["section"])
            )
            links.append(_link_for(request, here, member))
        return f"{member.display_name} is added, as {member.role}."

    if "link" in sent:
        links.append(_link_for(request, here, member_numbered(here, number_in(sent, "link"))))
    elif carried_out(request, form, add):
        form = _AddForm()
    waiting = book.students().filter(person__last_login=None)
    context = {
        "page": page_of(request, _listed(request, book)),
        "size": book.students().count(),
        "views": _VIEWS,
        "form": form,
        "link": links[0] if links else None,
        "link_days": sign_ins.LINK_DAYS,
        "not_signed_in": waiting.count(),
        "without_link": waiting.exclude(id__in=sign_ins.unexpired_links().values("enrolment")).count(),
    }
    return render(request, "staff/people.html", context, status=400 if form.errors else 200)


def _listed(request: HttpRequest, book: Gradebook) -> list[Any]:
    """List the people whom the page's search and filter ask for, the staff first."""
    everyone, view = book.enrolments().filter(joined_to=None), request.GET.get("show", "")
    chosen = {
        "students": book.students(),
        "staff": everyone.filter(role__in=STAFF),
        "waiting": everyone.filter(status=Enrolment.ACTIVE, person__last_login=None),
        "dropped": everyone.filter(status=Enrolment.DROPPED),
    }.get(view, everyone)
    columns = "id", "username", "name", "email", "role", "status", "sections", "person__last_login"
    words = searched(request)
    rows = [row for row in chosen.values_list(*columns, named=True) if fits(words, row.username, row.name, row.email)]
    return sorted(rows, key=lambda row: (row.role == STUDENT, alphabetical(row.name or row.username)))


@allow(INSTRUCTOR, methods=["POST"], rate="30/minute")
def links(request: HttpRequest, here: Visit) -> HttpResponseBase:
    """Make a sheet of links for a mail merge, for the students who have not signed in."""
    waiting = here.book.students().filter(person__last_login=None).order_by("username")
    if request.POST.get("links") != "all":
        waiting = waiting.exclude(id__in=sign_ins.unexpired_links().values("enrolment"))
    if not (students := list(waiting)):
        messages.error(request, "Everyone has signed in, or has a link already, so no sheet was made.")
        return redirect(here.url("people"))
    made = sign_ins.new_links(here.book, students, whole_sign_in(request), here.site.address)
    rows = [[each.username, each.name, each.email, link] for each, link in zip(students, made, strict=True)]
    return as_download("sign-in-links.csv", as_csv([["id", "name", "email", "link"], *rows]).encode("utf-8-sig"))


@allow(INSTRUCTOR, methods=["GET", "POST"])
def person(request: HttpRequest, here: Visit, number: int) -> HttpResponse:
    book, member, sent = here.book, member_numbered(here, number), request.POST
    details = _DetailsForm(sent if "was" in sent else None, book, member, member == here.member)
    same, known_as = (_IdentityForm(sent if action in sent else None, prefix=action) for action in ("same", "match"))
    same.fields["other"].label, known_as.fields["other"].label = (
        "The other student's id or name",
        "Their id, login or address in the LMS",
    )

    def save() -> str:
        with book.writing():
            if not (changes := details.changes()):
                return NO_CHANGE
            old_id = member.username
            if "username" in changes:
                _decide(here, member, "rename", changes["username"])
            if changes.keys() & {"name", "email", "section"}:
                sections = _sections_in(changes["section"]) if "section" in changes else member.sections
                details_now = {"name": member.name, "email": member.email} | changes
                people.change_details(book, member, details_now["name"], details_now["email"], sections)
            if "role" in changes:
                book.enrolments().filter(id=member.pk).update(role=changes["role"])
            if (
                member != here.member
                and changes.keys() & {"username", "name", "email"}
                and sign_ins.end_if_mistaken(book, member, old_id)
            ):
                return (
                    f"{member.display_name}'s details are saved. They shared a sign-in with {old_id} in another class, "
                    "who now seems to be someone else. So they are signed out of this class, and need a new link."
                )
        return f"{member.display_name}'s details are saved."

    def join() -> str:
        other = Directory(book).find(same.cleaned_data["other"])
        _decide(here, member, "same", other=other)
        transaction.on_commit(here.site.backlog.wake)
        other.refresh_from_db()
        sections = f", and is in {' and '.join(other.sections)}" if other.sections else ""
        return f"{member} is now {other}, who has the work of both{sections}. You can undo that below."

    def match() -> str:
        decision = _decide(here, member, "match", known_as.cleaned_data["other"])
        return f"{member}: {describe(decision)}."

    actions = (details, save), (same, join), (known_as, match)
    if any(carried_out(request, form, naming_moves(book, action)) for form, action in actions):
        return redirect(here.url("person", member.student_number))
    member.refresh_from_db()
    accounts = live_accounts().filter(enrolment__in=list(with_joined([member.pk])))
    context = {
        "member": member,
        "details": details,
        "same": same,
        "known_as": known_as,
        "is_in_doubt": not member.is_staff and grades_of(book, member.pk).is_in_doubt,
        "accounts": list(
            dict.fromkeys((each.system, each.name, ", ".join(value for _, value in each.keys)) for each in accounts)
        ),
        "decisions": [each for each in decisions_about(book, member) if not each.lessons],
    }
    return render(request, "staff/person.html", context, status=400 if request.method == "POST" else 200)
