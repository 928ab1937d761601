"""A real `attnlab serve`, and people who use it over HTTP."""

import re
import subprocess
import sys
import time
from urllib.parse import urlencode, urljoin

import httpx
from bs4 import BeautifulSoup
from helpers import attnlab


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def notices(response):
    """What a page says of the last thing that was done, as one text."""
    return " ".join(each.get_text(" ", strip=True) for each in parsed(response).select(".notice, .errorlist"))


class Tab:
    """A page as a browser holds it. Its forms can be sent later, when it may be stale."""

    def __init__(self, visitor, response):
        self.visitor, self.response, self.page = visitor, response.raise_for_status(), parsed(response)

    def press(self, label, files=None, **typed):
        """Send a form as its button with this text or label would. A field that is given as None is unticked."""
        buttons = [x for x in self.page.select("button") if label in (x.get("aria-label"), x.get_text(" ", strip=True))]
        assert buttons, f"{self.response.url} has no button {label!r}"
        form, sent = buttons[0].find_parent("form"), {}
        fields = form.select("input[name], select[name], textarea[name]")
        assert typed.keys() <= {each["name"] for each in fields}
        for field in fields:
            if field.get("type") in ("checkbox", "radio"):
                values = [field.get("value", "on")] * field.has_attr("checked")
            elif field.name == "select":
                chosen = field.select_one("option[selected]") or field.option
                values = [chosen.get("value", chosen.text)]
            else:
                values = [field.text.removeprefix("\n") if field.name == "textarea" else field.get("value", "")]
            sent.setdefault(field["name"], []).extend(values * (field.get("type") != "file"))
        if buttons[0].has_attr("name"):
            sent[buttons[0]["name"]] = buttons[0].get("value", "")
        sent = {name: value for name, value in (sent | typed).items() if value is not None}
        address = urljoin(str(self.response.url), buttons[0].get("formaction") or form.get("action", ""))
        return self.visitor.post(address, data=sent, files=files)


class Visitor(httpx.Client):
    """With a browser's cookies, and a token for the API."""

    token = None

    def send_form(self, path, files=None, **fields):
        return self.post(path, data=fields | {"csrfmiddlewaretoken": self.cookies.get("csrftoken", "")}, files=files)

    def open(self, path):
        return Tab(self, self.get(path))

    def ask(self, path, **body):
        """As the page's script does."""
        return self.post(
            path, json=body, headers={"Accept": "application/json", "X-CSRFToken": self.cookies["csrftoken"]}
        )

    def run(self, lesson, code):
        """All that a lab shows, as text."""
        answer = self.ask(f"/lessons/{lesson}/run", cell={"name": "lab 1", "text": code}).json()
        address = f"/lessons/{lesson}/runs/{answer['id']}"
        answer = until(lambda: (answer := self.get(address).json())["has_ended"] and answer)
        return BeautifulSoup("".join(answer["outputs"]), "html.parser").text + (answer["failure"] or "")

    def api(self, path, files=None, within=""):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.request(
            "POST" if files else "GET", f"{within}/api/{path}", json=files and {"files": files}, headers=headers
        )

    def sign_in(self, link):
        self.get(link)
        assert self.send_form(link).status_code == 200
        self.token = secret_in(self.send_form("/account", action="token"))
        return self


def secret_in(response):
    return re.search(r'<input readonly value="([^"]+)"', response.text)[1]


class Server:
    def __init__(self, home, course, *options, serving=(), program=("-m", "grader")):
        self.home, self.port, self._serving, self._program = home, 0, serving, program
        self.options = ["--course", str(course), *options]
        self.start()
        self.instructor = self.visitor().sign_in(self.run("invite", "sample-teacher", "--role", "instructor").strip())

    def start(self):
        command = [sys.executable, *self._program, "serve", "--device=cpu", "-j1", f"--port={self.port}", *self.options]
        self.process = subprocess.Popen([*command, *self._serving], cwd=self.home, stdout=subprocess.PIPE, text=True)
        self.url, self.port = re.search(r"http://127.0.0.1:(\d+)", self.process.stdout.readline()).group(0, 1)

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.stdout.close()
        return self.process.wait(30)

    def run(self, *arguments):
        done = attnlab(*arguments, *self.options, cwd=self.home)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def visitor(self):
        return Visitor(base_url=self.url, follow_redirects=True, timeout=90, trust_env=False)

    def link(self, login, role="student", name=""):
        """Add someone on the People page."""
        people = self.instructor.open("/staff/people")
        return secret_in(people.press("Add, and make a link", login=login, role=role, name=name))

    def join(self, login, role="student", name=""):
        return self.visitor().sign_in(self.link(login, role, name))

    def number(self, login, within=""):
        """What the addresses of a person's pages call them."""
        rows = self.instructor.open(f"{within}/staff/people?{urlencode({'q': login})}").page.select("tr:has(a.button)")
        (row,) = (each for each in rows if each.td.text == login)
        return int(row.select_one("a.button")["href"].rpartition("/")[2])

    def graded(self, login, lesson="L5.3", within=""):
        """The lesson's entry for staff, once nothing is waiting."""
        until(lambda: "<strong>0</strong> hand-ins" in self.instructor.get(f"{within}/staff/live").text)
        return self.instructor.api(f"students/{login}", within=within).json()["lessons"][lesson]

    def decide(self, login, kind, lesson="L5.3", by=None, **typed):
        tab = (by or self.instructor).open(f"/staff/students/{self.number(login)}/lessons/{lesson}/{kind}")
        return tab.press(tab.page.select_one("form.fields button").text, **{"reason": "A sample."} | typed)

    def release(self, lesson="L5.3"):
        return self.instructor.send_form("/staff/assignments", release=lesson)

    def set_dates(self, open_lessons, **dates):
        """Show these lessons and hide the rest. `dates` are the Dates page's fields, such as due-L5.3."""
        tab = self.instructor.open("/staff/dates")
        boxes = {x["name"]: None for x in tab.page.select("[type=checkbox]")}
        ticked = {f"visible-{id}": "on" for id in open_lessons}
        return tab.press(tab.page.select_one("main form button").text, **boxes | ticked | dates)
