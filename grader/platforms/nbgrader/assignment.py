"""Writes a source assignment for nbgrader, and sets nbgrader to have attnlab mark it."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.files import Files, update_folder, whole_course, within
from grader.course.markers import SOLUTION, with_markers
from grader.course.provided import provided_files
from grader.course.source_notebooks import TEXT_STUB, is_from_otter, source_cells
from grader.course.starters import question_text, starter_of
from grader.course.text import read_text
from grader.errors import UserError
from grader.platforms.nbgrader.layout import CONFIG, COURSES, NOTES, STAFF_ONLY
from grader.publish import workbooks
from grader.publish.edition import Edition
from grader.publish.leaks import Secrets, refuse_leaks
from grader.publish.notebooks.cells import KERNEL, Cell, code, markdown, notebook_file, put_first
from grader.publish.notebooks.lessons import lesson_cells
from grader.publish.templating import templates

_BUNDLE = "self-check.tar.xz"
_HEADING = "# ---- attnlab marks the assignments that it exported, in its sandbox."
# Our step takes this cell out. nbgrader's own steps stop at it, and show it, because its region has no end.
_GUARD = (
    f"attnlab marks this assignment, so nbgrader must read attnlab's lines in {CONFIG}. If you see this in an error, "
    "it has not: run `attnlab export nbgrader` again, with attnlab installed beside nbgrader. Keep this cell. "
    "Students never get it.\n\n<!-- BEGIN SOLUTION -->"
)
# The same, for a course with other markers. It would not do alone, since JupyterLab resets it on saving.
_GUARD_LANGUAGE = f"python, once {CONFIG} has attnlab's lines"


def export_assignment(course: Course, lessons: Sequence[Lesson], root: Path, assignment: str) -> list[str]:
    """Returns the files that someone has edited since the last export, which are left as they are."""
    if not re.fullmatch(r"\w[^/\\+]*", assignment):
        raise UserError(f"nbgrader cannot call an assignment {assignment!r}. Choose a name with --assignment.")
    for lesson in lessons:
        if lesson.is_notebook and is_from_otter(source_cells(course, lesson)):
            raise UserError(f"{lesson.id} was imported from otter, and nbgrader would hand out its solutions.")
    record = f"{COURSES}/{assignment}.json"
    if any((root / "source" / assignment).glob("*.ipynb")) and not (root / record).exists():
        raise UserError(f"{root} has an assignment {assignment!r} of its own. Choose another name with --assignment.")
    source = {name: path.read_bytes() for name, path in provided_files(course).items()} | _bundle(course, lessons)
    notebooks = {f"{lesson.stem}.ipynb": _source_and_release(course, lesson) for lesson in lessons}
    refuse_leaks(Secrets(course), source | {name: released for name, (_, released) in notebooks.items()})
    source |= {name: notebook for name, (notebook, _) in notebooks.items()}
    files = within(f"source/{assignment}", source) | within(f"{COURSES}/{assignment}", whole_course(course))
    _configure(root / CONFIG, course)
    return update_folder(root, files, record)


def _configure(path: Path, course: Course) -> None:
    """An instructor's own file is only added to."""
    lines = templates.get_template(f"nbgrader/{CONFIG}.jinja").render(heading=_HEADING)
    if not path.exists():
        lines = f"c = get_config()\nc.CourseDirectory.course_id = {course.manifest.id!r}\n{lines}"
    elif re.search(r"(?m)^ +_configure_for_attnlab\(", read_text(path)):
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as config:
            config.write(lines)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _bundle(course: Course, lessons: Sequence[Lesson]) -> Files:
    ours = [lesson for lesson in lessons if not lesson.is_notebook]
    borrowed = {each.id for one in ours for each in workbooks.borrowed_lessons(course, one)}
    covered = [lesson for lesson in course.lessons if lesson in ours or lesson.id in borrowed]
    return {_BUNDLE: workbooks.bundle(Edition(course, covered).for_notebooks(covered))} if covered else {}


