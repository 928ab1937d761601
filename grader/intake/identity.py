"""Finds people in a roster or an LMS's export. It never guesses."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from grader.intake.records import BRIGHTSPACE, MOODLE, ROSTER, Account, Key, KeyKind
from grader.intake.tables import letters

# Their downloads have no key that any other list has, so a full name must do.
_KNOWN_BY_NAME = {MOODLE, BRIGHTSPACE, ROSTER}
SAME_ROW = "another student fits the same row"


class Identity(Struct, frozen=True, omit_defaults=True):
    """All that other systems may know one student by."""

    id: str
    name: str = ""
    keys: list[Key] = []
    systems: list[str] = []
    chosen_key: str = ""  # what the instructor said identifies them
    on_roster: bool = True  # also where there is no roster

    def __str__(self) -> str:
        return f"{self.id} {self.name}".strip()

    def values(self, kind: KeyKind) -> list[str]:
        return [key.value for key in self.keys if key.kind == kind]


@dataclass(frozen=True)
class Fit:
    row: int | None
    problem: str = ""
    by_name: bool = False


def name_key(name: str) -> tuple[str, ...]:
    """The same for "O'Brien, Mara" and "Mara OBrien": Moodle drops apostrophes."""
    plain = re.sub("['\u2019`\u02bc]", "", unicodedata.normalize("NFC", name).casefold())
    return tuple(sorted(re.findall(r"[^\W_]+", plain)))


class Listing:
    def __init__(self, rows: Sequence[Account]) -> None:
        self._rows = rows
        self._kinds = {key.kind for row in rows for key in row.keys}
        self._by_key: dict[tuple[KeyKind, str], set[int]] = defaultdict(set)
        self._by_name: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for position, row in enumerate(rows):
            self._by_name[name_key(row.name)].add(position)
            for key in row.keys or [Key("id", row.id)]:
                self._by_key[key.kind, key.value.casefold()].add(position)

    def fits(self, people: Sequence[Identity]) -> list[Fit]:
        """Several of them may fit one row."""
        namesakes = Counter(name_key(person.name) for person in people if ROSTER not in person.systems)
        return [self._fit(person, namesakes[name_key(person.name)]) for person in people]

    def _fit(self, person: Identity, namesakes: int) -> Fit:
        if person.chosen_key:
            chosen = [person.chosen_key]
            return _one(self._having(chosen, "canvas", "campus", "id") or self._having(chosen, "moodle"))
        if "canvas" in self._kinds and person.values("canvas"):
            return _one(self._having(person.values("canvas"), "canvas"))
        numbered = self._having(person.values("moodle"), "moodle")
        if numbered and not any(self._is_someone_else(person, row) for row in numbered):
            return _one(numbered)
        if found := self._by_shared_key(person):
            return _one(found)
        if numbered:
            return Fit(None, "their number belongs to someone of another name")
        has_own_column = "moodle" in self._kinds and person.values("moodle")
        if has_own_column or not (name_key(person.name) and _KNOWN_BY_NAME & set(person.systems)):
            return _one(set())
        found = self._by_name[name_key(person.name)]
        return Fit(None, "several students have this name") if found and namesakes > 1 else _one(found, by_name=True)

    def _by_shared_key(self, person: Identity) -> set[int]:
        campus, canvas, unstated = person.values("campus"), person.values("canvas"), person.values("id")
        # Canvas's id may equal someone else's student number, so there the names must agree too.
        crossed = self._having(canvas, "campus") | self._having(campus, "canvas")
        return (
            self._having(campus, "campus")
            or self._having(campus + canvas + unstated, "id")
            or self._having(unstated, "campus", "canvas")
            or {row for row in crossed if is_spelt_from(person.name, self._rows[row].name)}
        )

    def _having(self, values: Iterable[str], *kinds: KeyKind) -> set[int]:
        return {row for value in values for kind in kinds for row in self._by_key.get((kind, value.casefold()), ())}

    def _is_someone_else(self, person: Identity, row: int) -> bool:
        """A changed surname is not; and under blind marking there is no name to compare."""
        ours, theirs = name_key(person.name), name_key(self._rows[row].name)
        if not (ours and theirs) or ours == theirs:
            return False
        return not set(ours) & set(theirs) or bool(self._by_name[ours])


def _one(rows: set[int], by_name: bool = False) -> Fit:
    if len(rows) == 1:
        return Fit(min(rows), by_name=by_name)
    return Fit(None, "several rows fit them" if rows else "no row fits them")


def is_spelt_from(name: str, full_name: str) -> bool:
    """Canvas runs a name's words together."""
    return bool(words := name_key(full_name)) and sorted(letters(name)) == sorted("".join(words))


def names_agree(first: str, second: str) -> bool:
    """Say whether two names could be one person's. A changed surname could, and a missing name says nothing."""
    ours, theirs = name_key(first), name_key(second)
    if not (ours and theirs) or set(ours) & set(theirs):
        return True
    return is_spelt_from(first, second) or is_spelt_from(second, first)


def match(people: Sequence[Identity], rows: Sequence[Account], others: Sequence[Identity] = ()) -> list[Fit]:
    """No row is given to two people. Nor does a name get a row that anyone's id fits, even one of the `others`."""
    listing = Listing(rows)
    fits = listing.fits(people)
    by_id = {fit.row for fit in (*fits, *listing.fits(others)) if not fit.by_name}
    fits = [Fit(None, SAME_ROW) if fit.by_name and fit.row in by_id else fit for fit in fits]
    claims = Counter(fit.row for fit in fits)
    return [Fit(None, SAME_ROW) if fit.row is not None and claims[fit.row] > 1 else fit for fit in fits]
