"""Turns the options of `adjust` into decisions, and says what came of them."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from grader.cli.gradebooks import whoever_runs_this
from grader.errors import UserError
from grader.gradebook import adjustments
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import Directory
from grader.gradebook.decision_text import decisions_about, decisions_numbered, describe
from grader.gradebook.facts import WHOLE_CLASS
from grader.gradebook.grade_table import GradeTable, grades_of
from grader.gradebook.models import Enrolment
from grader.gradebook.rules.records import Decision, Kind
from grader.gradebook.typed_values import read_mark, read_time
from grader.results import as_mark

_ABOUT_A_PERSON: dict[str, Kind] = {
    "match": "match",
    "same_as": "same",
    "rename": "rename",
    "drop": "drop",
    "bring_back": "restore",
}


class Asked(NamedTuple):
    """One of the options of `adjust`, with what goes with it."""

    option: str
    value: str
    reason: str
    above_maximum: bool
    lessons: list[str]  # empty if none was named


def _decision(book: Gradebook, asked: Asked) -> Decision:
    text, plain = asked.value.strip(), Decision("accept", asked.reason, whoever_runs_this())
    match asked.option:
        case "extend" if days := re.fullmatch(r"(?i)\+?(\d{1,3}(?:\.\d+)?) *(?:d|days?)?", text):
            return replace(plain, kind="extend", days=float(days[1]))
        case "extend" | "submitted":
            return replace(plain, kind=asked.option, time=read_time(book, text))
        case "override":
            return replace(plain, kind="override", points=read_mark(text))
        case "bonus":
            if text.startswith("-"):
                raise UserError("A bonus only adds. To lower a mark, use --override.")
            return replace(
                plain, kind="bonus", points=read_mark(text.removeprefix("+")), above_maximum=asked.above_maximum
            )
        case "excuse" | "accept":
            return replace(plain, kind=asked.option)
    return replace(plain, kind=_ABOUT_A_PERSON[asked.option], key=text if asked.option in ("match", "rename") else "")


def _lessons(book: Gradebook, asked: Asked) -> list[str]:
    """Return the named lessons, or else those that have been graded so far."""
    if asked.lessons:
        return asked.lessons
    table = GradeTable(book)
    so_far = table.lessons
    if asked.option in ("override", "bonus"):
        so_far = table.counted or so_far
    elif asked.option in ("extend", "excuse"):  # One early hand-in does not make next week's lesson part of these.
        so_far = [lesson for lesson in so_far if book.counts(lesson, table.now)] or so_far
    if not so_far:
        raise UserError("No lesson has been graded yet, so say with --lesson which this is about.")
    return [lesson.id for lesson in so_far]


def decide_for_one(book: Gradebook, student: Enrolment, asked: Asked) -> list[str]:
    """Record a decision about one student, and return the lines to print."""
    if asked.option == "clear":
        count = adjustments.clear(book, student.pk, asked.lessons, whoever_runs_this())
        student.refresh_from_db()
        left = [f"Still in force: {each}" for each in decisions_about(book, student) if each.is_in_force]
        return [*_where_they_stand(book, student, _cleared(count)), *left]
    decision = _decision(book, asked)
    if asked.option in _ABOUT_A_PERSON:
        other = Directory(book).find(asked.value) if asked.option == "same_as" else None
        decision = adjustments.record_about_person(book, student, decision, other)
        return [*_where_they_stand(book, student.joined_to or student, describe(decision)), _receipt(book, decision)]
    lessons = _lessons(book, asked)
    if decision.kind == "override" and len(lessons) > 1 and not asked.lessons:
        decision = replace(decision, kind="total")
    with book.writing():
        row, receipts = grades_of(book, student.pk, [book.lessons[id] for id in lessons]), []
        is_confirmed = decision.kind == "accept" and row.is_in_doubt
        if decision.kind == "accept" and not asked.lessons:  # Accepting a lesson with no work would make it a 0.
            lessons = [id for id, cell in row.cells.items() if cell.flags or not cell.is_empty]
            if not (lessons or is_confirmed):
                raise UserError(f"{student} has no work to accept. To give a 0, use --override 0.")
        if lessons:
            decision = adjustments.record(book, student.pk, decision, lessons)
            receipts.append(_receipt(book, decision))
        if is_confirmed:
            confirmed = adjustments.record_about_person(book, student, replace(decision, kind="confirm"))
            receipts.append(f"They are also {describe(confirmed)}. {_receipt(book, confirmed)}")
    return [*_where_they_stand(book, student, describe(decision)), *receipts]


def decide_for_many(book: Gradebook, section: str | None, asked: Asked) -> list[str]:
    """Record a decision for a section, or with None for the class, and return the lines to print."""
    if asked.option in _ABOUT_A_PERSON:
        raise UserError(f"--{asked.option.replace('_', '-')} is about one student.")
    if asked.option == "clear":
        count = adjustments.clear(book, section or WHOLE_CLASS, asked.lessons, whoever_runs_this())
        return [f"{section or 'The class'}: {_cleared(count)}."]
    decision, count = adjustments.record_for_many(
        book, section or WHOLE_CLASS, _decision(book, asked), _lessons(book, asked)
    )
    return [f"{decision.section or 'The class'} ({count} students): {describe(decision)}.", _receipt(book, decision)]


def _cleared(count: int) -> str:
    return "earlier adjustments withdrawn" if count else "there was nothing to withdraw"


def _receipt(book: Gradebook, decision: Decision) -> str:
    (stored,) = decisions_numbered(book, [decision.number])
    covers = f"It covers {', '.join(stored.lessons)}. " if stored.lessons else ""
    return f"{covers}To undo it: attnlab undo decision {decision.number}"


def _where_they_stand(book: Gradebook, student: Enrolment, done: str) -> list[str]:
    row = grades_of(book, student.pk)
    marks = "{} / {} (raw {})".format(*map(as_mark, (row.score, row.max_score, row.raw_score)))
    if not row.has_total:
        outside = [f"{id} {cell.shown}" for id, cell in row.cells.items() if cell.has_mark and not cell.is_empty]
        marks = f"{', '.join(outside)}, outside the total" if outside else "no mark"
    return [f"{student}: {done}. Now {marks}.", *(f"Still to decide: {flag}" for flag in row.flags)]
