"""Moodle: its download of submissions, its grading worksheet, and the file that its gradebook imports."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.intake.layouts import by_name
from grader.intake.records import MOODLE, Account, Attempt, Key
from grader.intake.tables import Sheet, letters
from grader.platforms.uploads import Lms, Returns, Upload, require_column
from grader.source.files import File


def read_download(files: list[File]) -> tuple[list[Attempt], list[File]]:
    attempts, others = by_name(files, _parse)
    names = {attempt.authors[0].name for attempt in attempts}
    # Blind marking gives everyone one word for a name, in the site's language.
    if names == {"Participant"} or (len(names) == 1 < len(attempts) and " " not in min(names)):
        for attempt in attempts:
            attempt.authors = [replace(attempt.authors[0], name="")]
    return attempts, others


def _parse(name: str) -> tuple[Attempt, str] | None:
    found = re.fullmatch(r"(.+?)(?:_(\d+))?_assignsubmission_[a-z]+_?(.*)", name)
    if not found:
        return None
    keys = [Key("moodle", found[2])] if found[2] else []
    return Attempt(MOODLE, [Account(MOODLE, found[2] or found[1], found[1], keys)]), found[3]


def _plan(sheet: Sheet, wanted: str | None, title: str) -> Upload:
    require_column(sheet, "ID number, Username or Email address", "idnumber", "username", "emailaddress", "email")
    # Its headings read "Assignment: NAME (Real)".
    named = [
        n
        for n, text in enumerate(sheet.header)
        if letters(re.sub(r"^[^:]+: | \(\w+\)$", "", text)) == letters(wanted or title)
    ]
    capped = "Moodle would by default refuse the whole file"
    return Upload(sheet.identity_columns(), wanted or title, column=named[0] if named else None, capped=capped)


def _plan_worksheet(sheet: Sheet, wanted: str | None, title: str) -> Upload:
    identifier, grade = require_column(sheet, "Identifier", "identifier"), require_column(sheet, "Grade", "grade")
    modified, maximum = (
        require_column(sheet, "Last modified (grade)", "lastmodifiedgrade"),
        sheet.column("maximumgrade"),
    )
    points = next((row[maximum] for _, row in sheet.people() if maximum is not None), "")
    kept = sorted({identifier, modified, *sheet.identity_columns()})
    comments, capped = sheet.column("feedbackcomments"), "Moodle would silently skip the row"
    return Upload(kept, sheet.header[grade], points, column=grade, capped=capped, comments=comments)


def _feedback_name(names: Sequence[str]) -> str | None:
    """Moodle splits it at underscores. This form, with no folder, is read by its old and new versions alike."""
    found = re.match(r"[.~]*([^_]+_\d+_assignsubmission_[a-z]+)", names[0]) if names else None
    return f"{found[1]}_feedback.html" if found else None


GRADEBOOK = Lms(_plan, "Grades → Export → Plain text file", "Grades → Import → CSV file, and map the last column")
WORKSHEET = Lms(
    _plan_worksheet,
    "the assignment's submissions → Download grading worksheet (switch on Offline grading worksheet first)",
    "the assignment's submissions → Upload grading worksheet",
)
FEEDBACK = Returns(
    (MOODLE,),
    _feedback_name,
    "the download gave their work no number",
    lambda name, page, text: page().encode(),
    "the assignment's submissions → Upload multiple feedback files in a zip (switch on Feedback files first)",
)
