"""Opens a gradebook: making it, or bringing it up to the present format, if need be."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from grader.course import Course
from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.database import Location, connect
from grader.gradebook.packing import Damaged
from grader.gradebook.store import Gradebook, setting

FORMAT = 2  # in SQLite's user_version, where the first release looks for it
OLD_COPY = "gradebook-format-1.sqlite"


@contextmanager
def open_gradebook(
    location: Location, course: Course, say: Callable[[str], None], create: bool = False
) -> Iterator[Gradebook]:
    if not (create or location.url or location.file.exists()):
        raise _none_in(location)
    try:
        location.folder.mkdir(parents=True, exist_ok=True)
        if not location.url:
            _prepare_file(location, course, say)
    except OSError as error:
        raise UserError(f"Cannot write to {location.folder}: {error.strerror}.") from error
    with connect(location):
        if location.url and not exists(location):
            if not create:
                raise _none_in(location)
            say("Starting a new gradebook in the database.")
        migrate(location, "gradebook")
        if setting("course", str) is None:
            _name_the_course(course)
        _require_owner(location, course)
        yield Gradebook(location.folder, course)


def exists(location: Location) -> bool:
    """Call it while connected."""
    if location.url:
        return models.Setting._meta.db_table in connection.introspection.table_names()
    return location.file.exists()


def _none_in(location: Location) -> UserError:
    where = "that database" if location.url else location.folder
    return UserError(f"There is no gradebook in {where}. Run attnlab grade first, or say where it is with --out.")


def _require_owner(location: Location, course: Course) -> None:
    if (owner := setting("course", str)) != course.manifest.id:
        raise UserError(
            f"The gradebook in {location.folder} is for the course {owner!r}, not {course.manifest.id!r}. "
            "Choose another --out, or that --course."
        )


def _format_of(location: Location) -> int | None:
    with connect(location):
        if not exists(location):
            return None
        version: int = connection.cursor().execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise UserError(f"{location} has format {version}, from a newer attnlab. Upgrade to open it.")
        if version < 1:
            raise Damaged("it is empty" if not location.file.stat().st_size else "it is no gradebook")
        _require_readable()
        return version


def _require_readable() -> None:
    if setting("course", str) is None:
        raise Damaged("it names no course")


def _prepare_file(location: Location, course: Course, say: Callable[[str], None]) -> None:
    """The new file takes the name only when it is whole, so a crash leaves the old one, or none."""
    if _format_of(location) == FORMAT:
        return
    from grader.gradebook.format_1 import read_format_1

    with (
        _alone(location),
        tempfile.TemporaryDirectory(prefix=".new-", dir=location.folder) as folder,
    ):
        found, new = _format_of(location), Location(Path(folder))
        if found == FORMAT:
            return
        if found:
            with connect(location):
                _require_owner(location, course)
        with connect(new):
            migrate(new, "gradebook")
            _name_the_course(course)
            connection.cursor().execute(f"PRAGMA user_version = {FORMAT}")
            if found:
                with closing(sqlite3.connect(location.file)) as old, transaction.atomic():
                    read_format_1(old, Gradebook(location.folder, course), location)
        if found:
            copy = _unused_name(location.folder / OLD_COPY)
            shutil.copy2(location.file, copy)
            shutil.copymode(location.file, new.file)
            say(f"The gradebook is now in format {FORMAT}. The old file is kept as {copy}.")
        else:
            say(f"Starting a new gradebook: {location.file}")
        new.file.replace(location.file)


def _unused_name(path: Path) -> Path:
    while path.exists():
        path = path.with_stem(f"{path.stem}-again")
    return path


def migrate(location: Location, package: str) -> None:
    """Importing Django's command takes longer than most of ours, so it is left alone when there is nothing to do."""
    folder = Path(__file__).parents[1] / package
    app, known = folder.name, {path.stem for path in folder.glob("migrations/0*.py")}
    applied = {name for owner, name in MigrationRecorder(connection).applied_migrations() if owner == app}
    if applied - known:
        raise UserError(f"{location} is from a newer attnlab. Upgrade to open it.")
    if applied != known:
        from django.core.management import call_command

        with _alone(location):
            call_command("migrate", *[app] * (app == "gradebook"), verbosity=0)


@contextmanager
def _alone(location: Location) -> Iterator[None]:
    """So that two first runs do not both make the tables."""
    if location.url:
        connection.cursor().execute("SELECT pg_advisory_lock(hashtext('attnlab'))")
        yield
        connection.cursor().execute("SELECT pg_advisory_unlock_all()")
    else:
        from filelock import FileLock

        with FileLock(location.folder / ".gradebook.lock"):
            yield


def _name_the_course(course: Course) -> None:
    models.Setting.objects.bulk_create(
        [models.Setting("course", json.dumps(course.manifest.id).encode())], ignore_conflicts=True
    )
