"""Reads a roster or an LMS's export as people save them, and finds the people in it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import structs

from grader.course.text import Decoded, read_decoded
from grader.errors import UserError
from grader.intake.records import ROSTER, Account, Key, KeyKind

Meaning = Literal["id", "other_id", "email", "name", "first_name", "last_name", "section", "group", "ignored"]

MAX_TABLE_MB = 50
_MAX_TITLE_ROWS = 30
_DELIMITERS = ",;\t|"

# Headings are listed as `plain_heading` gives them, so "studentnumber" is also "Student No." and "Student #".
_STUDENT_NUMBERS = (
    *("sid", "studentnumber", "studentidnumber", "idnumber", "universityid", "campusid", "emplid", "bannerid"),
    *("matric", "matricnumber", "matriculation", "matriculationnumber", "matrikelnummer"),
    *("regnumber", "registrationnumber", "rollnumber", "enrolmentnumber", "enrollmentnumber"),
)
_OTHER_IDS = ("sisuserid", "sisloginid", "sisid", "login", "loginid", "netid", "uid", "pid", "candidatenumber")
_EMAILS = (
    *("email", "emailaddress", "emailid", "mail", "studentemail", "studentemailaddress"),
    *("universityemail", "campusemail", "schoolemail", "institutionalemail"),
)
# The first of these that a table has is a person's id.
_KEYS: dict[str, KeyKind] = {
    "canvasuserid": "canvas",
    "canvasid": "canvas",
    "id": "id",
    "studentid": "campus",
    "userid": "id",
    **dict.fromkeys((*_STUDENT_NUMBERS, "username", "orgdefinedid"), "campus"),
    "identifier": "moodle",
    **dict.fromkeys((*_OTHER_IDS, *_EMAILS), "campus"),
}
_NAMES: dict[Meaning, tuple[str, ...]] = {
    "name": ("name", "fullname", "student", "studentname", "studentfullname", "candidatename", "displayname"),
    "first_name": ("firstname", "firstnames", "givenname", "givennames", "forename", "forenames", "first"),
    "last_name": ("lastname", "lastnames", "surname", "surnames", "familyname", "familynames", "last"),
}
_GROUPS = ("group", "groups", "groupname", "team", "teamname", "projectgroup", "groupnumber", "teamnumber")
_SECTIONS = (
    *("section", "sections", "sectionname", "sectionnumber", "labsection", "lab", "labgroup"),
    *("tutorial", "tutorialgroup", "seminar", "seminargroup", "recitation", "discussionsection"),
)
_NAME_HEADINGS = {heading for headings in _NAMES.values() for heading in headings}
_IDENTITY = {*_KEYS, *_NAME_HEADINGS}


def letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def plain_heading(heading: str) -> str:
    """Return a heading's letters in lower case, with a final "No." or "#" spelt "number"."""
    return re.sub(r"(no|num|nr|nbr)$", "number", letters(re.sub(r"#\W*$", "number", heading)))


def is_name_heading(heading: str) -> bool:
    """Say whether a column surely holds names. One headed "Student" may hold ids instead."""
    return plain_heading(heading) in _NAME_HEADINGS - {"student"}


def looks_like_data(cell: str) -> bool:
    """Say whether a cell looks like a student number or an email address, rather than a heading."""
    return bool(re.fullmatch(r"#?[A-Za-z]{0,3}\d+[A-Za-z]?|[^\s@]+@\S+", cell.strip()))


