"""Connects Django to one gradebook's database, and says in plain words what goes wrong with it."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from django import db
from django.db import transaction

from grader.errors import UserError, needs_extra
from grader.gradebook.packing import Damaged

T = TypeVar("T")
FILE = "gradebook.sqlite"
_WRITER = threading.RLock()
_writers: list[None] = []  # one for each transaction that is open or waiting. Threads can share a list safely.
_RESTORE = (
    "It is damaged, and nothing was changed in it. Restore a backup; or move it away and grade the downloads again, "
    "which loses the adjustments that grades.csv lists."
)
_UNHARMED = "What was saved before is unharmed."
_ADVICE = {
    **dict.fromkeys([sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR], f"Is the disk full? {_UNHARMED}"),
    **dict.fromkeys([sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN], f"Is the folder read-only? {_UNHARMED}"),
    **dict.fromkeys([sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR], _RESTORE),
    sqlite3.SQLITE_BUSY: f"Is another program using it? {_UNHARMED}",
}


@dataclass(frozen=True)
class Location:
    folder: Path  # for the reports, and for the database unless there is a URL
    url: str | None = None

    @property
    def file(self) -> Path:
        return self.folder / FILE

    def __str__(self) -> str:
        return "the gradebook in the --database" if self.url else str(self.file)  # A URL may hold a password.


def database_settings(location: Location) -> dict[str, Any]:
    if not location.url:
        options = {"timeout": 120, "transaction_mode": "IMMEDIATE"}
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(location.file.resolve()), "OPTIONS": options}
    with needs_extra("postgres"):
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict
    try:
        parts = conninfo_to_dict(location.url) if location.url.startswith(("postgresql://", "postgres://")) else {}
    except ProgrammingError:
        parts = {}
    if not parts.get("dbname"):
        raise UserError("--database should be written like postgresql://USER@HOST/NAME.")
    return {"ENGINE": "django.db.backends.postgresql", "NAME": parts.pop("dbname"), "OPTIONS": parts}


@contextmanager
def connect(location: Location) -> Iterator[None]:
    """Point Django at this gradebook for the length of the block. A process has one open at a time."""
    alias = db.DEFAULT_DB_ALIAS
    db.connections.settings[alias] = db.connections.configure_settings({alias: database_settings(location)})[alias]
    db.connections[alias] = db.connections.create_connection(alias)
    try:
        yield
    except Damaged as error:
        raise UserError(f"Cannot use {location}: {error}. {_RESTORE}") from error
    except (db.Error, sqlite3.Error) as error:
        raise UserError(f"Cannot use {location}: {str(error).strip()}. {_advice(error)}".strip()) from error
    finally:
        db.connections.close_all()


def is_out_of_reach(error: BaseException) -> bool:
    """Say whether the database server is down or refuses us, which is no fault of this machine's disk."""
    if db.connection.vendor != "postgresql" or not isinstance(error, db.OperationalError | db.InterfaceError):
        return False
    # A lost connection has no state. Class 08 is "connection exception", and 57P a server that is stopping or starting.
    state = getattr(error.__cause__, "sqlstate", None)
    return state is None or state.startswith(("08", "57P", "53300"))


def _advice(error: BaseException) -> str:
    if is_out_of_reach(error):
        return "Is PostgreSQL running, and is the address right?"
    return _ADVICE.get(getattr(error.__cause__ or error, "sqlite_errorcode", 0) & 0xFF, "")


@contextmanager
def atomic() -> Iterator[None]:
    """Run a transaction. This process's writers queue, since SQLite would have them poll, some for seconds."""
    _writers.append(None)
    try:
        with _WRITER if db.connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
            yield
    finally:
        _writers.pop()


def is_being_written() -> bool:
    """Say whether any thread of this process is writing, or waiting to. Work that can wait then gives way."""
    return bool(_writers)


def batches(items: Sequence[T], size: int = 200) -> Iterator[Sequence[T]]:
    """Split a long list, so that no query has too many parameters and a large class is never all in memory."""
    return (items[start : start + size] for start in range(0, len(items), size))
