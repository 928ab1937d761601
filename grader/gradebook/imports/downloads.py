"""Plans and applies an LMS's download. Taking in the same one again changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.db.models import F

from grader.gradebook import attempt_files, blobs, grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList, Student
from grader.gradebook.database import batches
from grader.gradebook.enrolments import ask_for_review, update_enrolments
from grader.gradebook.imports.enrolling import enrol, restore_joinings
from grader.gradebook.imports.matching import Match, match_authors
from grader.intake.groups import with_members
from grader.intake.records import ROSTER, Account, Attempt, Download
from grader.judging.digests import digest
from grader.wording import counted


@dataclass(eq=False)
class PlannedAttempt:
    """One attempt of a download, and whose it is."""

    attempt: Attempt
    fingerprint: str
    number: int | None = None  # if the gradebook has it already
    stored: list[models.Submission] = field(default_factory=list)
    authors: list[Match] = field(default_factory=list)  # empty if it stays with those who have it already

    @property
    def present(self) -> list[models.Submission]:
        return [each for each in self.stored if not each.withdrawn]


@dataclass
class DownloadPlan:
    """What applying a download would do."""

    download: Download
    lessons: list[str]
    everyone: ClassList
    attempts: list[PlannedAttempt]

    @property
    def matches(self) -> list[Match]:
        return list(dict.fromkeys(match for each in self.attempts for match in each.authors))

    @property
    def added(self) -> list[Match]:
        return [each for each in self.matches if not each.student]

    @property
    def by_name(self) -> list[Match]:
        return [each for each in self.matches if each.by_name]

    @property
    def dropped(self) -> list[Student]:
        """The students with work here whom staff have dropped. It is kept, and counts once they are brought back."""
        students = dict.fromkeys(each.student for each in self.matches)
        return [each for each in students if each and each.status == models.Enrolment.DROPPED]

    @property
    def new_attempts(self) -> int:
        return sum(not each.present for each in self.attempts)

    @property
    def state(self) -> str:
        """A hash of what the preview shows, so that a plan that has changed since is not applied unseen."""
        return digest([(each.key, each.student and each.student.number, each.by_name) for each in self.matches])

    def leave_out(self, matches: Collection[Match]) -> None:
        """Take in nothing of these authors', such as a folder of slides that is nobody's work."""
        for each in list(self.attempts):
            if each.authors and not (kept := [match for match in each.authors if match not in matches]):
                self.attempts.remove(each)
            elif each.authors:
                each.authors = kept


def plan_download(book: Gradebook, download: Download, lessons: Sequence[str], regroup: bool = False) -> DownloadPlan:
    """Work out whose each attempt is. Groups change, so a known attempt keeps its members unless `regroup` is given."""
    everyone, planned = ClassList(book), dict[str, PlannedAttempt]()
    for as_sent, attempt in zip(download.attempts, with_members(download.attempts, everyone.roster()), strict=True):
        when = attempt.stamp and attempt.stamp.written, attempt.sequence, attempt.marked_late
        senders = sorted(author.id for author in as_sent.authors)
        files, _ = attempt_files.listed(attempt.files, book.course)
        fingerprint = digest(attempt.system, senders, when, files)
        planned.setdefault(fingerprint, PlannedAttempt(attempt, fingerprint))
    _find_stored(book, planned)
    attempts = list(planned.values())
    while reverted := _reverted(book, download, attempts):
        _find_stored(book, reverted)
    to_match = [each for each in attempts if not _keeps_its_members(each, regroup)]
    authors = {_author_key(author): author for each in to_match for author in each.attempt.authors}
    matches = dict(zip(authors, match_authors(everyone, list(authors.values()), lessons), strict=True))
    restore_joinings(book, everyone, list(matches.values()))
    for each in to_match:
        each.authors = list(dict.fromkeys(matches[_author_key(author)] for author in each.attempt.authors))
        if each.present and len(each.authors) == 1 and not each.attempt.group:
            _keep_its_author(each, everyone)
    return DownloadPlan(download, list(lessons), everyone, attempts)


def _reverted(book: Gradebook, download: Download, attempts: list[PlannedAttempt]) -> dict[str, PlannedAttempt]:
    """Give a fingerprint of its own to undated work that is back to what it was before, as after `git revert`.

    That is so if an older copy of a download of this name brought something else since.
    """
    undated = {x.number: x for x in attempts if x.present and not (x.attempt.stamp or x.attempt.sequence)}
    brought = models.Submission.objects.filter(
        withdrawn=False, attempt__klass=book.id, sources__name=download.name, sources__undone=None
    )
    columns = "enrolment", "assignment", "attempt", "attempt__fingerprint", "attempt__saved"
    history = defaultdict(list)
    for *cell, number, fingerprint, saved in (
        brought.order_by("attempt__arrival").values_list(*columns) if undated else ()
    ):
        history[tuple(cell)].append((number, fingerprint, saved))
    found = {}
    for number, each in undated.items():
        own = history[each.present[0].enrolment_id, each.present[0].assignment_id]
        numbers = [row[0] for row in own]
        later = [row for row in own[numbers.index(number) :] if row[0] != number] if number in numbers else []
        if later and later[0][2] < download.saved:
            each.fingerprint, each.number, each.stored = digest(each.fingerprint, later[0][1]), None, []
            found[each.fingerprint] = each
    return found


def _keep_its_author(planned: PlannedAttempt, everyone: ClassList) -> None:
    """The same files, under the same id, are the same student's, even if somebody else has that id now."""
    match, number = planned.authors[0], planned.present[0].enrolment_id
    author = everyone.holders[number]
    if match.student and match.student is not author and not match.by_name:
        planned.authors = []
    elif not match.enrolment:
        match.decline()
        match.student, match.enrolment = author, number


