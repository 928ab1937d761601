"""Arriving from an LMS."""

import secrets
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import wraps
from urllib.parse import urlencode, urlsplit

import msgspec
from django.contrib import messages
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from pylti1p3.deep_link_resource import DeepLinkResource

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.database import atomic
from grader.gradebook.models import Enrolment
from grader.server import schedule, sign_ins
from grader.server.access import CONTENT_POLICY, INSTRUCTOR, STRANGER, Refused, allow, refusal
from grader.server.lti import handshake
from grader.server.lti.claims import Choosing, Claims
from grader.server.lti.connection import key_set
from grader.server.lti.enrolling import place_for
from grader.server.lti.handshake import AGAIN, LAUNCH_SECONDS, Message
from grader.server.lti.models import Column, Launch, LmsCourse
from grader.server.lti.passback import line_item_for
from grader.server.lti.registration import approval_code
from grader.server.sign_ins import hashed
from grader.server.site import Visit, site_of

Page = Callable[[HttpRequest], HttpResponse]


def _within_the_lms(view: Page) -> Page:
    """Its page, or its refusal, may be shown in the LMS's frame. None of these acts for whoever is signed in."""

    @wraps(view)
    def framed(request: HttpRequest) -> HttpResponse:
        try:
            response = view(request)
        except Refused as error:
            response = refusal(request, error.status, str(error))
        response["Content-Security-Policy"] = CONTENT_POLICY
        return response

    return csrf_exempt(xframe_options_exempt(framed))


def _cookie(nonce: str) -> str:
    return f"lti-{nonce[:16]}"  # One for each launch, since a student may open several at once.


@allow(STRANGER)
def keys(request: HttpRequest) -> HttpResponse:
    return JsonResponse(key_set(site_of(request).folder))


@allow(STRANGER, methods=["GET", "POST"])
@_within_the_lms
def login(request: HttpRequest) -> HttpResponse:
    asked = (request.POST or request.GET).dict()
    platform = handshake.platform_for(asked)
    is_framed = request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame")
    if is_framed and not str(asked.get("target_link_uri")).partition("?")[0].endswith("/lti/choose"):
        return render(request, "lti/new_window.html", {"asked": asked})
    address, secret = handshake.begin(site_of(request), platform, asked)
    response = HttpResponseRedirect(address)
    is_secure = urlsplit(site_of(request).address).scheme == "https"
    response.set_cookie(
        _cookie(hashed(secret)), secret, LAUNCH_SECONDS, path="/lti", secure=is_secure, httponly=True, samesite="Lax"
    )
    return response


@allow(STRANGER, methods=["POST"], max_kb=256)
@_within_the_lms
def launch(request: HttpRequest) -> HttpResponse:
    """A browser sends no cookie with another site's POST, so the launch is finished by a GET."""
    message, ticket = Message(site_of(request), request.POST.dict()), secrets.token_hex(20)
    course = _course_of(request, message)
    Launch.objects.filter(made__lt=timezone.now() - timedelta(seconds=2 * LAUNCH_SECONDS)).delete()
    try:
        with atomic():
            claims = msgspec.json.encode(message.claims)
            kept = "" if message.claims.choosing else hashed(ticket)
            Launch.objects.create(nonce=message.nonce, ticket=kept, claims=claims, course=course)
    except IntegrityError:
        raise Refused(401, f"This launch has been used. {AGAIN}") from None
    if message.claims.choosing:
        return _choose(request, _gradebook_of(request, course), message, message.claims.choosing)
    return HttpResponseRedirect(f"/lti/enter?{urlencode({'launch': message.nonce, 'ticket': ticket})}", status=303)


def _course_of(request: HttpRequest, message: Message) -> LmsCourse:
    claims, someone = message.claims, message.claims.someone(False)
    if someone.role is None:
        raise Refused(403, "This course is for its students, assistants and teachers, and the LMS says you are none.")
    place = {"platform": message.platform, "deployment": claims.deployment, "context": claims.context.id}
    if someone.role == INSTRUCTOR:
        LmsCourse.objects.get_or_create(**place, defaults={"title": claims.course_title, "opened_by": someone.name})
    course = LmsCourse.objects.filter(**place).first()
    if course and course.approved:
        return course
    if course is None or someone.role != INSTRUCTOR:
        raise Refused(403, "This course is not connected yet. Tell your instructor.")
    advice = f"Sign in at {site_of(request).address} as its instructor, and approve it under LMS, then LTI."
    code = f"If that page asks for a code, it is {approval_code(course)}."
    raise Refused(403, f"This course is not connected yet. {advice} {code} Then open this again.")


