"""Makes a course of an nbgrader assignment. Its source notebooks are the references, and hold the checks."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.course.files import Files, files_under, within
from grader.course.source_notebooks import SourceCell, parse_source_cells, read_source_cells
from grader.course.text import read_text
from grader.errors import UserError
from grader.platforms.imported_course import Imported, lesson_table, quoted, require_free, shortened, write_course
from grader.platforms.nbgrader import settings
from grader.platforms.trial_run import Obstacles

_MARKERS = {
    "ClearSolutions.{}_solution_delimeter": "SOLUTION",
    "ClearHiddenTests.{}_test_delimeter": "HIDDEN TESTS",
    "ClearMarkScheme.{}_mark_scheme_delimeter": "MARK SCHEME",
}
_IGNORED = ["*.pyc", "feedback"]  # with hidden files and caches, nbgrader's default


def import_assignment(root: Path, assignment: str | None, target: Path) -> Imported:
    """Importing again updates the course, and leaves alone any file that was edited there."""
    require_free(target)
    source = _Source(root, assignment)
    files = source.files()
    notebooks = {Path(name): files[name] for name in sorted(files) if re.fullmatch(r"solutions/[^/]+\.ipynb", name)}
    cells = {path.stem: parse_source_cells(data.decode(), path) for path, data in notebooks.items()}
    remarks = [f"{stem}.ipynb has no points, so it is no lesson." for stem in cells if not _worth(cells[stem])]
    cells = {stem: each for stem, each in cells.items() if _worth(each)}
    if not cells:
        raise UserError(f"No notebook in {source.folder} has a cell with points.")
    obstacles, cautions = write_course(target, files, lambda obstacles: source.manifest(cells, obstacles))
    remarks += [
        f"{stem}: test cell {name} cannot be run in the sandbox, so it is a question to mark by hand: {why}"
        for (stem, name), why in obstacles.items()
    ]
    remarks += [
        f"{name} is the students' to edit, so it is in solutions/, and is not handed out." for name in source.edited
    ]
    return Imported(Course.load(target), remarks + cautions)


def _worth(cells: list[SourceCell]) -> float:
    return sum(cell.points for cell in cells)


class _Source:
    def __init__(self, root: Path, assignment: str | None) -> None:
        self._root, self._config = root, settings.read_config(root)
        sources = root / self._config.get("CourseDirectory.source_directory", "source")
        names = sorted({path.parent.name for path in sources.glob("[!.]*/*.ipynb")})
        if not names:
            raise UserError(f"{root} is not an nbgrader course: there is no notebook in {sources}/ASSIGNMENT/.")
        if assignment not in names and (assignment or len(names) > 1):
            raise UserError(f"Choose an assignment with --assignment. {sources} has: {', '.join(names)}.")
        self._name = assignment or names[0]
        self.folder = sources / self._name
        self.edited: list[str] = self._config.get("Autograde.exclude_overwriting", {}).get(self._name, [])

    def files(self) -> Files:
        ignored = self._config.get("CourseDirectory.ignore", _IGNORED)
        files = {
            name: data
            for name, data in files_under(self.folder, "**/*").items()
            if not any(fnmatch(part, pattern) for part in name.split("/") for pattern in ignored)
        }
        notebooks = {name: self._notebook(name) for name in files if re.fullmatch(r"[^/]+\.ipynb", name)}
        answers = notebooks | {name: data for name, data in files.items() if name in self.edited}
        given = {name: data for name, data in files.items() if name not in answers}
        return within("solutions", answers) | within("exercises", given)

    def _notebook(self, name: str) -> bytes:
        """As nbgrader would grade it, with the usual markers, and without its outputs."""
        notebook = _read_notebook(self.folder / name)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        if not language.casefold().startswith("python"):
            raise UserError(f"{self.folder / name} is in {language}, and attnlab runs only Python.")
        header: list[Any]
        footer: list[Any]
        header, footer = (
            _read_notebook(self._root / path)["cells"]
            if (path := self._config.get(f"IncludeHeaderFooter.{end}"))
            else []
            for end in ("header", "footer")
        )
        notebook["cells"] = [*header, *notebook["cells"], *footer]
        generated = settings.generated_cells(self._root, self._name, Path(name).stem)
        for cell in notebook["cells"]:
            text = "".join(cell["source"])
            if "AUTOTEST" in text:
                text = generated.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), text)
            cell["source"] = self._with_usual_markers(text).splitlines(keepends=True)
            cell |= {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {}
        return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"

    def _with_usual_markers(self, text: str) -> str:
        for setting, region in _MARKERS.items():
            for end in ("begin", "end"):
                if theirs := self._config.get(setting.format(end)):
                    text = re.sub(rf"(?m)^([ \t]*).*{re.escape(theirs)}.*$", rf"\1### {end.upper()} {region}", text)
        return text

    def manifest(self, notebooks: Mapping[str, list[SourceCell]], obstacles: Obstacles) -> bytes:
        lines = [f"id = {quoted(self._name)}", f"title = {quoted(self._name)}"]
        lines.append('provides = ["*"]  # nbgrader hands out every file of an assignment.')
        if due := settings.due_date(self._root, self._name):
            lines += ['timezone = "UTC"', f"due = {due}"]
            if self._config.get("LateSubmissionPlugin.penalty_method") == "zero":
                lines.append("late = { percent_per_day = 100 }")
        seconds = self._config.get("Execute.timeout", self._config.get("ExecutePreprocessor.timeout", 30))
        seconds = seconds if seconds and seconds > 0 else 600
        lines += ["", "[limits]", f"cpu_seconds = {seconds}  # for one cell", f"wall_seconds = {2 * seconds}"]
        for stem, cells in notebooks.items():
            lines += _lesson(stem, cells, obstacles)
        return "\n".join([*lines, ""]).encode()


def _read_notebook(path: Path) -> dict[str, Any]:
    ids = Counter(cell.id for cell in read_source_cells(path) if cell.points)
    if repeated := [name for name, count in ids.items() if count > 1 or not name]:
        raise UserError(f"In {path}, each cell with points needs an id of its own, and {repeated[0]!r} is not one.")
    return dict(json.loads(read_text(path)))


def _lesson(stem: str, cells: list[SourceCell], obstacles: Obstacles) -> Iterator[str]:
    points, by_hand, prose = {}, [], ""
    for cell in cells:
        if cell.role in ("given", "locked", "task") and not cell.is_code:
            prose = cell.released.strip()
        if why := obstacles.get((stem, cell.id)):
            ask = f"Mark by hand what test cell {cell.id} checks. It cannot be run here: {why}"
            by_hand.append((cell.question_id, ask, cell.points))
        elif cell.points and cell.role == "test":
            points[cell.id] = cell.points
        elif cell.points:
            by_hand.append((cell.question_id, shortened(prose) or f"See the cell {cell.id}.", cell.points))
    return lesson_table(stem, "\n".join(cell.released for cell in cells if not cell.is_code), points, by_hand)
