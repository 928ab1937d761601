"""Marks written answers: one question at a time across the class, from a rubric, by several people at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from msgspec.structs import asdict, replace

from grader.course import Lesson
from grader.course.manifest import WrittenQuestion
from grader.errors import Overtaken, UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_record import OF_PRESENT_STUDENTS
from grader.gradebook.facts import Facts, rubrics_of, with_joined
from grader.gradebook.grade_cache import Move
from grader.gradebook.rules.answers import Answer, answer_digest
from grader.gradebook.rules.marks import StudentFacts, mark_of
from grader.gradebook.rules.records import GivenMark, RubricItem
from grader.gradebook.rules.rubrics import Rubric
from grader.gradebook.typed_values import checked_text
from grader.results import as_mark


@dataclass(frozen=True)
class Verdict:
    """A mark as it is given: the rubric's items that apply, points on top of them, and a comment for the student."""

    items: Sequence[str] = ()  # their keys
    adjustment: float = 0.0
    comment: str = ""
    from_full: bool = False  # It starts from the question's points, and not from 0. See `starts_from_full`.


@dataclass(frozen=True)
class Pile:
    """Those who gave one answer, and so get one mark. A student with a mark of their own is a pile alone."""

    answer: Answer
    students: list[int]
    earlier: Answer | None = None  # what the first of them had answered before, with its mark

    @property
    def owner(self) -> int | None:
        return self.students[0] if self.answer.is_own else None

    @property
    def key(self) -> str:
        return pile_key(self.answer.digest, self.owner)


def pile_key(digest: str, owner: int | None) -> str:
    """Return what a page calls a pile. Sorting by it tells nothing of who wrote the answers."""
    return f"{digest}-{owner}" if owner else digest


def revision(entry: GivenMark | RubricItem | None) -> str:
    """Return what to give back as `seen`, with a change."""
    if isinstance(entry, RubricItem):
        return f"{entry.points} {entry.retired} {entry.text}"
    return str(entry.number) if entry else ""


def question_of(lesson: Lesson, name: str) -> WrittenQuestion:
    for question in lesson.asked:
        if question.id.casefold() == name.strip().casefold():
            return question
    known = ", ".join(each.id for each in lesson.asked) or "none"
    raise UserError(f"{lesson.id} has no question {name!r}. Its questions: {known}.")


