"""Rewrites a gradebook in format 1, that of the first release, as the tables of format 2."""

import io
import sqlite3
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.gradebook.attempt_files import listed
from grader.gradebook.packing import compress, pack
from grader.gradebook.rules.marks import StudentFacts
from grader.gradebook.rules.records import SavedResult
from grader.intake import records as systems
from grader.intake.identity import Identity, match
from grader.intake.records import Account, Key
from grader.intake.stamps import Stamp
from grader.intake.tables import is_placeholder
from grader.judging.digests import digest
from grader.results import LessonResult
from grader.source.choosing import read_work
from grader.source.files import File
from grader.source.records import Handed
from grader.storage.upgrades.format_2 import records
from grader.storage.upgrades.format_2.old_tables import GRADEBOOK_TABLES, OldTables, decoded

_WORK = """SELECT number, student, lesson, work.work, gpu, result
    FROM work LEFT JOIN results ON results.work = number ORDER BY number"""


class _Person(Struct):
    id: str
    name: str = ""
    keys: list[str] = []
    origin: str = ""
    group: str = ""


class _Handed(Struct):
    notes: list[str] = []
    flags: list[str] = []
    at: datetime | None = None
    marked_late: bool = False


class _Work(Struct):
    source: str | None
    helpers: dict[str, str]
    handed: _Handed


def only_the_last_attempt(facts: StudentFacts) -> StudentFacts:
    """Apply format 1's rule, by which the attempt that was taken in last counted, whatever it held."""
    return StudentFacts(facts.hand_ins[-1:], facts.decisions, facts.own_marks)


def rewrite(old: sqlite3.Connection, new: sqlite3.Connection, course: Course) -> None:
    """Fill an empty database with every version of the work, every result and every decision."""
    for table, columns in GRADEBOOK_TABLES.items():
        new.execute(f"CREATE TABLE {table} ({columns})")
    writer = _Writer(new, course)
    roster = [writer.account(each, is_listed=True) for each in OldTables(old).setting("roster", list[_Person]) or []]
    people = {
        id: writer.account(decoded(person, _Person)) for id, person in old.execute("SELECT id, person FROM students")
    }
    for number, student, lesson, work, gpu, result in old.execute(_WORK):
        graded = None if result is None else _saved_result(decoded(result, LessonResult), gpu)
        writer.add_work(number, people.get(student), lesson, decoded(work, _Work), graded)
    for number, student, adjustment in old.execute("SELECT number, student, adjustment FROM adjustments ORDER BY 1"):
        if student in people:  # The others were groups, whose members were listed later.
            writer.add_decision(number, people[student], decoded(adjustment, records.Decision))
    writer.add_students(people, roster)
    new.commit()


def _account(person: _Person) -> Account:
    """Format 1 did not say which system a roster's key is from."""
    system, id, name = person.origin or systems.FOLDERS, person.id, person.name
    name = "" if (system, name) == (systems.MOODLE, "Participant") else name
    keys = [Key("id" if system in (systems.ROSTER, systems.CANVAS) else "campus", key) for key in person.keys]
    if system == "Gradescope":
        address = next((key for key in person.keys if "@" in key), "")
        keys = [key for key in keys if not is_placeholder(key.value)]
        return Account(system, address.casefold() or f"{id} {name}", name, keys, shown_as=id)
    own: dict[str, systems.KeyKind] = {systems.CANVAS: "canvas", systems.MOODLE: "moodle", "Blackboard": "campus"}
    own |= {"nbgrader": "id", systems.FOLDERS: "id"}
    keys = [Key(own[system], id), *keys] if system in own else keys
    return Account(system, id, name, keys, [person.group] if person.group else [])


def _saved_result(result: LessonResult, gpu: str | None) -> SavedResult:
    functions = dict.fromkeys(check.function for check in result.checks)
    parts = {name: round(sum(check.max_score for check in result.checks_of(name)), 3) for name in functions}
    return SavedResult(result, parts, gpu)


def _as_files(sources: dict[str, str]) -> list[File]:
    contents = {f"{module.replace('.', '/')}.py": text.encode() for module, text in sources.items()}
    return [File(PurePosixPath(name), len(data), partial(io.BytesIO, data)) for name, data in contents.items()]


