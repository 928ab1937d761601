"""The steps of `grade`: following the course, taking in rosters and downloads, and grading what needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone

from grader.cli.gradebooks import listed, whoever_runs_this
from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook import adoption, assignments, models
from grader.gradebook.basis import Basis, engine_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.evaluation import Plan, by_student
from grader.gradebook.imports.downloads import DownloadPlan, apply_download, plan_download
from grader.gradebook.imports.matching import Match
from grader.gradebook.imports.rosters import RosterPlan, apply_roster, plan_roster
from grader.gradebook.reading import read_attempt
from grader.intake.records import Download
from grader.intake.roster_file import Roster
from grader.judging.judge import DeviceChoice, Settings
from grader.student import terminal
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
                    names = {each.pk: each for each in book.students()}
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
        """Apply a roster and downloads, all or none, and return the imports of the downloads that held anything new."""
        book, author, sources = self.book, whoever_runs_this(), []
        with book.writing():
            if roster:
                roster_plan = plan_roster(book, roster, lessons)
                require_sound(roster_plan)
                _keep_names_from_granting_access(roster_plan.by_name)
                if source := apply_roster(book, roster_plan, author):
                    self.say("\n".join(describe_roster(roster_plan, source.pk)))
            for download in downloads:
                plan = plan_download(book, download, lessons, regroup=roster is not None)
                _keep_names_from_granting_access(plan.by_name)
                if source := apply_download(book, plan, author):
                    self.say(f"{download.name} is import {source.pk}: {source.summary.partition('; ')[2]}.")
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


def require_sound(plan: RosterPlan) -> None:
    """Refuse a roster of which any row would be left out, since a command has no preview to say so in."""
    if plan.roster.problem:
        raise UserError(plan.roster.problem)
    if plan.bad_rows:
        raise UserError(
            "\n".join(
                [
                    f"Nothing was taken in, because of these rows of {plan.roster.name}:",
                    *(f"  {x}" for x in plan.bad_rows[:20]),
                ]
            )
        )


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
    title = f"{plan.download.name}: {len(plan.attempts)} attempts, {plan.new_attempts} of them new."
    return [title, *listed("Would be added", added), *listed("Would be matched by name", by_name)]


def is_unused(book: Gradebook) -> bool:
    """Say whether no lesson counts in the class yet, and none has any work."""
    return not (
        book.submissions().exists() or any(each.counts_now or each.released for each in book.assignments.values())
    )


def count_unnamed_lessons(book: Gradebook, sources: Sequence[models.Import], was_unused: bool) -> None:
    """Choose the lessons that downloads bring into the total, where none was named.

    A download is for the lessons that most of its students have work on, so one early hand-in makes nobody else's
    missing. A class's first is also for the rest of the course, but for lessons that are due or open later.
    """
    now = timezone.now()
    ahead = {id for id in book.lessons if ((due := book.policy(id).due) and due > now) or not book.is_open(id)}
    for source in sources:
        work = book.submissions().filter(sources=source)
        size, begun = work.values("enrolment").distinct().count(), work.filter(evaluation__begun=True)
        common = [
            id
            for id in book.lessons
            if 2 * begun.filter(assignment=book.assignments[id]).values("enrolment").distinct().count() > size
        ]
        wanted = list(book.lessons) if was_unused else []
        if ahead != set(book.lessons):
            wanted = [id for id in wanted if id not in ahead]
        assignments.count_now(book, {*wanted, *common}, source)
