"""Keeps the `Grade` table equal to what the rules give. Every change to an input calls `refresh` before it commits."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

from grader.gradebook import models
from grader.gradebook.basis import engine_digest
from grader.gradebook.class_record import ClassRecord
from grader.gradebook.database import batches
from grader.gradebook.facts import Facts
from grader.gradebook.rules.marks import Mark, StudentFacts, mark_of, released_mark_of
from grader.results import as_mark

_REMOVED = "removed"  # in place of the mark for a lesson that is dropped or deleted
_NOTHING = "no work"  # in place of the mark of a student who has none on the lesson, whether or not it is due
_EXCUSED = "EX"  # It adds nothing to a total, whatever it is out of.
_NO_MARK = "no mark"  # as for work that is flagged, or that came after the release
Place = tuple[int, str, bool]  # a student's number, a lesson's id, and whether it is the student's own view


@dataclass(frozen=True)
class Move:
    """A mark that changed, or would."""

    student: int
    released: bool
    what: str


def marks_of(
    book: ClassRecord, students: Collection[int], lessons: Collection[str], trial: bool = False
) -> dict[Place, Mark]:
    """Work out the marks of up to a few hundred students. A student with nothing on a lesson has none for it."""
    facts, marks = Facts(book, students, lessons, trial), {}
    for student in students:
        for lesson in lessons:
            if own := facts.about(student, lesson):
                marks[student, lesson, False] = mark = mark_of(facts.rules[lesson], own)
                if book.assignments[lesson].released:
                    is_same = all(each.is_released and not each.held for each in own.hand_ins)
                    marks[student, lesson, True] = mark if is_same else released_mark_of(facts.rules[lesson], own)
    return marks


def columns_of(mark: Mark) -> dict[str, Any]:
    """Return the columns of a mark's `Grade` row that follow from the mark alone."""
    result, chosen = mark.result, mark.counted.chosen if mark.counted else None
    late = chosen.late if chosen and chosen.hand_in.has_work else None
    is_extended = any(each.kind == "extend" for each in mark.decisions)
    return {
        "status": result.status,
        "score": result.score,
        "raw_score": result.raw_score or 0.0,
        "max_score": result.max_score,
        "excused": result.excused,
        "overridden": result.overridden,
        "accepted": any(each.kind == "accept" for each in mark.decisions),
        "has_work": mark.has_work,
        "pending": mark.is_pending,
        "flags": result.flags,
        "awaiting": result.awaiting,
        "late_percent": late.percent if late and late.late else None,
        "untimed": bool(late and late.untimed),
        "extended": is_extended,
        "deadline": mark.deadline.astimezone(UTC) if mark.deadline and is_extended else None,
        "submission_id": chosen.hand_in.submission if chosen else None,
        "result_id": chosen.hand_in.result_number if chosen and not mark.is_pending else None,
    }


def holders_of_grades(book: ClassRecord) -> list[int]:
    """List every student who has grades. Those who were dropped keep theirs, in case they are brought back."""
    statuses = models.Enrolment.ACTIVE, models.Enrolment.DROPPED
    return list(
        book.enrolments().filter(role=models.Enrolment.STUDENT, status__in=statuses).values_list("id", flat=True)
    )


def refresh(
    book: ClassRecord,
    students: Iterable[int] | None = None,
    lessons: Iterable[str] | None = None,
    cause: str = "",
    with_released: bool = False,
) -> list[Move]:
    """Rewrite some grades, by default all, and record the marks that moved. Call it while writing.

    `with_released` also records a move that only the student sees.
    """
    numbers = holders_of_grades(book) if students is None else _holders(list(students))
    ids = list(book.assignments if lessons is None else dict.fromkeys(lessons))
    moves = [move for batch in batches(numbers) if ids for move in _rewrite(book, batch, ids)]
    for_staff = [move for move in moves if not move.released]
    known = {(each.student, each.what) for each in for_staff}
    others = [each for each in moves if with_released and (each.student, each.what) not in known]
    moves = for_staff + [replace(each, what=f"{each.what}, in the released marks that they see") for each in others]
    models.Change.objects.bulk_create(
        models.Change(klass_id=book.id, enrolment_id=each.student, what=each.what, cause=cause) for each in moves
    )
    return moves


def _holders(enrolments: list[int]) -> list[int]:
    """Work may belong to an enrolment that was joined to another, which then holds the grades."""
    rows = models.Enrolment.objects.exclude(status=models.Enrolment.REMOVED).values_list("id", "joined_to")
    return sorted({root or id for batch in batches(enrolments, 900) for id, root in rows.filter(id__in=batch)})


