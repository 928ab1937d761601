"""The means of playing a term: the release's commands, its server's forms, and its test LMS."""

import html
import re
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
from helpers import ROOT, attnlab, small_course, zipped
from launching import Lms
from postgres import postgres_server
from serving import Server, secret_in, until

import grader

POLICY = """\
# The course of the sample gradebooks beside this file, which make.py writes. New York's clocks went back on 2025-11-02.
timezone = "America/New_York"
due = 2025-11-01 22:00:00
late = { percent_per_day = 20, max_percent = 60 }

"""
QUESTION = "one-matrix"


@contextmanager
def new_term(database):
    """Gives a term in the working folder, with its server and its LMS running."""
    assert Path(grader.__file__).is_relative_to(ROOT), "Another version than the release's has been imported."
    manifest = small_course(Path("course").resolve(), "L5.3", "L5.4", "capstone", questions=True) / "course.toml"
    asking = manifest.read_text().replace(f'"{QUESTION}"\nenabled = false', f'"{QUESTION}"\nenabled = true')
    manifest.write_text(POLICY + asking.rstrip() + "\n")
    with ExitStack() as running:
        url = None
        if database == "postgres":
            url = f"postgresql://tests@/postgres?host={running.enter_context(postgres_server())}"
        server = Server(Path.cwd(), manifest.parent, *(["--database", url] if url else []))
        running.callback(server.stop)
        yield Term(server, running.enter_context(closing(Lms(server))), url)


def hidden_fields(page):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in found if name != "csrfmiddlewaretoken"}


def send(visitor, path, **fields):
    """Sends a form, and fails if the server refuses it."""
    page = visitor.send_form(path, **fields).raise_for_status().text
    assert not (refusal := re.search(r'class="notice error".*', page)), refusal[0]
    return page


class Term:
    """Students are named by their logins, such as "ann", whatever ids the gradebook gives them."""

    def __init__(self, server, lms, url):
        self.server, self.lms, self.url = server, lms, url
        self.teacher = server.instructor
        self.visitors = {"sample-teacher": self.teacher}
        self.passwords, self.links, self.receipts = {}, {}, []

    def connect(self):
        if self.url:
            return closing(psycopg.connect(self.url, autocommit=True))
        return closing(sqlite3.connect("results/gradebook.sqlite", isolation_level=None))

    def id(self, who):
        return self.teacher.api(f"students/{who}").raise_for_status().json()["id"]

    def settle(self):
        until(lambda: "<strong>0</strong> hand-ins" in self.teacher.get("/staff/live").text, 600)

    def grade(self, *arguments):
        """A flag makes the command exit with 2, and this term has flags."""
        done = attnlab("grade", *arguments, "--device=cpu", "-j1", *self.server.options, cwd=self.server.home)
        assert done.returncode in (0, 2) and "report.html" in done.stdout, done.stdout + done.stderr

    def download(self, name, files):
        Path(name).write_bytes(zipped(files))
        return name

    def adjust(self, *arguments):
        self.server.run("adjust", *arguments, "--reason=A sample, by command.")

    def decide(self, who, kind, lesson="", value="", by=None, reason="A sample, in the browser.", **more):
        fields = {"kind": kind, "lesson": lesson, "value": value, "reason": reason, **more}
        assert "It is recorded" in send(by or self.teacher, f"/staff/student/{self.id(who)}", **fields)

    def decide_for_many(self, section, kind, lesson, value=""):
        fields = {"kind": kind, "lesson": lesson, "value": value, "reason": "A sample, for many."}
        assert "It is recorded" in send(self.teacher, "/staff/class", section=section, **fields)

    def visitor(self, who):
        """Signs a student in with a link, unless they are signed in already."""
        if who not in self.visitors:
            self.visitors[who] = self.server.join(self.id(who))
        return self.visitors[who]

    def appoint(self, login, role, name):
        self.visitors[login] = self.server.join(login, role, name)
        return self.visitors[login]

    def remove(self, name):
        people = self.teacher.get("/staff/people").text
        send(self.teacher, "/staff/people", remove=re.search(rf'value="(\d+)" aria-label="Remove {name}"', people)[1])

    def launch(self, who, **asked):
        visitor, page = self.lms.launch(who, **asked)
        page.raise_for_status()
        visitor.get("/account")
        visitor.token = secret_in(visitor.send_form("/account", action="token"))
        self.visitors[who] = visitor
        return visitor

    def save(self, who, name, text, base=0, status=200, **more):
        assert self.visitor(who).ask("/drafts", name=name, text=text, base=base, **more).status_code == status

    def hand_in(self, who, lesson, files):
        self.receipts.append(self.visitor(who).api(f"lessons/{lesson}/submit", files).raise_for_status().json())

    def release(self, lesson):
        self.settle()
        send(self.teacher, "/staff/lessons", release=lesson)