class Question:
    """One written question of one lesson, across a class."""

    def __init__(self, book: Gradebook, lesson: Lesson, question: WrittenQuestion) -> None:
        self.book, self.lesson, self.question = book, lesson, question
        self._assignment = book.assignments[lesson.id]
        self._where = {"assignment": self._assignment, "question": question.id}

    def rubric(self) -> Rubric:
        if not (rubric := rubrics_of(self.book, self.lesson.id).get(self.question.id)):
            raise Overtaken(f"{self.lesson.id} no longer asks {self.question.id}.")
        return rubric

    def _marks(self) -> QuerySet[models.AnswerMark]:
        return models.AnswerMark.objects.filter(**self._where).order_by("id")

    def starts_from_full(self) -> bool:
        """Say where a mark starts. Once the rubric is in use this stays, so that a tick is worth the same to all."""
        used = self._marks().exclude(digest=answer_digest("")).filter(Q(from_full=True) | ~Q(items=[]))
        return self.rubric().deducts if (last := used.last()) is None else bool(last.from_full)

    def start_from(self, from_full: bool, author: str) -> list[Move]:
        """Change where marks start. Those that used the rubric move, and any other keeps its score."""
        with self.book.writing():
            if self.starts_from_full() == from_full:
                return []
            present = {(x.digest, x.enrolment_id): x for x in self._marks().exclude(digest=answer_digest(""))}
            if not any(each.items for each in present.values()):
                raise UserError("Until an item has been used, marks start from full if the first item is a deduction.")
            for mark in sorted(present.values(), key=lambda each: bool(each.items)):
                if not mark.items and mark.from_full != from_full:
                    mark.points += -mark.out_of if from_full else mark.out_of
                mark.pk, mark.from_full, mark.made = None, from_full, timezone.now()
                mark.save()
            cause = f"{author} changed where the marks for {self.question.id} start"
            return grade_cache.refresh(self.book, lessons=[self.lesson.id], cause=cause)

    def _answers(self) -> QuerySet[models.GradeAnswer]:
        return models.GradeAnswer.objects.filter(OF_PRESENT_STUDENTS, **self._where)

    def scores(self) -> dict[str, float | None]:
        """Return each pile's mark, or None if it has none, by key and in the keys' order."""
        rows = self._answers().values_list("digest", "is_own", "enrolment", "score")
        return dict(
            sorted((pile_key(digest, student if is_own else None), score) for digest, is_own, student, score in rows)
        )

    def progress(self) -> tuple[int, int]:
        """Count the piles that have no mark, and all the piles."""
        counts = self._answers().aggregate(
            left=Count("digest", Q(score=None), distinct=True),
            shared=Count("digest", Q(is_own=False), distinct=True),
            own=Count("id", Q(is_own=True)),
        )
        return counts["left"], counts["shared"] + counts["own"]

    def pile(self, key: str) -> Pile | None:
        """Load one pile, if anyone's present grade still rests on that answer."""
        digest, _, owner = key.partition("-")
        rows = self._answers().filter(digest=digest, is_own=bool(owner)).order_by("enrolment")
        students = [number for number in rows.values_list("enrolment", flat=True) if owner in ("", str(number))]
        return self.pile_of(students[0], digest, students) if students else None

    def pile_of(self, student: int, digest: str = "", students: Sequence[int] = ()) -> Pile | None:
        """Load one student's answer with this digest, by default their latest."""
        facts = Facts(self.book, [student], [self.lesson.id])
        if not (own := facts.about(student, self.lesson.id)):
            return None
        # An answer that has been replaced is found in the attempt that gave it.
        for hand_ins in [own.hand_ins, *([each] for each in own.hand_ins if digest)]:
            mark = mark_of(facts.rules[self.lesson.id], StudentFacts(hand_ins, own.decisions, own.own_marks))
            if (answered := mark.answered.get(self.question.id)) and not mark.is_pending:
                for answer in answered.to_mark:
                    if digest in ("", answer.digest):
                        earlier = None if answered.earlier == answer else answered.earlier
                        return Pile(answer, list(students) or [student], earlier)
        return None

    def disputed(self, request: models.RegradeRequest) -> str:
        """Return the digest of the answer that counted in the mark which a student saw when they made a request."""
        student, lesson = request.enrolment.student_number, self.lesson.id
        facts = Facts(self.book, [student], [lesson])
        shown = facts.about(student, lesson).released()
        releases = models.Release.objects.filter(submission__in=[each.submission for each in shown.hand_ins])
        since = set(releases.filter(made__gt=request.made).values_list("submission", flat=True))
        then = [each for each in shown.hand_ins if each.submission not in since] or shown.hand_ins
        mark = mark_of(facts.rules[lesson], StudentFacts(then, shown.decisions, shown.own_marks))
        return answered.counted.digest if (answered := mark.answered.get(self.question.id)) else ""

    def mark(self, digest: str, verdict: Verdict, author: str, *, seen: str | None, student: int | None = None) -> bool:
        """Mark an answer for everyone who has given it or will; or for one `student`, ahead of that.

        `seen` is the `revision` of the mark that the marker saw, or None to replace whatever there is. The result is
        False if the answer had just that mark already.
        """
        question = self.question
        if not (math.isfinite(verdict.adjustment) and abs(verdict.adjustment) <= question.points):
            raise UserError(f"The points for {question.id} can move by {as_mark(question.points)} at most.")
        values = {
            "items": sorted(set(verdict.items)),
            "points": verdict.adjustment,
            "out_of": question.points,
            "from_full": verdict.from_full,
            "comment": checked_text(verdict.comment, "comment", may_be_empty=True),
        }
        with self.book.writing():
            marks = self._marks().filter(digest=digest)
            shared = marks.filter(enrolment=None).last()
            own = marks.filter(enrolment__in=list(with_joined([student]))).last() if student else None
            present = own if student else shared
            if present and all(getattr(present, name) == value for name, value in values.items()):
                return False
            is_relative = (verdict.items or verdict.from_full) and digest != answer_digest("")
            if is_relative and verdict.from_full != self.starts_from_full():
                raise Overtaken("Where this question's marks start has changed since you saw it. Look again.")
            if seen is not None and seen != (str(shown.pk) if (shown := own or shared) else ""):
                raise Overtaken(
                    f"{(shown and shown.author) or 'Someone'} has marked this answer since you saw it. Look again."
                )
            self._keep_items(verdict.items)
            models.AnswerMark.objects.create(
                **self._where, digest=digest, enrolment_id=student, author=author, **values
            )
            students = [student] if student else self._authors(digest)
            grade_cache.refresh(self.book, students, [self.lesson.id], f"{author} marked {question.id}")
        return True

    def _authors(self, digest: str) -> set[int]:
        """Return everyone whose grade may rest on an answer, whether or not it is their latest."""
        if digest == answer_digest(""):  # It is nowhere written, and is the answer of everyone who gave none.
            written = models.WrittenAnswer.objects.filter(question=self.question.id).values("evaluation")
            submissions = models.Submission.objects.filter(assignment=self._assignment).exclude(evaluation__in=written)
            graded = models.Grade.objects.filter(assignment=self._assignment, submission=None)
            return {*submissions.values_list("enrolment", flat=True), *graded.values_list("enrolment", flat=True)}
        written = models.WrittenAnswer.objects.filter(digest=digest).values("evaluation")
        rows = models.Submission.objects.filter(evaluation__in=written).values_list("enrolment", "assignment")
        return {enrolment for enrolment, number in rows if number == self._assignment.pk}

    def _keep_items(self, keys: Sequence[str]) -> None:
        """A line of course.toml is stored once it is used, so that rewording it there takes nobody's points."""
        rubric = self.rubric()
        seeds = dict(models.RubricItem.objects.filter(**self._where).order_by("id").values_list("key", "seed"))
        for key in keys:
            if key not in rubric.items:
                raise UserError(f"The rubric of {self.question.id} has no such item any more. Look again.")
            if key not in seeds or seeds[key] != rubric.items[key].seed:
                self._store(rubric.items[key])

    def _store(self, item: RubricItem) -> None:
        models.RubricItem.objects.create(**self._where, **asdict(item))

    def add_item(self, text: str, points: float, author: str) -> RubricItem:
        """Add an item to the rubric, unless it has just that one already."""
        item = self._checked(RubricItem(uuid4().hex[:12], text, points, author))
        with self.book.writing():
            for other in self.rubric().offered:
                if (other.text, other.points) == (item.text, item.points):
                    return other
            self._store(item)
        return item

    def change_item(self, item: RubricItem, author: str, *, seen: str) -> list[Move]:
        """Give one of the rubric's items other text or points, or retire it. Every mark that used it follows."""
        item = self._checked(replace(item, author=author))
        with self.book.writing():
            present = self.rubric().items.get(item.key)
            if present is None or revision(present) not in (seen, revision(item)):
                who = (present and present.author) or "Someone"
                raise Overtaken(f"{who} has changed this item since you saw it. Look again.")
            self._store(replace(item, seed=present.seed))
            cause = f"{author} changed the rubric of {self.question.id}"
            return grade_cache.refresh(self.book, lessons=[self.lesson.id], cause=cause)

    def _checked(self, item: RubricItem) -> RubricItem:
        if not abs(item.points) <= self.question.points:
            raise UserError(f"An item cannot be worth more than the question's {as_mark(self.question.points)} points.")
        return replace(item, text=checked_text(item.text, "item's text"))
