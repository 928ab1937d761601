"""Writes an otter master notebook as a source notebook, which has a test cell for each case."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from grader.course.source_notebooks import FROM_OTTER, TEXT_STUB, OtterCell
from grader.platforms.otter.master import Master, MasterCell, Question

_Cell = dict[str, Any]
_MINOR_VERSION = 4  # of the notebook format. It is the last in which a cell needs no id.


def source_notebook(master: Master) -> bytes:
    """Return the notebook as otter would grade it, with its solutions and its calls of `grader.check`."""
    cells = []
    if master.settings.init_cell:
        cells.append(_cell("code", f"import otter\n\ngrader = otter.Notebook({json.dumps(master.path.name)})"))
    for part in master.parts:
        cells += _question(master, part) if isinstance(part, Question) else [_copy(master, part)]
    if master.settings.check_all_cell:
        cells.append(_cell("code", "grader.check_all()"))
    metadata: dict[str, Any] = {FROM_OTTER: {"seeding": master.settings.seeding}}
    if master.kernel:
        metadata["kernelspec"] = master.kernel
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": _MINOR_VERSION}
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def _question(master: Master, question: Question) -> Iterator[_Cell]:
    name, settings = question.settings.name, question.settings
    cells = [_copy(master, cell, name) for cell in question.cells]
    if settings.manual and _needs_a_text_cell(question):
        first = next((at for at, cell in enumerate(question.cells) if cell.block), len(cells))
        cells.insert(first, _as_answer(_cell("markdown", TEXT_STUB, OtterCell(name)), f"{master.path.stem}-{name}"))
    if question.cases:
        has_public_cases = not all(case.settings.hidden for case in question.cases)
        has_prompt = any(cell.block == "prompt" for cell in question.cells)
        if (settings.check_cell and (has_public_cases or has_prompt)) or not cells:
            cells.append(_cell("code", f"grader.check({json.dumps(name)})", OtterCell(name)))
        else:
            last = next((cell for cell in reversed(cells) if cell["cell_type"] == "code"), None)
            if last is None:
                cells.append(last := _cell("code", "", OtterCell(name)))
            last["metadata"]["otter"] = {"tests": [name]}
    yield from cells
    for number, (case, points) in enumerate(zip(question.cases, question.points, strict=True), 1):
        text, message = case.code, case.settings.failure_message or ""
        if case.settings.hidden:
            text, message = f"### BEGIN HIDDEN TESTS\n{text}\n### END HIDDEN TESTS", ""
        about = OtterCell(name, None, master.settings.tests.ok_format, settings.all_or_nothing, message)
        cell = _cell("code", text, about)
        cell["metadata"]["nbgrader"] = {"grade_id": f"{name}-{number}", "grade": True, "locked": True, "points": points}
        yield cell


def _needs_a_text_cell(question: Question) -> bool:
    """A manual question needs one unless it has a prompt, or its whole solution is code."""
    if any(cell.block == "prompt" for cell in question.cells):
        return False
    return {cell.kind for cell in question.cells if cell.block} != {"code"}


def _copy(master: Master, cell: MasterCell, question: str = "") -> _Cell:
    released = None if cell.released == cell.text else cell.released or ""
    copy = _cell(cell.kind, cell.text, OtterCell(question, released))
    if "attachments" in cell.saved:
        # The pieces of a split cell share its pictures, and one of those may be a solution's.
        copy["attachments"] = {name: data for name, data in cell.saved["attachments"].items() if name in cell.text}
    metadata = cell.saved.get("metadata", {})
    if "otter_ignore" in metadata.get("tags", ()) or metadata.get("otter", {}).get("ignore"):
        copy["metadata"]["tags"] = ["otter_ignore"]
    is_stripped = master.settings.strip_solutions_from_all_cells and released is not None
    is_included_text = cell.block == "solution" and cell.kind != "code" and cell.released is not None
    if (cell.block or is_stripped) and not is_included_text:
        return _as_answer(copy, f"{master.path.stem}-cell-{cell.number}")
    return copy


def _as_answer(cell: _Cell, name: str) -> _Cell:
    cell["metadata"]["nbgrader"] = {"grade_id": name, "solution": True}
    return cell


def _cell(kind: str, text: str, about: OtterCell | None = None) -> _Cell:
    stated = {key: value for key, value in asdict(about or OtterCell()).items() if value != getattr(OtterCell, key)}
    unrun: _Cell = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {FROM_OTTER: stated}, "source": text.splitlines(keepends=True), **unrun}
