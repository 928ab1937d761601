"""Checks, locks and replaces SQLite's files. One is more than its main file: a journal may lie beside it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.packing import Damaged

_MAGIC = b"SQLite format 3\0"
_JOURNALS = "-wal", "-journal"


def stated_format(file: Path) -> int | None:
    """Read `user_version` from a file's header, or return None if there is no SQLite file.

    Connecting instead, while another run replaces the file, could pair the old file with the new one's journal.
    """
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        header = opened.read(64)
    return int.from_bytes(header[60:], "big") if header.startswith(_MAGIC) else None


def open_existing(file: Path, timeout: float = 120) -> sqlite3.Connection:
    """Connect to a file without Django, and never create it."""
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode=rw", uri=True, timeout=timeout, isolation_level=None)


def open_alone(file: Path) -> sqlite3.Connection:
    """Connect, and keep every other program out until the connection is closed. Refuse if one is using the file."""
    database = open_existing(file, timeout=1)
    try:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")  # A server's idle connection is enough to stop this.
        database.execute("COMMIT")
    except sqlite3.Error as error:
        database.close()
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise UserError(f"Another program is using {file}, perhaps an older attnlab's server. Stop it.") from error
        raise
    return database


def require_sound(database: sqlite3.Connection) -> None:
    """Raise `Damaged` unless the file's structure is whole, and every row that is referred to is there."""
    if (found := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise Damaged(f"SQLite finds a fault in it ({found.splitlines()[-1]})")
    if broken := database.execute("PRAGMA foreign_key_check").fetchone():
        raise Damaged(f"it has lost a row of {broken[2]}")


def copy_database(source: Path, target: Path) -> None:
    """Write a database as it is at one moment into a single new file, even while others are writing to it."""
    with closing(open_existing(source)) as database:
        database.execute("VACUUM INTO ?", [str(target.resolve())])


def unused_name(path: Path) -> Path:
    """Return the path, with a number added to its name if a file or a journal has that name already."""
    name, number = path, 1
    while any(_beside(name, ending).exists() for ending in ("", *_JOURNALS)):
        number += 1
        name = path.with_stem(f"{path.stem}-{number}")
    return name


def move_whole(source: Path, target: Path) -> None:
    """Rename a file once it is on the disk, so that not even a power cut leaves part of it under the new name."""
    with source.open("rb+") as written:
        os.fsync(written.fileno())
    source.replace(target)


def put_in_place(new: Path, file: Path, stem_for_old: str) -> Path | None:
    """Give a closed database the name `file`. One that had the name is kept, and the result is where."""
    file = file.resolve()  # If it is a link, SQLite keeps the journal beside the file that it leads to.
    kept, is_replaced = unused_name(file.with_name(f"{stem_for_old}.sqlite")), file.exists()
    if is_replaced:
        shutil.copymode(file, new)
        try:
            os.link(file, kept)  # Unlike renaming, this leaves no moment at which there is no gradebook.
        except OSError:
            shutil.copy2(file, kept)
    for ending in _JOURNALS:  # SQLite would apply an old journal to the new file.
        if _beside(file, ending).exists():
            _beside(file, ending).replace(_beside(kept, ending))
    _beside(file, "-shm").unlink(missing_ok=True)
    shutil.move(new, arrived := _beside(file, "-new"))  # A link may lead to another disk.
    move_whole(arrived, file)
    return kept if is_replaced else None


def _beside(file: Path, ending: str) -> Path:
    return file.with_name(file.name + ending)
