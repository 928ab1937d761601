"""Reads format 2's tables from a SQLite file."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from grader.gradebook.packing import Damaged

T = TypeVar("T")
APP_LABELS = ["gradebook", "server", "lti"]
SESSIONS = "django_session"  # It is Django's own table, and has not changed.
# Each with the columns that an upgrade reads.
GRADEBOOK_TABLES = {
    "settings": "name, value",
    "gradebook_account": "id, record, listed, enrolled",
    "gradebook_student": "id, record",
    "gradebook_blob": "digest, data",
    "gradebook_attempt": "id, fingerprint, arrival, saved, record, files",
    "gradebook_authorship": "id, attempt_id, account_id",
    "gradebook_version": "id, authorship_id, lesson, record, result",
    "gradebook_result": "key, libraries, record",
    "gradebook_decision": "id, account_id, record",
    "gradebook_entry": "id, kind, lesson, account_id, record",
    "gradebook_move": "id, record",
}
TABLES = [
    *GRADEBOOK_TABLES,
    *(f"server_{name}" for name in ("member", "secret", "schedule", "draft", "snapshot", "progress")),
    *(f"lti_{name}" for name in ("platform", "lmscourse", "lmsuser", "enrolment", "launch", "column", "delivery")),
]
_TIMES = {"made", "last_login", "opens", "saved", "checked", "expire_date", "handed_in", "stamped", "retry_at"}


def decoded(data: Any, kind: type[T]) -> T:
    """Read a value that was stored as plain JSON."""
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
        raise Damaged(f"a record cannot be read: {error}") from error


class OldTables:
    """The tables of one old gradebook."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._apps = {name.partition("_")[0] for (name,) in names if name in TABLES}

    def setting(self, name: str, kind: type[T]) -> T | None:
        """Return a setting, or None if it was never set. Format 1 has this table too."""
        row = self.database.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return decoded(row[0], kind) if row else None

    def rows(self, name: str) -> Iterator[Any]:
        """Read one of `GRADEBOOK_TABLES`, named without its prefix, in the order of its first column."""
        table = f"gradebook_{name}"
        return self.database.execute(f"SELECT {GRADEBOOK_TABLES[table]} FROM {table} ORDER BY 1")

    def server_rows(self, table: str) -> Iterator[dict[str, Any]]:
        """Read one of the server's tables, by column. A gradebook that was never served has none of them."""
        if ("lti" if table.startswith("lti_") else "server") not in self._apps:
            return
        found = self.database.execute(f"SELECT * FROM {table}")
        names = [column[0] for column in found.description]
        for row in found:
            yield {name: _time(value) if name in _TIMES else value for name, value in zip(names, row, strict=True)}


def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text).replace(tzinfo=UTC)
    except (TypeError, ValueError) as error:
        raise Damaged(f"{text!r} is no time") from error
