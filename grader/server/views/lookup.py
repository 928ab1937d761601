"""Finds what a staff page's address names, within the class, and splits long lists into pages."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from grader.gradebook.models import Enrolment
from grader.server.site import Visit

PER_PAGE = 100
_LARGEST_KEY = 2**63 - 1


def member_numbered(here: Visit, number: int) -> Enrolment:
    """Return one of the class's people. For a student who was joined to another, that is the other."""
    if not (member := here.book.enrolments().filter(id=min(number, _LARGEST_KEY)).first()):
        raise Http404
    return member.joined_to or member


def student_numbered(here: Visit, number: int) -> Enrolment:
    if (student := member_numbered(here, number)).is_staff:
        raise Http404
    return student


def page_of(request: HttpRequest, items: "Sequence[Any] | QuerySet[Any]", size: int = PER_PAGE) -> "Page[Any]":
    return Paginator(items, size).get_page(request.GET.get("page"))


def searched(request: HttpRequest) -> list[str]:
    """Return the words in the search box, in lower case."""
    return request.GET.get("q", "")[:200].replace(",", " ").casefold().split()


def fits(words: Sequence[str], *texts: str) -> bool:
    """Say whether each word is somewhere in the texts."""
    whole = " ".join(texts).casefold()
    return all(word in whole for word in words)
