"""A notebook as the editor keeps it: a valid .ipynb file with its cells' text, and no outputs or attachments."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from grader.course.source_notebooks import released_notebook
from grader.source.notebooks import Cell

_MINOR_VERSION = 4  # of the notebook format. It is the last in which a cell needs no id.


@lru_cache(maxsize=64)
def _released(reference: Path) -> Any:
    """The reference lies in a course version, which never changes."""
    return json.loads(released_notebook(reference))


def _as_text(reference: Path, cells: Iterable[tuple[str, str, Any]]) -> str:
    unrun: dict[str, Any] = {"outputs": [], "execution_count": None}
    listed = [
        {"cell_type": kind, "metadata": metadata, "source": text, **(unrun if kind == "code" else {})}
        for kind, text, metadata in cells
    ]
    about = {"metadata": _released(reference)["metadata"], "nbformat": 4, "nbformat_minor": _MINOR_VERSION}
    return json.dumps({"cells": listed, **about}, indent=1, ensure_ascii=False)


@lru_cache(maxsize=64)
def starting_notebook(reference: Path) -> str:
    """Return the notebook that a student starts from."""
    cells = _released(reference)["cells"]
    return _as_text(reference, ((each["cell_type"], each["source"], each.get("metadata", {})) for each in cells))


def notebook_of(reference: Path, cells: Iterable[Cell]) -> str:
    """Return a student's own cells as a draft. A cell that the course knows gets the course's metadata."""
    given = (each.get("metadata", {}) for each in _released(reference)["cells"])
    known = {id: each for each in given if (id := each.get("nbgrader", {}).get("grade_id"))}
    return _as_text(
        reference, (("code" if x.is_python else "markdown", x.text, known.get(x.grade_id, {})) for x in cells)
    )


def given_prose(reference: Path) -> dict[str, str]:
    """Map the text of each of the course's Markdown cells to the same text with its attached pictures inline."""
    found = {}
    for cell in _released(reference)["cells"]:
        if cell["cell_type"] != "code":
            text = cell["source"]
            for name, kinds in cell.get("attachments", {}).items():
                for kind, data in kinds.items():
                    text = text.replace(f"attachment:{name}", f"data:{kind};base64,{''.join(''.join(data).split())}")
            found[cell["source"]] = text
    return found
