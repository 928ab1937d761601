"""The grid of every student's marks, with search, filters and sorting."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from grader.gradebook.facts import section_key
from grader.gradebook.grade_rows import Cell, StudentGrades
from grader.gradebook.grade_table import GradeTable, MarksTable
from grader.gradebook.people import section_names
from grader.reports.summary import Summary, cell_mark
from grader.server.access import STAFF, allow
from grader.server.site import Visit
from grader.server.templating import alphabetical
from grader.server.views.lookup import fits, page_of, searched

FILTERS: dict[str, tuple[str, Callable[[Cell], object]]] = {
    "review": ("Needs review", lambda cell: cell.needs_review),
    "missing": ("Missing", lambda cell: cell.is_missing),
    "unmarked": ("Has an answer to mark", lambda cell: cell.awaiting),
    "late": ("Late", lambda cell: cell.late_percent is not None),
    "extended": ("Has an extension", lambda cell: cell.extended),
    "decided": ("Excused, or set by hand", lambda cell: cell.excused or cell.overridden),
}


def _filtered(request: HttpRequest, table: GradeTable) -> list[StudentGrades]:
    rows, words, section, show = table.rows, searched(request), request.GET.get("section"), request.GET.get("show", "")
    if words:
        rows = [row for row in rows if fits(words, row.student.username, row.student.name, row.student.email)]
    if section:
        rows = [row for row in rows if section_key(section) in map(section_key, row.student.sections)]
    if show in FILTERS:
        ids = [each.id for each in table.lessons]
        ids = [id for id in ids if id == request.GET.get("lesson")] or ids
        holds, is_about_anything = FILTERS[show][1], show == "review" and not request.GET.get("lesson")
        rows = [row for row in rows if any(holds(row.cells[id]) for id in ids) or (is_about_anything and row.own_flags)]
    return rows


def _sorted(rows: list[StudentGrades], order: str) -> list[StudentGrades]:
    """Sort by a column. A dash before its name reverses that, and those with no mark come last either way."""
    column, is_reversed = order.removeprefix("-"), order.startswith("-")
    if column == "id":
        return rows[::-1] if is_reversed else rows
    if column == "total":
        marks = [row.score / row.max_score if row.has_total and row.max_score else None for row in rows]
    elif rows and (lesson := column.removeprefix("lesson:")) in rows[0].cells:
        marks = [row.cells[lesson].score if cell_mark(row.cells[lesson]) else None for row in rows]
    else:
        return sorted(rows, key=lambda row: alphabetical(row.student.name or row.student.username), reverse=is_reversed)
    marked = [(mark, row) for mark, row in zip(marks, rows, strict=True) if mark is not None]
    marked.sort(key=lambda each: each[0], reverse=is_reversed)
    return [*(row for _, row in marked), *(row for mark, row in zip(marks, rows, strict=True) if mark is None)]


@allow(*STAFF)
def grid(request: HttpRequest, here: Visit) -> HttpResponse:
    table, order = MarksTable(here.book), request.GET.get("sort", "name")
    context = {
        "table": table,
        "summary": Summary(table),
        "page": page_of(request, _sorted(_filtered(request, table), order)),
        "order": order,
        "filters": {name: label for name, (label, _) in FILTERS.items()},
        "sections": section_names(here.book),
    }
    return render(request, "staff/gradebook.html", context)
