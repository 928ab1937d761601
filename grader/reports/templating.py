"""Jinja, set up alike for the reports and the server."""

from pathlib import Path

import jinja2

from grader.feedback.devices import device_line
from grader.reports.summary import cell_mark, cell_state
from grader.results import as_mark

_LOOK = Path(__file__).with_name("look") / "look.css"


def _prose(text: str) -> str:
    from grader.reports.prose import as_html  # Only some courses ask for writing.

    return as_html(text)


def _phrase(text: str) -> str:
    from grader.reports.prose import as_inline_html

    return as_inline_html(text)


def prepared(loader: jinja2.BaseLoader) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(mark=as_mark, prose=_prose, phrase=_phrase, cell_mark=cell_mark, cell_state=cell_state)
    # The server gives the same pages its own layout.
    environment.globals.update(device_line=device_line, look=_LOOK.read_text(encoding="utf-8"), layout="base.html")
    return environment