@dataclass(frozen=True)
class Columns:
    """What each column of a table says about the person in a row."""

    meanings: list[Meaning]
    key_kinds: dict[int, KeyKind]  # by column, with the id column first and then those that can stand in for it

    @classmethod
    def recognised(cls, header: Sequence[str], from_canvas: bool = False) -> "Columns":
        """Tell the columns' meanings from their headings."""
        headings = [plain_heading(heading) for heading in header]
        kinds = _key_kinds(headings, from_canvas)
        meanings: list[Meaning] = ["section" if heading in _SECTIONS else "ignored" for heading in headings]
        for index in kinds:
            meanings[index] = "email" if headings[index] in _EMAILS else "other_id"
        if kinds:
            meanings[next(iter(kinds))] = "id"
        single: dict[Meaning, tuple[str, ...]] = {**_NAMES, "group": _GROUPS}
        for meaning, choices in single.items():
            if found := [headings.index(choice) for choice in choices if choice in headings]:
                meanings[found[0]] = meaning
        return cls(meanings, kinds)

    @classmethod
    def chosen(cls, header: Sequence[str], meanings: Sequence[Meaning]) -> "Columns":
        """Use the meanings that someone chose. A heading still says which system's ids its column holds."""
        implied = cls.recognised(header).key_kinds
        order = dict.fromkeys([*implied, *range(len(header))])
        kinds: dict[int, KeyKind] = {}
        for meaning in ("id", "other_id", "email"):
            for index in order:
                if meanings[index] == meaning:
                    kind = implied.get(index, "id")
                    kinds[index] = "campus" if kind == "id" and meaning != "id" else kind
        return cls(list(meanings), kinds)

    def account(self, row: Sequence[str]) -> Account:
        """Return the person in a row. Their id is their first key, and is empty if they have none."""
        keys = [key for index, kind in self.key_kinds.items() if (key := _key(kind, row[index]))]
        groups = [group for cell in self._cells(row, "group") for group in _groups(cell)]
        sections = [section for cell in self._cells(row, "section") for section in _sections(cell)]
        id = keys[0].value if keys else ""
        return Account(ROSTER, id, self._name(row), keys, [*dict.fromkeys(groups)], sections=[*dict.fromkeys(sections)])

    def _name(self, row: Sequence[str]) -> str:
        full, first, last = (" ".join(self._cells(row, meaning)).split() for meaning in _NAMES)
        if full and not first:  # Beside "Surname", a column headed "Name" may hold only the given name.
            present = {letters(word) for word in full}
            full += [word for word in last if letters(word) not in present]
        return " ".join(full or first + last)

    def _cells(self, row: Sequence[str], meaning: Meaning) -> list[str]:
        return [cell for cell, its_meaning in zip(row, self.meanings, strict=False) if its_meaning == meaning]


def _key_kinds(headings: list[str], from_canvas: bool) -> dict[int, KeyKind]:
    kinds = dict(_KEYS)
    if "canvasuserid" in headings:  # Canvas's list of groups
        kinds["userid"] = "campus"
    elif from_canvas or "sisuserid" in headings or "sisloginid" in headings:
        kinds["id"] = "canvas"
    return {headings.index(name): kind for name, kind in kinds.items() if name in headings}


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[list[str]]
    delimiter: str
    file: Decoded

    def column(self, *names: str) -> int | None:
        headings = [letters(heading) for heading in self.header]
        return next((headings.index(name) for name in names if name in headings), None)

    def identity_columns(self) -> list[int]:
        return [index for index, heading in enumerate(self.header) if plain_heading(heading) in _IDENTITY]

    def people(self, from_canvas: bool = False) -> list[tuple[Account, list[str]]]:
        """Return each person with their row, for finding students who are already known.

        A row that has only a name gets it as its id, so that it can be looked up. A row such as Canvas's Points
        Possible is no person. To add students to a class, use `roster_file.read_roster` instead.
        """
        columns, found = Columns.recognised(self.header, from_canvas), []
        for row in self.rows:
            person = columns.account(row)
            if person.keys:
                found.append((person, row))
            elif person.name and (not columns.key_kinds or any(row[index].strip() for index in columns.key_kinds)):
                found.append((structs.replace(person, id=person.name), row))
        return found


def is_placeholder(key: str) -> bool:
    """What people type where they have no student number."""
    return bool(re.fullmatch(r"0*|x{2,}|na|none|null|nil|tbd|tba|unknown", letters(key)))


def whole_number(cell: str) -> str:
    """pandas writes the id 12 as 12.0, in a column that has a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def id_text(cell: str) -> str:
    """Return the id in a cell, without Brightspace's leading # or the ="007" that keeps zeros in Excel."""
    return whole_number(re.sub(r'^="(.*)"$', r"\1", cell.strip()).removeprefix("#"))


def _key(kind: KeyKind, cell: str) -> Key | None:
    value = id_text(cell)
    if kind == "moodle":
        number = re.fullmatch(r"\D+ (\d+)", value)  # "Participant 7731", in any language
        kind, value = ("moodle", number[1]) if number else ("id", value)
    return Key(kind, value) if value and not (kind == "campus" and is_placeholder(value)) else None


