"""What a student is told of their hand-ins: when each came, what was found in it, and how its self-check went."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import msgspec
from django.db import OperationalError
from django.db.models import Q, QuerySet
from msgspec import Struct
from msgspec.structs import replace

from grader.course import Lesson
from grader.course.packing import archived
from grader.gradebook import models
from grader.gradebook.attempt_files import files_of
from grader.gradebook.borrowing import Lenders, may_borrow
from grader.gradebook.database import atomic
from grader.gradebook.facts import with_joined
from grader.gradebook.reading import Contents, questions_digest, read_attempt
from grader.intake.records import SERVER
from grader.intake.stamps import Stamp
from grader.judging.digests import digest
from grader.server.models import Progress, ReceiptSummary
from grader.server.progress import parts_passed
from grader.server.schedule import lessons_for
from grader.server.site import Visit
from grader.server.work import result_of
from grader.source.files import listed
from grader.source.records import Submission
from grader.source.written import is_in_its_place

_MAX_LISTED = 50


class Summary(Struct, frozen=True):
    """What one attempt holds for one lesson. It rests on the public checks alone."""

    has_code: bool  # A file was taken for the lesson's, even if it is only the starter.
    has_work: bool
    files: list[str]  # the modules that are graded, the lesson's own first
    notes: list[str]
    problems: list[str]
    answered: dict[str, bool]  # by written question
    passed: int = 0  # of the self-check's parts
    parts: int = 0

    @property
    def is_whole(self) -> bool:
        return self.has_work and not self.problems and all(self.answered.values())

    def sentences(self, lesson: Lesson) -> list[str]:
        """Say all of it in words, the worst first."""
        if self.has_work or not lesson.auto_score:
            said = [f"It holds your {listed(self.files)}."] if self.files else []
        elif self.has_code:
            said = [f"No work was found: {lesson.file} is still the starter, so this code earns nothing."]
        else:
            said = [f"No code for {lesson.id} was found in it. Hand in {listed(lesson.files) or lesson.file}."]
        if given := [question for question, is_answered in self.answered.items() if is_answered]:
            said.append(f"It has your written answer to {', '.join(given)}.")
        if blank := [question for question, is_answered in self.answered.items() if not is_answered]:
            said.insert(int(not self.has_work), f"No written answer to {', '.join(blank)} was found in its place.")
        if self.parts:
            said.append(f"In the self-check, {self.passed} of its {self.parts} parts pass.")
        return [*said, *self.problems, *self.notes]


@dataclass(frozen=True)
class Listed:
    """An attempt as its student's pages list it."""

    number: int
    lesson: str
    received_at: datetime
    is_timed: bool  # Otherwise its LMS gave no time, and `received_at` is when staff took its download in.
    is_empty: bool  # Grading has read it, and found neither code that was begun nor a written answer.
    files: list[str]
    summary: Summary | None  # None until someone has asked for it


def own_submissions(here: Visit) -> QuerySet[models.Submission]:
    return models.Submission.objects.filter(
        enrolment__in=list(with_joined([here.member.student_number])), withdrawn=False
    )


def receipts(here: Visit, lesson: Lesson | None = None) -> list[Listed]:
    """List the member's hand-ins, and an LMS's that have the lesson's code; the latest to reach us first.

    Only those of one `lesson` come with their files and summaries.
    """
    book, wanted = here.book, here.book.lessons if lesson is None else [lesson.id]
    theirs = own_submissions(here).filter(Q(attempt__system=SERVER) | ~Q(evaluation__has_code=False))
    columns = "id", "attempt", "assignment", "attempt__time", "attempt__zone", "attempt__received"
    rows = theirs.order_by("-attempt").values_list(*columns, "evaluation__begun", "evaluation__writtenanswer")
    found = {row[1:3]: row for row in rows if book.lesson_ids[row[2]] in wanted}
    names, summaries = defaultdict(list), {}
    if lesson and (shown := list(found.values())[:_MAX_LISTED]):
        files = models.AttemptFile.objects.filter(attempt__in=[row[1] for row in shown])
        for number, path in files.order_by("id").values_list("attempt", "path"):
            names[number].append(path)
        stored = ReceiptSummary.objects.filter(submission__in=[row[0] for row in shown], basis=_basis(here, lesson))
        summaries = {each.pk: msgspec.convert(each.summary, Summary) for each in stored}
    return [
        Listed(
            attempt,
            book.lesson_ids[assignment],
            (moment := Stamp("", time, zone).moment(book.zone)) or received,
            moment is not None,
            begun is False and answer is None,
            names[attempt],
            summaries.get(number),
        )
        for number, attempt, assignment, time, zone, received, begun, answer in found.values()
    ]


def _basis(here: Visit, lesson: Lesson) -> str:
    return digest(here.book.row.version_id, questions_digest(lesson))


def summary_of(here: Visit, submission: models.Submission, lesson: Lesson) -> Summary:
    """Read an attempt as grading will, and run the self-check on what that finds."""
    if stored := ReceiptSummary.objects.filter(submission=submission, basis=_basis(here, lesson)).first():
        return msgspec.convert(stored.summary, Summary)
    book, member = here.book, here.member
    about = read_attempt, files_of([submission.attempt_id])[submission.attempt_id], book.course_as_set, [lesson.id]
    reading = result_of(here, lambda service: service.read(str(member.pk), *about))[lesson.id]
    contents, handed = reading.contents, reading.contents.handed
    if borrows := may_borrow(contents, lesson, here.site.judges.basis(book.written).installed):
        lenders = Lenders(book, {submission.pk: contents}, trial=False)
        contents = replace(
            contents, borrowed=lenders.modules_for(member.student_number, submission.pk, lesson, contents)
        )
    files = [lesson.file if name == f"{lesson.module}.py" else name for name in archived(contents.sources(lesson))]
    files = [*([] if lesson.is_project else files), *handed.files]
    answered = {each.id: is_in_its_place(reading.answers.get(each.id)) for each in lesson.asked}
    has_work = handed.begun or not lesson.auto_score
    checked = _self_check(here, submission, lesson, contents) if handed.begun else (0, 0)
    notes = handed.notes + handed.caveats
    if earlier := list(archived(dict.fromkeys(contents.borrowed, ""))):
        notes.append(f"It uses {listed(earlier)} from an earlier hand-in, and not as the editor has it.")
    summary = Summary(contents.source is not None, has_work, files, notes, handed.flags, answered, *checked)
    if not borrows:  # What it borrows may not have been read yet.
        with suppress(OperationalError), atomic():
            values = {"basis": _basis(here, lesson), "summary": msgspec.to_builtins(summary)}
            ReceiptSummary.objects.update_or_create(values, submission=submission)
    return summary


def _self_check(here: Visit, submission: models.Submission, lesson: Lesson, contents: Contents) -> tuple[int, int]:
    """Count the parts that pass, and all the parts. Most students have just checked these very files."""
    book = here.book
    if not book.written.has_self_check(lesson):
        return 0, 0
    files = models.AttemptFile.objects.filter(attempt=submission.attempt_id).exclude(path__endswith=".md")
    last = Progress.objects.filter(enrolment=here.member.student_number, lesson=lesson.id).first()
    if last and (last.files, last.version) == (dict(files.values_list("path", "blob")), book.row.version_id):
        return last.passed, last.parts
    work = Submission(str(here.member.pk), contents.sources(lesson), {lesson.id: contents.handed})
    open_ids = [each.id for each in lessons_for(here)]
    result = result_of(here, lambda service: service.check_read(work, book.written.lesson(lesson.id), open_ids))
    return parts_passed(result)
