"""Reads a class roster. Each row becomes a person or is reported with its cause, and a name never becomes an id."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from msgspec import structs

from grader.errors import UserError
from grader.intake.records import ROSTER, Account, Key
from grader.intake.tables import (
    Columns,
    Meaning,
    Row,
    Table,
    id_text,
    is_name_heading,
    is_placeholder,
    letters,
    looks_like_data,
    read_table,
)

__all__ = ["MAX_ID_LENGTH", "MAX_PEOPLE", "Meaning", "Roster", "read_roster"]

MAX_PEOPLE = 20_000
MAX_ID_LENGTH = 200
_SAMPLE_ROWS = 3
_CANVAS_TEST_STUDENT = "Student, Test"
_CANVAS_NOTES = {"pointspossible", "manualposting", "automaticposting", "muted"}
_SUMMARIES = {"total", "totals", "grandtotal", "subtotal", "count", "average"}
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+E\+?|E\+)\d+", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"(REF|VALUE|NUM|DIV/0)!|NAME\?")  # `id_text` has removed the leading #.


@dataclass(frozen=True)
class Roster:
    """A roster file as it was understood, with what a preview needs to show."""

    name: str  # the file's name
    header: list[str]
    meanings: list[Meaning]  # one for each column: as given, else as recognised
    sample: list[list[str]]  # the first three data rows, for a preview
    people: list[Account]  # empty if there is a problem
    bad_rows: list[str]  # a sentence for each row that is not in `people`, with its line number and cause
    problem: str  # a sentence if the roster cannot be used with these meanings, and otherwise empty


@dataclass
class _Entry:
    """One row on its way to becoming a person."""

    row: Row
    person: Account
    has_own_id: bool  # False if the id column is empty, so that another key stands in
    fault: str  # why the row is left out, as the end of a sentence that starts "Line 7"


def read_roster(path: Path, meanings: Sequence[Meaning] | None = None) -> Roster:
    """Read a roster, with the given meaning for each column or else with those that its headings imply.

    Raises UserError if the file is no table, or if `meanings` does not fit its columns.
    """
    table = read_table(path)
    header = table.header.cells
    if meanings is None:
        columns = Columns.recognised(header)
    elif len(meanings) != len(header):
        raise UserError(f"{path.name} has {len(header)} columns, but meanings were chosen for {len(meanings)}.")
    elif unknown := [meaning for meaning in meanings if meaning not in get_args(Meaning)]:
        raise UserError(f"A column cannot mean {unknown[0]!r}. Choose from: {', '.join(get_args(Meaning))}.")
    else:
        columns = Columns.chosen(header, meanings)
    rows = [row for row in table.rows if not _is_canvas_note(row, columns)]
    sample = [row.cells[: len(header)] for row in rows[:_SAMPLE_ROWS]]
    if problem := _problem_with_columns(path.name, header, columns.meanings):
        return Roster(path.name, header, columns.meanings, sample, [], [], problem)

    entries = _read_entries(table, rows, columns)
    _join_rows_without_ids(entries)
    _refuse_conflicts(entries)
    _remove_shared_keys(entries)
    people = [_merged(repeats) for repeats in _by_id(entries)]
    bad_rows = [f"Line {entry.row.first_line} {entry.fault}" for entry in entries if entry.fault]
    if any(looks_like_data(header[index]) for index in columns.key_kinds):
        advice = "was read as the headings, but it looks like a student. Add a row of headings above it."
        bad_rows.insert(0, f"Line {table.header.first_line} {advice}")
    if not people:
        problem = f"{path.name} lists nobody with a usable id."
    elif len(people) > MAX_PEOPLE:
        problem = f"{path.name} lists {len(people):,} people, but a roster may have at most {MAX_PEOPLE:,}."
        people = []
    return Roster(path.name, header, columns.meanings, sample, people, bad_rows, problem)


def _is_canvas_note(row: Row, columns: Columns) -> bool:
    """Say whether this is a row about assignments that Canvas puts above the students, or its own test student."""
    if "canvas" in columns.key_kinds.values() and _CANVAS_TEST_STUDENT in row.cells:
        return True
    has_key = any(row.cells[index].strip() for index in columns.key_kinds)
    return not has_key and any(letters(cell) in _CANVAS_NOTES for cell in row.cells)


def _problem_with_columns(name: str, header: list[str], meanings: list[Meaning]) -> str:
    chosen = [heading for heading, meaning in zip(header, meanings, strict=True) if meaning == "id"]
    if not chosen and any(map(looks_like_data, header)):
        return f"{name} has no header row. Add one that names its columns, such as Student ID and Name."
    if not chosen:
        return f"{name} has no id column. It needs one such as Student ID, Username or Email, because names can repeat."
    if len(chosen) > 1:
        return f"Only one column of {name} can be the id, but {' and '.join(map(repr, chosen))} were chosen."
    if is_name_heading(chosen[0]):
        return f"The column {chosen[0]!r} of {name} cannot be the id, because two students can have the same name."
    return ""


def _read_entries(table: Table, rows: list[Row], columns: Columns) -> list[_Entry]:
    lines, id_column, entries = table.file.text.split("\n"), columns.meanings.index("id"), []
    for row in rows:
        person = columns.account(row.cells)
        keys = [key for key in person.keys if not _fault_in_id(key.value)]
        has_own_id = bool(row.cells[id_column].strip().removeprefix("#"))
        if _has_unclosed_quote(row, lines, table.delimiter):
            fault = f"has a quote that is not closed, so everything from there to line {row.last_line} was left out."
        elif table.overflows(row):
            fault = f"has more cells than the header. Put quotes around any cell that contains {table.delimiter!r}."
        elif _is_footer(row, columns):
            fault = f"looks like a note or a total, and not a student: {_quoted(' '.join(row.cells).strip())}."
        elif has_own_id:
            fault = _about(person, _fault_in_id(id_text(row.cells[id_column])))
        elif not keys:
            fault = _about(person, _fault_in_id(person.id) if person.keys else "has no id or email address.")
        else:
            fault = ""
        entries.append(
            _Entry(row, structs.replace(person, id=keys[0].value if keys else "", keys=keys), has_own_id, fault)
        )
    return entries


def _has_unclosed_quote(row: Row, lines: list[str], delimiter: str) -> bool:
    """Say whether a cell has swallowed the lines below it. A cell in proper quotes may also span lines."""
    if any("\n" in cell for cell in row.cells):
        try:
            list(csv.reader(lines[row.first_line - 1 : row.last_line], delimiter=delimiter, strict=True))
        except csv.Error:
            return True
    return False


def _is_footer(row: Row, columns: Columns) -> bool:
    """Say whether a row is a report's total, or a lone remark such as "Printed on 4 March" in a column of ids."""
    (index, first), *others = [(index, cell) for index, cell in enumerate(row.cells) if cell.strip()]
    if letters(first) in _SUMMARIES and not any(letters(cell).isalpha() or "@" in cell for _, cell in others):
        return True
    # Moodle's ids are two words: "Participant 7731".
    is_remark = columns.key_kinds.get(index) not in (None, "moodle") and re.search(r"[^\W\d]{2}:?\s+\S", first)
    return bool(is_remark) and not others


