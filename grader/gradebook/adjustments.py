"""Checks and records a decision about one student."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import permutations

from msgspec.structs import replace

from grader.course import Lesson
from grader.course.dates import parse_time
from grader.course.manifest import Manifest
from grader.errors import UserError
from grader.gradebook.entries import add_entry
from grader.gradebook.facts import Decision
from grader.gradebook.marks import Mark
from grader.gradebook.moves import regroup
from grader.gradebook.rulings import WHOLE_CLASS, section_key
from grader.gradebook.standing import ClassStanding
from grader.gradebook.store import Gradebook
from grader.intake.identity import Person, name_key
from grader.results import as_mark


class NoSuchStudent(UserError):
    pass


class Directory:
    """Finds a student by their id, or else by anything that the reports show and that only they have."""

    def __init__(self, people: Sequence[Person]) -> None:
        self._by_id = {person.id: person for person in people}
        self._others: dict[object, dict[str, Person]] = {}
        for person in people:
            texts = [person.id, str(person), person.chosen_key, *person.aliases, *(key.value for key in person.keys)]
            texts += [person.id.lstrip("0")] * person.id.isdecimal()  # as a spreadsheet saves it
            for text in (*map(str.casefold, texts), *map(name_key, [person.name, *person.aliases])):
                self._others.setdefault(text, {})[person.id] = person

    def find(self, who: str) -> Person:
        if person := self._by_id.get(who):
            return person
        typed = who.strip().casefold()
        found = (self._others.get(typed) or self._others.get(name_key(who)) or {}) if name_key(who) else {}
        for words in permutations(name_key(who)) if not found and len(name_key(who)) < 5 else ():
            found = found | self._others.get("".join(words), {})  # Canvas runs a name's words together.
        if not found:
            raise NoSuchStudent(f"No student is called {who!r}.")
        if len(found) > 1:
            several = ", ".join(f"{person.id} ({person.name})" for person in found.values())
            raise UserError(f"Several students fit {who!r}: {several}.")
        return next(iter(found.values()))


def read_time(manifest: Manifest, text: str) -> datetime:
    try:
        time = parse_time(text)
    except ValueError as error:
        raise UserError(f"{error}.") from error
    if time.tzinfo is None and manifest.timezone is None:
        raise UserError(f"{text!r} has no time zone. Add one, such as +01:00, or set timezone in course.toml.")
    return manifest.in_zone(time)


def read_mark(text: str, out_of: float | None = None) -> float:
    """NaN for what is no number, which no range holds. With `out_of` 3, it may be written as 2/3."""
    if out_of is not None:
        text = re.sub(rf" */ *{re.escape(as_mark(out_of))}$", "", text.strip())
    if re.fullmatch(r"[+-] ?[\d.,]+", text.strip()):
        raise UserError(f"{text!r} could be a mark or a change to one. Give the new mark itself, with no sign.")
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+(,\d\d?|\.\d*)?|\.\d+|0,\d+", text.strip()) else math.nan


def extension(manifest: Manifest, text: str, reason: str) -> Decision:
    if days := re.fullmatch(r"(?i)\+?(\d{1,3}(?:\.\d+)?) *(?:d|days?)?", text.strip()):
        if not float(days[1]):
            raise UserError("An extension must be for more than 0 days. To withdraw one, use --clear.")
        return Decision("extend", reason, days=float(days[1]))
    return Decision("extend", reason, time=read_time(manifest, text))


def asked_for(book: Gradebook, person: Person | None, option: str, text: str, reason: str) -> Decision:
    """From what was typed, for the command and the server alike."""
    if not reason.strip():
        raise UserError("The reason is empty.")
    match option:
        case "extend":
            return extension(book.course.manifest, text, reason)
        case "submitted":
            return Decision("submitted", reason, time=read_time(book.course.manifest, text))
        case "override":
            return Decision("override", reason, score=read_mark(text))
        case "bonus":
            if text.strip().startswith("-"):
                raise UserError("A bonus only adds. To lower a mark, use --override.")
            return Decision("bonus", reason, score=read_mark(text.strip().removeprefix("+")))
        case "match" | "same_as" if person is None:
            raise UserError("--match and --same-as are about one student.")
        case "match" if text.strip():
            return Decision("match", reason, key=text.strip())
        case "same_as" if person:
            return joining(person, Directory(book.people()).find(text), reason)
        case "excuse" | "accept" | "clear":
            return Decision(option, reason)
    raise UserError("Choose a decision, and give the mark, date or id that it needs.")


def joining(person: Person, other: Person, reason: str) -> Decision:
    if person == other:
        raise UserError(f"{person} is one student already.")
    return Decision("same", reason, key=other.id, account=other.accounts[0])


def record(book: Gradebook, person: Person, decision: Decision, lessons: Sequence[Lesson]) -> Decision:
    """For the named lessons, or with none for all that have been graded."""
    with book.writing():
        standing = ClassStanding(book, lessons, people=[person])
        covered = standing.counted if decision.kind == "override" and not lessons else standing.lessons
        if decision.kind == "override":
            decision = _within_range(decision, covered, named=bool(lessons))
            lessons = covered if len(covered) == 1 else lessons  # That is the total only until next week.
        elif decision.kind == "bonus":
            covered = _for_bonus(decision, standing.counted if not lessons else covered)
        elif decision.kind == "extend":
            covered = _extended(book.course.manifest, decision, covered)
        (student,) = standing
        # Only a total's override and an identity are about the student as a whole. The rest is said lesson by
        # lesson, so that it does not spill over into later weeks.
        if decision.kind in ("match", "same") or (not lessons and decision.kind in ("override", "clear")):
            decisions = [replace(decision, saw={lesson.id: student.marks[lesson.id].work for lesson in covered})]
        else:
            decisions = [_about(decision, lesson, student.marks[lesson.id]) for lesson in covered]
        for account in person.accounts if decision.kind == "clear" else person.accounts[:1]:
            for each in decisions:
                book.add_decision(account, each)
        regroup(book)
    return decision


def record_for_all(
    book: Gradebook, section: str, decision: Decision, lessons: Sequence[Lesson]
) -> tuple[Decision, list[Person]]:
    """For a section or `WHOLE_CLASS`. Gives the decision as it was recorded, and whom it is for.

    An extension, an excusal or a bonus holds for whoever joins or hands in later. The rest is about today's work.
    """
    with book.writing():
        section, members = _members(book.people(), section)
        standing, decision = ClassStanding(book, lessons, people=members), replace(decision, section=section)
        covered = standing.lessons if lessons or decision.kind not in ("override", "bonus") else standing.counted
        if decision.kind == "override":
            if len(covered) != 1:
                raise UserError("An override for many is for one --lesson.")
            decision = _within_range(decision, covered, named=True)
        elif decision.kind == "bonus":
            covered = _for_bonus(decision, covered)
        elif decision.kind == "extend":
            covered = _extended(book.course.manifest, decision, covered)
        elif decision.kind == "clear":
            covered = list(lessons or book.course.lessons)
        if decision.kind in ("extend", "excuse", "bonus", "clear"):
            for lesson in covered:
                add_entry(replace(decision, lesson=lesson.id), lesson.id)
        if decision.kind == "clear":
            for account, each in book.decisions():
                if each.section == section and each.lesson in [lesson.id for lesson in covered]:
                    book.add_decision(account, replace(decision, lesson=each.lesson))
        for student in standing:
            for mark in (student.marks[lesson.id] for lesson in covered if lesson.id in student.marks):
                if _concerns(decision, mark):
                    book.add_decision(student.person.accounts[0], _about(decision, mark.lesson, mark))
        regroup(book)
    return decision, members


def _concerns(decision: Decision, mark: Mark) -> bool:
    """For many at once, nobody's excusal or known time is replaced, and no unread work is accepted as a 0."""
    lates = [mark.counted.chosen.late, *(each.late for each in mark.answers)] if mark.counted and mark.has_work else []
    return {
        "override": not mark.result.excused,
        "accept": bool(mark.result.flags and mark.counted and (mark.counted.chosen.raw or mark.result.overridden)),
        "submitted": any(each.flag or each.untimed for each in lates),
    }.get(decision.kind, False)


