"""Turns submissions into evaluations. It says what to read and to grade; the command or the server runs that."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Max, QuerySet
from msgspec.structs import replace

from grader.course import Lesson
from grader.gradebook import attempt_files, grade_cache, models
from grader.gradebook.basis import Basis
from grader.gradebook.book import Gradebook
from grader.gradebook.borrowing import Lenders, may_borrow
from grader.gradebook.database import batches
from grader.gradebook.facts import with_joined
from grader.gradebook.findings import findings_in
from grader.gradebook.models import Submission
from grader.gradebook.models.fields import storable
from grader.gradebook.packing import pack, unpack
from grader.gradebook.reading import Contents, Reading, Readings, questions_digest
from grader.gradebook.rules.answers import answer_digest
from grader.gradebook.rules.records import SavedResult
from grader.intake.records import SERVER
from grader.judging.digests import digest
from grader.results import LessonResult
from grader.source import records


@dataclass(eq=False)
class Item:
    """One submission on its way to an evaluation."""

    number: int
    student: int
    lesson: str
    attempt: int
    under_review: models.Evaluation | None  # what it has now, if only its imports and answers are in question
    reading: Reading | None = None
    questions: str = ""  # the hash of those that the reading looked for


@dataclass
class Unread:
    """An attempt whose files must be read, for some lessons."""

    attempt: int
    files: attempt_files.AttemptFiles
    lessons: list[str]


@dataclass(eq=False)
class Job:
    """Some of one student's code, for the judge to grade."""

    submission: records.Submission
    lessons: list[Lesson] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)

    def can_take(self, lesson: Lesson, sources: Mapping[str, str]) -> bool:
        """A student's lessons share a job, unless they came with different versions of one file."""
        mine = self.submission.sources
        return lesson not in self.lessons and all(mine.get(name, text) == text for name, text in sources.items())


def by_student(book: Gradebook, submissions: QuerySet[Submission], trial: bool = False) -> dict[int, list[Item]]:
    """List some submissions as items, by the student who holds their grades."""
    found, columns = defaultdict(list), ("id", "enrolment", "enrolment__joined_to", "assignment", "attempt", "to_do")
    rows = list(submissions.order_by("id").values_list(*columns, "evaluation"))
    reviewed = [row[6] for row in rows if row[5] == Submission.REVIEW and not trial]
    evaluations = models.Evaluation.objects.in_bulk(reviewed)
    for number, enrolment, holder, assignment, attempt, _, evaluation in rows:
        student = holder or enrolment
        found[student].append(Item(number, student, book.lesson_ids[assignment], attempt, evaluations.get(evaluation)))
    return found


