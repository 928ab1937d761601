"""Builds the static site with Sphinx. It copies nothing but the lessons, the starters and the provided files."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from grader.course import Course, Lesson
from grader.course.files import files_under, write_file
from grader.course.lessons import Block, Code, Exercise, Figure, Prose, Questions, read_lesson, without_dead_links
from grader.course.provided import provided_files
from grader.course.starters import answer_sheet_of, starter_of
from grader.course.text import read_text
from grader.errors import UserError
from grader.publish.lab_cells import lab_helpers, run_labs
from grader.publish.leaks import Secrets, refuse_leaks
from grader.publish.notebooks import widgets
from grader.publish.notebooks.lessons import about_reuse
from grader.publish.npm import npm_files

_ASSETS = Path(__file__).parent / "assets"
_ICON = _ASSETS.parents[1] / "reports" / "look" / "icon.svg"
# As in the look.css beside that icon, which the server and the reports use.
_LOOK = {
    **dict.fromkeys(["brand-primary", "brand-content", "brand-visited"], ("#1558b0", "#8ab8f5")),
    "background-primary": ("#fff", "#131416"),
    "background-secondary": ("#f7f8fa", "#1a1c1f"),
    "foreground-primary": ("#1a1c20", "#e3e5e8"),
}
_THEME = {
    f"{mode}_css_variables": {f"color-{name}": colours[column] for name, colours in _LOOK.items()}
    | dict.fromkeys(["font-stack", "font-stack--headings"], "system-ui, sans-serif")
    for column, mode in enumerate(["light", "dark"])
}
_PYODIDE = "pyodide@314.0.8"
_PYODIDE_FILES = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"]
# Marks a folder as a built site, and stops GitHub Pages from dropping folders that start with _.
_MARKER = ".nojekyll"


def build_site(course: Course, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not (folder / _MARKER).exists())):
        raise UserError(f"{folder} is neither empty nor an earlier build of the site. Choose another folder.")
    with tempfile.TemporaryDirectory() as name:
        source, built = Path(name, "source"), Path(name, "built")
        _write_sources(course, source)
        warnings = io.StringIO()
        with docutils_namespace():
            Sphinx(source, source, built, Path(name, "trees"), "html", status=None, warning=warnings).build()
        if warnings.getvalue():
            raise UserError(f"The lessons have mistakes:\n{warnings.getvalue().replace(str(source), 'lessons')}")
        refuse_leaks(Secrets(course), files_under(built, "*.html", "_downloads/**/*", "_static/figures.js"))
        (built / _MARKER).touch()
        try:
            shutil.rmtree(folder / "_downloads", ignore_errors=True)
            for text in course.lesson_folder.glob("*.md"):  # A deleted lesson's page goes.
                (folder / f"{text.stem}.html").unlink(missing_ok=True)
            shutil.copytree(built, folder, dirs_exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot write the site to {folder}: {error}") from error


def _settings(course: Course) -> dict[str, object]:
    return {
        "project": course.manifest.title,
        "html_title": course.manifest.title,
        "extensions": ["myst_parser", "grader.publish.mathml"],
        "myst_enable_extensions": ["dollarmath"],
        "html_math_renderer": "mathml",
        "html_theme": "furo",
        "html_theme_options": _THEME,
        "html_static_path": ["static"],
        "html_css_files": ["site.css"],
        "html_js_files": [("figures.js", {"defer": "defer"})],
        "html_favicon": "static/icon.svg",
        "pygments_style": "xcode",
        "pygments_dark_style": "github-dark",
        "exclude_patterns": ["static", "provided", "sheets"],
        **dict.fromkeys(["html_copy_source", "html_show_sourcelink", "html_show_copyright", "html_use_index"], False),
    }


def _write_sources(course: Course, source: Path) -> None:
    static = source / "static"
    (static / "pyodide").mkdir(parents=True)
    lessons = [(lesson, read_lesson(course, lesson)) for lesson in course.lessons]
    every_block = [block for _, blocks in lessons for block in blocks]
    names = {widgets.figure_name(block) for block in every_block if isinstance(block, Figure | Questions)}
    more = [_ASSETS / "site.js"]
    if any(isinstance(block, Code) and block.runs_in == "browser" for block in every_block):
        more.append(_ASSETS / "python-lab.js")
        shutil.copy(_ASSETS / "python-worker.js", static)
        for path in npm_files(_PYODIDE, _PYODIDE_FILES):
            shutil.copy(path, static / "pyodide")
    for path in (_ASSETS / "site.css", _ICON):
        shutil.copy(path, static)
    contents = "\n".join(["```{toctree}", ":hidden:", *(lesson.module for lesson in course.lessons), "```"])
    files = {
        source / "conf.py": "\n".join(f"{name} = {value!r}" for name, value in _settings(course).items()),
        static / "figures.js": widgets.script(course, sorted(names), more),
        source / "index.md": f"# {course.manifest.title}\n\n{_home_page(course)}\n{contents}",
    }
    for lesson, blocks in lessons:
        files[source / f"{lesson.module}.md"] = "\n\n".join(_page(course, lesson, blocks))
        if not lesson.is_project:
            files[source / lesson.file] = starter_of(course, lesson).rstrip()
        if lesson.asked and not lesson.is_notebook:
            files[source / "sheets" / course.answer_sheet(lesson).name] = answer_sheet_of(lesson).rstrip()
    for name, path in provided_files(course).items():
        write_file(source / "provided" / name, path.read_bytes())
    for path, text in files.items():
        write_file(path, f"{text}\n".encode())


def _home_page(course: Course) -> str:
    if (path := course.lesson_folder / "index.md").is_file():
        return without_dead_links(course, read_text(path))
    return "".join(f"- [{lesson.heading}]({lesson.module}.md)\n" for lesson in course.lessons)


def _exercise(course: Course, lesson: Lesson) -> Iterator[str]:
    place = f"Write your answer in `exercises/{lesson.file}`, in the course folder that your instructor gave you."
    if lesson.is_project:
        yield f"{place} These are yours to write: {', '.join(f'`{each}`' for each in lesson.files)}."
    else:
        download = f"{{download}}`{lesson.file}`"
        yield f"{place} For a fresh copy, download {download}, and save it there under exactly that name."
    uses = [f"`attnlab check {lesson.id}` checks your work"] * (
        lesson.is_project or course.public_checks(lesson).is_file()
    )
    uses += [f"`attnlab hint {lesson.id}` gives a nudge"] * course.hints(lesson).is_file()
    if uses:
        yield f"In a terminal in the course folder, {', and '.join(uses)}."
    yield from about_reuse(course, lesson)
    if provided := [f"{{download}}`{name} <provided/{name}>`" for name in provided_files(course)]:
        yield f"The course's own files belong beside it: {', '.join(provided)}."
    if lesson.is_script:
        yield _folded("Read the starter", "python", starter_of(course, lesson).rstrip())
    if lesson.asked and not lesson.is_notebook:
        sheet = course.answer_sheet(lesson).name
        yield f"Answer these in {{download}}`{sheet} <sheets/{sheet}>`:"
        yield from (f"**{question.id}.** {question.ask}" for question in lesson.asked)


def _page(course: Course, lesson: Lesson, blocks: list[Block]) -> Iterator[str]:
    yield f"# {lesson.heading}"
    printed = run_labs(course, lesson, blocks)
    for number, block in enumerate(blocks):
        if isinstance(block, Prose):
            yield without_dead_links(course, block.markdown)
        elif isinstance(block, Figure | Questions):
            yield _raw(widgets.block_html(block, lesson, blocks))
        elif isinstance(block, Exercise):
            yield from _exercise(course, lesson)
        elif block.runs_in == "notebook":
            yield f"This cell uses your own work, so run it in the notebook: `attnlab lab {lesson.id}`."
            yield f"```python\n{block.source}\n```"
        else:
            listing = f"```python\n{block.source}\n```"
            if printed[number]:
                listing += f"\n\n{_folded('Show what it prints', 'text', printed[number])}"
            yield _browser_lab(course, block, listing) if block.runs_in == "browser" else listing


def _browser_lab(course: Course, lab: Code, fallback: str) -> str:
    helpers = {path.name: read_text(path) for path in lab_helpers(course, [lab])}
    # The reader's edit is kept under the id, and so is never put in place of a lab that has changed.
    props = {"id": f"{crc32(lab.source.encode()):x}", "code": lab.source, "helpers": helpers}
    opening, closing = widgets.element("python-lab", props, "\0").split("\0")
    return "\n\n".join([_raw(opening), fallback, _raw(closing)])


def _raw(html: str) -> str:
    return f"````{{raw}} html\n{html}\n````"


def _folded(summary: str, language: str, text: str) -> str:
    opening = _raw(f"<details><summary>{summary}</summary>")
    return "\n\n".join([opening, f"````{language}\n{text}\n````", _raw("</details>")])