def _members(people: Sequence[Person], section: str) -> tuple[str, list[Person]]:
    """With the section's name as the roster has it."""
    if section == WHOLE_CLASS:
        return section, list(people)
    names = {section_key(name): name for person in people for name in person.sections}
    if section_key(section) not in names:
        known = (
            f"It has: {'; '.join(sorted(names.values()))}." if names else "Grade with a --roster that has that column."
        )
        raise UserError(f"The roster has no section {section!r}. {known}")
    members = [person for person in people if section_key(section) in map(section_key, person.sections)]
    return names[section_key(section)], members


def _for_bonus(decision: Decision, covered: list[Lesson]) -> list[Lesson]:
    if len(covered) != 1:
        raise UserError("A bonus is for one --lesson, so that each upload knows whether it is part of it.")
    if not 0 < (decision.score or 0) <= covered[0].max_score:
        raise UserError(f"The bonus must be more than 0, and at most {as_mark(covered[0].max_score)}.")
    return covered


def _within_range(decision: Decision, covered: Sequence[Lesson], named: bool) -> Decision:
    if named and len(covered) > 1:
        raise UserError("An override is for one --lesson, or with none for the total.")
    most = sum(lesson.max_score for lesson in covered)
    if not 0 <= (decision.score or 0) <= round(most, 2):
        raise UserError(f"The mark must be from 0 to {as_mark(most)}.")
    return replace(decision, out_of=round(most, 2))


