"""Finds the people of a roster or download among a class's students.

Only an id that means the same in both places joins two people. A name is no more than a suggestion.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.gradebook.class_list import ClassList, MoodleNumber, Student
from grader.gradebook.models import Enrolment
from grader.gradebook.models.fields import storable
from grader.intake.identity import is_spelt_from, name_key, names_agree
from grader.intake.records import BRIGHTSPACE, FOLDERS, MOODLE, ROSTER, STAFF, STRAY, Account, Key

_KNOWN_BY_NAME = MOODLE, BRIGHTSPACE  # Their downloads have no id that any other list has.
_MAY_REPEAT = FOLDERS, MOODLE, ROSTER, STAFF  # One person can have several accounts in these.
_STRAY = "This file is not named as the rest of its download is, so whose it is must be checked"


@dataclass(eq=False)
class Match:
    """Who one account is. With no `student`, it is someone new."""

    account: Account
    student: Student | None = None
    enrolment: int | None = None  # that had this account before, and may since have been joined to `student`
    by_name: bool = False  # Only the name says so, and staff must agree.
    doubt: str = ""
    suggested: Student | None = None
    also: list[Student] = field(default_factory=list)  # others whom a roster's row shows to be the same person

    @property
    def key(self) -> str:
        """What a form calls this account."""
        return f"{self.account.system} {self.account.id} {self.account.name}"

    def decline(self, doubt: str = "") -> None:
        """Keep the account apart from the student whom it seemed to be."""
        self.suggested = self.student if doubt else None
        self.student, self.enrolment, self.by_name, self.doubt = None, None, False, doubt


def _as_stored(account: Account) -> Account:
    """Return an account as the database will give it back, so that it is recognised the next time."""
    keys = [Key(key.kind, storable(key.value)) for key in account.keys]
    return replace(
        account, id=storable(account.id), name=storable(account.name), shown_as=storable(account.shown_as), keys=keys
    )


def _values(account: Account, *kinds: str) -> list[str]:
    return [key.value.casefold() for key in account.keys if key.kind in kinds]


def _having(everyone: ClassList, values: Iterable[str], *kinds: str) -> set[Student]:
    return {student for value in values for kind in kinds for student in everyone.by_key.get((kind, value), ())}


def _candidates(everyone: ClassList, account: Account) -> list[set[Student]]:
    """List the students who share an id with the account, with the surest kind of sharing first."""
    campus, canvas, unstated = (_values(account, kind) for kind in ("campus", "canvas", "id"))
    if account.system in (FOLDERS, STRAY):  # Staff may name a folder with any id that the reports show.
        return [everyone.known_as(account.shown_as or account.id)]
    # Canvas's id may equal someone else's student number, and a corrected id too. So there the names must agree.
    crossed = _having(everyone, canvas, "campus") | _having(everyone, campus, "canvas")
    crossed |= _having(everyone, campus + canvas + unstated, "former")
    tiers = [
        _having(everyone, canvas, "canvas"),
        _having(everyone, campus, "campus"),
        _having(everyone, campus + canvas + unstated, "id"),
        _having(everyone, unstated, "campus", "canvas"),
        {each for each in crossed if is_spelt_from(account.name, each.name) or is_spelt_from(each.name, account.name)},
    ]
    return [{each for each in tier if _may_be(each, account)} for tier in tiers]


def _may_be(student: Student, account: Account) -> bool:
    """Two accounts in one system are two people, and so are two different Canvas ids."""
    if account.system not in _MAY_REPEAT and account.system in student.accounts:
        return False
    if account.system == ROSTER and account.id in student.former_ids:  # The id is free for someone else.
        return False
    ours, theirs = set(_values(account, "canvas")), {key.value for key in student.keys if key.kind == "canvas"}
    return not (ours and theirs - student.former_ids) or bool(ours & theirs)


class _Matcher:
    def __init__(self, everyone: ClassList, accounts: Sequence[Account], lessons: Collection[str]) -> None:
        self.everyone, self.lessons = everyone, set(lessons)
        self.names = Counter(name_key(each.name) for each in accounts)
        self._renamed = [each for each in everyone.students.values() if each.former_ids]

    def known(self, account: Account) -> Match | None:
        """Find an account that the class has seen before."""
        number = self.everyone.by_account.get((account.system, account.id))
        for value in _values(account, "moodle"):
            fitting = (
                each for each in reversed(self.everyone.by_moodle_number.get(value, ())) if self._holds(each, account)
            )
            number = number or next((each.enrolment for each in fitting), None)
        return Match(account, self.everyone.holders[number], number) if number else None

    def renamed(self, row: Account) -> Match | None:
        """Find the student whom a roster lists under an id that staff have corrected, or as an undone one did."""
        earlier = self.everyone.by_undone_row.get((row.id, row.name))
        if earlier and self.everyone.by_key.get(("username", row.id.casefold()), set()) <= {earlier}:
            return Match(row, earlier, earlier.number)
        for student in self._renamed:
            has_their_name = bool(row.name) and name_key(row.name) == name_key(student.name)
            if row.id in student.former_ids and (has_their_name or row == student.last_row):
                return Match(row, student, student.number)
        return None

    def _holds(self, number: MoodleNumber, account: Account) -> bool:
        """Moodle's number holds within its assignment, unless the names show that the class was numbered anew."""
        before, now = name_key(number.name), name_key(account.name)
        if before and before == now:
            return True
        if not number.lessons & self.lessons:
            return False
        is_someone_else = bool(before and now) and (before in self.names or now in self.everyone.by_name)
        return names_agree(number.name, account.name) and not is_someone_else

    def by_name(self, account: Account, eligible: Iterable[Student]) -> Match:
        """Suggest the one student who has this full name."""
        namesakes = [each for each in eligible if name_key(account.name)]
        if not namesakes:
            return Match(account)
        if len(namesakes) > 1 or self.names[name_key(account.name)] > 1:
            return Match(account, doubt="Several students have this name")
        return Match(account, namesakes[0], by_name=True)


