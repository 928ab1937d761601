"""Every file that the gradebook exports, for the command and the server alike."""

from dataclasses import replace

from grader.errors import UserError
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_sheets import answers_table
from grader.platforms.exporting import Export, Request, export_csv, export_upload
from grader.platforms.returning import export_feedback
from grader.platforms.systems import FEEDBACK, LMSS
from grader.reports.tables import as_csv

FORMATS = [*LMSS, *FEEDBACK, "csv", "answers"]


def require_graded(grades: GradeTable) -> None:
    """Refuse to export a lesson that is dropped, or that has no marks because nothing was ever taken in for it."""
    if not grades.lessons:
        raise UserError("Nothing has been graded yet.")
    for lesson in grades.lessons:
        if lesson.dropped:
            raise UserError(f"{lesson.id} is dropped, so it has no marks to export.")
        if not (grades.book.counts(lesson, grades.now) or any(row.cells[lesson.id].revision for row in grades)):
            raise UserError(f"{lesson.id} has not been graded yet.")


def export(form: str, grades: GradeTable, request: Request) -> Export:
    require_graded(grades)
    if form == "csv":
        return replace(export_csv(grades, request.zeros), name="export.csv")
    if form == "answers":
        table, advice = answers_table(grades), "Fill in the points, then give the file to: attnlab mark --from"
        # Excel takes UTF-8 for UTF-8 only after a BOM.
        return Export(
            as_csv(table).encode("utf-8-sig"), len(table) - 1, name="answers.csv", unit="answers", advice=advice
        )
    if lms := FEEDBACK.get(form):
        advice = f"Upload it at {lms.send_it}."
        return replace(export_feedback(grades, lms), name=f"{form}.zip", unit="files", advice=advice)
    name = f"{form}-upload{request.template.suffix if request.template else '.csv'}"
    return replace(export_upload(grades, LMSS[form], request), name=name, advice=f"Upload it at {LMSS[form].send_it}.")
