"""Reads an otter master notebook into its settings, its questions and the cells that each block holds."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grader.course.text import read_text
from grader.errors import UserError
from grader.platforms.otter import markers
from grader.platforms.otter.cases import Case, points_of_cases, read_case
from grader.platforms.otter.settings import AssignmentSettings, QuestionSettings, read_settings

_BOUNDARY = re.compile(r"(?i)#[ \t]+(begin|end)[ \t]+(question|prompt|solution|tests)")
_ASSIGNMENT = re.compile(r"(?i)#[ \t]+assignment[ \t]+config")
_IGNORED = re.compile(r"(?i)##[ \t]*ignore[ \t]*##|#[ \t]*ignore")
_FENCED = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$")


@dataclass(frozen=True)
class MasterCell:
    number: int  # from 1
    kind: str  # code, markdown or raw
    text: str
    saved: dict[str, Any]  # as it is in the file
    block: str = ""  # prompt or solution, if it is in one
    released: str | None = None  # its text for students, or None if they do not get it


@dataclass
class Question:
    settings: QuestionSettings
    cells: list[MasterCell] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    points: list[float] = field(default_factory=list)  # of each case


class Master:
    def __init__(self, path: Path) -> None:
        """Raise UserError, with the cell's number, at anything that is not well formed."""
        self.path, self.settings = path, AssignmentSettings()
        self.parts: list[MasterCell | Question] = []
        self._settings_texts: list[str] = []
        self._blocks: list[str] = []  # that are open, the outermost first
        metadata, cells = _read_notebook(path)
        self.kernel: dict[str, str] = metadata.get("kernelspec", {})
        cells = [cell for cell in cells if not _IGNORED.match(cell.text)]
        # The settings hold for the cells above them too.
        for cell in sorted(cells, key=lambda cell: not _is_settings(cell)):
            try:
                self._take(cell)
            except ValueError as error:
                raise UserError(f"{path}, cell {cell.number}: {error}.") from None
        if self._blocks:
            raise UserError(f"{path} ends without # END {self._blocks[-1].upper()}.")
        if not self.questions and metadata.get("otter"):
            raise UserError(
                f"{path} is a notebook that otter assign wrote. "
                "Give the master notebook that it was made from, which has raw cells with # BEGIN QUESTION."
            )
        if not self.questions:
            raise UserError(f"{path} is not an otter master notebook: it has no raw cell with # BEGIN QUESTION.")

    @property
    def questions(self) -> list[Question]:
        return [part for part in self.parts if isinstance(part, Question)]

    @property
    def cells(self) -> list[MasterCell]:
        """List all but the tests and the markers of blocks."""
        return [cell for part in self.parts for cell in (part.cells if isinstance(part, Question) else [part])]

    def _take(self, cell: MasterCell) -> None:
        boundary = _BOUNDARY.match(cell.text) if cell.kind == "raw" else None
        if _is_settings(cell):
            if name := read_settings(AssignmentSettings, cell.text).config_file:
                if not (self.path.parent / name).is_file():
                    raise ValueError(f"its config_file, {name}, is not there")
                self._settings_texts.append(read_text(self.path.parent / name))
            self._settings_texts.append(cell.text)
            self.settings = read_settings(AssignmentSettings, *self._settings_texts)
        elif boundary and boundary[1].lower() == "begin":
            self._begin(boundary[2].lower(), cell)
        elif boundary:
            self._end(boundary[2].lower())
        elif not self._blocks:
            self.parts.append(self._prepared(cell))
        elif self._blocks[-1] != "tests":
            self.questions[-1].cells.append(self._prepared(replace(cell, block="".join(self._blocks[1:]))))
        elif cell.kind != "code":
            raise ValueError("only code cells may stand between # BEGIN TESTS and # END TESTS")
        else:
            case = read_case(cell.text, cell.saved.get("outputs", []), self.settings.tests.ok_format)
            self.questions[-1].cases.append(case)

    def _begin(self, block: str, cell: MasterCell) -> None:
        if self._blocks != ([] if block == "question" else ["question"]):
            where = f"before # END {self._blocks[-1].upper()}" if self._blocks else "outside a question"
            raise ValueError(f"# BEGIN {block.upper()} comes {where}")
        self._blocks.append(block)
        if block == "question":
            settings = read_settings(QuestionSettings, cell.text)
            if any(each.settings.name == settings.name for each in self.questions):
                raise ValueError(f"an earlier question is called {settings.name} too")
            self.parts.append(Question(settings))

    def _end(self, block: str) -> None:
        if block not in self._blocks:
            raise ValueError(f"# END {block.upper()} has no # BEGIN {block.upper()}")
        if (inner := self._blocks.pop()) != block:
            raise ValueError(f"# END {block.upper()} comes before # END {inner.upper()}")
        if block == "question" and (question := self.questions[-1]).cases:
            question.points = points_of_cases(question.settings, question.cases)

    def _prepared(self, cell: MasterCell) -> MasterCell:
        """Return the cell without its ignored lines, and with its text for students."""
        text = released = markers.without_ignored_lines(cell.text)
        if cell.kind == "code":
            if cell.block == "solution" or self.settings.strip_solutions_from_all_cells:
                released = markers.without_solutions(text)
            if variable := self.settings.seed.variable:
                released = markers.with_seed(released, variable, self.settings.seed.student_value)
        elif cell.block == "solution" and "otter_include" not in cell.saved.get("metadata", {}).get("tags", ()):
            return replace(cell, text=text)
        return replace(cell, text=text, released=released)


def _is_settings(cell: MasterCell) -> bool:
    return cell.kind == "raw" and bool(_ASSIGNMENT.match(cell.text))


def _read_notebook(path: Path) -> tuple[dict[str, Any], list[MasterCell]]:
    """Return its metadata and its cells."""
    if path.suffix != ".ipynb" or not path.is_file():
        raise UserError(f"{path} is not a notebook. Give the .ipynb file that you would give to otter assign.")
    try:
        notebook = json.loads(read_text(path))
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language", "python")
        if not language.casefold().startswith("python"):
            raise UserError(f"{path} is in {language}, and attnlab runs only Python.")
        return metadata, [each for number, cell in enumerate(notebook["cells"], 1) for each in _split(number, cell)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged, or is not a notebook of format 4.") from error


def _split(number: int, saved: dict[str, Any]) -> Iterator[MasterCell]:
    """Where an editor has no raw cells, a Markdown cell may hold them as code fenced with ```otter."""
    text = re.sub(r"\r\n?", "\n", "".join(saved["source"]))
    pieces = _FENCED.split(text) if saved["cell_type"] == "markdown" else [text]
    if len(pieces) == 1:
        yield MasterCell(number, saved["cell_type"], text, saved)
        return
    for position, piece in enumerate(pieces):
        if piece.strip():
            yield MasterCell(number, "raw" if position % 2 else "markdown", piece.strip("\n"), saved)
