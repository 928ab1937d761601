"""Which classes may use an LMS, and who may approve its courses.

One LMS often serves several instructors' classes. None of them may change its addresses for the others, or take
another's course. So where it is shared, a course is approved with a code that only its teacher in the LMS has seen.
"""

import ipaddress
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet
from django.utils.crypto import constant_time_compare, salted_hmac

from grader.errors import UserError
from grader.gradebook.database import atomic
from grader.gradebook.models import Class
from grader.server.lti.models import LmsCourse, Platform

FIELDS = {
    "issuer": "Issuer, or platform id",
    "client_id": "Client id",
    "login_url": "Authentication request URL",
    "token_url": "Access token URL",
    "keys_url": "Public key set URL",
}


def _used_by_others(taught: Collection[str]) -> QuerySet[Platform]:
    return Platform.objects.filter(classes__in=Class.objects.exclude(id__in=taught))


def shared_platforms(class_id: str, taught: Collection[str]) -> QuerySet[Platform]:
    """Select the class's LMSs that are also registered for a class outside `taught`."""
    return Platform.objects.filter(classes=class_id, id__in=_used_by_others(taught).values("id"))


def courses_for(class_id: str, taught: Collection[str]) -> QuerySet[LmsCourse]:
    """Select the courses that are or were the class's, and those that wait on an LMS that nobody else uses."""
    own = Platform.objects.filter(classes=class_id).exclude(id__in=_used_by_others(taught).values("id"))
    return LmsCourse.objects.filter(Q(klass=class_id) | Q(approved=False, platform__in=own))


def approval_code(course: LmsCourse) -> str:
    return salted_hmac("lti approval", f"{course.pk} {course.klass_id}", algorithm="sha256").hexdigest()[:10]


def course_with_code(class_id: str, code: str) -> LmsCourse:
    for course in LmsCourse.objects.filter(platform__classes=class_id, approved=False):
        if constant_time_compare(approval_code(course), code.strip().casefold()):
            return course
    raise UserError("No course is waiting with that code. Open the tool from your course in the LMS to see its code.")


def register(class_id: str, taught: Collection[str], form: Mapping[str, Any]) -> None:
    """Let a class use an LMS, or correct the LMS's addresses."""
    typed = {name: form.get(name, "").strip() for name in (*FIELDS, "audience")}
    for name, label in FIELDS.items():
        if not typed[name] or not typed[name].isprintable() or (name.endswith("url") and not _is_safe(typed[name])):
            raise UserError(f"{label}: give it as the LMS shows it{', with https://' * name.endswith('url')}.")
    if not typed["audience"].isprintable():
        raise UserError("Token audience: give it as the LMS shows it.")
    details = typed | {"trusts_emails": "trusts_emails" in form}
    which = {name: typed[name] for name in ("issuer", "client_id")}
    with atomic():
        if _used_by_others(taught).filter(**which).exclude(**details).exists():
            raise UserError(
                "Another instructor's class uses this LMS with other details, so they cannot be changed from here. "
                "Give the same details as that class, or ask the LMS's administrator for a client id of your own."
            )
        Platform.objects.update_or_create(details, **which)[0].classes.add(Class.objects.get(id=class_id))


def _is_safe(url: str) -> bool:
    """Keys that came over a network without TLS could be anybody's."""
    try:
        address = urlsplit(url)
        host = address.hostname or ""
        if address.scheme == "http":
            return host == "localhost" or ipaddress.ip_address(host).is_loopback
        return address.scheme == "https" and bool(host)
    except ValueError:
        return False
