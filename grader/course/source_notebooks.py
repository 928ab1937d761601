"""Reads a source notebook, which is a lesson's text, reference and tests in one.

Its format is nbgrader's. One that was imported from otter says more, under a key of its own in the metadata.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from grader.course.layout import Course
from grader.course.manifest import Lesson
from grader.course.text import read_text
from grader.errors import UserError

# A student may edit a "given" cell, as they may an answer. A person marks a "written" answer, and a task.
Role = Literal["given", "locked", "answer", "test", "written", "task"]
CODE_STUB, TEXT_STUB = "# YOUR CODE HERE\nraise NotImplementedError()", "YOUR ANSWER HERE"
FROM_OTTER = "attnlab_otter"  # the key in the metadata of the notebook, and of each cell


@dataclass(frozen=True)
class OtterCell:
    """What a cell was in an otter assignment."""

    question: str = ""  # the name of the question that it is in
    released: str | None = None  # its text for students, if that is not its source; Markdown with none is left out
    # The rest is about a test case.
    is_doctest: bool = False
    all_or_nothing: bool = False
    failure_message: str = ""


@dataclass(frozen=True)
class SourceCell:
    id: str  # nbgrader's grade_id; a given cell has none
    role: Role
    is_code: bool
    source: str
    points: float
    otter: OtterCell | None = None

    @property
    def is_the_courses(self) -> bool:
        """Whether grading runs this cell in place of a student's copy."""
        return self.role in ("locked", "test")

    @property
    def question_id(self) -> str:
        return as_question_id(self.id)

    @cached_property
    def released(self) -> str:
        """As students get it."""
        text = self.source
        if self.otter and self.role != "test":
            return text if self.otter.released is None else self.otter.released
        if self.role in ("answer", "written") or "BEGIN SOLUTION" in text:
            stub = CODE_STUB if self.is_code else TEXT_STUB
            text = _replaced(text, "SOLUTION", stub) if "BEGIN SOLUTION" in text else stub
        return without_hidden_parts(text)


def as_question_id(name: str) -> str:
    """Otter, and older versions of nbgrader, allow anything in a name."""
    return re.sub(r"[^\w-]", "-", name)


def is_from_otter(cells: Sequence[SourceCell]) -> bool:
    return any(cell.otter for cell in cells)


def cases_by_question(cells: Sequence[SourceCell]) -> dict[str, list[SourceCell]]:
    """Group the test cells by the name that has their points in course.toml. In nbgrader, each stands alone."""
    cases: dict[str, list[SourceCell]] = {}
    for cell in cells:
        if cell.role == "test":
            cases.setdefault(cell.otter.question if cell.otter else cell.id, []).append(cell)
    return cases


def read_seeding(path: Path) -> str:
    """Return the line of Python that runs before each cell of an otter assignment, if it has a seed."""
    return str(json.loads(read_text(path)).get("metadata", {}).get(FROM_OTTER, {}).get("seeding", ""))


def without_hidden_parts(text: str) -> str:
    return _replaced(_replaced(text, "HIDDEN TESTS", ""), "MARK SCHEME", "")


def _replaced(text: str, region: str, stub: str) -> str:
    """As in nbgrader, a marker is any line with these words in it."""
    lines, inside = [], False
    for line in text.split("\n"):
        if f"BEGIN {region}" in line:
            inside = True
            lines += [line[: len(line) - len(line.lstrip())] + each for each in stub.splitlines()]
        elif f"END {region}" in line:
            inside = False
        elif not inside:
            lines.append(line)
    if inside:
        raise UserError(f"This cell has BEGIN {region}, but no END {region}:\n{text}")
    return "\n".join(lines)


def source_cells(course: Course, lesson: Lesson) -> list[SourceCell]:
    """A student's copy of the course has only the released notebook."""
    paths = [path for path in (course.reference(lesson), course.exercise(lesson)) if path.is_file()]
    return read_source_cells(paths[0]) if paths else []


def read_source_cells(path: Path) -> list[SourceCell]:
    return parse_source_cells(read_text(path), path)


@lru_cache(maxsize=64)
def parse_source_cells(text: str, path: Path) -> list[SourceCell]:
    """Return the cells of a notebook's text. The path is only for the message if it is damaged."""
    try:
        return [_cell(cell) for cell in json.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged, or is not a notebook of format 4.") from error


def _cell(cell: dict[str, Any]) -> SourceCell:
    about, is_code = cell.get("metadata", {}).get("nbgrader", {}), cell["cell_type"] == "code"
    role: Role = "locked" if about.get("locked") else "given"
    if about.get("task"):
        role = "task"
    elif about.get("grade"):
        role = "test" if is_code and not about.get("solution") else "written"
    elif about.get("solution"):
        role = "answer"
    points = float(about.get("points") or 0) if role in ("test", "written", "task") else 0.0
    source = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
    otter = OtterCell(**cell["metadata"][FROM_OTTER]) if FROM_OTTER in cell.get("metadata", {}) else None
    return SourceCell("" if role == "given" else about.get("grade_id", ""), role, is_code, source, points, otter)


def released_notebook(path: Path) -> bytes:
    """With no solution, hidden test, marking scheme or output."""
    cells, notebook = read_source_cells(path), json.loads(read_text(path))
    pairs, notebook["cells"] = zip(cells, notebook["cells"], strict=True), []
    for cell, raw in pairs:
        if cell.otter:
            # In place of its cases, the notebook has a call of `grader.check`.
            if cell.role == "test" or not (cell.is_code or cell.released):
                continue
            raw["metadata"][FROM_OTTER] = {"question": cell.otter.question}
        notebook["cells"].append(raw)
        raw["source"] = cell.released
        if cell.is_code:
            raw |= {"outputs": [], "execution_count": None}
        if cell.role != "given":
            raw["metadata"] |= {"deletable": False, "editable": cell.role in ("answer", "written")}
    notebook["metadata"] = {key: value for key, value in notebook.get("metadata", {}).items() if key == "kernelspec"}
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"
