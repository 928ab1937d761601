"""Figures and questions as HTML, and the script that brings them to life on a page or in a notebook."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any
from zlib import crc32

from markdown_it import MarkdownIt

from grader.course import Course, Lesson
from grader.course.lessons import Block, Figure, Question, Questions
from grader.course.text import read_text

ASSETS = Path(__file__).parent / "assets"
_inline = MarkdownIt().renderInline
# Jupyter removes the scripts from saved outputs, unless it trusts the notebook. kit.js hides this.
_UNDRAWN = "Shown as text for now. To draw it, click on this line and press Shift+Enter."


def element(name: str, props: dict[str, Any], fallback: str = "") -> str:
    data = escape(json.dumps(props, separators=(",", ":"), ensure_ascii=False))
    return f'<course-{name} props="{data}">{fallback}</course-{name}>'


def figure_name(block: Figure | Questions) -> str:
    return block.name if isinstance(block, Figure) else "questions"


def block_name(block: Figure | Questions, blocks: Sequence[Block]) -> str:
    """Such as "arcs 2". Unlike its position, this outlasts most edits of the lesson."""
    alike = [
        each for each in blocks if isinstance(each, Figure | Questions) and figure_name(each) == figure_name(block)
    ]
    return f"{figure_name(block)} {alike.index(block) + 1}"


def block_html(block: Figure | Questions, lesson: Lesson, blocks: Sequence[Block]) -> str:
    if isinstance(block, Figure):
        drawing = element(block.name, block.props, f"<p>{_inline(block.text)}</p>")
        caption = f"{_inline(block.caption)} <em>Source: {_inline(block.source)}.</em>"
        caption = f'<figcaption style="margin-top:.5em">{caption}</figcaption>'
        style = "max-width:46rem;margin-left:0;margin-right:0"
        return f'<figure class="course-figure" style="{style}">{drawing}{caption}</figure>'
    everything = [question for each in blocks if isinstance(each, Questions) for question in each.question]
    questions = [
        {
            "id": question_id(question),
            "ask": _inline(question.ask),
            "choices": [{"text": _inline(c.text), "why": _inline(c.why), "right": c.right} for c in question.choices],
        }
        for question in block.question
    ]
    props = {"lesson": lesson.id, "questions": questions, "ids": [question_id(question) for question in everything]}
    return f'<div class="course-questions">{element("questions", props, "".join(map(_folded, block.question)))}</div>'


def question_id(question: Question) -> str:
    """From its words, so that a saved answer never lands on a question that has changed."""
    return f"q{crc32(question.model_dump_json().encode()):x}"


def _folded(question: Question) -> str:
    choices = (
        f"<details><summary>{_inline(choice.text)}</summary>"
        f"<p><strong>{'Yes.' if choice.right else 'Not quite.'}</strong> {_inline(choice.why)}</p></details>"
        for choice in question.choices
    )
    return f"<p><strong>{_inline(question.ask)}</strong></p>{''.join(choices)}"


def script(course: Course, names: Iterable[str], more: Sequence[Path] = ()) -> str:
    """The kit, the course's shared drawing code, and the named figures, as one classic script."""
    figures = course.lesson_folder / "figures"
    styles = "".join(map(read_text, [ASSETS / "kit.css", *figures.glob("shared.css")]))
    own = [ASSETS / f"{name}.js" if (ASSETS / f"{name}.js").exists() else figures / f"{name}.js" for name in names]
    code = "\n".join(map(read_text, [ASSETS / "kit.js", *figures.glob("shared.js"), *own, *more]))
    constants = f"const STYLES = {json.dumps(styles)}, SCRIPT_URL = document.currentScript?.src;"
    return f'(() => {{\n"use strict";\n{constants}\n{code}}})();\n'


def standalone(course: Course, name: str, html: str) -> str:
    """For a notebook's output, which cannot count on any other having been shown."""
    return f"<course-undrawn><p><em>{_UNDRAWN}</em></p></course-undrawn>{html}<script>{script(course, [name])}</script>"
