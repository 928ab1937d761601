"""Finds reasons to think that a student who lost marks saw those tests pass in their own notebook.

Each earns a flag and no points, or pasted copies of a hidden test would be so many guesses at it.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from grader.course.source_notebooks import SourceCell, cases_by_question
from grader.judging.cells.commands import commands_that_may_matter
from grader.judging.cells.otter_order import unchecked
from grader.judging.cells.records import Step
from grader.judging.plain.records import Reports
from grader.source.assignment_cells import cells_of
from grader.source.ipython import cell_as_python
from grader.source.names import bound_by, changed_by
from grader.source.parsing import parse

# The errors of a cell that uses the history of inputs and outputs, `await` at its top level, or the shell object.
_NEEDS_A_KERNEL = re.compile(
    r"name '(_{1,3}|_i?\d+|In|Out)' is not defined|'(await|async \w+)' outside|"
    r"'NoneType' object has no attribute '(magic|system|run_\w+|user_ns|config|kernel)'"
)


def kernel_feature(reports: Reports) -> Iterator[str]:
    """Name the first error that the cell would not have had under IPython."""
    errors = [str(each.raised) for each in reports.values() if each.raised and _NEEDS_A_KERNEL.search(str(each.raised))]
    for error in errors[:1]:
        yield f"The notebook may need a feature of IPython that grading lacks: {error[:200]}."


def skipped_command(source: Sequence[SourceCell], steps: Sequence[Step]) -> Iterator[str]:
    """Name the first command of the student's own that did not run, and might have made a name or a file."""
    if commands := commands_that_may_matter("\n".join(step.code or "" for step in steps)):
        given = "\n".join(cell_as_python(cell.source).source for cell in source if cell.is_code)
        for command in [each for each in commands if each not in given][:1]:
            yield f"The notebook may need the command `{command[:100]}`, which grading does not run."


def late_checks(source: Sequence[SourceCell], handed_in: str, failed: Collection[str]) -> Iterator[str]:
    """Name otter's questions that were checked at the end, when a variable that they read had been used again."""
    cases = cases_by_question(source)
    for name in unchecked(source, list(cells_of(handed_in))):
        words = {word for case in cases[name] if case.id in failed for word in re.findall(r"\w+", case.source)}
        if words and (reused := words & _changed_after(source, cases[name][-1])):
            yield f"The notebook never checks {name}, so it was checked at the end, after {min(reused)} was used again."


def _changed_after(source: Sequence[SourceCell], case: SourceCell) -> set[str]:
    later = (cell for cell in source[source.index(case) :] if cell.is_code and cell.role != "test")
    statements = (each for cell in later for each in parse(cell_as_python(cell.source).source).statements)
    return {name for each in statements for name in bound_by(each) | changed_by(each)}
