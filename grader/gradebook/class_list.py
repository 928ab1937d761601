"""Everyone in a class with all their ids, held in memory to find people quickly."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count, permutations
from typing import NamedTuple

from django.db.models import F

from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.enrolments import live_accounts
from grader.gradebook.facts import live_targets
from grader.gradebook.models import Enrolment
from grader.intake.identity import Identity, name_key
from grader.intake.records import ANONYMOUS, BRIGHTSPACE, CANVAS, MOODLE, ROSTER, STAFF, Account, Key

_WITH_OWN_NUMBERS = CANVAS, ANONYMOUS, MOODLE, BRIGHTSPACE  # Their ids stay, whatever ids staff give out.


class NoSuchStudent(UserError):
    """Nobody in the class fits what was typed."""


class MoodleNumber(NamedTuple):
    """One of Moodle's participant numbers, which holds for one assignment only."""

    enrolment: int
    value: str
    name: str
    lessons: frozenset[str]


@dataclass(eq=False)
class Student:
    """One student, with the accounts of every enrolment that was joined to them."""

    number: int
    username: str
    name: str
    status: str
    listed: bool
    has_sign_in: bool
    groups: list[str]
    sections: list[str]
    keys: dict[Key, None] = field(default_factory=dict)  # an ordered set, without Moodle's numbers
    accounts: dict[str, list[str]] = field(default_factory=dict)  # by system, their ids in it
    moodle: list[MoodleNumber] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)  # other ids and names that reports have shown
    former_ids: set[str] = field(default_factory=set)  # that staff have corrected, and someone else may be given
    chosen_key: str = ""  # what staff said identifies them in an LMS's export
    last_row: Account | None = None  # of a roster
    undone_name: str = ""  # in the row that brought them, if that roster has been undone

    def __str__(self) -> str:
        return f"{self.username} {self.name}".strip()

    def moodle_numbers(self, lessons: Collection[str]) -> list[MoodleNumber]:
        return [each for each in self.moodle if not each.lessons.isdisjoint(lessons)]

    def identity(self, lessons: Collection[str], with_other_numbers: bool = True) -> Identity:
        """Return what an LMS's export of these lessons may know them by.

        `with_other_numbers` lets another assignment's Moodle numbers stand in, if they have none for these lessons.
        """
        numbers = self.moodle_numbers(lessons) or (self.moodle if with_other_numbers else [])
        keys = [*self.keys, *dict.fromkeys(Key("moodle", each.value) for each in numbers)]
        return Identity(self.username, self.name, keys, list(self.accounts), self.chosen_key, self.listed)


