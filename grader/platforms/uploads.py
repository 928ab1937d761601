"""What the files that LMSs import have in common: identity columns, and the one column that is ours."""

import io
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from grader.errors import UserError
from grader.intake.identity import Identity
from grader.intake.tables import Sheet, letters


@dataclass(frozen=True)
class Upload:
    kept: list[int]  # the export's columns that are copied
    heading: str
    points: str | None = None  # what the LMS's item is out of, as written; None for an item that is new
    excused: str | None = None  # how the LMS writes an excusal, if it can
    column: int | None = None  # where the export has this item's present grades
    points_row: bool = False
    ending: dict[str, str] = field(default_factory=dict)  # further columns, the same in every row
    from_canvas: bool = False  # its ID column holds Canvas's ids
    quote_all: bool = False
    capped: str = ""  # why a mark cannot pass the maximum, if it cannot
    above_maximum: str = ""  # what to know about one that does
    comments: int | None = None  # the export's column for comments, which are HTML


def points_of(upload: Upload) -> float | None:
    if upload.points is None:
        return None
    found = re.fullmatch(r"\d+(?:[.,]\d{1,2})?", upload.points.strip())
    if not (found and (points := float(found[0].replace(",", ".")))):
        raise UserError(f"The export does not say clearly what {upload.heading!r} is out of. Give that with --points.")
    return points


def choose_item(sheet: Sheet, items: dict[int, str], wanted: str | None, title: str, may_be_new: bool) -> int | None:
    """The grade item's column. `items` are the candidates' plain names; None means a new item."""
    asked = letters(wanted or title)
    found = [index for index, name in items.items() if asked in (letters(name), letters(sheet.header[index]))]
    if len(found) == 1:
        return found[0]
    if not found and may_be_new and (wanted or not items):
        return None
    if not (wanted or may_be_new) and len(items) == 1:
        return next(iter(items))
    listed = "".join(f"\n  {sheet.header[index]}" for index in found or items)
    if not listed:
        raise UserError(f"{sheet.path} has no grade column. Create the item in the LMS first, then export again.")
    or_new = ", or name a new one" if may_be_new else ""
    raise UserError(f"Say with --column which item gets the marks{or_new}:{listed}")


def require_column(sheet: Sheet, what: str, *names: str) -> int:
    index = sheet.column(*names)
    if index is None:
        raise UserError(f"{sheet.path} has no {what} column. Is it the right export, and in English?")
    return index


@dataclass(frozen=True)
class Lms:
    plan: Callable[[Sheet, str | None, str], Upload]  # from its export, the column asked for, and our title
    get_it: str  # where its export is found
    send_it: str
    # Stands in for its export, if the download says enough.
    sheet_of: Callable[[Sequence[Identity]], Sheet | None] = lambda people: None


@dataclass(frozen=True)
class Returns:
    """How an LMS takes a zip of feedback."""

    systems: tuple[str, ...]
    name_for: Callable[[Sequence[str]], str | None]  # from an attempt's names in the download
    nameless: str  # why there may be none
    contents: Callable[[str, Callable[[], str], Callable[[], str]], bytes]  # from that name, and the page or its text
    send_it: str


def zipped(files: Mapping[str, bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
