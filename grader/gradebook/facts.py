"""Loads what the rules need to know about some students, in a few queries however many they are."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Q

from grader.gradebook import models
from grader.gradebook.class_record import ClassRecord
from grader.gradebook.database import batches
from grader.gradebook.packing import unpack
from grader.gradebook.reading import questions_digest
from grader.gradebook.rules.answers import answer_digest
from grader.gradebook.rules.marks import LessonRules, StudentFacts
from grader.gradebook.rules.records import (
    Decision,
    Found,
    GivenMark,
    HandIn,
    MistakeRuling,
    Origin,
    RubricItem,
    SavedResult,
)
from grader.gradebook.rules.rubrics import Rubric
from grader.intake.stamps import Stamp

WHOLE_CLASS = ""  # in place of a section's name
_ATTEMPT = "system", "label", "written_time", "time", "zone", "sequence", "marked_late", "arrival", "saved", "received"
_ORIGIN = *(f"attempt__{name}" for name in (*_ATTEMPT, "sent_as")), "group", "authors", "flags"
_EVALUATION = "id", "has_code", "begun", "code_digest", "notes", "flags", "result", "questions"
_ADJUSTMENT = "kind", "reason", "author", "section", "points", "out_of", "above_maximum", "time", "days", "key"
_GIVEN_MARK = "id", "items", "points", "out_of", "from_full", "comment", "author"
_Cell = tuple[int, str]  # a student's number, and a lesson's id


def section_key(name: str) -> str:
    """Return a section's name in a form that ignores letter case and spacing."""
    return " ".join(name.casefold().split())


def with_joined(students: Collection[int]) -> dict[int, int]:
    """Map these students, and the enrolments that were joined to them, to the student who holds the grades."""
    joined = models.Enrolment.objects.filter(joined_to__in=students).values_list("id", "joined_to")
    return {number: number for number in students} | dict(joined)


def live_targets() -> Any:
    """Select the targets of decisions that are in force."""
    return models.AdjustmentTarget.objects.filter(withdrawn=None, adjustment__source__undone=None)


def rubrics_of(book: ClassRecord, lesson_id: str) -> dict[str, Rubric]:
    """Load the rubric of each question that a lesson asks."""
    asked, stored = book.lessons[lesson_id].asked, defaultdict[str, dict[str, RubricItem]](dict)
    if asked:
        rows = models.RubricItem.objects.filter(assignment=book.assignments[lesson_id].pk).order_by("id")
        for question, *item in rows.values_list("question", "key", "text", "points", "author", "seed", "retired"):
            stored[question][item[0]] = RubricItem(*item)
    return {question.id: Rubric.of(question, stored[question.id].values()) for question in asked}