class ClassList:
    """The class's students, dropped ones included, as they are when this is made."""

    def __init__(self, book: Gradebook) -> None:
        self.students: dict[int, Student] = {}
        self.holders: dict[int, Student] = {}  # by enrolment, joined ones included
        self.staff: dict[str, str] = {}  # their roles, by id in lower case
        self.usernames: set[str] = set()
        self.by_account: dict[tuple[str, str], int] = {}  # by system and id, an enrolment
        self.by_key: dict[tuple[str, str], set[Student]] = defaultdict(set)  # by kind, and the value in lower case
        self.by_name: dict[tuple[str, ...], set[Student]] = defaultdict(set)
        self.by_moodle_number: dict[str, list[MoodleNumber]] = defaultdict(list)
        self.by_undone_row: dict[tuple[str, str], Student] = {}  # by its id and name
        self._book = book
        self._load_enrolments()
        self._load_accounts()
        self._load_undone_rows()

    def _load_enrolments(self) -> None:
        columns = "username", "name", "status", "listed", "person", "groups", "sections"
        rows = list(self._book.enrolments().values_list("id", "role", "joined_to", *columns))
        for number, role, joined_to, username, name, status, listed, person, groups, sections in rows:
            self.usernames.add(username)
            if role != Enrolment.STUDENT:
                self.staff[username.casefold()] = role
            elif joined_to is None:
                self.students[number] = Student(number, username, name, status, listed, bool(person), groups, sections)
                self.by_name[name_key(name)].add(self.students[number])
        for number, role, joined_to, username, *_, person, _, _ in rows:
            if role == Enrolment.STUDENT:
                self.holders[number] = student = self.students[joined_to or number]
                student.has_sign_in |= bool(person)
                student.aliases.add(username)
                self.by_key["username", username.casefold()].add(student)

    def _load_accounts(self) -> None:
        book, scopes = self._book, defaultdict[int, set[str]](set)
        for source, lesson in models.Import.objects.filter(klass=book.id).values_list("id", "assignments__lesson"):
            scopes[source] |= {lesson} if lesson else set()
        lessons = {source: frozenset(ids) for source, ids in scopes.items()}
        corrected = self._load_decisions()
        given_out = {each.username for each in self.students.values() if each.listed}
        columns = "enrolment", "source", "system", "key", "name", "keys", "sections", "groups", "doubt"
        for row in live_accounts().filter(enrolment__klass=book.id).values_list(*columns):
            number, source, system, id, name, pairs, sections, groups, doubt = row
            if not (student := self.holders.get(number)):
                continue
            wrong = set() if system in _WITH_OWN_NUMBERS else corrected.get(number, set())
            if system not in (ROSTER, STAFF):  # Work under their old id is still theirs, until someone else has it.
                wrong = wrong & given_out
            keys = [Key(*pair) for pair in pairs if pair[1] not in wrong or pair[0] == "canvas"]
            if id not in student.accounts.setdefault(system, []):
                student.accounts[system].append(id)
            student.aliases.add(name)
            if system == ROSTER:
                student.last_row = Account(
                    ROSTER, id, name, [Key(*pair) for pair in pairs], groups or [], sections=sections or []
                )
            numbers = [key.value for key in keys if key.kind == "moodle"]
            if id not in wrong and id not in numbers:
                self.by_account[system, id] = number
            for value in numbers:
                student.moodle.append(MoodleNumber(number, value, name, lessons.get(source, frozenset())))
                self.by_moodle_number[value].append(student.moodle[-1])
            for key in keys:
                if key.kind != "moodle":
                    self._add_key(student, key, is_sure=not doubt)
        for student in self.students.values():
            if not any(any(ids) for ids in student.accounts.values()):  # They stayed, because they had signed in.
                self._add_key(student, Key("id", student.username))

    def _load_undone_rows(self) -> None:
        """Students with work or a sign-in outlast the roster that brought them, and it may be sent again."""
        undone = models.Account.objects.filter(
            enrolment__klass=self._book.id, system=ROSTER, source__undone__isnull=False
        )
        rows = undone.filter(key=F("enrolment__first_username")).values_list("enrolment", "key", "name")
        for number, id, name in rows:
            if (student := self.holders.get(number)) and student.last_row is None:
                self.by_undone_row[id, name], student.undone_name = student, name

    def _add_key(self, student: Student, key: Key, is_sure: bool = True) -> None:
        student.keys[key] = None
        if is_sure:
            self.by_key[key.kind, key.value.casefold()].add(student)

    def _load_decisions(self) -> dict[int, set[str]]:
        """Note the keys that staff have given, and return the ids that they have corrected, by enrolment."""
        decisions = models.Adjustment.objects.filter(klass=self._book.id, kind__in=["match", "rename"]).values("id")
        targets = live_targets().filter(adjustment__in=decisions).order_by("adjustment")
        corrected: dict[int, set[str]] = {}
        columns = "enrolment", "enrolment__first_username", "enrolment__username", "adjustment__kind", "adjustment__key"
        for number, first, present, kind, key in targets.values_list(*columns):
            if not (student := self.holders.get(number)):
                continue
            if kind == "match":
                student.chosen_key = key
                self.by_key["id", key.casefold()].add(student)
            else:
                corrected[number] = (corrected.get(number, {first}) | {key}) - {present}
                self._add_key(student, Key("id", present))
                student.former_ids |= corrected[number]
                for id in corrected[number]:
                    self.by_key["former", id.casefold()].add(student)
        return corrected

    def known_as(self, id: str) -> set[Student]:
        """Return the students who have exactly this id, in the class or in any other system."""
        kinds = "username", "id", "campus", "canvas"
        return set().union(*(self.by_key.get((kind, id.casefold()), ()) for kind in kinds))

    def claim_username(self, account: Account) -> str:
        """Choose an id for a newcomer. If theirs is taken, it gets their system's name after it."""
        plain = account.shown_as or account.id
        suffixed = f"{plain}-{account.system.partition(',')[0].lower()}"
        options: Iterable[str] = (f"{suffixed}-{n}" if n > 1 else suffixed if n else plain for n in count())
        username = next(each for each in options if each not in self.usernames and each.casefold() not in self.staff)
        self.usernames.add(username)
        return username

    def roster(self) -> list[Account]:
        """Return the present students who are in a group, as their last roster has them."""
        active = (each for each in self.students.values() if each.status == Enrolment.ACTIVE)
        return [
            Account(ROSTER, each.last_row.id, each.name, each.last_row.keys, each.groups)
            for each in active
            if each.last_row and each.groups
        ]


class Directory:
    """Finds a student by what staff type: their id, or anything else that the reports show and only they have.

    It is for naming the student whom a decision is about. Nothing that grants access may use it.
    """

    def __init__(self, book: Gradebook) -> None:
        self._book = book
        self._others: dict[object, set[Student]] | None = None

    def find(self, who: str) -> Enrolment:
        students = self._book.enrolments().filter(role=Enrolment.STUDENT)
        if exact := students.filter(username=who).first():
            return exact.joined_to or exact
        others, words = self._index(), name_key(who)
        found = (others.get(who.strip().casefold()) or others.get(words) or set()) if words else set()
        if not found and len(words) < 5:  # Canvas runs a name's words together.
            found = set().union(*(others.get("".join(each), ()) for each in permutations(words) if each))
        if not found:
            raise NoSuchStudent(f"No student is called {who!r}.")
        if len(found) > 1:
            several = ", ".join(sorted(f"{each.username} ({each.name})" for each in found))
            raise UserError(f"Several students fit {who!r}: {several}.")
        return students.get(id=next(iter(found)).number)

    def _index(self) -> dict[object, set[Student]]:
        if self._others is None:
            self._others = defaultdict(set)
            for student in ClassList(self._book).students.values():
                ids = [id for system, own in student.accounts.items() if system != MOODLE for id in own]
                texts = [str(student), student.chosen_key, *student.aliases, *ids]
                texts += [*(key.value for key in student.keys), *(each.value for each in student.moodle)]
                if student.username.isdecimal():
                    texts.append(student.username.lstrip("0"))  # as a spreadsheet saves it
                for text in (*map(str.casefold, texts), *map(name_key, [student.name, *student.aliases])):
                    self._others[text].add(student)
        return self._others
