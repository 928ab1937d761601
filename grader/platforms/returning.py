"""Makes the zip of feedback that an LMS hands back to each student. It knows them by the names in its download."""

from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import StudentDetails, with_details
from grader.gradebook.rules.records import Origin
from grader.platforms.exporting import Export, obstacle_to_export, the_absent
from grader.platforms.uploads import Returns, zipped
from grader.reports.pages import feedback_page
from grader.reports.plain_text import as_text
from grader.reports.student_view import StudentView, student_view


def export_feedback(grades: GradeTable, lms: Returns) -> Export:
    export, files = Export(left_out=the_absent(grades)), {}
    readers: dict[str, list[tuple[Origin, str, StudentView | None]]] = defaultdict(list)
    for student in with_details(grades, [row for row in grades if row.student.number not in grades.absent]):
        origin = _latest(student, lms)
        name = lms.name_for(origin.sent_as) if origin else None
        if origin is None or not origin.sent_as:
            obstacle = f"no work of theirs was read from a {lms.systems[0]} download"
        else:
            obstacle = obstacle_to_export(student.grades) if name else lms.nameless
        if obstacle:
            export.left_out.append(f"{student.grades.student}: {obstacle}")
        if origin and name:
            readers[name].append(
                (origin, str(student.grades.student), None if obstacle else student_view(grades, student))
            )
    for name, members in readers.items():
        if view := _common_view(members[0][0], [view for *_, view in members]):
            files[name] = lms.contents(name, partial(feedback_page, grades.book.course, view), partial(as_text, view))
        else:
            why = "their whole group would get the file, and its members' feedback differs. Send their own page"
            export.left_out += [f"{who}: {why}" for _, who, view in members if view]
    export.data, export.count = zipped(files), len(files)
    export.remarks.append(f"They cover {', '.join(lesson.id for lesson in grades.lessons)}.")
    return export


def _latest(student: StudentDetails, lms: Returns) -> Origin | None:
    """The LMS accepts only the names of what was handed in last, whichever attempt counts."""
    origins = (
        each.hand_in.origin for mark in student.marks.values() if mark.counted for each in mark.counted.candidates
    )
    own = [each for each in origins if each.system in lms.systems]
    return max(own, key=lambda each: (each.sequence or 0, each.arrival), default=None)


def _common_view(origin: Origin, views: list[StudentView | None]) -> StudentView | None:
    """One member's extension or adjustment is not for the others to read."""
    if len(views) == 1 and origin.authors == 1:
        return views[0]
    shared = [view and replace(view, id="", name=origin.group or "your group") for view in views]
    return shared[0] if all(view == shared[0] for view in shared) else None
