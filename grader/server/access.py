"""Who may use each route, how often, and with how much. A route that says nothing is open to nobody."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlencode

from django import db
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from limits import parse_many

from grader.errors import GraderFault, Overtaken, UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.database import is_out_of_reach
from grader.gradebook.models import Enrolment, Person
from grader.server.sign_ins import has_whole_sign_in, person_with_token, places_of, places_open_to
from grader.server.site import Visit, person_of, site_of
from grader.workers.service import Busy

STUDENT, MARKER, INSTRUCTOR = Enrolment.STUDENT, Enrolment.MARKER, Enrolment.INSTRUCTOR
STAFF = MARKER, INSTRUCTOR
EVERYONE = STUDENT, *STAFF
# These two are for routes that belong to no class. The view of any other route is given a `Visit`, as `here`.
STRANGER, SIGNED_IN = "stranger", "signed in"
View = TypeVar("View", bound=Callable[..., HttpResponseBase])
# Styles are inline in the editor and the figures. Scripts never are.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: https:; object-src 'none'; "
    "base-uri 'none'"
)
_log = logging.getLogger(__name__)


class Refused(Exception):
    """A request that is turned away, with its status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Rules:
    """Who may use one route, and how."""

    roles: Collection[str]
    methods: Collection[str]
    max_kb: int
    rate: str  # for each person
    budget: str  # Routes that name the same one share their rate.


def allow(
    *roles: str, methods: Collection[str] = ("GET",), max_kb: int = 64, rate: str = "1200/minute", budget: str = ""
) -> Callable[[View], View]:
    """Give a view its `Rules`."""

    def mark(view: View) -> View:
        cast(Any, view).rules = Rules(roles, methods, max_kb, rate, budget or f"{view.__module__}.{view.__name__}")
        return view

    return mark


def within_rate(request: HttpRequest, rate: str, *key: str) -> None:
    for limit in parse_many(rate):
        if not site_of(request).limiter.hit(limit, *key):
            raise Refused(429, f"That is too often: the limit is {limit}. Wait a little, and try again.")


def whole_sign_in(request: HttpRequest) -> Person:
    """Return who is signed in, for a step that bears on all of their classes."""
    if not has_whole_sign_in(request, person := person_of(request)):
        raise Refused(403, "Your LMS opened only this one of your classes. For this, sign in with your password.")
    return person


def _is_for_the_api(request: HttpRequest) -> bool:
    parts = request.path.split("/")
    return parts[1] == "api" or (parts[1] == "c" and parts[3:4] == ["api"])


