"""A student's copy of an nbgrader assignment, as source that says where the course's own cells stand in it.

Their copies of locked cells and test cells are left empty, since grading runs the originals.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from grader.course.source_notebooks import SourceCell
from grader.source.documents import Document
from grader.source.ipython import cell_as_python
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
        released = [(cell, _squeezed(cell_as_python(cell.released).source)) for cell in cells if cell.is_code]
        self._as_released = {text for _, text in released}
        self._by_text = {text: cell.id for cell, text in released if text and _is_the_courses(cell)}

    def has_its_cells(self, document: Document) -> bool | None:
        """Whether most of the notebook's ids are this assignment's. None if it has no ids to go by."""
        ids = {name for name, _ in document.ids.values()}
        return 2 * len(ids & self._cells.keys()) > len(ids) if ids else None

    def is_begun(self, document: Document) -> bool:
        code = (_squeezed(cell.text) for cell in cells_of(self.source_of(document)))
        prose = [(self._cells[name], text) for name, text in document.ids.values() if name in self._cells]
        return any(text and text not in self._as_released for text in code) or any(
            cell.role == "written" and not cell.is_code and text.strip() not in ("", cell.released.strip())
            for cell, text in prose
        )

    def source_of(self, document: Document) -> str:
        lines, pieces = document.source.replace(_ID, "# id: ").split("\n"), []
        if not document.is_notebook:
            lines.insert(0, f"{CELL_MARKER}1")
        present = {name for name, _ in document.ids.values()}
        for span in cell_spans(lines) if document.source else ():
            marker, text = lines[span.start], "\n".join(lines[span.start + 1 : span.stop])
            number = marker.removeprefix(CELL_MARKER)
            name = document.ids.get(int(number), ("", ""))[0] if number.isdecimal() and len(number) < 10 else ""
            if not name and self._by_text.get(_squeezed(text)) not in present:  # Copying a cell loses its id.
                name = self._by_text.get(_squeezed(text), "")
            if cell := self._cells.get(name):
                text = ("" if _is_the_courses(cell) else f"{text}\n") + _ID + json.dumps(name)
            pieces.append(f"{marker}\n{text}\n")
        return "".join(pieces)


def cells_of(source: str) -> Iterator[StudentCell]:
    """Reads what `source_of` wrote."""
    lines = source.split("\n")
    for span in cell_spans(lines):
        start = span.start + lines[span.start].startswith(CELL_MARKER)
        body = lines[start : span.stop]
        ids = [json.loads(line.removeprefix(_ID)) for line in body if line.startswith(_ID)]
        yield StudentCell("".join(ids), start + 1, "\n".join(line for line in body if not line.startswith(_ID)))


def _is_the_courses(cell: SourceCell) -> bool:
    return cell.role in ("locked", "test")


def _squeezed(text: str) -> str:
    return "".join(text.split())
