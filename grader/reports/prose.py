"""Shows people's Markdown and maths. Their text stays text: it makes no tag, link, image or style of its own."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

_MAX_MARKDOWN, _MAX_FORMULA = 50_000, 2_000  # characters; anything longer is shown as it was typed
# Macros can expand without bound, and the others hide text from a marker.
_NOT_DRAWN = re.compile(r"\\(def|let|(re)?new\w+|Declare\w+|[hv]?phantom)\b")
_ATTRIBUTES = {"accent", "columnalign", "display", "displaystyle", "fence", "form", "mathvariant", "stretchy"}


def _mathml(element: Element) -> str:
    """The converter's own serialiser would turn \\text{<b>} into a tag."""
    kept = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    if element.get("linethickness") == "0":
        kept += ' linethickness="0"'
    inside = html.escape(html.unescape(element.text or "")) + "".join(map(_mathml, element))
    return f"<{element.tag}{kept}>{inside}</{element.tag}>"


def _formula(self: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    as_typed = f"<code>{html.escape(token.content.strip())}</code>"
    if len(token.content) > _MAX_FORMULA or _NOT_DRAWN.search(token.content):
        return as_typed
    try:
        return _mathml(convert_to_element(token.content, display="inline" if token.type == "math_inline" else "block"))
    except Exception:  # Its errors for bad TeX share no base class.
        return as_typed


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_markdown.disable(["image", "link", "autolink", "reference"])
_markdown.use(texmath_plugin, "brackets").use(dollarmath_plugin, allow_labels=False, double_inline=True)
for _kind in ("math_inline", "math_inline_double", "math_block", "math_block_eqno"):
    _markdown.add_render_rule(_kind, _formula)
# An answer's headings are no part of the page's outline.
_markdown.add_render_rule("heading_open", lambda *_: "<p><strong>")
_markdown.add_render_rule("heading_close", lambda *_: "</strong></p>")


@lru_cache(maxsize=256)  # A question is on every student's page.
def as_html(text: str) -> Markup:
    return Markup(_markdown.render(text)) if len(text) <= _MAX_MARKDOWN else Markup("<pre>{}</pre>").format(text)