class Facts:
    """The facts about up to a few hundred students, on some lessons."""

    def __init__(self, book: ClassRecord, students: Collection[int], lessons: Collection[str], trial: bool = False):
        """With `trial`, a submission's trial evaluation stands in for its own, as if a proposal had been adopted."""
        self._book, self._lessons, self._trial = book, lessons, trial
        self._assignments = [number for id in lessons if (number := book.assignments[id].pk)]
        self.owners = with_joined(students)

    def about(self, student: int, lesson: str) -> StudentFacts:
        """Return all that is recorded about one student on one lesson."""
        cell = student, lesson
        return StudentFacts(self.hand_ins.get(cell, []), self.decisions(student, lesson), self._marks.get(cell, {}))

    def decisions(self, student: int, lesson: str) -> list[Decision]:
        """Return the decisions in force for a student on a lesson, oldest first."""
        own, standing = self._decisions.get((student, lesson), []), self.standing_decisions(lesson)
        if not standing:
            return own
        theirs = [each for each in standing if section_key(each.section or WHOLE_CLASS) in self._sections[student]]
        return sorted([*own, *theirs], key=lambda each: each.number)

    def standing_decisions(self, lesson: str) -> list[Decision]:
        """Return the decisions on a lesson that hold for whoever is in the class or in some section."""
        return self._decisions.get((None, lesson), [])

    @cached_property
    def rules(self) -> dict[str, LessonRules]:
        """The rules of each lesson, with the shared marks of the answers that these students gave."""
        book, rulings = self._book, defaultdict[str, list[MistakeRuling]](list)
        rows = models.MistakeRuling.objects.filter(assignment__in=self._assignments).order_by("id")
        for number, *ruling in rows.values_list("assignment", *MistakeRuling.__struct_fields__):
            rulings[book.lesson_ids[number]].append(MistakeRuling(*ruling))
        return {
            id: LessonRules(
                book.lessons[id], book.policy(id), rubrics_of(book, id), rulings[id], self._marks.get((None, id), {})
            )
            for id in self._lessons
        }

    @cached_property
    def _sections(self) -> dict[int, set[str]]:
        rows = models.Enrolment.objects.filter(id__in=list(self.owners)).values_list("id", "sections")
        return {number: {WHOLE_CLASS, *map(section_key, sections)} for number, sections in rows}

    @cached_property
    def _decisions(self) -> dict[tuple[int | None, str], list[Decision]]:
        columns = "enrolment", "assignment", "adjustment", "attempt", "work", "through", "flags"
        targets = live_targets().filter(Q(enrolment__in=list(self.owners)) | Q(enrolment=None))
        rows = targets.filter(assignment__in=self._assignments).order_by("adjustment")
        found = defaultdict(list)
        for row in rows.values_list(*columns, *(f"adjustment__{name}" for name in _ADJUSTMENT)):
            enrolment, lesson, number = row[0], self._book.lesson_ids[row[1]], row[2]
            fields: list[Any] = [*row[7:], lesson, *row[3:7], number]
            decision = Decision(*fields)
            found[self.owners.get(enrolment), lesson].append(decision)
        return found

    @cached_property
    def _asks_questions(self) -> bool:
        return any(self._book.lessons[id].asked for id in self._lessons)

    @cached_property
    def _marks(self) -> dict[tuple[int | None, str], dict[tuple[str, str], GivenMark]]:
        found = defaultdict[tuple[int | None, str], dict[tuple[str, str], GivenMark]](dict)
        if not self._asks_questions:
            return found
        texts = (
            text for own in self.hand_ins.values() for each in own if each.found for text in each.found.answers.values()
        )
        marks = models.AnswerMark.objects.filter(assignment__in=self._assignments)
        queries = [marks.filter(enrolment__in=list(self.owners))]
        for batch in batches(list({answer_digest(""), *map(answer_digest, texts)}), 500):
            queries.append(marks.filter(digest__in=batch).exclude(enrolment__isnull=False))
        for query in queries:
            for row in query.order_by("id").values_list("enrolment", "assignment", "question", "digest", *_GIVEN_MARK):
                found[self.owners.get(row[0]), self._book.lesson_ids[row[1]]][row[2], row[3]] = GivenMark(*row[4:])
        return found

    @cached_property
    def hand_ins(self) -> dict[_Cell, list[HandIn]]:
        """Each student's attempts at each lesson, in the order in which they were recorded."""
        submissions = models.Submission.objects.filter(enrolment__in=list(self.owners), withdrawn=False)
        own = "id", "enrolment", "assignment", "attempt", "evaluation", "trial", "to_do"
        release = "release", "release__held_score", "release__held_against"
        rows = [
            row
            for row in submissions.order_by("id").values_list(*own, *release, *_ORIGIN)
            if row[2] in self._assignments  # Filtering by it in SQL would make SQLite scan the whole assignment.
        ]
        chosen = {row[0]: self._evaluation_number(*row[4:7]) for row in rows}
        evaluations = _Evaluations([number for number in chosen.values() if number], self._asks_questions)
        questions = {id: questions_digest(self._book.lessons[id]) for id in self._lessons}
        found, seen = defaultdict(list), set()
        for row in rows:
            cell, attempt = (self.owners[row[1]], self._book.lesson_ids[row[2]]), row[3]
            if (cell, attempt) not in seen:  # Two members of a group may have turned out to be one person.
                seen.add((cell, attempt))
                held = None if row[8] is None or self._trial else (row[8], row[9])
                hand_in = HandIn(row[0], attempt, _origin(row[10:]), is_released=row[7] is not None, held=held)
                evaluations.fill_in(hand_in, chosen[row[0]], questions[cell[1]])
                found[cell].append(hand_in)
        return found

    def _evaluation_number(self, own: int | None, trial: int | None, to_do: str) -> int | None:
        if self._trial and trial:
            return trial
        return None if to_do == models.Submission.GRADE else own


def _origin(row: Sequence[Any]) -> Origin:
    system, label, written, time, zone, *rest = row
    return Origin(system, label, None if written is None else Stamp(written, time, zone), *rest)


def _rows(model: Any, column: str, numbers: Sequence[int], *columns: str) -> Iterator[Any]:
    for batch in batches(numbers, 900):
        yield from model.objects.filter(**{f"{column}__in": batch}).values_list(*columns)


class _Evaluations:
    """Some evaluations, with their results and written answers."""

    def __init__(self, numbers: Sequence[int], with_answers: bool) -> None:
        self._rows = {row[0]: row for row in _rows(models.Evaluation, "id", numbers, *_EVALUATION)}
        results = list({row[6] for row in self._rows.values() if row[6]})
        self._results = {
            id: unpack(data, SavedResult) for id, data in _rows(models.Result, "id", results, "id", "detail")
        }
        self._answers = defaultdict[int, dict[str, str]](dict)
        if with_answers:
            for number, question, text in _rows(
                models.WrittenAnswer, "evaluation", numbers, "evaluation", "question", "text"
            ):
                self._answers[number][question] = text

    def fill_in(self, hand_in: HandIn, number: int | None, questions: str) -> None:
        """Give an attempt what was found in it, unless it has yet to be read for the questions that are asked now."""
        if number is None:
            return
        _, has_code, begun, code_digest, notes, flags, result, looked_for = self._rows[number]
        if not questions or questions == looked_for:
            hand_in.found = Found(number, has_code, begun, code_digest, notes, flags, self._answers[number])
            hand_in.graded, hand_in.result_number = self._results.get(result), result
