"""A lesson's source as the parts of a page. They are the same for everybody, so they are made once."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit
from zlib import crc32

from django.urls import reverse
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.anchors.index import slugify
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from grader.course import Course, Lesson
from grader.course.hints import read_hints
from grader.course.lessons import Code, Exercise, Figure, Prose, Questions, read_lesson, without_dead_links
from grader.course.text import read_text
from grader.gradebook.course_versions import CourseAsSet
from grader.publish.notebooks import widgets
from grader.publish.notebooks.lessons import about_reuse
from grader.reports.prose import formula
from grader.server.editable import LAB
from grader.server.notebook_drafts import given_prose
from grader.server.site import Visit

_ANCHOR = "about-"  # before a heading's id, so that it is never the id of one of the page's controls


@dataclass(frozen=True)
class Section:
    kind: Literal["html", "lab", "exercise"]
    html: Markup = field(default_factory=Markup)
    name: str = ""  # of a lab's draft


@dataclass
class LessonPage:
    sections: list[Section] = field(default_factory=list)
    labs: dict[str, str] = field(default_factory=dict)  # their code, in order, by their drafts' names
    scratch: str = ""  # the name of the last of those, which holds the student's own lines
    given_cells: dict[str, Markup] = field(default_factory=dict)  # of a notebook, by their Markdown
    quiz_ids: set[str] = field(default_factory=set)
    images: dict[str, Path] = field(default_factory=dict)
    hints: dict[str, list[str]] = field(default_factory=dict)
    figures: list[str] = field(default_factory=list)
    script: str = ""


class _Where(NamedTuple):
    """All that a page depends on besides its lesson: the class whose addresses it links to, and the course."""

    klass: str
    course_as_set: CourseAsSet

    @property
    def course(self) -> Course:
        return self.course_as_set.course()

    def url(self, name: str, *arguments: str) -> str:
        return reverse(name, args=[self.klass, *arguments])


def _highlighted(code: str, language: str, _: str = "") -> str:
    return str(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))) if language.startswith("py") else ""


_markdown = (
    MarkdownIt("commonmark", {"highlight": _highlighted})
    .enable("table")
    .use(anchors_plugin, max_level=3, slug_func=lambda title: _ANCHOR + slugify(title))
    .use(dollarmath_plugin, double_inline=True, renderer=lambda tex, how: formula(tex, how["display_mode"]))
    .use(amsmath_plugin, renderer=lambda tex: formula(tex, True))
)


def _html(where: _Where, markdown: str, page: LessonPage, lesson: Lesson | None) -> Markup:
    tokens = _markdown.parse(without_dead_links(where.course, markdown))
    for token in (child for each in tokens for child in each.children or ()):
        _point_here(where, token, page, lesson)
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    # What scrolls sideways on a narrow screen must be reachable by keyboard.
    return Markup(html.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">'))


def _point_here(where: _Where, token: Token, page: LessonPage, lesson: Lesson | None) -> None:
    course, attribute = where.course, {"link_open": "href", "image": "src"}.get(token.type, "")
    target = urlsplit(str(token.attrGet(attribute) or ""))
    if target.scheme or target.netloc:
        return
    fragment = f"#{_ANCHOR}{target.fragment}" if target.fragment else ""
    pages = {f"{each.module}.md": where.url("lesson", each.id) for each in course.lessons}
    pages["index.md"] = where.url("lessons")
    folder = course.exercises if lesson and lesson.is_notebook else course.lesson_folder
    path = (folder / unquote(target.path)).resolve()
    if target.path in pages or (fragment and not target.path):
        token.attrSet(attribute, pages.get(target.path, "") + fragment)
    elif lesson and token.type == "image" and path.is_relative_to(folder) and path.is_file():
        page.images[name := f"{len(page.images)}{path.suffix}"] = path
        token.attrSet(attribute, where.url("image", lesson.id, name))


def lesson_page(here: Visit, lesson: Lesson) -> LessonPage:
    return _lesson_page(_Where(here.book.id, here.book.course_as_set), lesson.id)


@lru_cache(maxsize=256)
def _lesson_page(where: _Where, lesson_id: str) -> LessonPage:
    course = where.course
    lesson = course.lesson(lesson_id)
    page, blocks = LessonPage(hints=read_hints(course, lesson)), read_lesson(course, lesson)
    for block in blocks:
        if isinstance(block, Prose):
            page.sections.append(Section("html", _html(where, block.markdown, page, lesson)))
        elif isinstance(block, Exercise):
            page.sections.append(
                Section("exercise", _html(where, "\n\n".join(about_reuse(course, lesson)), page, lesson))
            )
        elif isinstance(block, Code):
            # From its code, so that a saved edit never lands on a lab that has changed.
            name = f"{LAB}{lesson.module[:60]}:{len(page.labs)}:{crc32(block.source.encode()):x}"
            page.labs[name] = block.source
            page.sections.append(Section("lab", Markup(_highlighted(block.source, "python")), name))
        else:
            page.sections.append(Section("html", Markup(widgets.block_html(block, lesson, blocks))))
    page.quiz_ids = {widgets.question_id(x) for block in blocks if isinstance(block, Questions) for x in block.question}
    page.scratch = f"{LAB}{lesson.module[:60]}:own"
    page.labs[page.scratch] = ""
    if lesson.is_notebook:
        prose = given_prose(course.reference(lesson))
        page.given_cells = {text: _html(where, whole, page, lesson) for text, whole in prose.items()}
    # Only its own, since another's may be of a lesson that is not open.
    drawn = [
        path.stem
        for path in course.lesson_folder.glob("figures/*.js")
        if f'"{path.stem}"' in "".join(page.labs.values())
    ]
    page.figures = sorted({*drawn, *(block.name for block in blocks if isinstance(block, Figure))})
    page.script = widgets.script(course, ["questions", *page.figures])
    return page


def introduction(here: Visit) -> Markup:
    """Return the first paragraph of the course's home page. The server lists the lessons itself."""
    return _introduction(_Where(here.book.id, here.book.course_as_set))


@lru_cache(maxsize=64)
def _introduction(where: _Where) -> Markup:
    path = where.course.lesson_folder / "index.md"
    return (
        _html(where, read_text(path).strip().partition("\n\n")[0], LessonPage(), None) if path.is_file() else Markup()
    )
