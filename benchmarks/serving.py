"""Starts a real `attnlab serve` for a benchmark, and seats sample people in its classes."""

import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
import psutil

from grader.course import Course
from grader.server.settings import configure

if TYPE_CHECKING:
    from grader.gradebook.book import Gradebook
    from grader.gradebook.models import Enrolment

PATIENCE_SECONDS = 900


@contextmanager
def new_classes(course: Course, out: Path, count: int = 1) -> Iterator[list["Gradebook"]]:
    """Make a gradebook with so many empty classes, and keep it open for the length of the block."""
    configure(None)  # The models cannot be imported before this.
    from grader.gradebook.classes import create_class
    from grader.gradebook.database import Location
    from grader.storage.opening import open_database

    with open_database(Location(out), print, course.root, create=True):
        yield [create_class(out, f"sample-{number + 1}", course) for number in range(count)]


def seat(book: "Gradebook", id: str, role: str = "student") -> tuple["Enrolment", str]:
    """Add someone to a class, and return their place and their token for the API."""
    from grader.gradebook.people import add_person
    from grader.server.sign_ins import operators_token

    with book.writing():
        place = add_person(book, id, role)
        return place, operators_token(book, place)


def link_for(book: "Gradebook", place: "Enrolment", port: int) -> str:
    from grader.server.sign_ins import new_links

    return new_links(book, [place], None, f"http://127.0.0.1:{port}")[0]


@contextmanager
def serving(course: Course, out: Path) -> Iterator[tuple[int, psutil.Process]]:
    """Yield the server's port and its web process."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server is ended too
    command = [sys.executable, "-m", "grader", "serve", "--host=127.0.0.1", "--port=0", "--device=cpu", f"--out={out}"]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = next(filter(None, map(re.compile(r"http://127.0.0.1:(\d+)").search, server.stdout)), None)
            assert address, "the server did not start"
            yield int(address[1]), psutil.Process(server.pid)
        finally:
            server.kill()


def sign_in(browser: httpx.Client, link: str) -> None:
    browser.get(link)
    response = browser.post(link, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]}, follow_redirects=False)
    assert response.is_redirect, response.text
