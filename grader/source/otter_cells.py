"""Reads a student's copy of an otter assignment, whose cells have no ids and whose tests are calls of `check`."""

import ast
import json
from collections.abc import Iterator
from functools import lru_cache

from grader.course.source_notebooks import SourceCell, cases_by_question, is_from_otter
from grader.source.assignment_cells import Assignment, cells_of, squeezed
from grader.source.documents import Document
from grader.source.imports import is_installed, names_imported
from grader.source.ipython import cell_as_python
from grader.source.names import Definition
from grader.source.otter_answers import answers_by_question, is_otters_own
from grader.source.parsing import CELL_MARKER, lines_of, parse

NOT_SEEDED = "# ---- not seeded"  # ends a cell that began with %%, before which otter sets no seed


def assignment_of(cells: list[SourceCell]) -> Assignment:
    """Return the reader of students' copies of this source notebook."""
    return OtterAssignment(cells) if is_from_otter(cells) else Assignment(cells)


class OtterAssignment(Assignment):
    def __init__(self, cells: list[SourceCell]) -> None:
        super().__init__(cells)
        self._source, self._questions = cells, cases_by_question(cells).keys()
        self._cases = {cell.id for cell in cells if cell.role == "test"}
        code = (cell.released for cell in cells if cell.is_code and cell.role == "given")
        self._given = {squeezed(cell_as_python(text).source) for text in code if not is_otters_own(text)}
        imported = {name for cell in cells if cell.role == "test" for name in names_imported(cell.source)}
        self._tested_modules = sorted(name for name in imported if not is_installed(name.partition(".")[0]))

    def has_its_cells(self, document: Document) -> bool | None:
        """Most assignments have a q1, so the code that was handed out must be there too."""
        if document.ids:
            return super().has_its_cells(document)
        code = [cell.text for cell in cells_of(document.source)]
        checked = {question for text in code for _, question in checks_in(text)}
        found = len(checked & self._questions) + len(self._given & set(map(squeezed, code)))
        return True if 3 * found > 2 * (len(checked | self._questions) + len(self._given)) else None

    def is_begun(self, document: Document) -> bool:
        own = (text for text in self._code_that_runs(document).values() if not is_otters_own(text))
        return any(squeezed(text) not in self._as_released for text in own) or self.has_written_answers(document)

    def has_written_answers(self, document: Document) -> bool:
        return any(text for _, text in answers_by_question(document.cell_texts, self._source))

    def source_of(self, document: Document) -> str:
        """Write every check as a call, even one that a cell's metadata asks for."""
        pieces = self._code_that_runs(document)
        cells: list[tuple[int, str]] = []
        for number in sorted(pieces.keys() | document.otter_hints.keys()):
            hints = document.otter_hints.get(number)
            if number in pieces:
                cells.append((number, pieces[number] + (f"\n{NOT_SEEDED}" if hints and hints.has_cell_magic else "")))
            if hints and hints.checks and not hints.is_ignored:
                cells.append((number, "\n".join(f"grader.check({json.dumps(name)})" for name in hints.checks)))
        if self._tested_modules:  # A student's other files are read only if something imports them.
            cells.append((len(document.cell_texts) + 1, f"if False: import {', '.join(self._tested_modules)}"))
        return "".join(f"{CELL_MARKER}{number}\n{text}\n" for number, text in cells)

    def _code_that_runs(self, document: Document) -> dict[int, str]:
        """Return the code cells by number, but for those that otter ignores, and the source notebook's own cases."""
        left_out = {number for number, hints in document.otter_hints.items() if hints.is_ignored}
        left_out |= {number for number, (name, _) in document.ids.items() if name in self._cases}
        return {number: text for number, text in self.numbered_cells(document) if number not in left_out}


@lru_cache(maxsize=1024)
def checks_in(cell: str) -> list[tuple[int, str]]:
    """List the questions that a cell checks, each with the number of the cell's lines that run first."""
    parsed = parse(cell) if ".check" in cell else None
    if not parsed or parsed.faults:  # None of a cell with a syntax error runs.
        return []
    return [(lines_of(each).stop, question) for each in parsed.statements for question in _checked_by(each)]


def _checked_by(statement: ast.stmt) -> Iterator[str]:
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(attr="check"), [ast.Constant(str(question)), *_]):
                yield question
            case ast.Call(ast.Attribute(attr="check"), [], [ast.keyword("question", ast.Constant(str(question))), *_]):
                yield question
        if not isinstance(node, Definition | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