def _author_key(author: Account) -> tuple[str, str]:
    return author.system, author.id


def _keeps_its_members(planned: PlannedAttempt, regroup: bool) -> bool:
    return any(each.group for each in planned.present) and not (regroup and planned.attempt.group)


def _find_stored(book: Gradebook, planned: dict[str, PlannedAttempt]) -> None:
    for batch in batches(list(planned), 500):
        stored = models.Attempt.objects.filter(klass=book.id, fingerprint__in=batch).values_list("id", "fingerprint")
        by_number = {number: planned[fingerprint] for number, fingerprint in stored}
        for number, each in by_number.items():
            each.number = number
        for submission in models.Submission.objects.filter(attempt__in=list(by_number)):
            by_number[submission.attempt_id].stored.append(submission)


def apply_download(book: Gradebook, plan: DownloadPlan, author: str) -> models.Import | None:
    """Apply a plan that was made while writing. The result is None if this download was taken in before."""
    download, known = plan.download, [each.number for each in plan.attempts if each.number]
    _note_newer_copies(book, download, known)
    # Part of an earlier download is recorded too, so that its work still counts if the earlier one is undone.
    if not plan.attempts or (not _has_news(book, plan) and earlier_import(book, plan)):
        return None
    attempt_count, student_count = counted(len(plan.attempts), "attempt"), counted(len(plan.added), "student")
    summary = f"{download.kind}; {attempt_count}, {plan.new_attempts} new; {student_count} added"
    source = models.Import.objects.create(
        klass_id=book.id, kind=models.Import.DOWNLOAD, name=download.name, summary=summary, author=author
    )
    source.assignments.set([book.assignments[id] for id in plan.lessons])
    # A group's members come from the roster, and are not known to this download's system.
    accounts = [each for each in plan.matches if each.account.system != ROSTER or not each.student]
    numbers = {each: each.enrolment or each.student.number for each in plan.matches if each.student}
    numbers |= dict(zip(accounts, enrol(book, plan.everyone, accounts, source), strict=True))
    recorder = _Recorder(book, plan, source, numbers)
    for attempts in batches(plan.attempts, 100):
        recorder.record(attempts)
    cause = f"the download {download.name}"
    update_enrolments(book, {*numbers.values(), *recorder.changed}, cause)
    ask_for_review(recorder.changed)
    # What was decided for the whole class holds for a newcomer on every lesson, and not only on this download's.
    newcomers = {numbers[each] for each in plan.added}
    grade_cache.refresh(book, newcomers, cause=cause)
    grade_cache.refresh(book, recorder.changed - newcomers, recorder.lessons, cause)
    return source


def _note_newer_copies(book: Gradebook, download: Download, attempts: list[int]) -> None:
    """The files' dates can put the order of a student's attempts in doubt, which is a flag."""
    doubted = set[int]()
    for batch in batches(attempts, 900):
        older = models.Attempt.objects.filter(id__in=batch, saved__lt=download.saved)
        followed = models.Submission.objects.filter(
            attempt__in=older, enrolment__submission__attempt__arrival__gt=F("attempt__arrival")
        )
        doubted |= set(followed.values_list("enrolment", flat=True))
        older.update(saved=download.saved)
    grade_cache.refresh(book, doubted, cause=f"the download {download.name}")


def earlier_import(book: Gradebook, plan: DownloadPlan) -> models.Import | None:
    """Return the import in force that brought exactly these attempts, for these lessons, if there is one."""
    wanted = {each.number for each in plan.attempts}
    if not wanted or None in wanted:
        return None
    downloads = models.Import.objects.filter(klass=book.id, kind=models.Import.DOWNLOAD, undone=None)
    for source in downloads.filter(submission__attempt=plan.attempts[0].number).distinct().order_by("id"):
        attempts = models.Submission.objects.filter(sources=source).values_list("attempt", flat=True).distinct()
        if set(plan.lessons) == set(source.assignments.values_list("lesson", flat=True)) and set(attempts) == wanted:
            return source
    return None


