"""Carries a gradebook in format 1 over: every version of the work, every result and every decision."""

import sqlite3
from collections import defaultdict
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course import Course, Lesson
from grader.gradebook import facts, kept_files, models
from grader.gradebook.database import Location
from grader.gradebook.lateness import lateness
from grader.gradebook.moves import TOTAL, Announced, regroup
from grader.gradebook.packing import Damaged, pack
from grader.gradebook.reading import FINAL, NO_CODE, contents_of
from grader.gradebook.store import Gradebook
from grader.intake import records
from grader.intake.records import Account, Key
from grader.intake.stamps import Stamp
from grader.intake.tables import is_placeholder
from grader.judging.digests import digest
from grader.results import LessonResult, as_mark
from grader.source.files import File
from grader.source.records import Handed

T = TypeVar("T")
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


def read_format_1(old: sqlite3.Connection, book: Gradebook, location: Location) -> None:
    settings = dict(old.execute("SELECT name, value FROM settings"))
    book.set("course_folder", _decoded(settings.get("course_folder", b'""'), str))
    book.set_roster([_account(each) for each in _decoded(settings.get("roster", b"[]"), list[_Person])])
    people = {id: _account(_decoded(person, _Person)) for id, person in old.execute("SELECT id, person FROM students")}
    numbers = book.save_accounts(people.values())
    accounts = {id: numbers[each.system, each.id] for id, each in people.items()}
    carrier = _Carrier(book.course, location.file.stat().st_mtime)
    for number, student, lesson, work, gpu, result in old.execute(_WORK):
        graded = None if result is None else _saved_result(_decoded(result, LessonResult), gpu)
        system = people[student].system if student in people else records.FOLDERS
        carrier.add_work(number, system, accounts.get(student), lesson, _decoded(work, _Work), graded)
    for student, adjustment in old.execute("SELECT student, adjustment FROM adjustments ORDER BY number"):
        if student in accounts:  # The others were groups, whose members were listed later.
            book.add_decision(accounts[student], carrier.decision(_decoded(adjustment, facts.Decision)))
    regroup(book)
    decisions = defaultdict(list)
    for account, decision in book.decisions():
        decisions[account].append(decision)
    known = set(accounts.values())
    for person in book.people():
        for account in [each for each in person.accounts if each in known][:1]:
            marks = carrier.marks_as_they_stood(account, decisions[account])
            models.Student.objects.filter(id=person.id).update(announced=pack(marks))


