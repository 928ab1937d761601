"""Signing in and out, and the pages that belong to a person and not to a class."""

from django.contrib import auth, messages
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from grader.gradebook.book import Gradebook
from grader.server import sign_ins
from grader.server.access import SIGNED_IN, STRANGER, Refused, allow, whole_sign_in, within_rate
from grader.server.site import person_of, site_of

_ADDED = "This class is added. To keep it private, your other browsers are signed out and your tokens have ended."
_NO_PASSWORD = "To sign in elsewhere, set a password under your name, at the top right."


@allow(STRANGER, methods=["GET", "POST"])
def with_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a button uses the link up, since mail programs open links to look them over."""
    me = person_of(request) if request.user.is_authenticated else None
    me = me if me and sign_ins.places_of(me) and sign_ins.has_whole_sign_in(request, me) else None
    if link := sign_ins.find_link(secret):
        if request.method != "POST":
            is_someone_else = me is not None and me.pk != link.enrolment.person_id
            context = {
                "place": link.enrolment,
                "other": me if is_someone_else else None,
                "may_add": me and is_someone_else and sign_ins.may_add(link, me),
                "would_split": me is None and not sign_ins.opens_every_class(link),
            }
            return render(request, "welcome.html", context)
        is_adding, knows_password = bool(me) and "add" in request.POST, sign_ins.knows_password(request)
        if person := sign_ins.use_link(link, me, is_adding, knows_password):
            sign_ins.open_every_class(request, person)
            if is_adding and knows_password:
                sign_ins.note_password_known(request)
            if is_adding and person != me:
                messages.info(request, _ADDED if person.has_usable_password() else f"{_ADDED} {_NO_PASSWORD}")
            return redirect(reverse("home", args=[link.enrolment.klass_id]))
    if me:
        messages.info(request, f"That link has been used, replaced or has expired. You are signed in as {me}.")
        return redirect("/")
    raise Refused(
        410, "This link has been used, replaced or has expired. Sign in with your password, or ask for a new one."
    )


@allow(STRANGER, methods=["GET", "POST"])
def with_password(request: HttpRequest) -> HttpResponse:
    login = request.POST.get("login", "").strip()[:200]
    if request.method == "POST":
        within_rate(request, "10/minute", "password", login.casefold())
        within_rate(request, "120/minute", "passwords")  # Each try costs a third of a second of a core.
        if person := sign_ins.person_with_password(login, request.POST.get("password", "")):
            sign_ins.open_every_class(request, person)
            sign_ins.note_password_known(request)
            target = request.GET.get("next", "")
            return redirect(target if target.startswith("/") and url_has_allowed_host_and_scheme(target, None) else "/")
    return render(request, "sign_in.html", {"login": login}, status=401 if request.method == "POST" else 200)


@allow(SIGNED_IN, methods=["POST"])
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("/sign-in")


@allow(SIGNED_IN)
def classes(request: HttpRequest) -> HttpResponse:
    return render(request, "classes.html", {"places": sign_ins.places_open_to(request, person_of(request))})


@allow(SIGNED_IN, methods=["GET", "POST"], rate="30/minute")
def account(request: HttpRequest) -> HttpResponse:
    person, site, action = whole_sign_in(request), site_of(request), request.POST.get("action")
    places = sign_ins.places_open_to(request, person)
    form = SetPasswordForm(person, request.POST if action == "password" else None)
    link = token = None
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        sign_ins.note_password_known(request)
        messages.success(request, f"Your password is set. Sign in anywhere as {places[0].username}.")
        return redirect("/account")
    if action == "link":
        (link,) = sign_ins.new_links(Gradebook(site.folder, places[0].klass), places[:1], None, site.address)
    elif action == "token":
        token = sign_ins.own_token(person)
    problems = [problem for each in form.errors.values() for problem in each]
    return render(request, "account.html", {"places": places, "problems": problems, "link": link, "token": token})
