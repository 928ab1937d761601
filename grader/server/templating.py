"""What every template may use."""

import unicodedata
from datetime import UTC, datetime, tzinfo
from typing import Any

import jinja2
from django.contrib.messages import get_messages
from django.templatetags.static import static
from django.utils.html import json_script
from jinja2.runtime import Context

from grader.gradebook.decision_text import describe
from grader.intake.tables import sections_in_words
from grader.reports.templating import prepared
from grader.wording import counted


def in_words(time: datetime, zone: tzinfo) -> str:
    """Write a time as a class's clock shows it."""
    return f"{time.astimezone(zone):%a %d %b %Y, %H:%M:%S %Z}".replace(":00 ", " ")


@jinja2.pass_context
def _when(context: Context, time: datetime) -> str:
    return in_words(time, context["here"].book.zone if context["here"] else UTC)


@jinja2.pass_context
def _url(context: Context, name: str, *arguments: object) -> str:
    return str(context["here"].url(name, *arguments))


@jinja2.pass_context
def _with_query(context: Context, **changes: object) -> str:
    """Return this page's query with some values changed. An empty value is left out."""
    query = context["request"].GET.copy()
    for name, value in changes.items():
        query.setlist(name, [str(value)] if value else [])
    return f"?{query.urlencode()}"


def alphabetical(name: str) -> str:
    """Return a key that sorts an accented letter with its plain one."""
    return unicodedata.normalize("NFKD", name).casefold()


def environment(**options: Any) -> jinja2.Environment:
    made = prepared(options["loader"])
    made.filters.update(when=_when, counted=counted, describe=describe, sections=sections_in_words)
    made.globals.update(
        url=_url, with_query=_with_query, static=static, json_script=json_script, get_messages=get_messages
    )
    return made
