"""Replaces an old gradebook with its upgrade, in SQLite or PostgreSQL. A failure leaves the old one as it was."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection, transaction

from grader.errors import UserError
from grader.gradebook.database import Location, connect
from grader.storage import sqlite_files
from grader.storage.schema import FORMAT, Scratch, create_file, migrate, scratch_in
from grader.storage.tables import copy_from_postgres
from grader.storage.upgrades import format_1
from grader.storage.upgrades.format_2.carry_over import carry_over
from grader.storage.upgrades.format_2.old_tables import APP_LABELS, SESSIONS, TABLES, OldTables
from grader.storage.upgrades.old_course import course_of

# An older server takes no lock, but it keeps its connections open and asks about its own tables every few seconds.
_OTHER_USERS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND query ~ %s"""


def upgrade_file(location: Location, course: Path | None) -> str:
    """Upgrade a gradebook in SQLite, and say where the old file is kept."""
    with scratch_in(location.folder, location) as new:
        with connect(location):  # This only puts an error into plain words.
            old = sqlite_files.open_alone(location.file)
        with closing(old):  # Closing it moves what a killed server left in its journal into the file.
            version = build_file(old, new, location.folder, course)
        return _announcement(sqlite_files.put_in_place(new.file, location.file, f"gradebook-format-{version}"))


def build_file(old: sqlite3.Connection, new: Scratch, folder: Path, chosen: Path | None) -> int:
    """Write an old file's upgrade as a new file, and return the old format. `folder` is the results folder."""
    create_file(new)
    with connect(new), transaction.atomic():
        sqlite_files.require_sound(old)
        course = course_of(OldTables(old), folder, chosen)
        version: int = old.execute("PRAGMA user_version").fetchone()[0]
        if version == 1:
            with closing(sqlite3.connect(new.folder / "format-2.sqlite")) as between:
                format_1.rewrite(old, between, course)
                carry_over(OldTables(between), folder, course, format_1.only_the_last_attempt)
        else:
            carry_over(OldTables(old), folder, course)
    return version


def upgrade_postgres(location: Location, chosen: Path | None) -> str:
    """Upgrade a gradebook in PostgreSQL, in one transaction, and say where its old tables are kept."""
    names = ", ".join(f'"{table}"' for table in _old_tables())
    with connection.cursor() as cursor, scratch_in(location.folder, location) as copy, transaction.atomic():
        cursor.execute(_OTHER_USERS, [f'"({"|".join(TABLES)})"\\.'])
        if cursor.fetchone()[0]:
            raise UserError(f"Another program is using {location}, perhaps an older attnlab's server. Stop it.")
        cursor.execute(f"LOCK TABLE {names} IN ACCESS EXCLUSIVE MODE")
        copy_old_postgres(copy.file)
        with closing(sqlite_files.open_existing(copy.file)) as old:
            course = course_of(OldTables(old), location.folder, chosen)
            cursor.execute(f"DROP TABLE {names}")
            cursor.execute("DELETE FROM django_migrations WHERE app = ANY(%s)", [APP_LABELS])
            migrate(location)
            carry_over(OldTables(old), location.folder, course)
        connection.check_constraints()
        kept = sqlite_files.unused_name(location.folder / "gradebook-format-2.sqlite")
        sqlite_files.move_whole(copy.file, kept)  # This comes before the commit, so that no crash loses both.
    return _announcement(kept)


def copy_old_postgres(file: Path) -> None:
    """Copy the tables of a gradebook in format 2 from PostgreSQL into a new SQLite file. Call it in a transaction."""
    sessions = [SESSIONS] if SESSIONS in connection.introspection.table_names() else []
    file.touch(0o600)
    with closing(sqlite_files.open_existing(file)) as copy:
        copy_from_postgres([*_old_tables(), *sessions], copy)
        copy.execute("PRAGMA user_version = 2")


def _old_tables() -> list[str]:
    return [table for table in connection.introspection.table_names() if table in TABLES]


def _announcement(kept: Path | None) -> str:
    return (
        f"The gradebook is now in format {FORMAT}, and the old one is kept as {kept}. No released mark has moved. "
        "attnlab grade, or the server, will try all the work again, and asks before any does."
    )