def match_authors(everyone: ClassList, accounts: Sequence[Account], lessons: Collection[str]) -> list[Match]:
    """Match the different authors of one download, or the people whom an LMS sends."""
    accounts = list(map(_as_stored, accounts))
    matcher = _Matcher(everyone, accounts, lessons)
    known = [matcher.known(each) for each in accounts]
    found = {each.student for each in known if each}
    is_numbered_as_before = any(each and each.account.system == MOODLE for each in known)
    matches = [
        before or _match_newcomer(matcher, account, found, is_numbered_as_before)
        for account, before in zip(accounts, known, strict=True)
    ]
    claims = Counter((each.student, each.account.system) for each in matches if each.student)
    for each in matches:
        if (
            each.student
            and not each.enrolment
            and each.account.system != FOLDERS
            and claims[each.student, each.account.system] > 1
        ):
            each.decline(f"Another student in the same download also fits {each.student}")
    return matches


def _match_newcomer(
    matcher: _Matcher, account: Account, found: Collection[Student | None], is_numbered_as_before: bool
) -> Match:
    everyone = matcher.everyone
    candidates = next(filter(None, _candidates(everyone, account)), set())
    if rivals := _rivals_for_a_corrected_id(everyone, account):
        candidates = {each for each in rivals if is_spelt_from(account.name, each.name)} or rivals
    if account.system == STRAY:
        return Match(account, doubt=_STRAY, suggested=candidates.pop() if len(candidates) == 1 else None)
    if len(candidates) > 1:
        return Match(account, doubt="Several students have this id")
    if candidates:
        return Match(account, candidates.pop())
    if account.system not in _KNOWN_BY_NAME:
        return Match(account)
    namesakes = everyone.by_name.get(name_key(account.name), ())
    match = matcher.by_name(account, (each for each in namesakes if each not in found and _may_be(each, account)))
    if account.system == MOODLE and is_numbered_as_before:
        # The rest of the download has the numbers that it had, so a number or a name that has moved is suspect.
        earlier = [each for each in everyone.by_moodle_number.get(account.id, ()) if each.lessons & matcher.lessons]
        if match.student and any(each.lessons & matcher.lessons for each in match.student.moodle):
            match.decline(f"{account.name} had another number on Moodle before")
        elif earlier and not match.student:
            match.doubt = f"Number {account.id} is {account.name} in this download, and was {earlier[-1].name} before"
            match.suggested = everyone.holders[earlier[-1].enrolment]
    return match


def _rivals_for_a_corrected_id(everyone: ClassList, account: Account) -> set[Student]:
    """Staff correct a Canvas id because it was wrong, or to show another kind. Only a name can tell which it was."""
    canvas = _values(account, "canvas")
    former = _having(everyone, canvas, "former") & _having(everyone, canvas, "canvas")
    present = _having(everyone, canvas, "username") - former
    return former | present if former and present else set()


def other_holder(everyone: ClassList, match: Match) -> Student | None:
    """Find the one other student whom a known account's ids now lead to, if both are still in the class."""
    others = next(filter(None, (tier - {match.student} for tier in _candidates(everyone, match.account))), set())
    pair = [match.student, *others]
    return others.pop() if len(others) == 1 and all(each and each.status == Enrolment.ACTIVE for each in pair) else None


def match_rows(everyone: ClassList, rows: Sequence[Account], lessons: Collection[str]) -> list[Match]:
    """Match the rows of a roster. No student is given to two rows: the row with the surer id gets them."""
    rows = list(map(_as_stored, rows))
    matcher = _Matcher(everyone, rows, lessons)
    matches = [matcher.known(row) or matcher.renamed(row) or Match(row) for row in rows]
    taken: set[Student] = set()
    for each in matches:
        if each.student in taken:
            each.decline()  # Staff joined these two rows' students, which a roster cannot undo.
            each.doubt = "Another row of this roster is the same student"
        elif each.student:
            taken.add(each.student)
    for tier in zip(*(_candidates(everyone, row) for row in rows), strict=True):
        claims = Counter(student for candidates in tier for student in candidates)
        for each, candidates in zip(matches, tier, strict=True):
            free = sorted((x for x in candidates if x not in taken and claims[x] == 1), key=lambda x: x.number)
            for student in free:
                if not each.doubt and _take(each, student):
                    taken.add(student)
    for position, each in enumerate(matches):
        if not (each.student or each.doubt):
            namesakes = everyone.by_name.get(name_key(each.account.name), ())
            eligible = (
                x for x in namesakes if x not in taken and not x.listed and set(_KNOWN_BY_NAME) & set(x.accounts)
            )
            suggestion = matcher.by_name(each.account, eligible)
            matches[position] = suggestion if suggestion.student else each
    return matches


def _take(match: Match, student: Student) -> bool:
    """Give a student to a row. Two from different systems become one, if either of them only came with a download."""
    if (first := match.student) is None:
        match.student = student
        return True
    holder, other = (student, first) if _is_established(student) and not match.enrolment else (first, student)
    systems = {system for each in (first, *match.also) for system in each.accounts}
    if _is_established(other) or systems & set(student.accounts) or not names_agree(student.name, match.account.name):
        return False
    match.student, match.also = holder, [*match.also, other]
    return True


def _is_established(student: Student) -> bool:
    return student.listed or student.has_sign_in