def _fault_in_id(id: str) -> str:
    """Return why this cannot be an id, or nothing if it can."""
    if len(id) > MAX_ID_LENGTH:
        return f"has an id of {len(id):,} characters, but an id may have at most {MAX_ID_LENGTH}."
    if is_placeholder(id):
        return f"has the placeholder {id!r} in place of an id."
    if _SCIENTIFIC_NOTATION.fullmatch(id):
        return f"has the id {id!r}, which a spreadsheet has rounded. Export the roster again, with the ids as text."
    if _FORMULA_ERROR.fullmatch(id):
        return f"has the spreadsheet error #{id} in place of an id."
    if not id.isprintable():
        return f"has the id {id!r}, which contains a control character or another invisible one."
    return ""


def _join_rows_without_ids(entries: list[_Entry]) -> None:
    """Give a row with no id the id from another row that has the same name and one of the same keys."""
    ids: dict[tuple[Key, str], dict[str, str]] = defaultdict(dict)
    for entry in entries:
        if entry.has_own_id and not entry.fault:
            for key in entry.person.keys:
                ids[_folded_key(key), _folded(entry.person.name)][_folded(entry.person.id)] = entry.person.id
    for entry in entries:
        if not (entry.has_own_id or entry.fault):
            matches = [ids[_folded_key(key), _folded(entry.person.name)] for key in entry.person.keys]
            found = {folded: id for match in matches if len(match) == 1 for folded, id in match.items()}
            if len(found) == 1:
                entry.person, entry.has_own_id = structs.replace(entry.person, id=found.popitem()[1]), True


def _refuse_conflicts(entries: list[_Entry]) -> None:
    """Leave out every row of an id that has several names, because nothing says which of them is right."""
    for repeats in _by_id(entries):
        named = {_folded(entry.person.name): entry for entry in repeats if entry.person.name}
        if len(named) > 1:
            for entry in repeats:
                other = next(each for name, each in named.items() if name != _folded(entry.person.name))
                clash = f"which line {other.row.first_line} gives to {_quoted(other.person.name)}"
                entry.fault = _about(entry.person, f"has the id {entry.person.id!r}, {clash}.")


def _remove_shared_keys(entries: list[_Entry]) -> None:
    """Take away each key that several people have, so that one person's work is never matched to another."""
    ids: dict[Key, set[str]] = defaultdict(set)
    names: dict[Key, set[str]] = defaultdict(set)
    for entry in entries:
        for key in map(_folded_key, entry.person.keys):
            if not entry.fault:
                ids[key].add(_folded(entry.person.id))
            if entry.person.name:  # A row that is left out is still a person who has this key.
                names[key].add(_folded(entry.person.name))
    shared = {key for holders in (ids, names) for key, found in holders.items() if len(found) > 1}
    for entry in entries:
        person = entry.person
        if entry.fault:
            continue
        if not entry.has_own_id and _folded_key(person.keys[0]) in shared:
            entry.fault = _about(person, f"has no id, and shares {person.id!r} with someone else.")
        keys = [key for key in person.keys if key.value == person.id or _folded_key(key) not in shared]
        entry.person = structs.replace(person, keys=keys)


def _by_id(entries: list[_Entry]) -> list[list[_Entry]]:
    """Group the rows that have no fault by their id, whatever its letter case."""
    groups: dict[str, list[_Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.fault:
            groups[_folded(entry.person.id)].append(entry)
    return list(groups.values())


def _merged(repeats: list[_Entry]) -> Account:
    """Return one person with the keys, groups and sections of all their rows."""
    rows = [entry.person for entry in repeats]
    keys: dict[Key, Key] = {}
    for person in rows:
        for key in person.keys:
            keys.setdefault(_folded_key(key), key)
    return Account(
        ROSTER,
        rows[0].id,
        next((person.name for person in rows if person.name), ""),
        list(keys.values()),
        list(dict.fromkeys(group for person in rows for group in person.groups)),
        sections=list(dict.fromkeys(section for person in rows for section in person.sections)),
    )


def _about(person: Account, fault: str) -> str:
    return f"({_shortened(person.name)}) {fault}" if fault and person.name else fault


def _quoted(text: str) -> str:
    return repr(_shortened(text))


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:80]}…"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def _folded_key(key: Key) -> Key:
    return Key(key.kind, _folded(key.value))
