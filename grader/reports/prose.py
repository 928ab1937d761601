"""Shows people's Markdown and maths. Their text stays text: it makes no tag, link, image or style of its own."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

_MAX_MARKDOWN, _MAX_FORMULA = 50_000, 2_000  # characters; anything longer is shown as it was typed
# Macros can expand without bound, and the others hide text from a marker.
_NOT_DRAWN = re.compile(r"\\(def|let|(re)?new\w+|Declare\w+|[hv]?phantom)\b")
# The converter draws other environments as one garbled line, with no error.
_ENVIRONMENTS = {"align", "array", "cases", "matrix", "smallmatrix", *(f"{kind}matrix" for kind in "pbBvV")}
_ALIGNED = re.compile(r"\\(begin|end)\{(?:aligned|align|split|gathered|gather|eqnarray)\*?\}")
_EQUATION = re.compile(r"\\(?:begin|end)\{equation\*?\}")
_TIMES = re.compile(r"(?<=[\w)\]])\*{1,2}(?=[\w(\[]|-[\w(])")
# From each of these the parser may search the rest of the text for its partner.
_OPENERS, _MAX_SEARCHED = re.compile(r"\$\$|\\[(\[]|\\begin"), 500_000
_ATTRIBUTES = {"accent", "columnalign", "display", "displaystyle", "fence", "form", "mathvariant", "stretchy"}


def _mathml(element: Element) -> str:
    """The converter's own serialiser would turn \\text{<b>} into a tag."""
    kept = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    if element.get("linethickness") == "0":
        kept += ' linethickness="0"'
    inside = html.escape(html.unescape(element.text or "")) + "".join(map(_mathml, element))
    return f"<{element.tag}{kept}>{inside}</{element.tag}>"


def formula(tex: str, is_block: bool) -> str:
    """Return TeX as MathML, or as it was typed if it cannot be drawn faithfully."""
    as_typed = f"<code>{html.escape(tex.strip())}</code>"
    if len(tex) > _MAX_FORMULA or _NOT_DRAWN.search(tex):
        return as_typed
    tex = _ALIGNED.sub(r"\\\1{align*}", _EQUATION.sub("", tex))
    if not set(re.findall(r"\\begin\{(\w+)", tex)) <= _ENVIRONMENTS or ("&" in tex and "\\begin" not in tex):
        return as_typed
    try:
        return _mathml(convert_to_element(tex, display="block" if is_block else "inline"))
    except Exception:  # Its errors for bad TeX share no base class.
        return as_typed


def _formula(self: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return formula(tokens[index].content, tokens[index].type != "math_inline")


def _times_sign(state: StateInline, is_silent: bool) -> bool:
    """Take the stars in `2*3*4` and `x**2` as text, where Markdown would make emphasis of them and hide them."""
    if not (found := _TIMES.match(state.src, state.pos, state.posMax)):
        return False
    if not is_silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").use(amsmath_plugin)
_markdown.inline.ruler.before("emphasis", "times_sign", _times_sign)
_markdown.disable(["image", "link", "autolink", "reference"])
_markdown.use(texmath_plugin, "brackets")
# With digits allowed beside the signs, "$5 and $10" would be maths.
_markdown.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
for _kind in ("amsmath", "math_inline", "math_inline_double", "math_block", "math_block_eqno"):
    _markdown.add_render_rule(_kind, _formula)
# An answer's headings are no part of the page's outline.
_markdown.add_render_rule("heading_open", lambda *_: "<p><strong>")
_markdown.add_render_rule("heading_close", lambda *_: "</strong></p>")


@lru_cache(maxsize=256)  # A question is on every student's page.
def as_html(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(text) if _is_too_long(text) else Markup(_markdown.render(text))


def as_inline_html(text: str) -> Markup:
    """Do the same for a phrase that stands within a line."""
    return Markup.escape(text) if _is_too_long(text) else Markup(_markdown.renderInline(text))


def _is_too_long(text: str) -> bool:
    return len(text) > _MAX_MARKDOWN or len(_OPENERS.findall(text)) * len(text) > _MAX_SEARCHED