def _decoded(data: Any, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
        raise Damaged(f"a record in format 1 cannot be read: {error}") from error


def _account(person: _Person) -> Account:
    """Format 1 did not say which system a roster's key is from."""
    system, id, name = person.origin or records.FOLDERS, person.id, person.name
    name = "" if (system, name) == (records.MOODLE, "Participant") else name
    keys = [Key("id" if system in (records.ROSTER, records.CANVAS) else "campus", key) for key in person.keys]
    if system == "Gradescope":
        address = next((key for key in person.keys if "@" in key), "")
        keys = [key for key in keys if not is_placeholder(key.value)]
        return Account(system, address.casefold() or f"{id} {name}", name, keys, shown_as=id)
    own: dict[str, records.KeyKind] = {records.CANVAS: "canvas", records.MOODLE: "moodle", "Blackboard": "campus"}
    own |= {"nbgrader": "id", records.FOLDERS: "id"}
    keys = [Key(own[system], id), *keys] if system in own else keys
    return Account(system, id, name, keys, [person.group] if person.group else [])


def _saved_result(result: LessonResult, gpu: str | None) -> facts.SavedResult:
    functions = dict.fromkeys(check.function for check in result.checks)
    parts = {name: round(sum(check.max_score for check in result.checks_of(name)), 3) for name in functions}
    return facts.SavedResult(result, parts, gpu)


class _Carrier:
    def __init__(self, course: Course, saved: float) -> None:
        self._course, self._saved = course, saved
        self._lessons = {lesson.id: lesson for lesson in course.lessons}
        self._maxima = {id: lesson.max_score for id, lesson in self._lessons.items()}
        self._nothing: set[str] = set()  # digests of rows that hold no work, which are now all the empty digest
        self.last: dict[int, dict[str, facts.Version]] = defaultdict(dict)  # by account and lesson

    def add_work(
        self, number: int, system: str, account: int | None, id: str, work: _Work, graded: facts.SavedResult | None
    ) -> None:
        """Each row was one lesson of one attempt. Of its files, only the code that was read from them was kept."""
        handed, lesson = work.handed, self._lessons.get(id)
        sources = work.helpers | ({} if work.source is None else {lesson.module if lesson else id: work.source})
        texts = kept_files.from_texts({f"{name.replace('.', '/')}.py": text for name, text in sources.items()})
        files, blobs = kept_files.listed(texts)
        kept_files.keep(blobs)
        stamp = Stamp(handed.at.isoformat(" ", "seconds"), handed.at) if handed.at else None
        label = stamp.written if stamp else f"the old gradebook's row {number}"
        # Its flags may hold advice for staff, so they are the attempt's, which no student sees.
        origin = facts.Origin(system, label, stamp, marked_late=handed.marked_late, flags=handed.flags)
        row = models.Attempt.objects.create(
            fingerprint=f"format 1 {number}", arrival=number, saved=self._saved, record=pack(origin), files=pack(files)
        )
        begun = work.source is not None and self._is_begun(lesson, texts, graded)
        contents = facts.Contents(work.source, work.helpers, Handed(handed.notes, begun=begun))
        key = row.fingerprint if graded and work.source is not None else ""
        if graded:
            self._maxima[id] = graded.result.max_score
        if key:
            models.Result.objects.create(key=key, libraries=pack({}), record=pack(graded))
        if account:
            authorship = models.Authorship.objects.create(attempt=row, account_id=account)
            models.Version.objects.create(
                authorship=authorship,
                lesson=id,
                reader=FINAL,
                record=pack(contents),
                result=NO_CODE if work.source is None else key,
            )
            brief = graded and replace(graded, result=replace(graded.result, checks=[]))
            version = self.last[account][id] = facts.Version(0, 0, number, 0, origin, contents, key, brief)
            self._nothing |= set() if version.digest() else {digest(work.source, work.helpers, [])}

    def _is_begun(self, lesson: Lesson | None, files: list[File], graded: facts.SavedResult | None) -> bool:
        if graded and (graded.result.score or graded.result.status == "not_attempted"):
            return bool(graded.result.score)
        return lesson is None or contents_of(files, [lesson], self._course)[lesson.id].handed.begun

    def decision(self, old: facts.Decision) -> facts.Decision:
        saw = {lesson: "" if seen in self._nothing else seen for lesson, seen in old.saw.items()}
        out_of = sum(self._maxima.get(lesson, 0) for lesson in saw) if old.kind == "override" else None
        return replace(old, saw=saw, out_of=out_of)

    def marks_as_they_stood(self, account: int, decisions: list[facts.Decision]) -> Announced:
        """The last row counted then. Where today's rules choose another, that is listed as a move."""
        marks: Announced = {}
        for id, version in self.last[account].items():
            if (lesson := self._lessons.get(id)) and version.graded:
                own = [each for each in decisions if each.lesson == id]
                result = replace(version.graded.result, optional=lesson.optional)
                result.score = lateness(self._course.manifest, lesson, version, own, True).applied_to(result.score)
                shown = result.shown
                for each in own:
                    shown = {"override": as_mark(each.score or 0), "excuse": "EX"}.get(each.kind, shown)
                marks |= {id: (shown, result.max_score)} if shown else {}
        for total in [each for each in decisions if each.kind == "override" and not each.lesson][-1:]:
            marks[TOTAL] = as_mark(total.score or 0), total.out_of or 0
        return marks
