"""The steps of `grade`: following the course, taking in rosters and downloads, and grading what needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from grader.cli.gradebooks import listed, whoever_runs_this
from grader.course import Lesson
from grader.errors import UserError
from grader.feedback import terminal
from grader.feedback.failure import printable
from grader.gradebook import adoption, assignments, models
from grader.gradebook.basis import Basis, engine_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.evaluation import Plan, by_student
from grader.gradebook.imports.downloads import DownloadPlan, apply_download, earlier_import, plan_download
from grader.gradebook.imports.matching import Match
from grader.gradebook.imports.rosters import RosterPlan, apply_roster, plan_roster
from grader.gradebook.reading import read_attempt
from grader.intake.records import Download
from grader.intake.roster_file import Roster
from grader.judging.judge import DeviceChoice, Settings
from grader.wording import counted
from grader.workers.pool import Workers, grade_class

_NAME_ONLY = "Only the name says that this is {}, who can sign in"


@dataclass
class GradingRun:
    """One run of `grade` on one class."""

    book: Gradebook
    device: DeviceChoice
    trusted: bool
    private: tuple[Path, ...]
    workers: Workers
    say: Callable[[str], None]
    graded: set[int] = field(default_factory=set)  # students
    faults: list[str] = field(default_factory=list)
    _bases: dict[Path, Basis] = field(default_factory=dict)

    def _basis(self, book: Gradebook) -> Basis:
        if book.written.root not in self._bases:
            self._bases[book.written.root] = Basis(book.written, self.device)
        return self._bases[book.written.root]

    def follow_course(self, version: str, regrade: Sequence[Lesson], agreed: bool) -> None:
        """Try the work under the course as it is now, and adopt that unless a released mark would move unasked."""
        book, proposed = self.book, adoption.on_version(self.book, version)
        basis, numbers = self._basis(proposed), [proposed.assignments[each.id].pk for each in regrade]
        with book.writing():
            adoption.discard_other_trials(proposed, basis)
        again = proposed.submissions().filter(assignment__in=numbers).exclude(to_do=models.Submission.GRADE)
        if regrade:
            self._evaluate(proposed, again, trial=True, again=True)
        self._evaluate(proposed, adoption.untried(proposed, basis), trial=True)
        is_new = (version, engine_digest()) != (book.row.version_id, book.row.engine)
        if not (is_new or book.submissions().exclude(trial=None).exists() or basis.outdated(book).exists()):
            return
        with book.writing():
            if not agreed and any(each.released for each in book.assignments.values()):
                if self.faults:
                    return
                if released := [each for each in adoption.preview(book, proposed) if each.released]:
                    names = {each.pk: each for each in book.enrolments()}
                    lines = listed(
                        "Released marks that would move", [f"{names[x.student]}: {x.what}" for x in released]
                    )
                    advice = "They stay as they are, and so does the course, until you run this again with --adopt."
                    self.say("\n".join([*lines, advice]))
                    return
            adoption.adopt(book, version, basis)
        adoption.remove_unused_results(book)

    def take_in(
        self, roster: Roster | None, downloads: Sequence[Download], lessons: Sequence[str]
    ) -> list[models.Import]:
        """Apply a roster and downloads, all or none, and return each download's import, whether new or earlier."""
        book, author, sources = self.book, whoever_runs_this(), []
        with book.writing():
            if roster:
                roster_plan = _planned_roster(book, roster, lessons)
                if source := apply_roster(book, roster_plan, author):
                    self.say("\n".join(describe_roster(roster_plan, source.pk)))
            for download in downloads:
                plan = _planned_download(book, download, lessons, roster)
                if source := apply_download(book, plan, author):
                    self.say(f"{download.name} is import {source.pk}: {source.summary.partition('; ')[2]}.")
                if source := source or earlier_import(book, plan):
                    sources.append(source)
        return sources

    def grade_new_work(self) -> None:
        self._evaluate(self.book, self.book.submissions().exclude(to_do=models.Submission.DONE))

    def _evaluate(
        self, book: Gradebook, submissions: QuerySet[models.Submission], trial: bool = False, again: bool = False
    ) -> None:
        if not (waiting := by_student(book, submissions, trial)):
            return
        plan = Plan(book, self._basis(book), trial, again)
        for students in batches(list(waiting), 100):
            items = [item for student in students for item in waiting.pop(student)]
            readings = {x.attempt: read_attempt(x.files, book.course_as_set, x.lessons) for x in plan.to_read(items)}
            plan.add(items, readings)
        self.graded |= plan.students
        settings = Settings(book.written, self.device, self.trusted, self.private)
        with terminal.progress_bar("Grading") as advance:
            advance(0, len(plan.jobs))
            outcomes = grade_class(settings, [(job.submission, job.lessons) for job in plan.jobs], self.workers)
            for done, (position, graded) in enumerate(outcomes, 1):
                if graded.complete:
                    plan.save(plan.jobs[position], graded.result.lessons, graded.gpu)
                else:
                    student = models.Enrolment.objects.get(id=graded.result.id)
                    self.faults.append(f"{student.username}: {graded.result.flags[0]}")
                advance(done, len(plan.jobs))