def _announced(
    book: ClassRecord, students: Collection[int], lessons: Collection[str]
) -> dict[Place, tuple[int, str, float]]:
    """Return each present row's number, the mark that it last announced, and what that was out of."""
    rows = models.Grade.objects.filter(enrolment__in=students)
    columns = "enrolment", "assignment", "released", "id", "announced", "announced_out_of"
    return {
        (row[0], book.lesson_ids[row[1]], row[2]): row[3:]
        for row in rows.values_list(*columns)
        if book.lesson_ids.get(row[1]) in lessons
    }


def _announcement(mark: Mark) -> tuple[str, float] | None:
    """Return a mark as it reads, with its maximum. A pending mark moves, or does not, when it has been graded."""
    if mark.lesson.dropped:
        return _REMOVED, mark.result.max_score
    if mark.is_pending:
        return None
    is_blank = mark.result.status in ("missing", "not_attempted") and not mark.has_work
    if is_blank and not (mark.result.overridden or mark.result.excused):
        return _NOTHING, mark.result.max_score
    if mark.bonuses and not (mark.has_work or mark.result.overridden or mark.result.excused):
        return f"{_NOTHING} but a bonus of {mark.result.shown}", mark.result.max_score  # It counts once it is due.
    return mark.result.shown or _NO_MARK, mark.result.max_score


def _move(place: Place, before: tuple[str, float], after: tuple[str, float]) -> Iterator[Move]:
    (student, lesson, released), (old, old_maximum), (new, maximum) = place, before, after
    if not old or {old, new} <= {_NOTHING, _REMOVED, "not taken"} or (old == new and old in (_EXCUSED, _NO_MARK)):
        return
    if maximum != old_maximum:
        yield Move(
            student, released, f"{lesson} {old} → {new} (now out of {as_mark(maximum)}, not {as_mark(old_maximum)})"
        )
    elif new != old:
        yield Move(student, released, f"{lesson} {old} → {new}")


def _moves(book: ClassRecord, before: dict[Place, tuple[int, str, float]], marks: dict[Place, Mark]) -> Iterator[Move]:
    for place, (_, old, maximum) in before.items():
        gone = _NOTHING if place[1] in book.lessons else _REMOVED
        if after := _announcement(marks[place]) if place in marks else (gone, maximum):
            yield from _move(place, (old, maximum), after)


def would_move(book: ClassRecord, lessons: Collection[str]) -> list[Move]:
    """List the marks that would move if a proposal were adopted. `book` is on its version."""
    moves: list[Move] = []
    for batch in batches(holders_of_grades(book) if lessons else []):
        marks = marks_of(book, batch, [id for id in lessons if id in book.lessons], trial=True)
        moves += _moves(book, _announced(book, batch, lessons), marks)
    return moves


def _rewrite(book: ClassRecord, students: Collection[int], lessons: list[str]) -> list[Move]:
    present = [id for id in lessons if id in book.lessons]
    before, marks = _announced(book, students, lessons), marks_of(book, students, present)
    # The rows of a deleted lesson stay, so that its marks are listed when it comes back.
    for batch in batches([row[0] for place, row in before.items() if place[1] not in present], 900):
        models.Grade.objects.filter(id__in=batch).update(announced=_REMOVED)
    new = marks.keys() - before.keys()
    blanks = {*_blanks_filled(book, new), *(x for x in new if marks[x].decisions and not (x[2] or marks[x].has_work))}
    for batch in batches([row[0] for place, row in before.items() if place[1] in present], 900):
        models.Grade.objects.filter(id__in=batch).delete()
    before |= {place: (0, _NOTHING, book.lessons[place[1]].max_score) for place in blanks}
    rows = []
    for place, mark in marks.items():
        announced, out_of = _announcement(mark) or before.get(place, (0, "", 0.0))[1:]
        rows.append(
            models.Grade(
                enrolment_id=place[0],
                assignment_id=book.assignments[place[1]].pk,
                released=place[2],
                announced=announced,
                announced_out_of=out_of,
                revision=book.row.revision,
                **columns_of(mark),
            )
        )
    models.Grade.objects.bulk_create(rows)
    if asking := [id for id in present if book.lessons[id].questions]:
        _rewrite_answers(book, students, asking, marks)
    return list(_moves(book, before, marks))


