"""Plans and applies a roster. A roster adds and updates students, and drops nobody unless staff say so."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList, Student
from grader.gradebook.enrolments import update_enrolments
from grader.gradebook.imports.enrolling import enrol
from grader.gradebook.imports.matching import Match, match_rows
from grader.gradebook.models import Enrolment
from grader.intake.identity import names_agree
from grader.intake.roster_file import Roster
from grader.intake.tables import sections_in_words
from grader.judging.digests import digest


@dataclass
class RosterPlan:
    """What applying a roster would do."""

    roster: Roster
    everyone: ClassList
    matches: list[Match]
    bad_rows: list[str]  # why each is left out
    not_listed: list[Student]  # who are in the class, and not on this roster
    lessons: Collection[str]  # that its Moodle numbers hold for

    @property
    def added(self) -> list[Match]:
        return [each for each in self.matches if not each.student]

    @property
    def by_name(self) -> list[Match]:
        return [each for each in self.matches if each.by_name]

    @property
    def dropped_before(self) -> list[Student]:
        """Those on the roster whom staff had dropped."""
        return [each.student for each in self.matches if each.student and each.student.status == Enrolment.DROPPED]

    @property
    def updates(self) -> list[str]:
        """Say what changes for each student who is in the class already."""
        return [f"{each.student}: {said}" for each in self.matches if each.student and (said := _update(each))]

    @property
    def state(self) -> str:
        """A hash of what the preview shows, so that a plan that has changed since is not applied unseen."""
        matches = [(each.key, each.student and each.student.number, each.by_name) for each in self.matches]
        others = [each.number for each in self.not_listed]
        return digest(matches, others, self.updates, self.bad_rows, self.roster.meanings)


def _update(match: Match) -> str:
    row, student = match.account, match.student
    assert student
    if student.last_row == row and not match.also:
        return ""
    changes = [f"is also {other}" for other in match.also]
    if row.name and row.name != student.name:
        changes.append(f"name becomes {row.name}")
    for title, new, old in (("section", row.sections, student.sections), ("group", row.groups, student.groups)):
        if new and new != old:
            changes.append(f"{title} becomes {sections_in_words(new)}")
    return "; ".join(changes)


def plan_roster(book: Gradebook, roster: Roster, lessons: Collection[str] = ()) -> RosterPlan:
    """Work out what a roster would do, and change nothing."""
    everyone, bad_rows, matches = ClassList(book), list(roster.bad_rows), []
    all_matches = match_rows(everyone, roster.people, lessons)
    by_number = {each.username.lstrip("0"): each for each in everyone.students.values() if each.username.isdecimal()}
    listed = {student for each in all_matches for student in (each.student, *each.also)}
    for match in all_matches:
        if problem := _problem(everyone, match) or _lost_zeros(match, by_number, listed):
            bad_rows.append(problem)
        else:
            matches.append(match)
    others = [each for each in everyone.students.values() if each not in listed and each.status == Enrolment.ACTIVE]
    return RosterPlan(roster, everyone, matches, bad_rows, sorted(others, key=lambda each: each.username), lessons)


def _problem(everyone: ClassList, match: Match) -> str:
    row, student = match.account, match.student
    who = f"{row.id} {row.name}".strip()
    if match.doubt:
        return f"The row of {who} is left out. {match.doubt}."
    if not student and (role := everyone.staff.get(row.id.casefold())):
        return f"The row of {who} is left out, because that id is on the staff, as {role}."
    if student and (student.listed or student.has_sign_in):
        names = [student.name, student.last_row.name] if student.last_row else [student.name]
        names += filter(None, [student.undone_name])
        if not any(names_agree(name, row.name) for name in names):
            advice = "If they are one person, correct the name first."
            return f"The row of {who} is left out, because that id is {student.name}'s. {advice}"
    return ""


def _lost_zeros(match: Match, by_number: Mapping[str, Student], listed: Collection[Student | None]) -> str:
    """A spreadsheet takes the zeros off the front of an id, and the student would then be added again."""
    row = match.account
    other = None if match.student else by_number.get(row.id.lstrip("0"))
    if other is None or other in listed or other.username == row.id:
        return ""
    if not (row.name and other.name and names_agree(row.name, other.name)):
        return ""
    return (
        f"The row of {row.id} {row.name} is left out, because the class has {other}, whose id differs only in the "
        "zeros at its start. A spreadsheet may have removed them: save the ids as text, or correct that student's id."
    )


def apply_roster(
    book: Gradebook, plan: RosterPlan, author: str, drop: Collection[int] = (), bring_back: Collection[int] = ()
) -> models.Import | None:
    """Apply a plan that was made while writing. The result is None if the roster says nothing new."""
    if plan.roster.problem:
        raise UserError(plan.roster.problem)
    dropped = [each for each in plan.not_listed if each.number in drop]
    returning = [each for each in plan.dropped_before if each.number in bring_back]
    is_known = all(each.student and each.student.last_row == each.account and not each.also for each in plan.matches)
    if is_known and not (dropped or returning):
        return None
    summary = (
        f"{len(plan.matches)} listed, {len(plan.added)} added, {len(dropped)} dropped, {len(returning)} brought back"
    )
    source = models.Import.objects.create(
        klass_id=book.id, kind=models.Import.ROSTER, name=plan.roster.name, summary=summary, author=author
    )
    source.assignments.set([book.assignments[id] for id in plan.lessons])
    numbers = enrol(book, plan.everyone, plan.matches, source)

    def decide(kind: str, students: Collection[Student], other: Student | None = None) -> None:
        if students:
            reason, key = f"by the roster {plan.roster.name}", other.username if other else ""
            reason += f", for {', '.join(each.username for each in students)}" if other else ""
            adjustment = models.Adjustment.objects.create(
                klass_id=book.id,
                kind=kind,
                reason=reason,
                author=author,
                source=source,
                key=key,
                other_id=other.number if other else None,
            )
            models.AdjustmentTarget.objects.bulk_create(
                models.AdjustmentTarget(adjustment=adjustment, enrolment_id=each.number) for each in students
            )

    decide("drop", dropped)
    decide("restore", returning)
    for match in plan.matches:
        decide("same", match.also, match.student)
    update_enrolments(book, [*numbers, *(each.number for each in dropped)], f"the roster {plan.roster.name}")
    return source