class Plan:
    """What needs grading. The same code is graded once, whoever handed it in and however often."""

    def __init__(
        self, book: Gradebook, basis: Basis, trial: bool = False, again: bool = False, for_proposal: bool = False
    ) -> None:
        """With `trial`, evaluations are set aside until they are adopted. With `again`, no stored result is reused.

        With `for_proposal`, they are saved only while this version is the class's proposal.
        """
        self._for_proposal = for_proposal
        self._book, self._basis, self._trial, self._again = book, basis, trial, again
        self._lessons, self._written = dict(book.lessons), {each.id: each for each in book.written.lessons}
        self._last_submission = Submission.objects.aggregate(last=Max("id"))["last"] or 0
        self._waiting: dict[str, list[Item]] = defaultdict(list)  # by a result's key
        self._planned_on: dict[int, set[int]] = defaultdict(set)  # by student, the submissions that counted then
        self.jobs: list[Job] = []
        self.students: set[int] = set()  # who had new work, or code to be graded again

    def to_read(self, items: Sequence[Item]) -> list[Unread]:
        """List the attempts that must be read before these items can be added."""
        owners = with_joined({item.student for item in items})
        live = Submission.objects.filter(enrolment__in=list(owners), withdrawn=False, id__lte=self._last_submission)
        for number, enrolment in live.values_list("id", "enrolment"):
            self._planned_on[owners[enrolment]].add(number)
        lessons: dict[int, dict[str, None]] = defaultdict(dict)
        for item in items:
            wanted = questions_digest(self._lessons[item.lesson])
            if not item.under_review or wanted not in ("", item.under_review.questions):
                lessons[item.attempt][item.lesson] = None
        files = attempt_files.files_of(list(lessons))
        return [Unread(attempt, files[attempt], list(ids)) for attempt, ids in lessons.items()]

    def add(self, items: Sequence[Item], readings: Mapping[int, Readings]) -> list[Job]:
        """Take the items of whole students. Those that need no grading are saved, and the rest give the new jobs."""
        for item in items:
            self._take_reading(item, readings.get(item.attempt, {}).get(item.lesson))
        lenders = Lenders(
            self._book, {each.number: each.reading.contents for each in items if each.reading}, self._trial
        )
        keys: dict[Item, str] = {}
        settled: dict[Item, int | None] = {}  # with the number of the result, if there is code
        for item in items:
            assert item.reading
            contents, lesson, old = item.reading.contents, self._lessons[item.lesson], item.under_review
            borrowed = contents.borrowed
            if may_borrow(contents, lesson, self._basis.installed):
                borrowed = lenders.modules_for(item.student, item.number, lesson, contents)
            if old and borrowed == contents.borrowed:
                settled[item] = old.result_id
                continue
            item.reading, item.under_review = replace(item.reading, contents=replace(contents, borrowed=borrowed)), None
            if contents.source is not None or not self._trial:
                self.students.add(item.student)
            if contents.source is None:
                settled[item] = None
            else:
                sources = item.reading.contents.sources(lesson)
                keys[item] = digest(self._basis.checks[lesson.id], lesson.id, sources, contents.handed)
        known, first = self._stored_results(keys.values()), len(self.jobs)
        for item, key in keys.items():
            if key in known:
                settled[item] = known[key]
            else:
                self._wait_for(item, key, first)
        if settled:
            with self._book.writing():
                self._save_evaluations(settled)
        return self.jobs[first:]

    def _take_reading(self, item: Item, fresh: Reading | None) -> None:
        if fresh:
            item.reading, item.questions = fresh, questions_digest(self._lessons[item.lesson])
        if old := item.under_review:  # Its code stays as it was read, so that no newer attnlab moves its mark unseen.
            stored = models.WrittenAnswer.objects.filter(evaluation=old).values_list("question", "text")
            answers = fresh.answers if fresh else dict(stored)
            item.reading = Reading(unpack(old.code, Contents), answers)
            item.questions = item.questions if fresh else old.questions

    def _stored_results(self, keys: Collection[str]) -> dict[str, int]:
        rows = models.Result.objects.order_by("id").values_list("key", "id", "libraries")
        return {
            key: number
            for batch in batches([] if self._again else list(keys), 500)
            for key, number, libraries in rows.filter(key__in=batch)
            if self._basis.installed.still_has(libraries)
        }

    def _wait_for(self, item: Item, key: str, first: int) -> None:
        assert item.reading
        if not self._waiting[key]:
            lesson, student = self._written[item.lesson], str(item.student)
            sources = item.reading.contents.sources(lesson)
            own = (job for job in self.jobs[first:] if job.submission.id == student and job.can_take(lesson, sources))
            if (job := next(own, None)) is None:
                self.jobs.append(job := Job(records.Submission(student)))
            job.submission.sources |= sources
            job.submission.lessons[lesson.id] = item.reading.contents.handed
            job.lessons.append(lesson)
            job.keys.append(key)
        self._waiting[key].append(item)

    def save(self, job: Job, results: Mapping[str, LessonResult], gpu: str | None) -> None:
        """Store what the judge made of a job, for every submission that waits on it."""
        settled: dict[Item, int | None] = {}
        with self._book.writing():
            findings = []
            for key, lesson in zip(job.keys, job.lessons, strict=True):
                result = results[lesson.id]
                libraries = self._basis.installed.behind(job.submission.sources, result.lacks)
                detail = pack(SavedResult(result, lesson.parts, gpu))
                row = models.Result.objects.create(
                    key=key, libraries=libraries, score=result.score, gpu=gpu, detail=detail
                )
                findings += findings_in(result, row.pk)
                settled |= dict.fromkeys(self._waiting.pop(key), row.pk)
            models.Finding.objects.bulk_create(findings)
            self._save_evaluations(settled)

    def _save_evaluations(self, results: Mapping[Item, int | None]) -> None:
        book = self._book
        if not self._trial and book.row.version_id != self._basis.version:
            return  # Another version was adopted meanwhile. These are still to do, and will be planned again.
        if self._for_proposal and not models.Proposal.objects.filter(klass=book.id, version=self._basis.version):
            return  # The course was edited again, and the trials of this version have been discarded.
        changed = []
        for item, result in results.items():
            old, rows = item.under_review, Submission.objects.filter(id=item.number)
            is_unchanged = old is not None and old.questions == item.questions
            evaluation = old if old and is_unchanged else self._create_evaluation(item, result)
            if self._trial:
                rows.update(trial=evaluation)
                continue
            is_read = questions_digest(book.lessons[item.lesson]) in ("", item.questions)
            needs_review = not is_read or (evaluation.may_borrow and self._has_other_work_now(item.student))
            values = {} if is_unchanged else {"evaluation": evaluation, "trial": None}
            rows.update(to_do=Submission.REVIEW if needs_review else Submission.DONE, **values)
            changed += [] if is_unchanged else [item]
        grade_cache.refresh(book, {each.student for each in changed}, {each.lesson for each in changed})

    def _has_other_work_now(self, student: int) -> bool:
        """Say whether a download, an undoing or a joining has changed what a student's attempts can import from."""
        holder = models.Enrolment.objects.get(id=student).student_number
        live = Submission.objects.filter(enrolment__in=list(with_joined([holder])), withdrawn=False)
        live = live.exclude(id__gt=self._last_submission, attempt__system=SERVER)  # Nothing earlier imports from these.
        return set(live.values_list("id", flat=True)) != self._planned_on[student]

    def _create_evaluation(self, item: Item, result: int | None) -> models.Evaluation:
        assert item.reading
        contents, lesson = item.reading.contents, self._lessons[item.lesson]
        basis = item.under_review.basis if item.under_review else self._basis.whole[item.lesson]
        return create_evaluation(
            item.reading, result, basis, item.questions, may_borrow(contents, lesson, self._basis.installed)
        )


def create_evaluation(
    reading: Reading, result: int | None, basis: str, questions: str, borrows: bool
) -> models.Evaluation:
    """Store what was read from an attempt for one lesson, with the number of its result."""
    contents = reading.contents
    evaluation = models.Evaluation.objects.create(
        basis=basis,
        questions=questions,
        has_code=contents.source is not None,
        begun=contents.handed.begun,
        may_borrow=borrows,
        notes=contents.handed.notes,
        flags=contents.handed.flags,
        code_digest=digest(contents.source, contents.helpers, *filter(None, [contents.handed.files])),
        code=pack(contents),
        result_id=result,
    )
    models.WrittenAnswer.objects.bulk_create(
        models.WrittenAnswer(evaluation=evaluation, question=question, digest=answer_digest(text), text=text)
        for question, text in ((question, storable(text)) for question, text in reading.answers.items())
    )
    return evaluation
