"""Writes and restores backups.

A backup is a zip archive. It holds the gradebook as a SQLite file, whichever database it came from, and the keys.
"""

import shutil
import sqlite3
import zipfile
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from django.db import connection, transaction

from grader.errors import UserError
from grader.gradebook.database import FILE, Location, connect
from grader.gradebook.packing import Damaged
from grader.storage import sqlite_files, tables
from grader.storage.opening import no_gradebook, only_server, writing_to
from grader.storage.schema import FORMAT, Scratch, alone, create_file, format_of, migrate, scratch_in
from grader.storage.upgrades.databases import build_file, copy_old_postgres

KEYS = "server-key", "lti-key.pem"  # in the results folder. They sign cookies, and messages to an LMS.
_COMMENT = b"attnlab backup"
_PRIVATE = 0o600
# These say which revision each feedback page shows. After a restore, the same revision numbers come round again.
_FEEDBACK_INDEXES = ".feedback.json", "classes/*/.feedback.json"


def write_backup(location: Location, file: Path) -> None:
    """Write a backup, whole or not at all. A gradebook in an older format is backed up as it is."""
    if not (location.url or location.file.exists()):
        raise no_gradebook(location)
    with writing_to(file):
        if file.exists() and not _is_backup(file):
            raise UserError(f"{file} exists and is not an attnlab backup, so it is left alone. Choose another name.")
        with scratch_in(file.resolve().parent, f"the copy for {file}") as copy:
            _copy_gradebook(location, copy)
            archive = copy.folder / "backup.zip"
            archive.touch(_PRIVATE)
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out:
                out.comment = _COMMENT
                out.write(copy.file, FILE)
                for name in KEYS:
                    if (location.folder / name).exists():
                        out.writestr(name, _read_key(location.folder / name))
            sqlite_files.move_whole(archive, file.resolve())


def _is_backup(file: Path) -> bool:
    if not file.is_file():
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return archive.comment == _COMMENT
    return False


def _read_key(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _copy_gradebook(location: Location, copy: Scratch) -> None:
    with connect(location):
        if (found := format_of(location)) is None:
            raise no_gradebook(location)
        if not location.url:
            sqlite_files.copy_database(location.file, copy.file)
            with closing(sqlite_files.open_existing(copy.file)) as copied:
                _require_whole(copied, found)  # A damaged gradebook must not take the place of a sound backup.
            return
        if found == FORMAT:
            migrate(location)
    if found == FORMAT:
        create_file(copy)
    with connect(location), transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        if found == FORMAT:
            with closing(sqlite_files.open_existing(copy.file)) as copied:
                tables.copy_from_postgres(tables.present_tables(), copied)
        else:
            copy_old_postgres(copy.file)


def _require_whole(database: sqlite3.Connection, version: int) -> None:
    sqlite_files.require_sound(database)
    if version == FORMAT:
        found = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if lost := sorted(tables.present_tables().keys() - found):
            raise Damaged(f"it has lost the table {lost[0]}")


def restore_backup(location: Location, file: Path, course: Path | None = None) -> list[Path]:
    """Restore a backup, or a plain SQLite file of any format. Return where the files that it replaced are kept."""
    if not file.is_file():
        raise UserError(f"There is no backup called {file}.")
    with writing_to(location.folder), ExitStack() as held:
        location.folder.mkdir(parents=True, exist_ok=True)
        with connect(location):
            held.enter_context(only_server(location))
            if location.url:
                _require_empty(location)
        unpacked = held.enter_context(scratch_in(location.folder, f"the backup {file}"))
        _unpack(file, unpacked)
        ready = _in_present_format(unpacked, location, course)
        with connect(location), alone(location):
            kept = _restore_to_postgres(location, ready) if location.url else _restore_to_file(location, ready)
        kept += _restore_keys(unpacked.folder, location.folder)
        for pattern in _FEEDBACK_INDEXES:
            for index in location.folder.glob(pattern):
                index.unlink()
        return kept


def _require_empty(location: Location) -> None:
    if format_of(location) is not None:
        raise UserError(
            "That database holds a gradebook already. Make an empty one with createdb, and restore to that."
        )


def _unpack(file: Path, unpacked: Scratch) -> None:
    try:
        is_plain = sqlite_files.stated_format(file) is not None
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from error
    try:
        if is_plain:
            sqlite_files.copy_database(file, unpacked.file)
        else:
            _extract(file, unpacked.folder)
        if not (version := sqlite_files.stated_format(unpacked.file)):
            raise Damaged("it holds no gradebook")
        with closing(sqlite_files.open_existing(unpacked.file)) as database:
            _require_whole(database, version)
    except sqlite3.OperationalError as error:
        raise UserError(f"Cannot copy {file} to {unpacked.folder.parent}: {error}. Nothing was changed.") from error
    except (Damaged, sqlite3.DatabaseError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise UserError(f"{file} is damaged, or is no attnlab backup: {error}. Nothing was changed.") from error


def _extract(file: Path, folder: Path) -> None:
    """Reading a member to its end checks it against its checksum."""
    with zipfile.ZipFile(file) as archive:
        if archive.comment != _COMMENT or not {FILE, *KEYS}.issuperset(archive.namelist()):
            raise Damaged("it holds other files than a backup does")
        for name in archive.namelist():
            (folder / name).touch(_PRIVATE)
            with archive.open(name) as packed, (folder / name).open("wb") as out:
                shutil.copyfileobj(packed, out)


def _in_present_format(unpacked: Scratch, location: Location, course: Path | None) -> Path:
    with connect(unpacked):
        if format_of(unpacked) == FORMAT:
            migrate(unpacked)
            return unpacked.file
    upgraded = Scratch(unpacked.folder / "upgraded", shown_as=str(unpacked))
    upgraded.folder.mkdir()
    with closing(sqlite_files.open_existing(unpacked.file)) as old:
        build_file(old, upgraded, location.folder, course)
    return upgraded.file


def _restore_to_postgres(location: Location, ready: Path) -> list[Path]:
    _require_empty(location)
    with transaction.atomic(), closing(sqlite_files.open_existing(ready)) as source:
        migrate(location)
        tables.copy_to_postgres(source)
    return []


def _restore_to_file(location: Location, ready: Path) -> list[Path]:
    if location.file.exists():
        with suppress(sqlite3.Error):  # It may be damaged, which is the usual reason to restore.
            sqlite_files.open_alone(location.file).close()
    ready.chmod(_PRIVATE)
    kept = sqlite_files.put_in_place(ready, location.file, "gradebook-before-restore")
    return [kept] if kept else []


def _restore_keys(unpacked: Path, folder: Path) -> list[Path]:
    kept = []
    for name in KEYS:
        new, present = unpacked / name, folder / name
        if not new.exists():
            continue
        if present.exists() and _read_key(present) != new.read_bytes():
            kept.append(present.replace(sqlite_files.unused_name(present.with_stem(f"{present.stem}-before-restore"))))
        sqlite_files.move_whole(new, present)
    return kept
