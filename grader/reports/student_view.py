"""All that a student is shown of their marks. These types have no place for hidden evidence, a flag or a reason."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Lesson
from grader.gradebook.comments import code_digest
from grader.gradebook.decision_text import describe
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import StudentDetails
from grader.gradebook.rules.marks import AFTER_THE_RELEASE, Mark
from grader.gradebook.rules.records import Decision
from grader.reports.feedback import Part, parts_of
from grader.reports.listings import Listing
from grader.results import CheckResult, LessonResult, StudentResult, as_mark


class Remark(Struct, frozen=True):
    """By staff, about a line of an earlier attempt, or a mistake."""

    about: str
    text: str


class AnswerView(Struct, frozen=True):
    question: str
    text: str
    score: float | None
    max_score: float
    comment: str
    id: str
    items: list[tuple[str, float]]  # of the rubric, those that apply
    earlier: tuple[str, float] | None  # an answer that this one replaced, with its mark
    note: str


class RequestView(Struct, frozen=True):
    item: str
    text: str
    reply: str | None


class LessonView(Struct, frozen=True):
    id: str
    heading: str
    outside_total: str  # why it is, or nothing
    shown: str  # the mark as it reads
    score: float | None  # None if it is excused, not taken, or has no mark yet
    raw_score: float
    max_score: float
    remarks: list[str]
    parts: list[Part]
    answers: list[AnswerView]
    files: dict[str, Listing]
    comments: list[Remark]
    requests: list[RequestView]
    has_self_check: bool
    is_project: bool


class StudentView(Struct, frozen=True):
    id: str
    name: str
    score: float | None
    max_score: float
    remarks: list[str]
    is_final: bool
    lessons: list[LessonView]
    gpus: set[str | None] | None  # None in a course that has no GPU checks


def student_view(table: GradeTable, student: StudentDetails) -> StudentView:
    """Return what one student may read of their row of a table."""
    row = student.grades
    remarks = ["Your instructor adjusted the total."] if row.total_overridden else []
    if row.has_total and row.max_score != table.max_score:
        is_excused = any(row.cells[lesson.id].excused for lesson in table.counted)
        why = (
            "an excused lesson counts neither way" if is_excused else "some of your work is not due or not released yet"
        )
        remarks.append(f"Your total is out of {as_mark(row.max_score)}, not {as_mark(table.max_score)}, because {why}.")
    return StudentView(
        row.student.username,
        row.student.name,
        row.score if row.has_total else None,
        row.max_score,
        remarks,
        not (row.flags or row.awaiting),
        [_lesson(each, student, table) for each in table.lessons],
        student.gpus if table.book.has_gpu_checks else None,
    )


def without_secrets(result: StudentResult) -> StudentResult:
    """In the shape that staff get, for the API. Each field is named, so that a new one is not given out unasked."""

    def check(own: CheckResult) -> CheckResult:
        about = own.function, own.id, own.title, own.status, own.score, own.max_score, own.causes
        return CheckResult(*about, example=own.example)

    def lesson(own: LessonResult) -> LessonResult:
        marks = own.status, own.score, own.max_score, own.mistakes, list(map(check, own.checks)), own.notes
        decided = {name: getattr(own, name) for name in ("awaiting", "raw_score", "excused", "overridden", "optional")}
        return LessonResult(*marks, **decided)

    lessons = {id: lesson(each) for id, each in result.lessons.items()}
    return StudentResult(result.id, result.score, result.max_score, [], lessons, result.raw_score, result.name)


def _lesson(lesson: Lesson, student: StudentDetails, table: GradeTable) -> LessonView:
    mark, cell, sources = student.marks[lesson.id], student.grades.cells[lesson.id], student.sources[lesson.id]
    has_nothing_to_show = cell.status == "not_due" or AFTER_THE_RELEASE in cell.flags
    parts = [] if cell.left_out or has_nothing_to_show else parts_of(mark.result)
    decided = [*_told(mark), *mark.bonuses]
    comments = student.comments[lesson.id]
    on_this_code = [each for each in comments if each.code_digest == code_digest(sources.get(each.module, ""))]
    about_files = mark.counted.file_flags if mark.counted else []
    waived = mark.counted.chosen.late.note if mark.counted and (cell.excused or cell.overridden) else None
    notes = [each for each in mark.result.notes if each != waived and not has_nothing_to_show]
    places = {place for part in parts for failure in part.failures for place in failure.places}
    return LessonView(
        lesson.id,
        lesson.heading,
        table.why_outside_total(lesson),
        cell.shown,
        cell.score if cell.has_mark and not cell.left_out else None,
        cell.raw_score or 0.0,
        cell.max_score,
        [*(f"By your instructor: {describe(each)}." for each in decided), *_credit(mark), *notes, *about_files],
        parts,
        [] if has_nothing_to_show else list(_answers(mark)),
        {f"{module}.py": Listing.of(module, text, places, on_this_code) for module, text in sources.items()},
        [
            *(Remark(each.function, each.comment) for each in mark.rulings if each.comment),
            *(Remark(each.quoted.strip(), each.text) for each in comments if each not in on_this_code),
        ],
        [RequestView(each.item, each.text, each.reply) for each in student.requests[lesson.id]],
        any(part.failures for part in parts) and table.book.written.has_self_check(lesson),
        lesson.is_project,
    )


def _told(mark: Mark) -> list[Decision]:
    """List the decisions that a student is told of, without those that a later one has replaced."""
    latest: dict[object, Decision] = {}
    for each in mark.decisions:
        if each.kind == "override":
            most = mark.lesson.max_score
            latest["mark"] = replace(each, points=each.scaled(most), out_of=most)
        elif each.kind == "excuse":
            latest["mark"] = each
        elif each.kind in ("extend", "submitted"):
            latest[each.kind, each.section if each.kind == "extend" else each.attempt] = each
    return list(latest.values())


def _credit(mark: Mark) -> list[str]:
    credit = mark.counted.chosen.credit if mark.counted and not mark.result.overridden else 0
    return [f"By your instructor: {as_mark(credit)} given back for your code."] if credit else []


def _answers(mark: Mark) -> Iterator[AnswerView]:
    for answered in mark.answered.values() if mark.result.status != "missing" and not mark.result.left_out else ():
        answer, old = answered.counted, answered.earlier
        if answer is not answered.to_mark[0]:
            is_marked = answered.to_mark[0].marked
            why = ", because your later one earned less" if is_marked else " while your later one awaits its mark"
            note = f"This earlier answer counts{why}."
        else:
            note = f"This answer was late: {answer.late.percent:g}% off." if answer.late.percent else ""
        items = [(item.text, item.points) for item in answer.items]
        extra = answer.marked.points * answer.question.points / answer.marked.out_of if answer.marked else 0
        yield AnswerView(
            *(answer.question.ask, answer.text, answer.score, answer.question.points),
            answer.marked.comment if answer.marked else "",
            answer.question.id,
            items + ([("Besides the rubric", extra)] if items and extra else []),
            (old.text, old.score or 0.0) if old and old is not answer else None,
            note,
        )