def _groups(cell: str) -> list[str]:
    """Moodle lists several with commas, which a group's own name may also hold."""
    return list(dict.fromkeys(name.strip() for name in (cell, *re.split(r"[,;]", cell)) if name.strip()))


def _sections(cell: str) -> list[str]:
    """Canvas lists several as a sentence does."""
    return list(
        dict.fromkeys(filter(None, (" ".join(name.split()) for name in (cell, *re.split(r"[,;]| and ", cell)))))
    )


def sections_in_words(sections: Sequence[str]) -> str:
    """Name all of someone's sections, but for those that are only the parts of another's name."""
    parts = {part for name in sections for part in _sections(name)[1:]}
    return "; ".join(name for name in sections if name not in parts)


class Row(NamedTuple):
    """A row of a table, with the lines of the file that it takes up, counted from 1."""

    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A file split into cells. The rows are those below the header, and are at least as long as it."""

    header: Row
    rows: list[Row]
    delimiter: str
    file: Decoded

    def overflows(self, row: Row) -> bool:
        """Say whether a row has text to the right of the last column."""
        return any(cell.strip() for cell in row.cells[len(self.header.cells) :])


def read_table(path: Path) -> Table:
    """Split a file into its likeliest header and the rows below it, even if no heading is recognised."""
    if path.is_file() and path.stat().st_size > MAX_TABLE_MB * 2**20:
        raise UserError(f"{path} is larger than {MAX_TABLE_MB} MB, so it was not read.")
    file = read_decoded(path)
    if "\0" in file.text:
        raise UserError(f"{path} is not a text table. In your spreadsheet, save it as CSV.")
    try:
        tops = {delimiter: list(islice(_rows(file.text, delimiter), _MAX_TITLE_ROWS)) for delimiter in _DELIMITERS}
        if not all(tops.values()):
            raise UserError(f"{path} is empty.")
        delimiter, header = _recognised_header(tops) or _likeliest_header(tops)
        rows = [
            row._replace(cells=row.cells + [""] * (len(header.cells) - len(row.cells)))
            for row in _rows(file.text, delimiter)
            if row.first_line > header.first_line and row.cells != header.cells
        ]
    except csv.Error as error:
        raise UserError(f"{path} is not a table that can be read: {error}.") from error
    return Table(header, rows, delimiter, file)


def read_sheet(path: Path) -> Sheet:
    """Read an LMS's export or a sheet of marks, which must have a recognised heading and no broken row."""
    table = read_table(path)
    if not _known_headings(table.header):
        raise UserError(
            f"{path} has no header row that says who is who. It needs a column such as ID, Username, Email or Name."
        )
    for row in table.rows:
        if table.overflows(row):
            raise UserError(
                f"{path}: the row that starts {row.cells[0]!r} has more cells than the header. Is a quote missing?"
            )
    return Sheet(path, table.header.cells, [row.cells for row in table.rows], table.delimiter, table.file)


def _recognised_header(tops: dict[str, list[Row]]) -> tuple[str, Row] | None:
    """Return the delimiter and the row that give the most known headings. `tops` has each delimiter's first rows."""

    def rank(candidate: tuple[str, Row]) -> tuple[int, bool, int, int]:
        _, row = candidate
        return _known_headings(row), not any(map(looks_like_data, row.cells)), _filled(row), -row.first_line

    candidates = [(delimiter, row) for delimiter, rows in tops.items() for row in rows if _known_headings(row)]
    return max(candidates, key=rank, default=None)


def _likeliest_header(tops: dict[str, list[Row]]) -> tuple[str, Row]:
    """Return the delimiter that splits the rows most evenly, and the first row that is too full to be a title."""

    def evenness(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row.cells) for row in tops[delimiter] if len(row.cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    delimiter = max(tops, key=evenness)
    fullest = max(map(_filled, tops[delimiter]))
    return delimiter, next(row for row in tops[delimiter] if 2 * _filled(row) > fullest)


def _known_headings(row: Row) -> int:
    known = [heading for heading in map(plain_heading, row.cells) if heading in _IDENTITY]
    if known == ["student"] and any(map(looks_like_data, row.cells)):  # It is a person's role, and no heading.
        return 0
    return len(known)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader, first_line = csv.reader(io.StringIO(text), delimiter=delimiter), 1
    for cells in reader:
        if letters("".join(cells)):
            yield Row(first_line, reader.line_num, cells)
        first_line = reader.line_num + 1
