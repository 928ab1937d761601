"""Writes marks into nbgrader's own gradebook, as if its autograder had given them."""

import contextlib
import os
import sysconfig
import warnings
from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.apps.baseapp import NbGrader
from nbgrader.coursedir import CourseDirectory

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.class_list import ClassList
from grader.gradebook.grade_rows import StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import StudentDetails, with_details
from grader.gradebook.rules.marks import Mark
from grader.platforms.exporting import Export, obstacle_to_export
from grader.platforms.nbgrader.download import SYSTEM
from grader.platforms.parts import marks_by_part


def write_marks(grades: GradeTable, root: Path, assignment: str) -> Export:
    export = Export()
    # nbgrader's own use of SQLAlchemy draws warnings, which an instructor can do nothing about.
    with warnings.catch_warnings(action="ignore"), _open(root) as book:
        lessons = _lessons_of(book, assignment, grades.lessons)
        marked = {each.student_id for each in book.assignment_submissions(assignment)}
        everyone, grades = ClassList(grades.book).students, GradeTable(grades.book, lessons)
        for student in with_details(grades, [row for row in grades if row.student.number not in grades.absent]):
            person = student.grades.student
            id = everyone[person.number].accounts.get(SYSTEM, [person.username])[0]
            if obstacle := _obstacle(student.grades):
                earlier = "; nbgrader still has their earlier marks" if id in marked else ""
                export.left_out.append(f"{person}: {obstacle}{earlier}")
                continue
            book.update_or_create_student(id)
            if _write(book.update_or_create_submission(assignment, id), student, lessons, grades.book.zone):
                export.remarks.append(f"{person}: nbgrader's late penalty is removed, as our marks are final.")
            export.remarks += _differences(book.find_submission(assignment, id), student, lessons)
            book.db.commit()
            export.count += 1
    export.remarks.append(f"They cover {', '.join(lesson.id for lesson in lessons)}, in the assignment {assignment!r}.")
    return export


def _write(submission: Any, student: StudentDetails, lessons: list[Lesson], zone: tzinfo) -> bool:
    """Says whether there was a late penalty, which nbgrader had worked out from the marks that these replace."""
    stamps = [mark.counted.chosen.hand_in.origin.stamp for mark in student.marks.values() if mark.counted]
    if times := [moment for stamp in stamps if stamp and (moment := stamp.moment(zone))]:
        submission.timestamp = max(times).astimezone(UTC).replace(tzinfo=None)
    pages, had_penalty = {page.name: page for page in submission.notebooks}, False
    for lesson in lessons:
        page, marks = pages[lesson.stem], _final_marks(lesson, student.marks[lesson.id])
        for grade in page.grades:
            if grade.name in marks or not grade.max_score:
                grade.auto_score, grade.needs_manual_grade = marks.get(grade.name, 0.0), False
        had_penalty |= bool(page.late_submission_penalty)
        page.late_submission_penalty = None
    return had_penalty


def _differences(submission: Any, student: StudentDetails, lessons: list[Lesson]) -> Iterator[str]:
    """Why nbgrader may show another mark than ours."""
    who, stems = student.grades.student, {lesson.stem for lesson in lessons}
    grades = [grade for page in submission.notebooks if page.name in stems for grade in page.grades]
    if by_hand := [grade.name for grade in grades if grade.manual_score is not None or grade.extra_credit]:
        yield f"{who}: what was given by hand in nbgrader still counts there, for {', '.join(by_hand)}."
    if any(result.score > round(result.max_score, 2) for result in student.grades.cells.values()):
        yield f"{who}: the part of a bonus that is above the maximum is left out. Add it as extra credit."


def _cells(lesson: Lesson) -> dict[str, float]:
    return lesson.parts | {question.id: question.points for question in lesson.asked}


def _open(root: Path) -> Any:
    if not any((root / name).exists() for name in ("nbgrader_config.py", "gradebook.db", "submitted")):
        raise UserError(f"{root} is not an nbgrader course. Say where that is with --to.")
    os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")  # A new database needs the alembic command.
    with contextlib.chdir(root):
        app = NbGrader()
        app.load_config_file()
        folder = CourseDirectory(config=app.config)
        return Gradebook(folder.db_url, folder.course_id or "default_course")


def _lessons_of(book: Any, assignment: str, graded: list[Lesson]) -> list[Lesson]:
    """The graded lessons that the assignment has cells for. A new assignment is given them all."""
    record = book.update_or_create_assignment(assignment)
    if not (record.notebooks or record.submissions):
        for lesson in [each for each in graded if not each.optional] or graded:
            book.update_or_create_notebook(lesson.stem, assignment)
            for function, points in _cells(lesson).items():
                book.update_or_create_grade_cell(function, lesson.stem, assignment, max_score=points, cell_type="code")
    cells = {page.name: {cell.name: cell.max_score for cell in page.grade_cells} for page in record.notebooks}
    lessons = [lesson for lesson in graded if lesson.stem in cells]
    if not lessons or any(not lesson.parts.items() <= cells[lesson.stem].items() for lesson in lessons):
        raise UserError(
            f"nbgrader's assignment {assignment!r} does not have this course's notebooks and points. "
            "Name a new one with --assignment."
        )
    return lessons


def _obstacle(row: StudentGrades) -> str:
    if row.handed_in_nothing:
        return "no submission"
    if obstacle := obstacle_to_export(row):
        return obstacle
    if any(cell.excused for cell in row.cells.values()):
        return "excused, which nbgrader cannot record"
    if any(cell.status == "not_due" for cell in row.cells.values()):
        return "some of their work is not due yet"
    return "their total is overridden, and nbgrader has marks for cells only" if row.total_overridden else ""


def _final_marks(lesson: Lesson, mark: Mark) -> dict[str, float]:
    """A penalty is shared among the marks that were earned, and a rise among those that were lost."""
    points = _cells(lesson)
    raw = marks_by_part(lesson, mark.result) | {each.question.id: each.score or 0 for each in mark.answers}
    change = min(mark.result.score, lesson.max_score) - sum(raw.values())
    room = raw if change < 0 else {name: points[name] - raw[name] for name in points}
    room = room if any(room.values()) else points
    return {name: round(score + change * room[name] / sum(room.values()), 6) for name, score in raw.items()}