def _has_news(book: Gradebook, plan: DownloadPlan) -> bool:
    assignments = {book.assignments[id].pk for id in plan.lessons}
    for each in plan.attempts:
        have = {(one.enrolment_id, one.assignment_id) for one in each.present}
        members = {match.enrolment for match in each.authors} or {number for number, _ in have}
        if {number for number, _ in have} != members or any((x, y) not in have for x in members for y in assignments):
            return True
        if any(match.student and match.account.name not in match.student.aliases for match in each.authors):
            return True
    return False


class _Recorder:
    def __init__(self, book: Gradebook, plan: DownloadPlan, source: models.Import, numbers: dict[Match, int]) -> None:
        self._book, self._plan, self._source, self._numbers = book, plan, source, numbers
        self._assignments = {book.assignments[id].pk for id in plan.lessons}
        self._arrival = book.row.revision
        self._ordinal = models.Import.objects.filter(klass=book.id, kind=models.Import.DOWNLOAD).count()
        self.changed: set[int] = set()  # enrolments
        self.lessons = set(plan.lessons)

    def record(self, attempts: Sequence[PlannedAttempt]) -> None:
        new: list[models.Submission] = []
        for each in attempts:
            if each.number is None:
                each.number = self._create(each)
            elif not each.present:  # Its import was undone, so it arrives afresh.
                models.Attempt.objects.filter(id=each.number).update(arrival=self._arrival)
            new += self._submissions(each)
        models.Submission.objects.bulk_create(new)
        link = models.Submission.sources.through
        brought = models.Submission.objects.filter(attempt__in=[each.number for each in attempts], withdrawn=False)
        regrouped = {each.number for each in attempts if each.authors and each.attempt.group}
        link.objects.bulk_create(
            link(submission_id=number, import_id=self._source.pk)
            for number, attempt, assignment in brought.values_list("id", "attempt", "assignment")
            if assignment in self._assignments or attempt in regrouped
        )

    def _create(self, planned: PlannedAttempt) -> int:
        attempt, download = planned.attempt, self._plan.download
        files, contents = attempt_files.listed(attempt.files, self._book.course)
        blobs.store(contents)
        stamp = attempt.stamp
        row = models.Attempt.objects.create(
            klass_id=self._book.id,
            fingerprint=planned.fingerprint,
            system=attempt.system,
            label=attempt.label or f"download {self._ordinal} ({download.name})",
            written_time=stamp.written if stamp else None,
            time=stamp.time if stamp else None,
            zone=stamp.zone if stamp else "",
            sequence=attempt.sequence,
            marked_late=attempt.marked_late,
            sent_as=attempt.sent_as,
            arrival=self._arrival,
            saved=download.saved,
        )
        attempt_files.attach(row.pk, files)
        return int(row.pk)

    def _submissions(self, planned: PlannedAttempt) -> list[models.Submission]:
        """Bring an attempt's stored submissions into line with its authors, and return those that it still lacks."""
        attempt, present = planned.attempt, planned.present
        members = {self._numbers[match] for match in planned.authors} or {each.enrolment_id for each in present}
        about = {"group": attempt.group, "authors": len(members), "flags": attempt.flags}
        if not planned.authors:
            about = {name: getattr(present[0], name) for name in about}
        lacking: dict[int, set[int]] = defaultdict(set)
        assignments = self._assignments | {each.assignment_id for each in present if attempt.group}
        for member in members:
            lacking[member] |= assignments
        for each in planned.stored:
            if each.assignment_id in lacking[each.enrolment_id]:
                lacking[each.enrolment_id].remove(each.assignment_id)
                self._change(each, withdrawn=False, replaced_by_id=None, **about)
            elif attempt.group and each.enrolment_id not in members and not each.withdrawn:
                self._change(each, withdrawn=True, replaced_by_id=self._source.pk)
        self.changed |= {member for member in members if lacking[member]}
        self.lessons |= {self._book.lesson_ids[number] for number in assignments}
        return [
            models.Submission(attempt_id=planned.number, enrolment_id=member, assignment_id=number, **about)
            for member in sorted(members)
            for number in sorted(lacking[member])
        ]

    def _change(self, submission: models.Submission, **values: object) -> None:
        if submission.withdrawn and not values["withdrawn"]:
            values["to_do"] = models.Submission.GRADE  # The course may have changed while it was out.
        if any(getattr(submission, name) != value for name, value in values.items()):
            models.Submission.objects.filter(id=submission.pk).update(**values)
            self.changed.add(submission.enrolment_id)
