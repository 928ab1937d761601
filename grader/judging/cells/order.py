"""Puts an nbgrader notebook's cells in running order: the student's page, with the course's own cells restored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from grader.course.source_notebooks import SourceCell
from grader.source.assignment_cells import StudentCell

Order = list[SourceCell | StudentCell]


def running_order(source: Sequence[SourceCell], handed_in: Sequence[StudentCell], with_edits: bool = False) -> Order:
    """Return the cells from top to bottom, with the course's version of a cell wherever the page has a copy of it.

    With `with_edits`, what the student typed into a locked cell runs in its place, and into a test cell, before it.
    """
    code = [cell for cell in source if cell.is_code and cell.id]
    ours = {cell.id: cell for cell in code if cell.is_the_courses}
    places: list[tuple[float, SourceCell | StudentCell]] = []
    for position, cell in enumerate(handed_in):
        original = ours.get(cell.id)
        runs_as_typed = bool(cell.text.strip()) and (with_edits or not original)
        if runs_as_typed:
            places.append((position, cell))
        if original and (original.role == "test" or not runs_as_typed):
            places.append((position, original))
    places += _deleted_cells(code, handed_in)
    return [cell for _, cell in sorted(places, key=lambda each: each[0])]


def _deleted_cells(code: Sequence[SourceCell], handed_in: Sequence[StudentCell]) -> Iterator[tuple[float, SourceCell]]:
    """Give each a place that is as late as may be, since it may need a cell that has no id."""
    copies = defaultdict[str, list[int]](list)
    for position, each in enumerate(handed_in):
        if each.id:
            copies[each.id].append(position)
    # A pasted copy of an earlier cell does not begin the next question.
    starts = sorted(positions[0] for positions in copies.values())
    previous_test, question = -0.5, list[float]()  # The question is the places of the cells since that test.
    for number, cell in enumerate(code):
        reached = max(question, default=previous_test)
        place: float
        if cell.id in copies:
            place = copies[cell.id][0 if cell.is_the_courses else -1]
        elif cell.role == "test":
            place = next((start for start in starts if start > reached), len(handed_in)) - 0.5
            yield place, cell
        elif cell.role == "locked":
            place = next((copies[each.id][0] - 0.5 for each in code[number:] if each.id in copies), reached)
            yield place, cell
        else:
            continue
        if cell.role == "test":
            previous_test, question = place, []
        else:
            question.append(place)
