"""A lesson as a notebook whose figures and questions work before any cell is run."""

from collections.abc import Iterator

from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.course.lessons import (
    Code,
    Exercise,
    Figure,
    Prose,
    Questions,
    read_lesson,
    reusable_lessons,
    without_dead_links,
)
from grader.course.starters import answer_names
from grader.publish.notebooks import widgets
from grader.publish.notebooks.cells import Cell, code, markdown, notebook_file


def make_notebook(course: Course, lesson: Lesson) -> bytes:
    file = f"exercises/{lesson.file}"
    has_figures = any(isinstance(block, Figure | Questions) for block in read_lesson(course, lesson))
    about_figures = "A figure that shows only as text is drawn when you run its cell. " * has_figures
    opening = markdown(
        f"# {lesson.heading}\n\nRun a code cell with **Shift+Enter**. {about_figures}"
        f"This lesson's exercise is [{file}](../{file})."
    )
    what = f"write {', '.join(f'`{each}`' for each in lesson.files)}" if lesson.files else "replace its `raise` lines"
    task = " ".join([f"Open **[{file}](../{file})**, {what}, and save.", *about_reuse(course, lesson)])
    exercise = [markdown(task)]
    if course.has_self_check(lesson):
        exercise = [
            markdown(f"{task} Then run the cell below, as often as you like."),
            code(f'from grader.notebook import check, hint\n\ncheck("{lesson.id}")'),
            *hint_cells(course, lesson),
        ]
    if lesson.asked:
        sheet = f"exercises/{course.answer_sheet(lesson).name}"
        exercise.append(markdown(f"Answer the written questions in **[{sheet}](../{sheet})**."))
    following = [
        markdown(f"**Next: [{each.heading}](<{'../exercises/' * each.is_notebook}{course.notebook(each).name}>)**")
        for each in course.lessons[course.lessons.index(lesson) + 1 :][:1]
    ]
    return notebook_file([opening, *lesson_cells(course, lesson, exercise), *following])


def about_reuse(course: Course, lesson: Lesson) -> Iterator[str]:
    """For a student who works in files."""
    for other in reusable_lessons(course, lesson):
        names = ", ".join(answer_names(course, other))
        yield f"You may reuse your work from {other.id}: `from {other.module} import {names}`."


def hint_cells(course: Course, lesson: Lesson) -> Iterator[Cell]:
    if course.hints(lesson).is_file():
        yield code(
            f'from grader.notebook import hint\n\nhint("{lesson.id}", step=0)  # Stuck? Make the step 1, then 2.'
        )


def lesson_cells(course: Course, lesson: Lesson, exercise: list[Cell]) -> Iterator[Cell]:
    blocks = read_lesson(course, lesson)
    for block in blocks:
        if isinstance(block, Prose):
            yield markdown(without_dead_links(course, block.markdown))
        elif isinstance(block, Code):
            yield code(block.source)
        elif isinstance(block, Exercise):
            yield from exercise
        else:
            html = widgets.standalone(course, widgets.figure_name(block), widgets.block_html(block, lesson, blocks))
            yield code(
                f'import grader.notebook; grader.notebook.show("{lesson.id}", "{widgets.block_name(block, blocks)}")',
                html,
                jupyter={"source_hidden": True},
            )


def write_missing_notebooks(course: Course) -> None:
    """A notebook that exists may hold a student's work, and is left alone."""
    import nbformat.sign

    notary = nbformat.sign.NotebookNotary()
    for lesson in course.lessons:
        if lesson.is_notebook:
            continue
        notebook = make_notebook(course, lesson)
        if not course.notebook(lesson).exists():
            write_file(course.notebook(lesson), notebook)
        # Jupyter runs the scripts of outputs only in a notebook that it trusts. This vouches for ours, wherever
        # it was written, and for no other.
        notary.sign(nbformat.reads(notebook.decode(), 4))
