"""Copies whole tables between PostgreSQL and a SQLite file, one row at a time, so that their size is no matter."""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection

from grader.gradebook.models.fields import storable
from grader.storage.schema import LABELS


def _models() -> list[Any]:
    return [model for label in LABELS for model in apps.get_app_config(label).get_models(include_auto_created=True)]


def present_tables() -> dict[str, list[str]]:
    """Return every table of the present format, with its columns."""
    return {model._meta.db_table: [each.column for each in model._meta.concrete_fields] for model in _models()}


def copy_from_postgres(tables: Iterable[str], target: sqlite3.Connection) -> None:
    """Copy tables into a SQLite file, and make those that it lacks. Call it in a transaction."""
    target.execute("BEGIN")
    for table in tables:
        with connection.cursor() as cursor:
            cursor.execute(f'SELECT * FROM "{table}" LIMIT 0')
            names = [column[0] for column in cursor.description]
        columns, blanks = _quoted(names), ", ".join("?" for _ in names)
        target.execute(f'CREATE TABLE IF NOT EXISTS "{table}" ({columns})')
        with connection.wrap_database_errors, connection.connection.cursor() as cursor:
            rows = cursor.stream(f'SELECT {columns} FROM "{table}"')
            try:
                values = (list(map(_for_sqlite, row)) for row in rows)
                target.executemany(f'INSERT INTO "{table}" ({columns}) VALUES ({blanks})', values)
            finally:
                rows.close()  # The connection is locked until the stream ends.
    target.execute("COMMIT")


def copy_to_postgres(source: sqlite3.Connection) -> None:
    """Fill PostgreSQL's empty tables from a file in the present format. Call it in a transaction."""
    for table, names in present_tables().items():
        statement = f'COPY "{table}" ({_quoted(names)}) FROM STDIN'
        with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
            for row in source.execute(f'SELECT {_quoted(names, table)} FROM "{table}"'):
                copy.write_row([storable(value) if isinstance(value, str) else value for value in row])
    reset_sequences()


def reset_sequences() -> None:
    """Have the next row of each table get a number above those that were copied in. SQLite does so by itself."""
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), _models()):
            cursor.execute(statement)


def _quoted(names: Iterable[str], table: str = "") -> str:
    """Given no table, SQLite would take the name of a column that it lacks for a piece of text."""
    return ", ".join(f'"{table}"."{name}"' if table else f'"{name}"' for name in names)


def _for_sqlite(value: object) -> object:
    """Django keeps a time in SQLite as text, in UTC and with no offset."""
    return str(value.astimezone(UTC).replace(tzinfo=None)) if isinstance(value, datetime) else value
