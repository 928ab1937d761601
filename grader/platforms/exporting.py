"""Makes an upload for an LMS. A student without a settled mark and a sure match gets no row, never an empty cell."""

import html
import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.class_list import ClassList
from grader.gradebook.facts import Facts
from grader.gradebook.grade_rows import StudentGrades
from grader.gradebook.grade_table import GradeTable, MarksTable
from grader.gradebook.mark_details import with_details
from grader.intake.identity import Identity, Listing, match
from grader.intake.records import ANONYMOUS
from grader.intake.tables import Sheet, read_sheet, whole_number
from grader.platforms.uploads import Lms, Upload, points_of
from grader.reports.plain_text import as_text
from grader.reports.student_view import student_view
from grader.reports.tables import as_csv, grades_csv
from grader.results import as_mark

_ANONYMOUS = (
    "the download was anonymous, so it does not say who this is. Download again once Canvas shows names, or "
    "record their Canvas id"
)
_DROPPED = "was dropped from the class"
# Our part of a comment stands between these, so that the next upload replaces it and nothing else.
_OURS = "Feedback from attnlab:", "End of attnlab feedback."


@dataclass(frozen=True)
class Request:
    template: Path | None = None  # the LMS's own export
    column: str | None = None
    points: float | None = None
    zeros: bool = False
    chosen: bool = False  # whether the lessons were named
    comments: bool = False


@dataclass(frozen=True)
class _Candidate:
    person: Identity
    share: float | None
    obstacle: str  # why their mark cannot go, or nothing
    feedback: str


@dataclass
class Export:
    data: bytes = b""
    count: int = 0
    remarks: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    name: str = ""  # for its file
    unit: str = "marks"  # what is counted
    advice: str = ""  # what to do with it


def export_csv(grades: GradeTable, zeros: bool) -> Export:
    """Export everything, for people to read: flagged students too."""
    rows = grades_csv(grades, with_absent=zeros)
    return Export(as_csv(rows).encode(), len(rows) - 1, left_out=[] if zeros else the_absent(grades))


def the_absent(grades: GradeTable) -> list[str]:
    """List the students who handed in nothing, as an export names those whom it left out."""
    return [f"{each}: handed in nothing." for each in grades.students if each.number in grades.absent]


def export_upload(grades: GradeTable, lms: Lms, request: Request) -> Export:
    """Export one column for an LMS. An optional lesson is part of it only if it is named."""
    if not (lessons := grades.lessons if request.chosen else grades.counted):
        raise UserError("No lesson is due or released yet, so there is no total. Name the lessons to export.")
    book, ids = grades.book, [lesson.id for lesson in lessons]
    grades, everyone = MarksTable(book, lessons, count_optional=True), ClassList(book).students
    is_own_assignment = any(student.moodle_numbers(ids) for student in everyone.values())
    people = {number: student.identity(ids, not is_own_assignment) for number, student in everyone.items()}
    sheet = _sheet([people[each.number] for each in grades.students], lms, request)
    upload = lms.plan(sheet, request.column, book.course.manifest.title if ids[1:] else f"{ids[0]} {lessons[0].title}")
    if request.comments and upload.comments is None:
        raise UserError(f"{sheet.path} has no Feedback comments column. Switch that on, and download it again.")
    points = request.points or points_of(upload) or grades.max_score
    idle = [id for id in ids if not any(row.cells[id].has_work for row in grades)]
    if idle and idle != ids and points != grades.max_score and not request.chosen:
        raise UserError(
            f"Nobody attempted {', '.join(idle)}, so scaling to {as_mark(points)} points could be unfair. "
            "Name the lessons that this item covers."
        )
    covers = f"{', '.join(ids)} ({as_mark(grades.max_score)} points)"
    export = Export(remarks=[f"The column {upload.heading!r} is out of {as_mark(points)}, and covers {covers}."])
    if request.template and upload.column is None:
        export.remarks.append(f"{sheet.path.name} has no such column. If it is not meant to be new, check its name.")
    filler = _Filler(sheet, upload, points, export)
    absent = dict.fromkeys(people, _DROPPED)
    for row in grades:
        del absent[row.student.number]
        if row.handed_in_nothing:
            absent[row.student.number] = _not_due(row)
    filler.add_marks(_candidates(grades, people, request.comments), [people[number] for number in absent])
    filler.add_the_absent(request.zeros, [(people[number], why) for number, why in absent.items()], _still_open(grades))
    export.data, export.count = filler.file(request.comments), len(filler.marks)
    return export


