"""Makes a course with one lesson of an otter master notebook and the files that it lists."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from grader.course import Course
from grader.course.files import Files, files_under, within
from grader.course.source_notebooks import as_question_id
from grader.errors import UserError
from grader.platforms.imported_course import Imported, lesson_table, quoted, require_free, shortened, write_course
from grader.platforms.otter.markers import has_solution
from grader.platforms.otter.master import Master, Question
from grader.platforms.otter.source_notebook import source_notebook
from grader.platforms.trial_run import Obstacles
from grader.runtime.doctests import WrongOutput
from grader.runtime.otter_checks import CASES_SUFFIX, PublicCase

_CELL_SECONDS = 60  # Otter has no limit, so running out of time is a flag.
_OTTER_MODULE = '''"""Stands in for otter-grader, so that `grader.check` runs this course's public cases."""

from pathlib import Path

from grader.runtime.otter_checks import Notebook

Notebook.folder = Path(__file__).parent
'''


def import_master(path: Path, target: Path) -> Imported:
    """Importing again updates the course, and leaves alone any file that was edited there."""
    require_free(target)
    master = Master(path)
    if not any(any(question.points) or _manual_points(question) for question in master.questions):
        raise UserError(f"No question in {path} has tests with points, or is marked by hand.")
    given = _listed_files(master, master.settings.files)
    given |= {"otter.py": _OTTER_MODULE.encode(), path.stem + CASES_SUFFIX: _public_cases(master)}
    answers = _listed_files(master, master.settings.student_files) | {path.name: source_notebook(master)}
    files = within("exercises", {name: given[name] for name in given if name not in answers})
    obstacles, cautions = write_course(
        target, files | within("solutions", answers), lambda obstacles: _manifest(master, obstacles)
    )
    return Imported(Course.load(target), [*_unusable(master, obstacles), *_remarks(master), *cautions])


def _listed_files(master: Master, names: list[str]) -> Files:
    """As in otter, a file keeps its path below the notebook's folder, and a folder keeps only its own name."""
    folder, files = master.path.parent.resolve(), Files()
    for name in names:
        path = folder / name
        if path.is_dir():
            files |= within(path.resolve().name, files_under(path, "**/*"))
        elif path.is_file() and ".." not in Path(name).parts and path.is_relative_to(folder):
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
        else:
            raise UserError(f"{master.path} lists the file {name}, which is not in {folder} or below it.")
    if any(name in files for name in (master.path.name, f"{folder.name}/{master.path.name}")):
        raise UserError(f"{master.path} is among the files that it lists, so students would get its solutions.")
    return files


def _public_cases(master: Master) -> bytes:
    def public(question: Question) -> Iterator[PublicCase]:
        for case in (case for case in question.cases if not case.settings.hidden):
            messages = case.settings.success_message or "", case.settings.failure_message or ""
            yield PublicCase(case.code, master.settings.tests.ok_format, *messages)

    cases = {each.settings.name: list(map(asdict, public(each))) for each in master.questions if each.cases}
    return json.dumps(cases, indent=1).encode() + b"\n"


def _manual_points(question: Question) -> float:
    """Otter leaves a manual question's points to Gradescope, so they may not be stated."""
    points = question.settings.points
    if not question.settings.manual:
        return 0
    return points if isinstance(points, float) else sum(question.points) or 1


def _manifest(master: Master, obstacles: Obstacles) -> bytes:
    stem, points, by_hand = master.path.stem, {}, []
    for question in master.questions:
        name, tested, manual = question.settings.name, round(sum(question.points), 6), _manual_points(question)
        prose = (cell.text for cell in question.cells if cell.kind == "markdown" and not cell.block)
        ask = shortened("\n\n".join(prose).strip()) or f"See question {name}."
        if why := obstacles.get((stem, name)):
            ask, manual = f"Mark {name} by hand. The solution does not pass its tests here.\n\n{ask}", manual + tested
        if tested and not why:
            points[name] = tested
        if manual:
            by_hand.append((as_question_id(name), ask, manual))
    lines = [f"id = {quoted(stem)}", f"title = {quoted(stem)}", 'provides = ["*"]']
    lines += ["", "[limits]", f"cpu_seconds = {_CELL_SECONDS}  # for one cell", f"wall_seconds = {2 * _CELL_SECONDS}"]
    text = "\n".join(cell.released or "" for cell in master.cells if cell.kind == "markdown")
    return "\n".join([*lines, *lesson_table(stem, text, points, by_hand), ""]).encode()


def _unusable(master: Master, obstacles: Obstacles) -> Iterator[str]:
    unsaved = []
    for question in master.questions:
        if why := obstacles.get((master.path.stem, name := question.settings.name)):
            yield f"{name} is a question to mark by hand, since your solution does not pass its tests here: {why}"
            if WrongOutput.__name__ in why and any(case.lacks_output for case in question.cases):
                unsaved.append(name)
    if unsaved:
        yield (
            f"These questions have a test with no saved output, so it must show nothing: {', '.join(unsaved)}. "
            f"Run all of {master.path.name}, save it with its outputs, and import it again."
        )


def _remarks(master: Master) -> Iterator[str]:
    manual = [each for each in master.questions if each.settings.manual]
    found = {
        "These manual questions state no points, and were given 1 each": [
            each.settings.name for each in manual if each.settings.points is None and not each.cases
        ],
        "These manual questions have tests too, so their points count twice: once for the tests, and once by hand": [
            each.settings.name for each in manual if any(each.points)
        ],
        "These questions have no tests with points and are not manual, so they earn nothing": [
            each.settings.name for each in master.questions if not (each.settings.manual or any(each.points))
        ],
        "These cells mark a solution outside a solution block, so students can read it": [
            str(cell.number) for cell in master.cells if cell.kind == "code" and has_solution(cell.released or "")
        ],
        "These settings of otter's have no effect here": master.settings.unsupported,
    }
    return (f"{what}: {', '.join(names)}." for what, names in found.items() if names)
