"""Finds what a student wrote for each question of an otter assignment, by the course's cells on either side."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from grader.course.source_notebooks import TEXT_STUB, SourceCell, as_question_id

# What `otter assign` adds to the author's cells.
_ADDED = re.compile(r"<!-- (BEGIN|END) QUESTION -->|_Points:_ [\d.]+")
_PLACEHOLDER = re.compile(rf"_?Type your answer here[^\n]{{0,30}}|{TEXT_STUB}|\.\.\.")
_OTTERS_LINE = re.compile(r"|#.*|import otter|(grader = otter|grader)\.\w+\([^;]*\)|(pass  # )?%pip .*")
_CLOSING_WORDS = "## Submission", "---"


def answers_by_question(cells: Sequence[str], source: Sequence[SourceCell]) -> Iterator[tuple[str, str]]:
    """Give the id of each question that the page still has, and the text of the cells that are new or edited in it.

    If the cells between two questions were edited too, the text is given for both.
    """
    given = [cell for cell in source if cell.role != "test"]
    places = defaultdict[str, list[int]](list)
    for place, cell in enumerate(given):
        if cell.role == "given" and (text := _plain(cell.released)):
            places[text].append(place)
    untouched = {"", *(_plain(cell.released) for cell in given)}
    landmarks = sorted({place for text in cells for place in places.get(_plain(text), ())})
    found: dict[str, list[str]] = {_question_of(given[place]): [] for place in landmarks}
    above = -1
    for text, below in zip(cells, [*cells[1:], ""], strict=False):
        if same := places.get(_plain(text)):
            above = same[min(bisect_left(same, above), len(same) - 1)]
        elif _plain(text) not in untouched and not _is_otters(text, below):
            end = [*landmarks[bisect_right(landmarks, above) :][:1], len(given)][0]
            # A cell that was added just below one of the course's belongs to the same question.
            owners = [cell for cell in given[above + 1 : end] if cell.role == "answer"] or given[above : above + 1]
            for name in dict.fromkeys(map(_question_of, owners)):
                found.setdefault(name, []).append(_ADDED.sub("", text).strip())
    return ((as_question_id(name), "\n\n".join(texts)) for name, texts in found.items() if name)


def is_otters_own(code: str) -> bool:
    """Say whether a cell does nothing but set otter up, check or export."""
    return all(_OTTERS_LINE.fullmatch(line.strip()) for line in code.split("\n"))


def _is_otters(text: str, below: str) -> bool:
    text = _ADDED.sub("", text).strip()
    if text.startswith(_CLOSING_WORDS) and re.search(r"grader\.(export|check_all)\(", below):
        return True
    return bool(_PLACEHOLDER.fullmatch(text)) or ("grader" in text and is_otters_own(text))


def _question_of(cell: SourceCell) -> str:
    return cell.otter.question if cell.otter else ""


def _plain(text: str) -> str:
    return "".join(_ADDED.sub("", text).split())