def _blanks_filled(book: ClassRecord, new: Collection[Place]) -> list[Place]:
    """Pick out the new rows that replace an empty cell in a total. The first work of a student or lesson is no move."""
    places = [
        place
        for place in sorted(new)
        if not place[2] and (book.assignments[place[1]].counts_now or book.assignments[place[1]].released)
    ]
    with_marks = models.Grade.objects.filter(enrolment__in={place[0] for place in places})
    students = set(with_marks.values_list("enrolment", flat=True))
    return [place for place in places if place[0] in students]


def _rewrite_answers(
    book: ClassRecord, students: Collection[int], lessons: list[str], marks: dict[Place, Mark]
) -> None:
    numbers = {book.assignments[id].pk for id in lessons}
    present = models.GradeAnswer.objects.filter(enrolment__in=students).values_list("id", "assignment")
    for batch in batches([id for id, assignment in present if assignment in numbers], 900):
        models.GradeAnswer.objects.filter(id__in=batch).delete()
    # The answer in a released mark needs marking too, even if the student has since replaced it.
    answers = {
        (student, lesson, question, answer.digest): answer
        for (student, lesson, _), mark in marks.items()
        if not mark.is_pending
        for question, answered in mark.answered.items()
        for answer in answered.to_mark
        if answer.marked or question in mark.result.awaiting
    }
    models.GradeAnswer.objects.bulk_create(
        models.GradeAnswer(
            enrolment_id=student,
            assignment_id=book.assignments[lesson].pk,
            question=question,
            digest=digest,
            is_own=answer.is_own,
            score=answer.score,
        )
        for (student, lesson, question, digest), answer in answers.items()
    )


def hold(submission: int, seen: float, against: float) -> None:
    """Keep a student seeing a mark for as long as the rules give `against`, until staff adopt the change."""
    models.Release.objects.update_or_create({"held_score": seen, "held_against": against}, submission_id=submission)


def hold_for_new_engine(writer: ClassRecord) -> None:
    """Hold each released mark that this attnlab's rules would move, once for each engine. Call it while writing."""
    if (writer.row.held_for or writer.row.engine) == engine_digest():
        return
    book = ClassRecord(writer.folder, writer.row)  # The writer may be on a version that is only proposed.
    lessons = [id for id in book.lessons if book.assignments[id].released]
    for batch in batches(holders_of_grades(book) if lessons else []):
        facts = Facts(book, batch, lessons)
        grades = models.Grade.objects.filter(enrolment__in=batch, released=True, pending=False)
        for student, assignment, seen in list(grades.values_list("enrolment", "assignment", "score")):
            if (lesson := book.lesson_ids[assignment]) in lessons:
                own = _without_holds(facts.about(student, lesson))
                mark = released_mark_of(facts.rules[lesson], own)
                if mark.counted and not mark.is_pending and mark.result.score != seen:
                    hold(mark.counted.chosen.hand_in.submission, seen, mark.result.score)
    writer.row.held_for = engine_digest()
    writer.row.save(update_fields=["held_for"])


def _without_holds(facts: StudentFacts) -> StudentFacts:
    """End the holds of an earlier upgrade, which were against rules that are gone."""
    if held := [each.submission for each in facts.hand_ins if each.held]:
        models.Release.objects.filter(submission__in=held).update(held_score=None, held_against=None)
    return replace(facts, hand_ins=[replace(each, held=None) for each in facts.hand_ins])


def discard(enrolments: Collection[int]) -> None:
    """Delete the grades of enrolments that no longer hold any, because they were joined to another or removed."""
    for batch in batches(list(enrolments), 900):
        models.Grade.objects.filter(enrolment__in=batch).delete()
        models.GradeAnswer.objects.filter(enrolment__in=batch).delete()


def stale_grades(book: ClassRecord) -> list[Place]:
    """Work out every mark again, and list those whose row differs. The list is empty unless there is a fault."""
    stale: list[Place] = []
    for batch in batches(holders_of_grades(book)):
        wanted = {place: columns_of(mark) for place, mark in marks_of(book, batch, book.lessons).items()}
        for row in models.Grade.objects.filter(enrolment__in=batch).values():
            place = row["enrolment_id"], book.lesson_ids[row["assignment_id"]], row["released"]
            columns = wanted.pop(place, None)
            if place[1] in book.lessons and (columns is None or any(row[name] != columns[name] for name in columns)):
                stale.append(place)
        stale += wanted
    return stale
