"""Opens a gradebook's database, after making it or bringing it up to the present format if need be."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django import db
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from grader.errors import UserError
from grader.gradebook.database import Location, connect
from grader.storage.schema import FORMAT, alone, create_file, format_of, migrate, scratch_in
from grader.storage.sqlite_files import put_in_place, stated_format

Say = Callable[[str], None]
_LOCK_CHECK_SECONDS = 5
_log = logging.getLogger(__name__)
_UPGRADING = "Upgrading the gradebook, which an older attnlab wrote. For a large class this takes a minute or two."


@contextmanager
def open_database(location: Location, say: Say, course: Path | None = None, create: bool = False) -> Iterator[None]:
    """Connect for the length of the block. `course` is the one that was asked for, which an upgrade needs."""
    if not (create or location.url or location.file.exists()):
        raise no_gradebook(location)
    with writing_to(location.folder):
        location.folder.mkdir(parents=True, exist_ok=True)
        if not location.url and stated_format(location.file) != FORMAT:
            _prepare_file(location, say, course)
    with connect(location):
        if location.url and format_of(location) != FORMAT:
            _prepare_postgres(location, say, course, create)
        migrate(location)
        yield


def no_gradebook(location: Location) -> UserError:
    where = "that database" if location.url else location.folder
    return UserError(f"There is no gradebook in {where}. Run attnlab grade first, or say where it is with --out.")


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a failure of the file system into a message that names the place."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write to {place}: {error.strerror}.") from error


def _prepare_file(location: Location, say: Say, course: Path | None) -> None:
    """The new file takes the name only when it is whole, so a crash leaves the old one, or none."""
    with alone(location):
        with connect(location):
            found = format_of(location)
        if found is None:
            with scratch_in(location.folder, location) as new:
                create_file(new)
                say(f"Starting a new gradebook: {location.file}")
                put_in_place(new.file, location.file, "gradebook-deleted")
        elif found != FORMAT:
            from grader.storage.upgrades.databases import upgrade_file

            say(_UPGRADING)
            say(upgrade_file(location, course))


def _prepare_postgres(location: Location, say: Say, course: Path | None, create: bool) -> None:
    with alone(location):
        found = format_of(location)
        if found is None:
            if not create:
                raise no_gradebook(location)
            say("Starting a new gradebook in the database.")
            migrate(location)
        elif found != FORMAT:
            from grader.storage.upgrades.databases import upgrade_postgres

            say(_UPGRADING)
            with writing_to(location.folder):
                say(upgrade_postgres(location, course))


@contextmanager
def only_server(location: Location) -> Iterator[None]:
    """Hold the lock that a running server has on its gradebook, or refuse. Call it while connected."""
    refusal = UserError(f"An attnlab server is running on {location}. Stop it first: one server has all the classes.")
    if location.url:
        # On a connection of its own, which no request closes.
        holder, done = connection.copy(), threading.Event()
        holder.inc_thread_sharing()
        keeper = threading.Thread(target=_keep_lock, args=[holder, done], name="attnlab-lock", daemon=True)
        try:
            if not _take_lock(holder):
                raise refusal
            keeper.start()
            with _only_server_here(location, refusal):
                yield
        finally:
            done.set()
            if keeper.is_alive():
                keeper.join(_LOCK_CHECK_SECONDS)
            holder.close()
    else:
        with _only_server_here(location, refusal):
            yield


def _take_lock(holder: BaseDatabaseWrapper) -> bool:
    """A connection that has the lock is given it again, and loses it altogether when it closes."""
    with holder.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(hashtext('attnlab serve'))")
        return bool(cursor.fetchone()[0])


def _keep_lock(holder: BaseDatabaseWrapper, done: threading.Event) -> None:
    """Take the lock again whenever a restart of the database has ended the connection that held it."""
    while not done.wait(_LOCK_CHECK_SECONDS):
        try:
            if not _take_lock(holder):
                _log.error("Another attnlab server has started on this database. Stop one of the two.")
        except db.Error:
            holder.close()


@contextmanager
def _only_server_here(location: Location, refusal: UserError) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(location.folder / ".serve.lock").acquire(timeout=0)
    except Timeout:
        raise refusal from None
    with held:
        yield
