"""Tells which format a gradebook is in, and makes or migrates the tables of the present one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from grader.errors import UserError
from grader.gradebook import APPS, models
from grader.gradebook.database import Location, connect
from grader.gradebook.packing import Damaged

FORMAT = 3  # in SQLite's user_version, where every release looks for it
LABELS = [app.rpartition(".")[2] for app in APPS]


@dataclass(frozen=True)
class Scratch(Location):
    """A gradebook that is being built in a temporary folder. Messages name what it is built from or for."""

    shown_as: str = ""

    def __str__(self) -> str:
        return self.shown_as


@contextmanager
def scratch_in(folder: Path, shown_as: object) -> Iterator[Scratch]:
    """Make a private temporary folder inside another, from which a finished file can be moved out in one step."""
    with tempfile.TemporaryDirectory(prefix=".new-", dir=folder) as name:
        yield Scratch(Path(name), shown_as=str(shown_as))


def format_of(location: Location) -> int | None:
    """Return the gradebook's format, or None if there is no gradebook. Call it while connected."""
    if location.url:
        tables = connection.introspection.table_names()
        if models.Class._meta.db_table in tables:
            return FORMAT
        return 2 if "gradebook_authorship" in tables else None  # Format 1 was never kept in PostgreSQL.
    if not location.file.exists():
        return None
    version: int = connection.cursor().execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise UserError(f"{location} has format {version}, from a newer attnlab. Upgrade to open it.")
    if version < 1:
        raise Damaged("it is empty" if not location.file.stat().st_size else "it is no gradebook")
    return version


def create_file(location: Location) -> None:
    """Make an empty gradebook in SQLite."""
    with connect(location):
        migrate(location)
        connection.cursor().execute(f"PRAGMA user_version = {FORMAT}")


def migrate(location: Location) -> None:
    """Apply the migrations that the database lacks. Django's machinery is slow to import, so it is asked only then."""
    package = Path(__file__).parents[2]
    ours = {app.rpartition(".")[2]: package / app.replace(".", "/") for app in APPS if app.startswith("grader.")}
    known = {(label, path.stem) for label, folder in ours.items() for path in folder.glob("migrations/0*.py")}
    applied = {each for each in MigrationRecorder(connection).applied_migrations() if each[0] in ours}
    if applied - known:
        raise UserError(f"{location} is from a newer attnlab. Upgrade to open it.")
    if applied != known:
        from django.db.migrations.executor import MigrationExecutor

        with alone(location):
            executor = MigrationExecutor(connection)
            executor.migrate([node for node in executor.loader.graph.leaf_nodes() if node[0] in LABELS])


@contextmanager
def alone(location: Location) -> Iterator[None]:
    """Hold a lock, so that two runs do not both make, upgrade or restore a gradebook."""
    if location.url:
        connection.cursor().execute("SELECT pg_advisory_lock(hashtext('attnlab'))")
        yield  # After an error the connection is closed, which lets go of the lock.
        connection.cursor().execute("SELECT pg_advisory_unlock(hashtext('attnlab'))")
    else:
        from filelock import FileLock

        with FileLock(location.folder / ".gradebook.lock"):
            yield
