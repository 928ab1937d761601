import dataclasses
import os
import shutil
import signal
from contextlib import closing
from uuid import uuid4

import pytest
from click.testing import CliRunner
from helpers import COURSE, copy_course
from postgres import postgres_server
from terms import Term

from grader.cli import grading, main
from grader.course import Limits
from grader.gradebook.database import Location
from grader.judging.judge import Judge, Settings
from grader.storage import opening
from grader.workers.jobs import Graded
from grader.workers.pool import grade_class

# Tests run side by side, and PyTorch's threads wait by spinning: two such processes slow each other tenfold.
os.environ["OMP_NUM_THREADS"] = "1"
# A shell starts a background job with SIGINT ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Playwright keeps an event loop running in the thread on which the `cli` fixture uses the gradebook.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


@pytest.fixture(scope="session")
def hasty_course():
    """The real course with short time limits, so that tests of hangs are quick."""
    limits = Limits(cpu_seconds=2, wall_seconds=6)
    return dataclasses.replace(COURSE, manifest=COURSE.manifest.model_copy(update={"limits": limits}))


@pytest.fixture(scope="session")
def judge(hasty_course):
    with closing(Judge(Settings(hasty_course, "cpu"))) as judge:
        yield judge


@pytest.fixture
def course_copy(tmp_path):
    return copy_course(tmp_path / "course")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.fail("The browser tests need Chromium on PATH.")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        with closing(playwright.chromium.launch(executable_path=chromium, args=quiet)) as browser:
            yield browser


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if any of them logs an error."""
    errors, contexts = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def visit(browser, server):
    """Follows a link by keyboard. A script's error fails the test; a refused request does not."""
    from on_pages import CHROMEBOOK, sign_in
    from playwright.sync_api import expect

    contexts, errors = [], []

    def follow(login, role="student", viewport=CHROMEBOOK, **options):
        contexts.append(context := browser.new_context(viewport=viewport, **options))
        context.on("weberror", lambda error: errors.append(error.error.stack or str(error.error)))
        context.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        page = context.new_page()
        sign_in(page, server.link(login, role))
        return page

    expect.set_options(timeout=30_000)
    yield follow
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def cli(judge, empty_gradebook, tmp_path, monkeypatch):
    """Runs the command in this process and in tmp_path, with the session's warm judge in place of new workers."""

    def with_warm_judge(settings, jobs, workers):
        yield from enumerate(Graded(judge.grade(*job)) for job in jobs)

    def run(*arguments, exits=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result.stdout if "--json" in arguments else result.output

    monkeypatch.setattr(grading, "grade_class", with_warm_judge)
    # Making the tables takes longer than most of these tests.
    monkeypatch.setattr(opening, "create_file", lambda location: shutil.copy(empty_gradebook, location.file))
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def cli_with_workers(cli, monkeypatch):
    """Like `cli`, with real workers. The warm judge has the shipped course's checks, and cannot see an edit to them."""
    monkeypatch.setattr(grading, "grade_class", grade_class)
    return cli


@pytest.fixture(scope="session")
def empty_gradebook(tmp_path_factory):
    location = Location(tmp_path_factory.mktemp("empty"))
    opening.create_file(location)
    return location.file


@pytest.fixture
def term(cli):
    return Term(cli)


@pytest.fixture(scope="session")
def postgres_socket():
    with postgres_server() as folder:
        yield folder


@pytest.fixture
def postgres(postgres_socket):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{uuid4().hex}"
    with psycopg.connect(host=postgres_socket, user="tests", dbname="postgres", autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return f"postgresql://tests@/{name}?host={postgres_socket}"