def refusal(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if _is_for_the_api(request) or request.headers.get("Accept") == "application/json":
        response: HttpResponse = JsonResponse({"error": message}, status=status)
    else:
        response = render(request, "refusal.html", {"message": message}, status=status)
    if status in (429, 503):
        response["Retry-After"] = "10"
    return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal(request, 403, "That page was too old to send from. Reload it, and try again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 404, "There is nothing here.")


def page_context(request: HttpRequest) -> dict[str, object]:
    """Give every template who is signed in and which class they are in, as far as the gate has found out."""
    found = {name: getattr(request, name, None) for name in ("me", "here", "has_other_classes")}
    return found | {"site": site_of(request)}


class Gate:
    """The middleware that applies each route's rules, and turns errors into refusals."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self._get_response(request)
        response.headers.setdefault("Content-Security-Policy", f"{CONTENT_POLICY}; frame-ancestors 'none'")
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    def process_view(
        self, request: HttpRequest, view: Any, _: object, arguments: dict[str, Any]
    ) -> HttpResponse | None:
        try:
            return self._admit(request, view.rules, arguments)
        except (Refused, Http404, UserError, db.Error) as error:
            if response := self.process_exception(request, error):
                return response
            raise  # Returning nothing would let the request through.

    def _admit(self, request: HttpRequest, rules: Rules, arguments: dict[str, Any]) -> HttpResponse | None:
        if "\0" in request.path:  # PostgreSQL cannot look for one.
            raise Http404
        if _is_for_the_api(request):  # Cookies count for nothing there, so no other site can act for a student.
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            if not (holder := person_with_token(token.strip()) if scheme.casefold() == "bearer" else None):
                raise Refused(401, "This needs a valid token, as: Authorization: Bearer TOKEN")
            request.user = holder
        if STRANGER not in rules.roles:
            if elsewhere := self._require_place(request, rules, arguments):
                return elsewhere
            within_rate(request, rules.rate, rules.budget, str(request.user.pk))
        if ("GET" if request.method == "HEAD" else request.method) not in rules.methods:
            raise Refused(405, f"This takes {' or '.join(rules.methods)}.")
        if int(request.META.get("CONTENT_LENGTH") or 0) > rules.max_kb * 1024:
            size = f"{rules.max_kb // 1024} MB" if rules.max_kb >= 1024 else f"{rules.max_kb} kB"
            raise Refused(413, f"That is larger than {size}, which is the limit here.")
        return None

    def _require_place(self, request: HttpRequest, rules: Rules, arguments: dict[str, Any]) -> HttpResponse | None:
        """Find the person's place in the class, or return where to send them instead."""
        person = person_of(request)
        is_page = request.method == "GET" and request.headers.get("Accept") != "application/json"
        is_page = is_page and not _is_for_the_api(request)
        # A page names whose it is, in case somebody else has since signed in in another tab.
        place, places = request.headers.get("X-Place"), list[Enrolment]()
        if person.is_authenticated:
            places = list(places_of(person)) if _is_for_the_api(request) else places_open_to(request, person)
        if not places or place not in (None, *(str(each.pk) for each in places)):
            if is_page:
                return redirect(f"/sign-in?{urlencode({'next': request.get_full_path()})}")
            if _is_for_the_api(request):
                raise Refused(401, "This token has been ended, or its owner is in no class here.")
            dropped = Enrolment.objects.filter(person=person.pk or 0, status=Enrolment.DROPPED)
            if any(place in (None, str(each.pk)) for each in dropped):
                raise Refused(403, "You have been dropped from this class. If that is a mistake, tell your instructor.")
            raise Refused(401, "You are signed out. Sign in again in another tab, then try again here.")
        cast(Any, request).me, cast(Any, request).has_other_classes = person, len(places) > 1
        if SIGNED_IN in rules.roles:
            return None
        named = arguments.pop("class_id", None)
        if not (fitting := [each for each in places if named in (None, each.klass_id)]):
            raise Http404  # Whether that class exists is nobody else's business.
        if len(fitting) > 1:
            if is_page:
                return redirect("/classes")
            known = ", ".join(f"/c/{each.klass_id}/" for each in fitting)
            raise Refused(400, f"You are in several classes, so put one of these before the route: {known}")
        site, (member,) = site_of(request), fitting
        arguments["here"] = cast(Any, request).here = Visit(site, Gradebook(site.folder, member.klass), member)
        if member.role not in rules.roles:
            raise Refused(403, f"This is not for {member.role}s.")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        match error:
            case Refused():
                return refusal(request, error.status, str(error))
            case Busy():
                return refusal(request, 429, str(error))
            case UserError():
                return refusal(request, 409 if isinstance(error, Overtaken) else 400, str(error))
            case Http404():
                return not_found(request, error)
            case GraderFault():
                _log.error("The grader failed: %s", error)
                return refusal(request, 503, "The grader failed, which is no fault of yours. Please try again.")
            case db.OperationalError() | db.InterfaceError() | OSError():
                return self._storage_failure(request, error)
        return None

    def _storage_failure(self, request: HttpRequest, error: Exception) -> HttpResponse:
        _log.error("Cannot use the gradebook: %s", error)
        cast(Any, request).me = cast(Any, request).here = None  # The refusal's page must not need the database.
        if is_out_of_reach(error):
            message = "The server cannot reach its database just now, so nothing was saved or handed in."
            return refusal(request, 503, f"{message} Keep a copy, and try again. If it goes on, tell your instructor.")
        message = "The server could not store this, so it has NOT been saved or handed in. Its disk may be full."
        return refusal(request, 507, f"{message} Keep a copy, and tell your instructor.")
