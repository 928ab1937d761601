"""Canvas: its download of submissions, and the file that its gradebook imports."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from grader.course.text import Decoded
from grader.errors import UserError
from grader.intake.identity import Identity
from grader.intake.layouts import by_name
from grader.intake.records import ANONYMOUS, CANVAS, Account, Attempt, Key
from grader.intake.tables import Sheet, letters
from grader.platforms.uploads import Lms, Returns, Upload, choose_item, require_column, zipped
from grader.source.files import File

_REST = r"_(?:(?P<file>[1-9]\d{0,17})_(?P<own>.+)|(?P<typed>(?:text|link)\.html))"
_ANONYMOUS = re.compile(r"(?i)(?P<late>late_)?anon_(?P<id>[a-z0-9]+)" + _REST)
# The user's id is the first number that stands alone. All after the file's id is the student's own choice.
_NAMED = re.compile(r"(?P<name>.*?)(?P<late>_LATE|_late)?_(?P<id>\d+)" + _REST)
_FEEDBACK_KINDS = ".html", ".zip", ".ipynb", ".txt", ".md", ".py"  # the easiest to read first
# Canvas needs them in this order.
_IDENTITY = (
    "student",
    "lastname",
    "firstname",
    "id",
    "sisuserid",
    "sisloginid",
    "integrationid",
    "rootaccount",
    "section",
)


def read_download(files: list[File]) -> tuple[list[Attempt], list[File]]:
    names = {file.path.parts[0]: found for file in files if (found := _NAMED.fullmatch(file.path.parts[0]))}
    # One id under several names is a number in names that people chose, such as a year.
    holders = Counter(id for id, _ in {(found["id"], found["name"]) for found in names.values()})

    def parse(name: str) -> tuple[Attempt, str] | None:
        if found := _ANONYMOUS.fullmatch(name):
            author = Account(ANONYMOUS, found["id"])
        elif (found := names.get(name)) and holders[found["id"]] == 1 and not found["id"].startswith("0"):
            author = Account(CANVAS, found["id"], found["name"], [Key("canvas", found["id"])])
        else:
            return None
        sequence = int(found["file"]) if found["file"] else None
        attempt = Attempt(author.system, [author], sequence=sequence, marked_late=bool(found["late"]))
        return attempt, found["own"] or found["typed"]

    attempts, others = by_name(files, parse)
    for attempt in attempts:
        attempt.label = f"Canvas's file {attempt.sequence}" if attempt.sequence else "the text typed into Canvas"
    is_flat = any(not file.path.parent.parts and parse(file.path.name) for file in files)
    return (attempts, others) if is_flat else ([], files)


def _plan(sheet: Sheet, wanted: str | None, title: str) -> Upload:
    require_column(sheet, "ID", "id")
    require_column(sheet, "Section", "section")
    items = {
        n: found[1] for n, text in enumerate(sheet.header) if (found := re.fullmatch(r"(.*) \(\d+\)", text.strip()))
    }
    column = choose_item(sheet, items, wanted, title, may_be_new=True)
    kept = [index for name in _IDENTITY if (index := sheet.column(name)) is not None]
    if column is None:
        heading = wanted or title
        if re.search(r"(?i)(current|final) (score|points|grade)", heading):
            raise UserError(f"Canvas silently drops a column called {heading!r}. Choose another name with --column.")
        return Upload(kept, heading, excused="EX", points_row=True, from_canvas=True)
    possible = [row[column] for row in sheet.rows if "pointspossible" in map(letters, row)]
    return Upload(kept, sheet.header[column], "".join(possible[:1]), "EX", column, points_row=True, from_canvas=True)


def _sheet_of(people: Sequence[Identity]) -> Sheet | None:
    """Canvas matches on the id that its download carries, so it needs no export."""
    # A roster's plain ID column holds Canvas's ids if those who handed in were found by it.
    ids_are_canvas = any(set(person.values("canvas")) & set(person.values("id")) for person in people)
    rows = {}
    for person in people:
        stated = [person.chosen_key] if ANONYMOUS in person.systems else []
        ids = person.values("canvas") + stated + (person.values("id") if ids_are_canvas and person.on_roster else [])
        for id in [id for id in ids if id.isdecimal() and (id in person.values("canvas") or person.name or stated)][:1]:
            rows[id] = [person.name or person.id, id, ""]
    if not rows and not any(ANONYMOUS in person.systems for person in people):
        return None
    header, file = ["Student", "ID", "Section"], Decoded("", "utf_8", False)
    return Sheet(Path("the Canvas download"), header, list(rows.values()), ",", file)


def _feedback_name(names: Sequence[str]) -> str | None:
    """Canvas gives the student our file under the name of their own, so it must be of a kind that we can write."""
    files = [
        name for name in names if (found := _ANONYMOUS.fullmatch(name) or _NAMED.fullmatch(name)) and found["file"]
    ]
    return next((name for suffix in _FEEDBACK_KINDS for name in files if name.casefold().endswith(suffix)), None)


def _feedback_file(name: str, page: Callable[[], str], text: Callable[[], str]) -> bytes:
    match PurePosixPath(name).suffix.casefold():
        case ".html":
            return page().encode()
        case ".zip":
            return zipped({"feedback.html": page().encode()})
        case ".py":
            return "".join(f"# {line}\n" for line in text().splitlines()).encode()
        case ".ipynb":
            cell = {"cell_type": "markdown", "metadata": {}, "source": textwrap.indent(text(), "    ")}
            return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()
        case ".md":
            return textwrap.indent(text(), "    ").encode()
    return text().encode()


GRADEBOOK = Lms(_plan, "Grades → Export", "Grades → Import", _sheet_of)
FEEDBACK = Returns(
    (CANVAS, ANONYMOUS),
    _feedback_name,
    f"Canvas returns feedback only in place of a file of theirs, and none ends in {', '.join(_FEEDBACK_KINDS)}",
    _feedback_file,
    "the assignment → Re-Upload Submissions",
)
