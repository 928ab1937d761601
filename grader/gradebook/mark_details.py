"""Adds to students' grades what explains them: the checks, the code, the decisions and the comments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from grader.gradebook import models
from grader.gradebook.database import batches
from grader.gradebook.facts import Facts
from grader.gradebook.grade_rows import StudentGrades
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.packing import unpack
from grader.gradebook.reading import Contents
from grader.gradebook.rules.marks import Mark, mark_of, released_mark_of
from grader.judging.digests import digest
from grader.results import StudentResult

_FROM_THE_GRADE = "status", "score", "raw_score", "flags", "awaiting", "excused", "overridden"


@dataclass(frozen=True)
class StudentDetails:
    """One student's row of a `GradeTable`, with what lies behind each mark."""

    grades: StudentGrades
    marks: dict[str, Mark]  # by lesson
    sources: dict[str, dict[str, str]]  # by lesson, the code as it was graded; the lesson's own module first
    comments: dict[str, list[models.LineComment]]  # by lesson
    requests: dict[str, list[models.RegradeRequest]]  # by lesson

    @property
    def result(self) -> StudentResult:
        """The record that `grade --json` and the API give. Its numbers are those of the table."""
        row = self.grades
        lessons = {
            id: replace(mark.result, **{name: getattr(row.cells[id], name) for name in _FROM_THE_GRADE})
            for id, mark in self.marks.items()
        }
        student = row.student
        return StudentResult(
            student.username, row.score, row.max_score, row.flags, lessons, row.raw_score, student.name
        )

    @property
    def gpus(self) -> set[str | None]:
        """The real GPUs that their results were made on. None stands for the simulation."""
        results = (mark.counted.chosen.hand_in.graded for mark in self.marks.values() if mark.counted)
        return {each.gpu for each in results if each}


def with_details(table: GradeTable, rows: Sequence[StudentGrades] | None = None) -> Iterator[StudentDetails]:
    """Load the details of some rows of a table, by default all, a few students at a time."""
    ids, work_out = [lesson.id for lesson in table.lessons], released_mark_of if table.released else mark_of
    for batch in batches(table.rows if rows is None else rows, 100):
        facts = Facts(table.book, numbers := [row.student.number for row in batch], ids)
        marks = {number: {id: work_out(facts.rules[id], facts.about(number, id)) for id in ids} for number in numbers}
        code = _code([mark for own in marks.values() for mark in own.values()])
        comments = _by_cell(table, facts, models.LineComment.objects.filter(withdrawn=None))
        requests = _by_cell(table, facts, models.RegradeRequest.objects.all())
        for row, number in zip(batch, numbers, strict=True):
            sources = {id: _sources(mark, code) for id, mark in marks[number].items()}
            for id, mark in marks[number].items() if table.released else ():
                comments[number][id] = [x for x in comments[number][id] if _is_released(x, mark, sources[id])]
            yield StudentDetails(row, marks[number], sources, comments[number], requests[number])


def _is_released(comment: models.LineComment, mark: Mark, sources: dict[str, str]) -> bool:
    """A comment on code whose mark is not released yet would give that mark away."""
    shown = [each.hand_in.submission for each in mark.counted.candidates] if mark.counted else []
    return comment.submission_id in (None, *shown) or comment.code_digest == digest(sources.get(comment.module))


def _evaluation(mark: Mark) -> int | None:
    found = mark.counted.chosen.hand_in.found if mark.counted else None
    return found.evaluation if found and found.has_code else None


def _code(marks: Sequence[Mark]) -> dict[int | None, Contents]:
    numbers, rows = [number for mark in marks if (number := _evaluation(mark))], models.Evaluation.objects
    return {
        number: unpack(code, Contents)
        for batch in batches(numbers, 900)
        for number, code in rows.filter(id__in=batch).values_list("id", "code")
    }


def _sources(mark: Mark, code: dict[int | None, Contents]) -> dict[str, str]:
    if (contents := code.get(_evaluation(mark))) is None:
        return {}
    sources = mark.result.sources or contents.sources(mark.lesson)
    shown = (each for each in sources.items() if not (mark.lesson.is_project and each[0] == mark.lesson.module))
    return dict(sorted(shown, key=lambda each: each[0] != mark.lesson.module))


def _by_cell(table: GradeTable, facts: Facts, rows: Any) -> dict[int, dict[str, list[Any]]]:
    found: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in rows.filter(enrolment__in=list(facts.owners)).order_by("id"):
        found[facts.owners[row.enrolment_id]][table.book.lesson_ids[row.assignment_id]].append(row)
    return found


def details_of(table: GradeTable) -> StudentDetails:
    """Load the details of a table that has one student."""
    return next(with_details(table))
