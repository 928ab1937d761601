"""Turns format 2's students, accounts and members into enrolments."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any

from grader.gradebook import models
from grader.gradebook.enrolments import LISTING_SYSTEMS
from grader.gradebook.models import Enrolment
from grader.gradebook.packing import Damaged, unpack
from grader.intake.records import FOLDERS, LTI, ROSTER, STAFF, Account
from grader.storage.upgrades.format_2.history import Decided
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.old_tables import OldTables
from grader.storage.upgrades.format_2.records import Student

_NOT_ON_THE_ROSTER = "no row fits them"  # The gradebook now says this by itself, of anyone who is not listed.
_EARLIER_ROSTER = "an earlier roster"  # In format 2 each roster replaced the last, so this system lists nobody.


class People:
    """Adds the enrolments, and says which of them each old account and member belongs to."""

    def __init__(self, old: OldTables, new: NewRows, history: list[Decided]) -> None:
        self._new, rows = new, list(old.rows("account"))
        self.accounts = {number: unpack(record, Account) for number, record, _, _ in rows}
        self._listed = {number for number, _, is_listed, _ in rows if is_listed}
        self._enrolled = {number for number, _, _, is_enrolled in rows if is_enrolled}
        self._with_work = {account for _, _, account in old.rows("authorship")}
        self._students = [unpack(record, Student) for _, record in old.rows("student")]
        self._rows: dict[int, Enrolment] = {}
        self._usernames = {each.id for each in self._students}
        self.by_account: dict[int, int] = {}
        self.by_member: dict[int, int] = {}
        self.by_old_id: dict[str, int] = {}  # with the ids that students had before they were joined
        self.holders: dict[int, int] = {}  # for each student's enrolment, the one that holds their grades
        members = sorted(old.server_rows("server_member"), key=lambda row: row["id"])
        self._members = {row["account_id"]: row for row in members if row["account_id"]}
        in_force = [each for each in history if each.decision.kind in ("same", "match") and not each.cleared_by]
        self._add_students({each.account: each.decision.account for each in in_force if each.decision.account})
        self.identified = {self.holder_of(each.account) for each in in_force if each.account in self.by_account}
        if lost := (self._with_work | self._members.keys()) - self.by_account.keys():
            raise Damaged(f"it has lost the student who has the account number {min(lost)}")
        for member in members:
            if not member["account_id"]:
                self._add_staff(member)

    def holder_of(self, account: int) -> int:
        """Return the enrolment that holds the grades of an account's student."""
        number = self.enrolment_of(account)
        return self.holders.get(number, number)

    def enrolment_of(self, account: int) -> int:
        """Return an account's enrolment. One that was nobody's any more, such as a group's, gets a removed one."""
        if account not in self.by_account:
            row = self._enrol(self._free_username(self._shown_id(account)), status=Enrolment.REMOVED)
            self.by_account[account] = row.pk
            self._new.add(row)
            if self.accounts[account].system != ROSTER:
                self._add_account(row.pk, self.accounts[account])
        return self.by_account[account]

    def _shown_id(self, account: int) -> str:
        return self.accounts[account].shown_as or self.accounts[account].id

    def _free_username(self, wanted: str) -> str:
        options = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        self._usernames.add(username := next(each for each in options if each not in self._usernames))
        return username

    def _enrol(self, username: str, **values: Any) -> Enrolment:
        number = len(self._rows) + 1
        row = Enrolment(id=number, klass_id=self._new.book.id, username=username, first_username=username, **values)
        self._rows[number] = row
        return row

    def _add_students(self, joinings: Mapping[int | None, int]) -> None:
        holders = [self._enrol(student.id) for student in self._students]
        for student, holder in zip(self._students, holders, strict=True):
            self._add_student(student, holder, joinings)
            self.by_old_id |= dict.fromkeys(student.aliases, holder.pk)
        self.by_old_id |= {row.username: row.pk for row in holders}

    def _add_student(self, student: Student, holder: Enrolment, joinings: Mapping[int | None, int]) -> None:
        """An account that a decision joined to the student gets its own enrolment, so that this can be undone.

        So does one with a second sign-in, since an enrolment has only one.
        """
        first = student.accounts[0]
        decided = {
            joinings[number] if number == first else number
            for number in student.accounts
            if joinings.get(number) in student.accounts
        }
        rows, has_member = [holder], False
        for number in student.accounts:
            row, member = holder, self._members.get(number)
            if number in decided or (member and has_member):
                rows.append(
                    row := self._enrol(self._free_username(member["login"] if member else self._shown_id(number)))
                )
                if number not in decided:
                    self._decide("same", row, "They had two sign-ins before the upgrade.", holder)
            if member:
                has_member = has_member or row is holder
                self.by_member[member["id"]] = row.pk
                row.person_id = member["id"] if member["is_active"] else None
            self.by_account[number], self.holders[row.pk] = row.pk, holder.pk
        for row in rows:
            self._new.add(row)
        # Removing someone only ended their sign-in, but it also refused their launches, which now takes a drop.
        members = [self._members[number] for number in student.accounts if number in self._members]
        is_from_an_lms = any(self.accounts[number].system == LTI for number in student.accounts)
        if is_from_an_lms and members and not any(each["is_active"] for each in members):
            self._decide("drop", holder, "They were removed before the upgrade.")

    def _add_staff(self, member: Mapping[str, Any]) -> None:
        row = self._enrol(self._free_username(member["login"]), role=member["role"], person_id=member["id"])
        self.by_member[member["id"]] = row.pk
        self._new.add(row)
        self._add_typed_account(row.pk, member["name"])
        if not member["is_active"]:
            self._decide("drop", row, "They were removed before the upgrade.")

    def _decide(self, kind: str, row: Enrolment, reason: str, other: Enrolment | None = None) -> None:
        adjustment = models.Adjustment(klass_id=row.klass_id, kind=kind, reason=reason, author="")
        if other:
            adjustment.other, adjustment.key = other, other.username
        self._new.add(models.AdjustmentTarget(adjustment_id=self._new.add_numbered(adjustment), enrolment_id=row.pk))

    def add_accounts(self, imports: Mapping[int, Iterable[int | None]], assignments: Collection[int]) -> None:
        """Add the students' accounts, once the work is in.

        `imports` gives, by account, the downloads that brought its work, in order. None stands for the server.
        """
        roster = self._add_roster(assignments) if self._listed else None
        for student in self._students:
            present = {self.by_account[number] for number in student.accounts if number in self._with_work}
            doubt = "" if student.doubt == _NOT_ON_THE_ROSTER else student.doubt.capitalize()
            for number in student.accounts:
                account, enrolment, sources = self.accounts[number], self.by_account[number], imports.get(number, ())
                downloads: list[int | None] = [source for source in sources if source]
                if number in self._listed:
                    self._add_account(enrolment, account, roster)
                elif account.system == ROSTER and enrolment in present:
                    self._add_account(enrolment, account, doubt=doubt, system=_EARLIER_ROSTER)
                else:
                    for source in downloads or [None]:
                        self._add_account(enrolment, account, source, doubt)
                # Adding someone by hand made a folder's account for them, before any download had that folder.
                is_typed = account.system == FOLDERS and number in self._enrolled and not next(iter(sources), None)
                if is_typed:
                    self._add_typed_account(enrolment)
                if is_typed or account.system in LISTING_SYSTEMS:
                    present.add(enrolment)
            for enrolment in sorted({self.by_account[number] for number in student.accounts} - present):
                self._add_typed_account(enrolment)  # Nothing else would keep them in the class.

    def _add_roster(self, assignments: Collection[int]) -> int:
        about = {"kind": models.Import.ROSTER, "name": "the roster before the upgrade", "author": ""}
        row = models.Import(klass_id=self._new.book.id, summary=f"{len(self._listed)} listed", **about)
        number = self._new.add_numbered(row)
        for assignment in assignments:  # Its Moodle numbers hold for these.
            self._new.add(models.Import.assignments.through(import_id=number, assignment_id=assignment))
        return number

    def _add_account(
        self, enrolment: int, account: Account, source: int | None = None, doubt: str = "", system: str = ""
    ) -> None:
        is_listed = account.system == ROSTER and source is not None
        self._new.add(
            models.Account(
                enrolment_id=enrolment,
                source_id=source,
                system=system or account.system,
                key=account.id,
                name=account.name,
                keys=[(key.kind, key.value) for key in account.keys],
                sections=account.sections if is_listed else None,
                groups=account.groups if is_listed else None,
                doubt=doubt,
            )
        )

    def _add_typed_account(self, enrolment: int, name: str = "") -> None:
        id = self._rows[enrolment].username
        self._new.add(models.Account(enrolment_id=enrolment, system=STAFF, key=id, name=name, keys=[("id", id)]))
