"""Turns a student's notebook into the steps that the driver takes."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

from msgspec.structs import replace

from grader.course.source_notebooks import SourceCell, is_from_otter, read_seeding, read_source_cells
from grader.judging.cells.commands import translate_test
from grader.judging.cells.figures import without_unseen_drawing
from grader.judging.cells.order import Order, running_order
from grader.judging.cells.otter_order import otter_order
from grader.judging.cells.records import Step
from grader.source.assignment_cells import StudentCell, cells_of
from grader.source.ipython import cell_as_python

_MAX_COPIES = 10  # of one test that are run besides the first, counted from the bottom of the page


class Planner:
    """Works out the steps for any student's copy of one source notebook."""

    def __init__(self, reference: Path, module: str) -> None:
        self._cells, self._filename = read_source_cells(reference), f"{module}.py"
        self._seeding = read_seeding(reference)
        self._locked = {cell.id: cell_as_python(cell.source) for cell in self._cells if cell.role == "locked"}
        self._tests_code = [translate_test(cell.source).source for cell in self._cells if cell.role == "test"]

    def steps(self, source: str, with_edits: bool = False) -> list[Step]:
        """Return the steps up to the last test. `with_edits` is as for `running_order`."""
        handed_in = list(cells_of(source))
        if is_from_otter(self._cells):
            steps = list(self._steps_of(otter_order(self._cells, handed_in, self._seeding)))
        else:
            steps = list(self._steps_of(running_order(self._cells, handed_in, with_edits)))
        while steps and not steps[-1].test:
            steps.pop()
        codes = without_unseen_drawing([step.code or "" for step in steps], self._tests_code)
        return [replace(step, code=code) if step.code else step for step, code in zip(steps, codes, strict=True)]

    def _steps_of(self, order: Order) -> Iterator[Step]:
        """A cell that is as the reference has it gets the same key, by which their runs are compared."""
        seen, left = Counter[str](), Counter(cell.id for cell in order if isinstance(cell, SourceCell))
        for cell in order:
            if isinstance(cell, SourceCell) and cell.role == "test":
                left[cell.id] -= 1
                seen[cell.id] += 1
                if (below := left[cell.id]) < _MAX_COPIES or seen[cell.id] == 1:
                    yield Step(f"{cell.id} (copy {below})" if below else cell.id, test=cell.id)
                continue
            text = cell.text if isinstance(cell, StudentCell) else cell.source
            name = cell.id or blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
            seen[name] += 1
            key = f"cell {name} {seen[name]}"
            if isinstance(cell, StudentCell):
                yield Step(key, text, self._filename, cell.first_line)
            elif not (python := self._locked[cell.id]).magic or python.magic.runs_python:
                yield Step(key, python.source, f"<{cell.id}>")
            elif path := python.magic.writes:
                yield Step(key, f"__import__('pathlib').Path({path!r}).write_text({python.source!r})", "<attnlab>")
