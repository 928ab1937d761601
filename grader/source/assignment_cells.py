"""A student's copy of an nbgrader assignment, as source that says where the course's own cells stand in it.

Their copies of locked cells and test cells are left empty unless they were edited, since grading runs the originals.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from grader.course.source_notebooks import SourceCell
from grader.source.course_cells import without_regions
from grader.source.documents import Document
from grader.source.ipython import as_skipped, cell_as_python
from grader.source.parsing import CELL_MARKER, cell_spans

_ID = "# ---- id: "  # ends a cell that the course knows


@dataclass(frozen=True)
class StudentCell:
    id: str
    first_line: int  # of its text, in the whole source, from 1
    text: str


class Assignment:
    def __init__(self, cells: list[SourceCell]) -> None:
        self._cells = {cell.id: cell for cell in cells if cell.id}
        released = [(cell, squeezed(cell_as_python(cell.released).source)) for cell in cells if cell.is_code]
        self._as_released = {text for _, text in released}
        self._unedited = {cell.id: _forms_of(cell) for cell, _ in released if cell.is_the_courses}
        self._by_text: dict[str, list[str]] = {}
        for cell, text in released:
            if text and cell.is_the_courses:
                self._by_text.setdefault(text, []).append(cell.id)

    def has_its_cells(self, document: Document) -> bool | None:
        """Whether most of the notebook's ids are this assignment's. None if it has no ids to go by."""
        ids = {name for name, _ in document.ids.values()}
        return 2 * len(ids & self._cells.keys()) > len(ids) if ids else None

    def is_begun(self, document: Document) -> bool:
        code = (squeezed(cell.text) for cell in cells_of(self.source_of(document)) if cell.id not in self._unedited)
        return any(text and text not in self._as_released for text in code) or self.has_written_answers(document)

    def has_written_answers(self, document: Document) -> bool:
        prose = [(self._cells[name], text) for name, text in document.ids.values() if name in self._cells]
        return any(
            cell.role == "written" and not cell.is_code and text.strip() not in ("", cell.released.strip())
            for cell, text in prose
        )

    def source_of(self, document: Document) -> str:
        cells, pieces = self.numbered_cells(document), []
        names = self._ids_of(cells, document)
        intact = {name for name, (_, text) in zip(names, cells, strict=True) if self._is_unedited(name, text)}
        for name, (number, text) in zip(names, cells, strict=True):
            if self._is_unedited(name, text):
                text = _ID + json.dumps(name)
            elif name in self._cells and name not in intact:  # A copy that was then rewritten is the student's own.
                text = f"{text}\n{_ID}{json.dumps(name)}"
            pieces.append(f"{CELL_MARKER}{number}\n{text}\n")
        return "".join(pieces)

    @staticmethod
    def numbered_cells(document: Document) -> list[tuple[int, str]]:
        """List the code cells in page order. One in another language is there as a command that was skipped."""
        lines = document.source.replace(_ID, "# id: ").split("\n")
        if not document.is_notebook:
            return [(1, "\n".join(lines).replace(CELL_MARKER, "# ---- Cell "))] if document.source else []
        cells = {number: as_skipped(command) for number, command in document.other_languages.items()}
        for span in cell_spans(lines) if document.source else ():
            cells[int(lines[span.start].removeprefix(CELL_MARKER))] = "\n".join(lines[span.start + 1 : span.stop])
        return sorted(cells.items())

    def _ids_of(self, cells: list[tuple[int, str]], document: Document) -> list[str]:
        """Some editors drop a cell's id when it is copied. Cells with the same text take their ids in turn."""
        present, names = {name for name, _ in document.ids.values()}, list[str]()
        for number, text in cells:
            name = document.ids.get(number, ("", ""))[0]
            if not name and (lost := [each for each in self._by_text.get(squeezed(text), ()) if each not in present]):
                name = next((each for each in lost if each not in names), lost[-1])
            names.append(name)
        return names

    def _is_unedited(self, name: str, text: str) -> bool:
        return name in self._unedited and squeezed(text) in self._unedited[name]


def cells_of(source: str) -> Iterator[StudentCell]:
    """Reads what `source_of` wrote."""
    lines = source.split("\n")
    for span in cell_spans(lines):
        start = span.start + lines[span.start].startswith(CELL_MARKER)
        body = lines[start : span.stop]
        ids = [json.loads(line.removeprefix(_ID)) for line in body if line.startswith(_ID)]
        yield StudentCell("".join(ids), start + 1, "\n".join(line for line in body if not line.startswith(_ID)))


def _forms_of(cell: SourceCell) -> set[str]:
    """Return its text as it is read from the released notebook, and from the source notebook."""
    pythons = (cell_as_python(without_regions(text)) for text in (cell.released, cell.source))
    return {
        squeezed(as_skipped(f"%%{each.magic.name}") if each.magic and not each.magic.runs_python else each.source)
        for each in pythons
    }


def squeezed(text: str) -> str:
    return "".join(text.split())
