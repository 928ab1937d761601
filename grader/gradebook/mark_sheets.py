"""Marks written answers with no server: one at a time, or in a spreadsheet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.manifest import WrittenQuestion
from grader.errors import UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import Directory
from grader.gradebook.database import batches
from grader.gradebook.grade_rows import Student
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.marking import Question, Verdict, question_of
from grader.gradebook.rules.answers import Answer, answer_digest
from grader.gradebook.typed_values import read_mark
from grader.intake.tables import letters, read_sheet
from grader.results import as_mark

_COLUMNS = {
    "Lesson": ("lesson", "lessonid"),
    "Question": ("question", "questionid"),
    "Points": ("points", "mark", "marks", "score", "grade"),
}
_EVERYONE = "everyone"  # in place of an id: all who give the answer that the row's version names
_MAX_CELL = 30_000  # Excel holds 32,767 characters, and spills the rest into new rows.


@dataclass(frozen=True)
class Marking:
    """One mark that a marker has written down."""

    student: int | None  # None for everyone with the answer
    lesson: Lesson
    question: WrittenQuestion
    verdict: Verdict
    digest: str = ""  # of the answer that the marker read; empty for the present one


def marking(course: Course, student: int | None, lesson: str, question: str, points: str, comment: str) -> Marking:
    """Check what was typed for one mark."""
    asked = question_of(found := course.lesson(lesson), question)
    if not 0 <= (score := read_mark(points, asked.points)) <= asked.points:
        raise UserError(f"The mark for {asked.id} must be from 0 to {as_mark(asked.points)}, not {points!r}.")
    return Marking(student, found, asked, Verdict(adjustment=score, comment=comment.strip()))


def read_markings(path: Path, book: Gradebook) -> list[Marking]:
    """Read a sheet of marks. A row with no points is not marked yet. If any other is wrong, none is taken."""
    sheet, directory = read_sheet(path), Directory(book)
    columns = {heading: sheet.column(*names) for heading, names in _COLUMNS.items()}
    if lacking := [heading for heading, index in columns.items() if index is None]:
        raise UserError(f"{path} has no {lacking[0]} column. For a sheet to fill in, run: attnlab export answers")
    indexes = [*columns.values(), sheet.column("comment", "comments", "feedback"), sheet.column("version")]
    people = {id(row): account for account, row in sheet.people()}
    found: dict[tuple[object, ...], Marking] = {}
    given, problems = _answers_given(book), []
    for row in sheet.rows:
        lesson, question, points, comment, version = ("" if n is None else row[n].strip() for n in indexes)
        who, digest = people[id(row)].id if id(row) in people else "", letters(version)[1:]
        try:
            if points.strip("-"):
                student = None if digest and who.casefold() == _EVERYONE else directory.find(who).pk
                one = replace(marking(book.course, student, lesson, question, points, comment), digest=digest)
                about = student, one.lesson.id, one.question.id, digest
                if digest not in ("", answer_digest("")) and about not in given:
                    raise UserError(
                        "Its version is not that of any answer of theirs. Was one column sorted, or edited?"
                    )
                if found.setdefault(about, one) != one:
                    raise UserError("An earlier row marks the same answer differently.")
        except UserError as error:
            problems.append(f"  {who} {lesson} {question}: {error}")
    if problems:
        raise UserError("\n".join([f"Nothing was recorded, because of these rows of {path}:", *problems[:20]]))
    return list(found.values())


def _answers_given(book: Gradebook) -> set[tuple[int | None, str, str, str]]:
    """Return every answer that was ever given, once for its student and once for everyone."""
    answer = "evaluation__writtenanswer"
    columns = "enrolment", "enrolment__joined_to", "assignment__lesson", f"{answer}__question", f"{answer}__digest"
    rows = book.submissions().values_list(*columns)
    return {
        (who, lesson, question, digest)
        for own, holder, lesson, question, digest in rows
        for who in (holder or own, None)
    }


def record_markings(book: Gradebook, markings: Sequence[Marking], author: str) -> int:
    """Record marks, all or none, and return how many were new."""
    count = 0
    with book.writing():
        for each in markings:
            question, digest = Question(book, each.lesson, each.question), each.digest
            if each.student and not digest:
                pile = question.pile_of(each.student)
                if (
                    not pile
                    and book.submissions().filter(enrolment=each.student, assignment__lesson=each.lesson.id).exists()
                ):
                    raise UserError(f"Some work on {each.lesson.id} has not been graded yet. Run attnlab grade first.")
                digest = pile.answer.digest if pile else answer_digest("")
            count += question.mark(digest, each.verdict, author, seen=None, student=each.student)
    return count


def answers_table(table: GradeTable) -> list[list[str]]:
    """List the answers that await a mark, a question at a time, and each once. The version ties a mark to its text."""
    header = ["id", "name", "lesson", "question", "answer", "points", "out_of", "comment", "marked_before", "version"]
    return [header, *(row for lesson in table.lessons for row in _rows(table, lesson))]


def _rows(table: GradeTable, lesson: Lesson) -> Iterator[list[str]]:
    unmarked = models.GradeAnswer.objects.filter(assignment=table.book.assignments[lesson.id], score=None)
    waiting = set(unmarked.values_list("enrolment", flat=True))
    students = {each.number: each for each in table.students if each.number in waiting}
    piles: dict[tuple[str, str], list[tuple[Student, Answer, Answer | None]]] = defaultdict(list)
    for batch in batches(list(students)):
        for (number, _, _), mark in grade_cache.marks_of(table.book, batch, [lesson.id]).items():
            for question in mark.result.awaiting:
                answered = mark.answered[question]
                for answer in (each for each in answered.to_mark if not each.marked):
                    pile = piles[question, answer.digest]
                    if not pile or pile[-1][0].number != number:  # It may be in their released mark too.
                        pile.append((students[number], answer, answered.earlier))
    order = [question.id for question in lesson.asked]
    for pile in sorted(piles.values(), key=lambda pile: (order.index(pile[0][1].question.id), pile[0][1].text)):
        (first, answer, _), earlier = pile[0], next((each[2] for each in pile if each[2]), None)
        who = [_EVERYONE, f"{len(pile)} students with this answer"] if pile[1:] else [first.username, first.name]
        text = answer.text if len(answer.text) < _MAX_CELL else f"{answer.text[:_MAX_CELL]}… (whole in their feedback)"
        before = f"{as_mark(earlier.score or 0)} for: {earlier.text[:_MAX_CELL]}" if earlier else ""
        about = lesson.id, answer.question.id
        yield [*who, *about, text, "", as_mark(answer.question.points), "", before, f"v{answer.digest}"]
