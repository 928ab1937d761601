"""attnlab backup, from and to both databases."""

import sqlite3
import stat
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from django.apps import apps
from format_2.loading import BOOK, OldTerm, results
from helpers import write_files
from terms import FILE, RIGHT, WRONG

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import Location, connect
from grader.gradebook.people import add_person
from grader.storage import tables
from grader.storage.opening import only_server

BACKUP = Path("term.backup")


def everything(out, url=None):
    """Return every row of every table as Django reads it, and the keys."""
    with connect(Location(Path(out), url)):
        found = {
            model._meta.db_table: [
                [bytes(value) if isinstance(value, memoryview) else value for value in row]
                for row in sorted(model.objects.values_list(), key=lambda row: row[0])
            ]
            for model in apps.get_models(include_auto_created=True)
        }
    return found | {name: Path(out, name).read_text() for name in ("server-key", "lti-key.pem")}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture
def graded(term):
    term.grade({f"a/{FILE}": WRONG})
    write_files(Path("results"), {"server-key": "A sample key."})
    term.cli("backup", BACKUP)
    return term


def test_a_whole_term_goes_from_sqlite_to_postgres_and_back(cli, postgres):
    with OldTerm().opened() as book:
        released = results(book, released=True)
    write_files(Path("results"), {"lti-key.pem": "A sample key."})
    before = everything("results")
    assert "Keep it secret" in cli("backup", BACKUP)
    cli("backup", "--restore", BACKUP, "--out=second", "--database", postgres)
    assert everything("second", postgres) == before
    assert "holds a gradebook already" in cli("backup", "--restore", BACKUP, "--database", postgres, exits=2)
    cli("backup", BACKUP, "--out=second", "--database", postgres)
    cli("backup", "--restore", BACKUP, "--out=third")
    assert everything("third") == before
    assert {mode(path) for path in (BACKUP, "third/gradebook.sqlite", "third/server-key", "third/lti-key.pem")} == {
        0o600
    }
    Path("course").rename("gone")
    for location in (Location(Path("second"), postgres), Location(Path("third"))):
        with connect(location):
            book = Gradebook(location.folder, models.Class.objects.get())
            assert results(book, released=True) == released
            assert add_person(book, "newcomer", "student").pk == len(before["gradebook_enrolment"]) + 1


@pytest.mark.parametrize("source", ["sqlite", "postgres", "plain file"])
def test_a_backup_in_format_2_is_upgraded_when_it_is_restored(cli, postgres, source):
    old = OldTerm(postgres if source == "postgres" else None)
    if source == "plain file":
        old.sql(f"VACUUM INTO '{BACKUP}'")
    else:
        cli("backup", BACKUP, *old.options)
    assert old.sql("SELECT count(*) FROM gradebook_student") == [(35,)]  # Backing it up has not upgraded it.
    url = postgres if source == "sqlite" else None
    cli("backup", "--restore", BACKUP, "--out=restored", *(["--database", url] if url else []))
    with connect(Location(Path("restored"), url)):
        released = results(Gradebook(Path("restored"), models.Class.objects.get()), released=True)
        assert (released["lee"]["score"], released[old.ids["ann"]]["score"]) == (3.6, 11.97)


def test_restoring_keeps_what_it_replaces(graded):
    graded.grade({f"a/{FILE}": RIGHT})
    Path("results/server-key").write_text("A later key.")
    later = BOOK.read_bytes()
    said = graded.cli("backup", "--restore", BACKUP)
    assert "gradebook-before-restore.sqlite" in said
    assert Path("results/gradebook-before-restore.sqlite").read_bytes() == later
    assert [path.read_text() for path in sorted(Path("results").glob("server-key*"))] == [
        "A sample key.",
        "A later key.",
    ]
    assert graded.marks() == {"a": "0.6"}

    write_files(Path(), {BOOK: b"damaged" * 999, f"{BOOK}-wal": b"its journal"})
    graded.cli("backup", "--restore", BACKUP)
    assert Path("results/gradebook-before-restore-2.sqlite").read_bytes() == b"damaged" * 999
    assert Path("results/gradebook-before-restore.sqlite").read_bytes() == later
    assert not Path(f"{BOOK}-wal").exists()
    graded.cli("export", "csv")


