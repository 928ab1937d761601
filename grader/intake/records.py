"""Who handed in what, and when, as a download tells it."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from msgspec import Struct

from grader.intake.stamps import Stamp
from grader.source.files import File

# "campus" is what an institution gives out, and so means the same everywhere: a login, student number or address.
# "id" is a key whose system nobody has stated, such as a folder's name or a plain ID column.
KeyKind: TypeAlias = Literal["canvas", "moodle", "campus", "id"]
CANVAS, ANONYMOUS, MOODLE, BRIGHTSPACE = "Canvas", "Canvas, anonymous", "Moodle", "Brightspace"
FOLDERS, STRAY, ROSTER = "folders", "stray", "roster"
STAFF, LTI, SERVER = "staff", "LTI", "the server"  # STAFF is what was typed in by hand.


class Key(Struct, frozen=True, array_like=True):
    kind: KeyKind
    value: str


class Account(Struct, frozen=True, omit_defaults=True):
    """Someone as one system knows them."""

    system: str
    id: str  # means nothing outside that system
    name: str = ""
    keys: list[Key] = []
    groups: list[str] = []
    shown_as: str = ""  # if people know them by something other than the id
    sections: list[str] = []


@dataclass
class Attempt:
    system: str
    authors: list[Account]
    files: list[File] = field(default_factory=list)
    label: str = ""  # tells it from the same authors' others
    stamp: Stamp | None = None
    sequence: int | None = None  # rises with time, in a system that gives no time
    marked_late: bool = False
    group: str = ""
    flags: list[str] = field(default_factory=list)  # for staff
    sent_as: list[str] = field(default_factory=list)  # its names in the download, by which the LMS takes feedback


@dataclass(frozen=True)
class Download:
    name: str
    kind: str
    attempts: list[Attempt]
    saved: float  # when it was last written to disk
    passed_over: list[str] = field(default_factory=list)  # files that are nobody's work