def _candidates(grades: GradeTable, people: dict[int, Identity], with_feedback: bool) -> list[_Candidate]:
    rows = [row for row in grades if not row.handed_in_nothing]
    feedback = [""] * len(rows)
    if with_feedback:
        feedback = [as_text(student_view(grades, each), brief=True) for each in with_details(grades, rows)]
    return [
        _Candidate(people[row.student.number], _share(row), obstacle_to_export(row) or _not_due(row), text)
        for row, text in zip(rows, feedback, strict=True)
    ]


def _not_due(row: StudentGrades) -> str:
    """Say which lessons a student may still hand in on time, or return "" if there are none."""
    ahead = [] if row.total_overridden else [id for id, cell in row.cells.items() if cell.status == "not_due"]
    return f"{', '.join(ahead)} is not due for them yet" if ahead else ""


def _still_open(grades: GradeTable) -> str:
    """Say which lessons may not be due yet for someone whom only the LMS knows, whatever their section."""
    ids = [lesson.id for lesson in grades.lessons]
    facts = Facts(grades.book, [], ids)
    deadlines = {id: grades.book.policy(id).deadline(facts.standing_decisions(id)) for id in ids}
    ahead = [id for id, deadline in deadlines.items() if deadline and deadline > grades.now]
    return f"{', '.join(ahead)} may not be due for them yet" if ahead else ""


def _sheet(people: list[Identity], lms: Lms, request: Request) -> Sheet:
    sheet = read_sheet(request.template) if request.template else lms.sheet_of(people)
    if sheet is None:
        raise UserError(
            f"This needs the LMS's own export, to match students and find the column. Get it from {lms.get_it}, "
            "and give it with this one (in the command, with --from FILE)."
        )
    return sheet


