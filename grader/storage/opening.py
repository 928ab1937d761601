"""Opens a gradebook's database, after making it or bringing it up to the present format if need be."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from grader.errors import UserError
from grader.gradebook import APPS, models
from grader.gradebook.database import Location, connect
from grader.gradebook.packing import Damaged

FORMAT = 3  # in SQLite's user_version, where every release looks for it
Say = Callable[[str], None]


@contextmanager
def open_database(location: Location, say: Say, course: Path | None = None, create: bool = False) -> Iterator[None]:
    """Connect for the length of the block. `course` is the one that was asked for, which an upgrade needs."""
    if not (create or location.url or location.file.exists()):
        raise no_gradebook(location)
    try:
        location.folder.mkdir(parents=True, exist_ok=True)
        if not location.url:
            _prepare_file(location, say, course)
    except OSError as error:
        raise UserError(f"Cannot write to {location.folder}: {error.strerror}.") from error
    with connect(location):
        if location.url and models.Class._meta.db_table not in connection.introspection.table_names():
            if not create:
                raise no_gradebook(location)
            say("Starting a new gradebook in the database.")
        migrate(location)
        yield


def no_gradebook(location: Location) -> UserError:
    where = "that database" if location.url else location.folder
    return UserError(f"There is no gradebook in {where}. Run attnlab grade first, or say where it is with --out.")


def _format_of(location: Location) -> int | None:
    if not location.file.exists():
        return None
    with connect(location):
        version: int = connection.cursor().execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise UserError(f"{location} has format {version}, from a newer attnlab. Upgrade to open it.")
        if version < 1:
            raise Damaged("it is empty" if not location.file.stat().st_size else "it is no gradebook")
        return version


def _prepare_file(location: Location, say: Say, course: Path | None) -> None:
    """The new file takes the name only when it is whole, so a crash leaves the old one, or none."""
    if _format_of(location) == FORMAT:
        return
    with _alone(location), tempfile.TemporaryDirectory(prefix=".new-", dir=location.folder) as folder:
        found, new = _format_of(location), Location(Path(folder))
        if found == FORMAT:
            return
        with connect(new):
            migrate(new)
            connection.cursor().execute(f"PRAGMA user_version = {FORMAT}")
        say(f"Starting a new gradebook: {location.file}")
        new.file.replace(location.file)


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

        with _alone(location):
            executor, labels = MigrationExecutor(connection), {app.rpartition(".")[2] for app in APPS}
            executor.migrate([node for node in executor.loader.graph.leaf_nodes() if node[0] in labels])


@contextmanager
def _alone(location: Location) -> Iterator[None]:
    """Hold a lock, so that two first runs do not both make the tables."""
    if location.url:
        connection.cursor().execute("SELECT pg_advisory_lock(hashtext('attnlab'))")
        yield
        connection.cursor().execute("SELECT pg_advisory_unlock(hashtext('attnlab'))")
    else:
        from filelock import FileLock

        with FileLock(location.folder / ".gradebook.lock"):
            yield


@contextmanager
def only_server(location: Location) -> Iterator[None]:
    """Hold the lock that a running server has on its gradebook, or refuse. Call it while connected."""
    refusal = UserError(f"An attnlab server is running on {location}. Stop it first: one server has all the classes.")
    if location.url:
        # On a connection of its own, which no request closes.
        holder = connection.copy()
        try:
            with holder.cursor() as cursor:
                cursor.execute("SELECT pg_try_advisory_lock(hashtext('attnlab serve'))")
                if not cursor.fetchone()[0]:
                    raise refusal
            with _only_server_here(location, refusal):
                yield
        finally:
            holder.close()
    else:
        with _only_server_here(location, refusal):
            yield


@contextmanager
def _only_server_here(location: Location, refusal: UserError) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(location.folder / ".serve.lock").acquire(timeout=0)
    except Timeout:
        raise refusal from None
    with held:
        yield
