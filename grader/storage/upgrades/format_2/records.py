"""The records that format 2 packed into its tables, with the fields that an upgrade needs."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.intake.stamps import Stamp
from grader.results import Place
from grader.source.records import Handed

FROM_FORMAT_1 = "format 1"  # begins the fingerprint of an attempt that was carried over from that format


class Student(Struct, frozen=True):
    """One student, with all the accounts that were found to be theirs."""

    id: str
    accounts: list[int]  # The first gave them their id.
    name: str = ""
    aliases: list[str] = []
    doubt: str = ""


class Origin(Struct, frozen=True):
    """Where an attempt came from, and the evidence of when."""

    system: str
    label: str
    taken_in: datetime
    stamp: Stamp | None = None
    sequence: int | None = None
    marked_late: bool = False
    group: str = ""
    authors: int = 1
    flags: list[str] = []
    sent_as: list[str] = []


class Contents(Struct, frozen=True):
    """What was read from an attempt's files for one lesson."""

    source: str | None
    helpers: dict[str, str]
    handed: Handed
    answers: dict[str, str] = {}


class Decision(Struct, frozen=True):
    """An adjustment, a mark for a written answer, or the clearing of earlier adjustments."""

    kind: Literal["override", "bonus", "excuse", "extend", "submitted", "accept", "match", "same", "mark", "clear"]
    reason: str  # For a mark, this is the comment that the student sees.
    made: datetime
    author: str = ""
    lesson: str | None = None  # None is the student as a whole, or for an override the total.
    question: str | None = None
    score: float | None = None
    out_of: float | None = None
    time: datetime | None = None
    days: float | None = None
    key: str | None = None
    account: int | None = None  # that is the same person
    attempt: int | None = None  # that a time or an extension was given for
    saw: dict[str, str] = {}  # by lesson, a hash of the work that staff saw
    flags: list[str] | None = None  # those that were accepted; None is all of them
    section: str | None = None
    above_maximum: bool = False
    answer: str = ""  # a hash of the answer that was marked
    items: list[str] = []
    from_full: bool = False


class RubricItem(Struct, frozen=True):
    """An item of a question's rubric."""

    question: str
    key: str
    text: str
    points: float
    made: datetime
    author: str = ""
    seed: float | None = None
    retired: bool = False


class MistakeRuling(Struct, frozen=True):
    """A comment or credit for everyone who made one named mistake."""

    function: str
    mistake: str
    comment: str
    credit: float
    author: str
    made: datetime


class LineComment(Struct, frozen=True):
    """A comment on a line of code. A later one with the same key takes its place, and one with no text withdraws it."""

    key: str
    at: Place
    code: str  # a hash of the module
    quoted: str
    text: str
    author: str
    made: datetime


class Reply(Struct, frozen=True):
    """What staff answered to a regrade request."""

    text: str
    author: str
    made: datetime


class RegradeRequest(Struct, frozen=True):
    """A student's request. It was stored again, under the same key, when it got its reply."""

    key: str
    item: str
    score: float
    text: str
    made: datetime
    reply: Reply | None = None


class Move(Struct, frozen=True):
    """A mark that moved, or a change in who a student is."""

    student: str
    what: str
    made: datetime