class _Writer:
    def __init__(self, new: sqlite3.Connection, course: Course) -> None:
        self._new, self._course, self._now = new, course, datetime.now(UTC)
        self._lessons = {lesson.id: lesson for lesson in course.lessons}
        self._maxima = {id: lesson.max_score for id, lesson in self._lessons.items()}
        self._accounts: dict[int, Account] = {}
        self._numbers: dict[tuple[str, str], int] = {}  # of accounts, by system and id
        self._chosen_keys: dict[int, str] = {}  # by account
        self._blobs: set[str] = set()
        self._nothing: set[str] = set()  # the hashes of rows that hold no work, which format 2 writes as ""

    def _add(self, table: str, *values: object) -> None:
        self._new.execute(f"INSERT INTO gradebook_{table} VALUES ({', '.join('?' for _ in values)})", values)

    def account(self, person: _Person, is_listed: bool = False) -> int:
        """Return the number of a person's account, which is added if it is new."""
        account = _account(person)
        number = self._numbers.setdefault((account.system, account.id), len(self._numbers) + 1)
        if number not in self._accounts:
            self._accounts[number] = account
            self._add("account", number, pack(account), is_listed, False)
        return number

    def add_work(self, number: int, account: int | None, id: str, work: _Work, graded: SavedResult | None) -> None:
        """Each row was one lesson of one attempt. Of its files, only the code that was read from them was kept."""
        handed, lesson = work.handed, self._lessons.get(id)
        own = {} if work.source is None else {lesson.module if lesson else id: work.source}
        files = _as_files(work.helpers | own)
        self._add_attempt(number, self._accounts[account].system if account else systems.FOLDERS, handed, files)
        begun = work.source is not None and self._is_begun(lesson, files, graded)
        key = f"{records.FROM_FORMAT_1} {number}" if graded and work.source is not None else ""
        if graded:
            self._maxima[id] = graded.result.max_score
        if key:
            self._add("result", key, pack({}), pack(graded))
        if account:
            self._add("authorship", number, number, account)
            contents = records.Contents(work.source, work.helpers, Handed(handed.notes, begun=begun))
            self._add("version", number, number, id, pack(contents), key)
            if not (begun or handed.flags):
                self._nothing.add(digest(work.source, work.helpers, []))

    def _add_attempt(self, number: int, system: str, handed: _Handed, files: list[File]) -> None:
        listing, contents = listed(files, self._course)
        for name in set(contents) - self._blobs:
            self._add("blob", name, compress(contents[name]))
        self._blobs.update(contents)
        stamp = Stamp(handed.at.isoformat(" ", "seconds"), handed.at) if handed.at else None
        label = stamp.written if stamp else f"the old gradebook's row {number}"
        # Its flags may hold advice for staff, so they are the attempt's, which no student sees.
        origin = records.Origin(system, label, self._now, stamp, marked_late=handed.marked_late, flags=handed.flags)
        self._add("attempt", number, f"{records.FROM_FORMAT_1} {number}", number, 0.0, pack(origin), pack(listing))

    def _is_begun(self, lesson: Lesson | None, files: list[File], graded: SavedResult | None) -> bool:
        if graded and (graded.result.score or graded.result.status == "not_attempted"):
            return bool(graded.result.score)
        return lesson is None or read_work("", files, self._course).about(lesson.id).begun

    def add_decision(self, number: int, account: int, decision: records.Decision) -> None:
        """Call it after all the work has been added."""
        saw = {lesson: "" if seen in self._nothing else seen for lesson, seen in decision.saw.items()}
        out_of = sum(self._maxima.get(lesson, 0) for lesson in saw) if decision.kind == "override" else None
        self._add("decision", number, account, pack(replace(decision, saw=saw, out_of=out_of)))
        if decision.kind == "match":
            self._chosen_keys[account] = decision.key or ""
        elif decision.kind == "clear" and decision.lesson is None:
            self._chosen_keys.pop(account, None)

    def add_students(self, people: dict[str, int], roster: list[int]) -> None:
        """Join each student to their row of the roster, which format 1 looked for anew each time."""
        taken, listed_rows = set(people.values()), set(roster)
        free = [number for number in dict.fromkeys(roster) if number not in taken]
        others = {id: number for id, number in people.items() if number not in listed_rows} if roster else {}
        identities = [self._identity(id, number) for id, number in others.items()]
        fits = dict(zip(others, match(identities, [self._accounts[number] for number in free]), strict=True))
        for id, number in people.items():
            fit = fits.get(id)
            rows = [free[fit.row]] if fit and fit.row is not None else []
            taken.update(rows)
            self._add_student(id, [number, *rows], fit.problem if fit else "")
        for number in free:
            if number not in taken:
                id = self._accounts[number].id
                self._add_student(f"{id}-roster" if id in people else id, [number])

    def _identity(self, id: str, number: int) -> Identity:
        account = self._accounts[number]
        return Identity(id, account.name, account.keys, [account.system], self._chosen_keys.get(number, ""))

    def _add_student(self, id: str, accounts: list[int], doubt: str = "") -> None:
        self._add("student", id, pack(records.Student(id, accounts, self._accounts[accounts[-1]].name, doubt=doubt)))
