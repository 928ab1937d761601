"""Puts the sample term's gradebook and course in the working folder, and reads back what a gradebook holds now."""

import json
import lzma
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import psycopg
from helpers import copy_course, write_files

from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import with_details

HERE = Path(__file__).resolve().parent
BOOK = Path("results/gradebook.sqlite")


class OldTerm:
    """The term as the last release of format 2 left it. With a `url` it is in that empty PostgreSQL database."""

    def __init__(self, url=None):
        self.url, self.options = url, ["--database", url] if url else []
        self.expected = json.loads((HERE / f"expected-{'postgres' if url else 'sqlite'}.json").read_text("utf-8"))
        self.ids = {who: each["id"] for who, each in self.expected["students"].items()}
        write_files(copy_course(Path("course")), {"course.toml": (HERE / "course.toml").read_bytes()})
        write_files(Path("results"), {"server-key": self.expected["server_key"]["key"]})
        if url:
            self.sql(lzma.decompress((HERE / "gradebook.sql.xz").read_bytes()).decode())
        else:
            BOOK.write_bytes(lzma.decompress((HERE / "gradebook.sqlite.xz").read_bytes()))
        now = datetime.now(UTC).replace(tzinfo=None)
        self.sql(f"UPDATE server_secret SET made = '{now}'")
        self.sql(f"UPDATE django_session SET expire_date = '{now + timedelta(days=9)}'")

    def connect(self):
        return psycopg.connect(self.url, autocommit=True) if self.url else sqlite3.connect(BOOK, isolation_level=None)

    def sql(self, statement, *values):
        with closing(self.connect()) as database:
            if self.url:
                found = database.execute(statement.replace("?", "%s") if values else statement, values or None)
            else:
                found = database.execute(statement, values)
            return found.fetchall() if found.description else None

    @contextmanager
    def opened(self):
        with open_class(Place(Path("results"), self.url), lambda _: None) as book:
            yield book


def results(book, released):
    """Return what the API would say of each student, by id."""
    details = with_details(GradeTable(book, released=released))
    return {each.result.id: msgspec.to_builtins(each.result) for each in details}
