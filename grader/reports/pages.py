"""Writes what people read after a command: grades.csv, the class report, and the feedback pages that have changed."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import jinja2
import msgspec

from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_findings import class_findings
from grader.gradebook.decision_text import decisions_in_force
from grader.gradebook.grade_rows import StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import with_details
from grader.judging.digests import digest
from grader.reports.similar_code import last_comparison
from grader.reports.student_view import StudentView, student_view
from grader.reports.summary import Summary
from grader.reports.tables import as_csv, grades_csv
from grader.reports.templating import prepared

GRADES, REPORT, FEEDBACK = "grades.csv", "report.html", "feedback"
_INDEX = ".feedback.json"  # what each feedback page was made from
_MAX_CHANGES = 1000
_templates = prepared(jinja2.PackageLoader("grader.reports"))


def reports_folder(book: Gradebook) -> Path:
    """Return where a class's reports go: the results folder for the first class, and a folder in it for each other."""
    first = models.Class.objects.order_by("made").values_list("id", flat=True).first()
    return book.folder if first == book.id else book.folder / "classes" / book.id


def feedback_name(student: str) -> str:
    """Return a name for a student's page that is safe, and distinct, on any file system."""
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,80}", student):
        return f"{student}.html"
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', student)[:60].strip('-') or 'student'}~{crc32(student.encode()):08x}.html"


def feedback_page(course: Course, view: StudentView) -> str:
    return _templates.get_template("feedback.html").render(title=course.manifest.title, view=view)


def write_reports(table: GradeTable) -> None:
    """Bring the files in the results folder up to date with the whole class's table."""
    book, folder = table.book, reports_folder(table.book)
    _write_feedback(table, folder)
    usernames = {each.number: each.username for each in table.students}
    context = report_context(table, table.lessons, lambda number: f"{FEEDBACK}/{feedback_name(usernames[number])}")
    changes = models.Change.objects.filter(klass=book.id).select_related("enrolment").order_by("-id")
    compared, pairs = last_comparison(book)
    context |= {
        "compared": compared,
        "pairs": pairs,
        "decisions": decisions_in_force(book, table.students),
        "changes": changes[:_MAX_CHANGES],
        "change_count": changes.count(),
    }
    write_file(folder / REPORT, _templates.get_template("report.html").render(context).encode())
    write_file(folder / GRADES, as_csv(grades_csv(table)).encode())


def _write_feedback(table: GradeTable, folder: Path) -> None:
    """Write the pages whose inputs have changed, and delete those of students who have gone."""
    written: dict[str, str] = {}
    with suppress(OSError, msgspec.DecodeError):  # Without the index, every page is made again.
        written = msgspec.json.decode((folder / _INDEX).read_bytes(), type=dict[str, str])
    book = table.book
    shared = digest(str(book.row.made), book.row.version_id, [table.why_outside_total(each) for each in table.lessons])
    rows = {feedback_name(row.student.username): row for row in table if row.student.number not in table.absent}
    inputs = {name: digest(shared, _inputs(row)) for name, row in rows.items()}
    present = {path.name for path in (folder / FEEDBACK).glob("*.html")}
    changed = [name for name in rows if name not in present or written.get(name) != inputs[name]]
    for name, student in zip(changed, with_details(table, [rows[name] for name in changed]), strict=True):
        _write_if_changed(folder / FEEDBACK / name, feedback_page(book.course, student_view(table, student)).encode())
    for name in written.keys() & present - rows.keys():
        (folder / FEEDBACK / name).unlink()
    if inputs != written:
        write_file(folder / _INDEX, msgspec.json.encode(inputs))


def _inputs(row: StudentGrades) -> object:
    """A grade's revision changes with anything that its feedback shows, comments included."""
    cells = [(id, cell.revision, cell.status, cell.max_score) for id, cell in row.cells.items()]
    return row.student.number, row.student.name, row.score, row.max_score, row.own_flags, cells


def _write_if_changed(path: Path, data: bytes) -> None:
    with suppress(OSError):
        if path.read_bytes() == data:
            return
    write_file(path, data)


def report_context(table: GradeTable, lessons: Sequence[Lesson], link: Callable[[int], str]) -> dict[str, object]:
    """Return what the report's shared parts need, with the mistakes in `lessons`. `link` gives a student's page."""
    return {
        "title": table.book.row.title,
        "table": table,
        "summary": Summary(table),
        "findings": class_findings(table.book, lessons),
        "link": link,
        "names": {each.number: each.name or each.username for each in table.students},
    }