def _gradebook_of(request: HttpRequest, course: LmsCourse) -> Gradebook:
    assert course.klass
    return Gradebook(site_of(request).folder, course.klass)


def _choose(request: HttpRequest, book: Gradebook, message: Message, choosing: Choosing) -> HttpResponse:
    if not message.claims.someone(False).is_staff:
        raise Refused(403, "Only staff may add a link.")
    reply, course, address = message.get_deep_link(), book.course, f"{site_of(request).address}/lti/launch"

    def link_to(lesson: Lesson) -> DeepLinkResource:
        link = DeepLinkResource().set_url(address).set_title(lesson.heading).set_custom_params({"lesson": lesson.id})
        return link.set_lineitem(line_item_for(lesson)) if lesson.max_score else link

    lessons = [lesson for lesson in course.lessons if not lesson.dropped]
    offers: list[tuple[str, Sequence[DeepLinkResource]]] = [(each.heading, [link_to(each)]) for each in lessons]
    if choosing.accept_multiple in (True, "true"):
        offers.append(("A link for each lesson that is not optional", [link_to(x) for x in lessons if not x.optional]))
    offers.append(("The list of lessons", [DeepLinkResource().set_url(address).set_title(course.manifest.title)]))
    answers = [(title, reply.get_response_jwt(links)) for title, links in offers]
    return render(request, "lti/choose.html", {"answers": answers, "back": choosing.deep_link_return_url})


@allow(STRANGER)
@_within_the_lms
def enter(request: HttpRequest) -> HttpResponse:
    nonce, ticket = request.GET.get("launch", ""), hashed(request.GET.get("ticket", ""))
    if hashed(request.COOKIES.get(_cookie(nonce), "")) != nonce:
        raise Refused(401, f"This launch is over, or began in another browser, or cookies are off. {AGAIN}")
    launches = Launch.objects.filter(nonce=nonce, ticket=ticket)
    found = launches.filter(made__gt=timezone.now() - timedelta(seconds=LAUNCH_SECONDS)).first()
    if not (found and found.course and found.course.approved and launches.update(ticket="")):
        raise Refused(401, f"This launch has been used. {AGAIN}")
    course, claims = found.course, msgspec.json.decode(found.claims, type=Claims)
    book = _gradebook_of(request, course)
    member = place_for(book, course, claims.someone(course.platform.trusts_emails))
    if not sign_ins.active_places().filter(id=member.pk).exists():
        raise Refused(403, "You were dropped from this class. Ask your instructor.")
    sign_ins.open_one_class(request, book, member)
    here = Visit(site_of(request), book, member)
    lesson = _linked_lesson(request, book, claims)
    _remember_services(book, course, claims, lesson, member)
    response = redirect(here.url("home"))
    if lesson in schedule.lessons_for(here):
        response = redirect(here.url("lesson", lesson.id))
    elif lesson:
        messages.info(request, "That lesson is not open yet.")
    response.delete_cookie(_cookie(nonce), path="/lti")
    return response


def _linked_lesson(request: HttpRequest, book: Gradebook, claims: Claims) -> Lesson | None:
    try:
        return book.course.lesson(claims.lesson) if claims.lesson else None
    except UserError:
        messages.error(request, f"The link is to {claims.lesson}, which is not a lesson of this course.")
        return None


def _remember_services(
    book: Gradebook, course: LmsCourse, claims: Claims, lesson: Lesson | None, member: Enrolment
) -> None:
    grades, roster = claims.grades, claims.roster
    with book.writing():
        course.refresh_from_db()
        course.is_canvas = (claims.product or {}).get("product_family_code") == "canvas"
        course.members_url = (roster and roster.context_memberships_url) or course.members_url
        course.columns_url = (grades and grades.lineitems) or course.columns_url
        course.scopes = " ".join(grades.scope) if grades and grades.scope else course.scopes
        course.save()
        if lesson and grades and grades.lineitem:
            columns = Column.objects.filter(course=course)
            if member.is_staff:  # The link may have been changed to another lesson.
                columns.filter(url=grades.lineitem).exclude(lesson=lesson.id).delete()
            if not columns.filter(url=grades.lineitem).exists():
                columns.filter(lesson=lesson.id, url="").delete()
                Column.objects.create(course=course, lesson=lesson.id, url=grades.lineitem)