def preview(book: Gradebook, roster: Roster | None, downloads: Sequence[Download], lessons: Sequence[str]) -> list[str]:
    """Say what `take_in` would do. Each is applied so that the next can build on it, and then all is rolled back."""
    lines, lessons = [], [id for id in lessons if id in book.lessons]
    with book.writing():
        if roster:
            roster_plan = _planned_roster(book, roster, lessons)
            lines += describe_roster(roster_plan)
            if downloads:
                apply_roster(book, roster_plan, "")
        for download in downloads:
            plan = _planned_download(book, download, lessons, roster)
            lines += describe_download(plan)
            if download is not downloads[-1]:
                apply_download(book, plan, "")
        transaction.set_rollback(True)
    return [*lines, "Nothing was taken in. To do that, run this again without --preview."]


def _planned_roster(book: Gradebook, roster: Roster, lessons: Sequence[str]) -> RosterPlan:
    plan = plan_roster(book, roster, lessons)
    require_sound(plan)
    _keep_names_from_granting_access(plan.by_name)
    return plan


def _planned_download(
    book: Gradebook, download: Download, lessons: Sequence[str], roster: Roster | None
) -> DownloadPlan:
    plan = plan_download(book, download, lessons, regroup=roster is not None)
    _keep_names_from_granting_access(plan.by_name)
    return plan


def require_sound(plan: RosterPlan) -> None:
    """Refuse a roster of which any row would be left out, since a command has no preview to say so in."""
    if plan.roster.problem or plan.bad_rows:
        title = (
            plan.roster.problem
            or f"Nothing was taken in, because of these rows of {plan.roster.name}. Mend or delete them:"
        )
        raise UserError(printable("\n  ".join([title, *plan.bad_rows[:20]])))


def _keep_names_from_granting_access(matches: Sequence[Match]) -> None:
    """Work is joined by a name only to a student who cannot sign in and read it. For the others, staff must agree."""
    for match in matches:
        if match.student and match.student.has_sign_in:
            match.decline(_NAME_ONLY.format(match.student))


def describe_roster(plan: RosterPlan, number: int | None = None) -> list[str]:
    """Say what a roster does. With no import `number`, it is a preview."""
    roster = plan.roster
    columns = [
        f"{heading} as {meaning.replace('_', ' ')}"
        for heading, meaning in zip(roster.header, roster.meanings, strict=True)
        if meaning != "ignored"
    ]
    title = f"{roster.name} is import {number}" if number else roster.name
    lines = [
        f"{title}: {len(plan.matches)} students, {len(plan.added)} of them new. Its columns: {', '.join(columns)}."
    ]
    if not number:
        lines += listed("Would be added", [f"{each.account.id} {each.account.name}" for each in plan.added])
        lines += listed("Would change", plan.updates)
    lines += listed(
        "In the class and not on this roster, who stay until you use adjust --drop", list(map(str, plan.not_listed))
    )
    return lines + listed("On it, but dropped until you use adjust --bring-back", list(map(str, plan.dropped_before)))


def describe_download(plan: DownloadPlan) -> list[str]:
    """Say what a download would do."""
    added = [f"{each.account.shown_as or each.account.id} {each.account.name}" for each in plan.added]
    by_name = [f"{each.account.id} {each.account.name}, as {each.student}" for each in plan.by_name]
    title = f"{plan.download.name}: {counted(len(plan.attempts), 'attempt')}, {plan.new_attempts} of them new."
    lines = [title, *listed("Would be added", added), *listed("Would be matched by name", by_name)]
    return lines + listed("Dropped, and given no mark until you use adjust --bring-back", list(map(str, plan.dropped)))


def count_unnamed_lessons(book: Gradebook, sources: Sequence[models.Import]) -> None:
    """Choose the lessons that downloads bring into the total, where none was named.

    A download is for the lessons that most of its students have work on, so one early hand-in makes nobody else's
    missing. A class's first is also for the rest of the course, but for lessons that are due or open later.
    """
    now, rest = timezone.now(), []
    if sources and _has_only(book, sources):
        ahead = {id for id in book.lessons if ((due := book.policy(id).due) and due > now) or not book.is_open(id)}
        rest = [id for id in book.lessons if id not in ahead] or list(book.lessons)
    for source in sources:
        work = book.submissions().filter(sources=source)
        size, begun = work.values("enrolment").distinct().count(), work.filter(evaluation__begun=True)
        common = [
            id
            for id in book.lessons
            if 2 * begun.filter(assignment=book.assignments[id]).values("enrolment").distinct().count() > size
        ]
        assignments.count_now(book, {*rest, *common}, source)


def _has_only(book: Gradebook, sources: Sequence[models.Import]) -> bool:
    """Say whether no lesson has been brought into the total yet, and all the class's work came with these imports."""
    if any(book.assignments[id].counts_now or book.assignments[id].released for id in book.lessons):
        return False
    return not book.submissions().exclude(sources__in=sources).exists()