def _source_and_release(course: Course, lesson: Lesson) -> tuple[bytes, bytes]:
    """The source notebook, and the text that students will get of it."""
    if lesson.is_project or lesson.run == "together":
        raise UserError(f"{lesson.id} cannot be a notebook for nbgrader, because its tests need its files on disk.")
    if lesson.is_notebook:
        notebook, released = json.loads(read_text(course.reference(lesson))), starter_of(course, lesson)
    else:
        cells = _cells(course, lesson)
        notebook = json.loads(notebook_file(cells))
        released = "\n".join(SOLUTION.sub("", cell["source"]) for cell in cells if STAFF_ONLY not in cell["metadata"])
    put_first(notebook, markdown(_GUARD, **{STAFF_ONLY: True}))
    notebook["metadata"]["kernelspec"] = notebook["metadata"].get("kernelspec", KERNEL) | {"language": _GUARD_LANGUAGE}
    return json.dumps(notebook, indent=1).encode(), released.encode()


def _graded(cell: Cell, name: str, solution: bool = False, points: float | None = None) -> Cell:
    about: dict[str, object] = {"schema_version": 3, "grade_id": name, "task": False}
    about |= {"solution": solution, "locked": not solution, "grade": points is not None}
    cell["metadata"]["nbgrader"] = about | ({} if points is None else {"points": points})
    return cell


def _cells(course: Course, lesson: Lesson) -> list[Cell]:
    opening = markdown(f"# {lesson.heading}\n\nRun the cells in order with **Shift+Enter**, any folded ones too.")
    setup = _graded(code(workbooks.setup_source("nbgrader/setup.py.jinja", course, lesson, bundle=_BUNDLE)), "set-up")
    exercise = list(_exercise(course, lesson))
    cells = [opening, setup, *lesson_cells(course, lesson, exercise)]
    for cell in cells:
        if cell["cell_type"] == "code" and not {"nbgrader", "deletable"} & cell["metadata"].keys():
            cell["outputs"], cell["metadata"]["tags"] = [], ["skip-execution"]  # Labs have no part in validating.
    for question in lesson.asked:
        text = question_text(question).replace(TEXT_STUB, "### BEGIN SOLUTION\n### END SOLUTION")
        cells.append(_graded(markdown(text), question.id, solution=True, points=question.points))
    return [*cells, *_tests(lesson)]


def _exercise(course: Course, lesson: Lesson) -> Iterator[Cell]:
    reference = with_markers(read_text(course.reference(lesson)))
    # nbgrader would turn a helper that only the reference has into a `raise` at the top level.
    helpers = [each[0] for each in SOLUTION.finditer(reference) if not each[1] and each[0].split("\n")[1][:1] != " "]
    for helper in helpers:
        reference = reference.replace(helper, "")
    (_, rules), *pieces = workbooks.exercise_pieces(SOLUTION.sub(lambda each: each[0] if each[1] else "", reference))
    yield markdown(f"Replace the `raise` lines in the cells below.\n\n{rules}")
    for name, source in pieces:
        if "### BEGIN SOLUTION" in source:
            yield _graded(code(source), f"answer-{name}", solution=True)
        else:  # Not locked, so that a student may add an import here.
            yield code(source, deletable=False)
    if helpers:
        yield _graded(code("".join(helpers), **{STAFF_ONLY: True}), "reference-helpers", solution=True)
    yield from workbooks.check_cells(course, lesson)
    yield from workbooks.pasting_cells(workbooks.borrowed_lessons(course, lesson))


def _tests(lesson: Lesson) -> Iterator[Cell]:
    yield markdown("## Marks\n\nYour marks will appear below. **Validate** runs the self-check here.")
    yield _graded(code("# Notes from the grader"), NOTES, points=0)
    for name, points in lesson.parts.items():
        yield _graded(code(f'require("{lesson.id}", "{name}")'), name, points=points)
