"""Puts an otter notebook's cells in running order: each question's cases run where the student's page checks it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.course.source_notebooks import SourceCell, cases_by_question
from grader.judging.cells.order import Order
from grader.source.assignment_cells import StudentCell
from grader.source.otter_cells import NOT_SEEDED, checks_in

_NOTHING_TO_RUN = re.compile(r'(grader\.check\("[^"]*"\))?')


def otter_order(source: Sequence[SourceCell], handed_in: Sequence[StudentCell], seeding: str) -> Order:
    """As in otter, `seeding` runs before each cell, and a question that the page never checks is checked at the end."""
    cases = cases_by_question(source)
    order: Order = []
    for cell in handed_in:
        lines, start = cell.text.split("\n"), 0
        if seeding and NOT_SEEDED not in cell.text:  # It takes the place of the marker's line above the cell.
            lines, cell = [seeding, *lines], replace(cell, first_line=cell.first_line - 1)
        checks = [(end, question) for end, question in checks_in("\n".join(lines)) if question in cases]
        for end, question in [*checks, (len(lines), "")]:
            text = "\n".join(lines[start:end])
            if not _NOTHING_TO_RUN.fullmatch(text.strip()):
                order.append(replace(cell, first_line=cell.first_line + start, text=text))
            order += cases.get(question, [])
            start = end
    return order + [case for question in unchecked(source, handed_in) for case in cases[question]]


def unchecked(source: Sequence[SourceCell], handed_in: Sequence[StudentCell]) -> list[str]:
    """List the questions that the page never checks, in the order of otter's test files."""
    checked = {question for cell in handed_in for _, question in checks_in(cell.text)}
    return sorted(cases_by_question(source).keys() - checked, key=lambda question: f"{question}.py")