def test_a_damaged_backup_changes_nothing(graded, postgres):
    sound, before = BACKUP.read_bytes(), BOOK.read_bytes()
    middle = len(sound) // 2
    flipped = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]
    for data in (sound[:middle], flipped, b"", Path("d.zip").read_bytes(), before[: len(before) // 2]):
        BACKUP.write_bytes(data)
        for options in ([], ["--database", postgres]):
            assert "is damaged, or is no attnlab backup" in graded.cli("backup", "--restore", BACKUP, *options, exits=2)
    assert "no backup called" in graded.cli("backup", "--restore", "absent", exits=2)
    assert (BOOK.read_bytes() == before, list(Path("results").glob("*-before-*"))) == (True, [])
    with psycopg.connect(postgres) as database:
        assert database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == []


def test_restoring_waits_for_the_server_to_stop(graded):
    with connect(location := Location(Path("results"))), only_server(location):
        assert "server is running" in graded.cli("backup", "--restore", BACKUP, exits=2)
        graded.cli("backup", BACKUP)


def test_only_an_earlier_backup_is_written_over_and_only_by_a_sound_one(graded):
    for path in (BOOK, Path("d.zip"), Path("course/course.toml")):
        before = path.read_bytes()
        assert "is not an attnlab backup" in graded.cli("backup", path, exits=2)
        assert path.read_bytes() == before
    assert "is not an attnlab backup" in graded.cli("backup", "course", exits=2)
    assert "Cannot write to" in graded.cli("backup", "absent/term.backup", exits=2)
    assert "There is no gradebook" in graded.cli("backup", BACKUP, "--out=absent", exits=2)
    sound = BACKUP.read_bytes()
    with closing(sqlite3.connect(BOOK)) as database:
        database.execute("DROP TABLE gradebook_change")
    assert "It is damaged" in graded.cli("backup", BACKUP, exits=2)
    assert (BACKUP.read_bytes() == sound, list(Path().glob(".new-*"))) == (True, [])


def backed_up(query):
    with zipfile.ZipFile(BACKUP) as archive, closing(sqlite3.connect(archive.extract(BOOK.name, "unpacked"))) as copy:
        return copy.execute(query).fetchall()


def test_a_backup_of_sqlite_has_what_is_committed_and_waits_for_no_writer(graded):
    with closing(sqlite3.connect(BOOK, isolation_level=None)) as server:
        server.execute("PRAGMA journal_mode = WAL")
        server.execute("UPDATE gradebook_class SET title = 'Only in the journal'")
        server.execute("BEGIN IMMEDIATE")
        server.execute("UPDATE gradebook_class SET title = 'Half done'")
        graded.cli("backup", BACKUP)
    assert backed_up("SELECT title FROM gradebook_class") == [("Only in the journal",)]


def test_a_backup_of_postgres_is_of_one_moment(graded, postgres, monkeypatch):
    graded.cli("backup", "--restore", BACKUP, "--database", postgres)
    copy, changed = tables._for_sqlite, threading.Event()

    def change_meanwhile(value):
        if not changed.is_set():  # The first table is being copied, and the enrolments come later.
            with psycopg.connect(postgres) as server:
                server.execute("UPDATE gradebook_enrolment SET name = 'Changed'")
            changed.set()
        return copy(value)

    monkeypatch.setattr(tables, "_for_sqlite", change_meanwhile)
    graded.cli("backup", BACKUP, "--database", postgres)
    assert (changed.is_set(), backed_up("SELECT name FROM gradebook_enrolment")) == (True, [("",)])