def _extended(manifest: Manifest, decision: Decision, lessons: Sequence[Lesson]) -> list[Lesson]:
    dates = {lesson.id: manifest.in_zone(due) for lesson in lessons if (due := manifest.due_date(lesson))}
    later = [each for each in lessons if not (decision.time and each.id in dates) or decision.time > dates[each.id]]
    if dates and not later:
        raise UserError(f"That is no extension: the work is due at {min(dates.values()):%Y-%m-%d %H:%M %Z} anyway.")
    return later


def _about(decision: Decision, lesson: Lesson, mark: Mark) -> Decision:
    decision = replace(decision, lesson=lesson.id, saw={lesson.id: mark.work})
    if decision.kind == "accept":
        return replace(decision, flags=mark.result.flags)
    if decision.kind in ("extend", "submitted"):
        attempt = _attempt_in_question(mark)
        return replace(decision, attempt=attempt) if attempt else replace(decision, saw={})
    return decision


def _attempt_in_question(mark: Mark) -> int | None:
    """Whose lateness is meant: the latest with code or answers, unless a flag asks about another."""
    if mark.counted is None:
        return None
    versions = (each.version for each in mark.counted.candidates)
    with_work = [each.attempt for each in versions if each.has_work or (each.contents and each.contents.answers)]
    chosen = mark.counted.chosen
    flagged = [chosen.version.attempt] if chosen.late.flag and chosen.version.has_work else []
    return next(iter([*flagged, *(each.attempt for each in mark.answers if each.late.flag), *with_work[-1:]]), None)


def describe(decision: Decision) -> str:
    when = decision.time.isoformat(" ", "minutes") if decision.time else ""
    score = f"{as_mark(decision.score or 0)} of {as_mark(decision.out_of or 0)}"
    limit = "which may pass the maximum" if decision.above_maximum else "up to the maximum"
    return {
        "override": f"mark set to {score}",
        "bonus": f"a bonus of {as_mark(decision.score or 0)}, {limit}",
        "excuse": "excused",
        "extend": f"extended to {when}"
        if when
        else f"extended by {decision.days or 0:g} day{'s' * (decision.days != 1)}",
        "submitted": f"handed in at {when}",
        "accept": "mark accepted",
        "match": f"known as {decision.key}",
        "same": f"the same person as {decision.key}",
        "mark": f"{decision.question} marked {score}",
        "clear": "earlier adjustments withdrawn",
    }[decision.kind]


def summaries(decisions: Sequence[Decision]) -> list[str]:
    """One line for each adjustment, however many lessons it covers."""
    lessons: dict[tuple[str, str], list[str]] = {}
    for each in decisions:
        if each.kind != "mark":
            whom = each.section is not None and f"for {each.section or 'the class'}"
            why = "; ".join(part for part in (each.reason, whom, each.author and f"by {each.author}") if part)
            lessons.setdefault((describe(each), why), []).append(each.lesson or "overall")
    return [f"{', '.join(dict.fromkeys(where))}: {what} ({why})" for (what, why), where in lessons.items()]