class _Filler:
    def __init__(self, sheet: Sheet, upload: Upload, points: float, export: Export) -> None:
        self._sheet, self._upload, self._points, self._export = sheet, upload, points, export
        self._listed = sheet.people(upload.from_canvas)
        cells = (cell for row in sheet.rows for cell in row)
        self._decimal = "," if sheet.delimiter != "," and any(re.fullmatch(r"\d+,\d+", cell) for cell in cells) else "."
        self._taken: set[int] = set()
        self._unmatched: list[Identity] = []
        self.marks: dict[int, str] = {}  # by row
        self._feedback: dict[int, str] = {}

    def _written(self, mark: float) -> str:
        return as_mark(mark).replace(".", self._decimal)

    def add_marks(self, students: list[_Candidate], absent: list[Identity]) -> None:
        fits = match([student.person for student in students], [account for account, _ in self._listed], absent)
        for student, fit in zip(students, fits, strict=True):
            person, obstacle = student.person, student.obstacle
            if fit.row is None:
                self._unmatched.append(person)
                unmatched = f"{fit.problem} in {self._sheet.path.name}, so record the id that it knows them by"
                is_anonymous = person.systems == [ANONYMOUS] and not person.chosen_key
                obstacle = _ANONYMOUS if is_anonymous else obstacle or unmatched
            else:
                self._taken.add(fit.row)
                if student.share is None and not (obstacle or self._upload.excused):
                    obstacle = "excused, which this LMS cannot import"
            if obstacle or fit.row is None:
                self._export.left_out.append(f"{person}: {obstacle}")
            elif student.share is None:
                self.marks[fit.row] = self._upload.excused or ""
            else:
                self.marks[fit.row] = self._written(self._allowed(person, student.share * self._points))
                self._feedback[fit.row] = student.feedback

    def _allowed(self, person: Identity, mark: float) -> float:
        if round(mark, 2) <= self._points:
            return mark
        upload, above = self._upload, f"{person} has {as_mark(mark)} with a bonus, which is above the maximum"
        why = f"It is written as {as_mark(self._points)}, because {upload.capped}" if upload.capped else ""
        self._export.remarks.append(". ".join(filter(None, [above, why or upload.above_maximum])) + ".")
        return self._points if upload.capped else mark

    def add_the_absent(self, zeros: bool, absent: list[tuple[Identity, str]], still_open: str) -> None:
        """Deal with the rows that have no mark. Each of the `absent` comes with why they must not get 0, if so."""
        fits = Listing([account for account, _ in self._listed]).fits([person for person, _ in absent])
        spared: dict[int | None, str] = {}
        for (person, why), fit in zip(absent, fits, strict=True):
            spared[fit.row] = spared.get(fit.row) or why
            if fit.row is None and why != _DROPPED:
                self._export.left_out.append(f"{person}: no submission, and no row in {self._sheet.path.name}")
            if why not in ("", _DROPPED) and fit.row is None and not still_open:
                self._unmatched.append(person)
        if zeros and self._unmatched:
            problem = "Some students fit no row, so a 0 could go to one of them. Record the LMS's id for each of these:"
            raise UserError("\n  ".join([problem, *map(str, self._unmatched)]))
        for place, (account, row) in enumerate(self._listed):
            if place in self._taken:
                continue
            who = f"{account.id} {account.name}".strip()
            present = "" if self._upload.column is None else row[self._upload.column].strip(" -")
            if why := spared.get(place, still_open):
                self._export.left_out.append(f"{who}: {why}")
            elif zeros and not present:
                self.marks[place] = "0"
                self._export.remarks.append(f"Given 0: {who}")
            else:
                absence = "no submission is matched to them" if self._unmatched else "no submission"
                kept = f", and keeps the {present} that the LMS has" if present else ""
                self._export.left_out.append(f"{who}: {absence}{kept}")

    def file(self, with_comments: bool) -> bytes:
        sheet, upload = self._sheet, self._upload
        # Otherwise the column stays out: a blank cell there would erase a comment.
        comments = [upload.comments] if with_comments and upload.comments is not None else []
        rows = [[*(sheet.header[index] for index in upload.kept), upload.heading, *upload.ending]]
        rows[0] += (sheet.header[index] for index in comments)
        if upload.points_row:
            rows.append(["    Points Possible", *[""] * (len(upload.kept) - 1), self._written(self._points)])
        for place, mark in sorted(self.marks.items()):
            rows.append(
                [*(whole_number(self._listed[place][1][index]) for index in upload.kept), mark, *upload.ending.values()]
            )
            feedback = self._feedback.get(place, "No work was handed in.")
            rows[-1] += (_comment(self._listed[place][1][index], feedback) for index in comments)
        return sheet.file.encode(as_csv(rows, sheet.delimiter, upload.quote_all))


def _comment(present: str, feedback: str) -> str:
    """Ours comes first, so that the cell starts as no formula does. What staff wrote in the LMS stays."""
    kept = re.sub(rf"(?s)(<p>)?{_OURS[0]}.*{_OURS[1]}(</p>)?", "", present).strip()
    return f"<p>{'<br>'.join([_OURS[0], *html.escape(feedback).splitlines(), _OURS[1]])}</p>{kept}"


def _share(row: StudentGrades) -> float | None:
    """Return their share of the marks that they could earn, or None if they are excused from all of them."""
    return row.score / row.max_score if row.max_score else None


def obstacle_to_export(row: StudentGrades) -> str:
    """Say why a student's marks are not settled, or return "" if they are."""
    if row.flags:
        return f"flagged, so waiting for you: {row.flags[0]}"
    return f"awaits marking: {', '.join(row.awaiting)}" if row.awaiting else ""
