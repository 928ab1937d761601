"""Seeded terms of random steps, mistakes and their undoing, through the real forms and API, beside a plain model."""

import base64
import csv
import io
import itertools
import random
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from helpers import REFERENCE, edited, small_course, zipped
from serving import Server, Tab, notices, parsed, secret_in, until
from term_model import EVERYONE, POINTS, Attempt, Decision, Import, Model, Student
from terms import RIGHT, WRONG, stale_grades

ZONE = "America/New_York"
FILES = {"L5.3": "l5_3_qkv.py", "L5.4": "l5_4_similarity.py"}
(HALF_DONE,) = edited("L5.4", "return dot_scores(q_unit, k_unit)", "raise NotImplementedError").values()
ANSWERS = {
    "L5.3": {5: RIGHT, 0.6: WRONG},
    "L5.4": {9: REFERENCE["l5_4_similarity"], 4: HALF_DONE},
}
SECTIONS = "Monday", "Tuesday"
BUTTONS = {"extend": "Extend", "override": "Set mark", "bonus": "Add bonus", "excuse": "Excuse"}
ROUNDS = 2  # In each, every step comes as often as its weight says.


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("terms")
    server = Server(home, small_course(home / "course", *POINTS))
    server.outsider = server.join("s0", name="Sample Outsider")  # Each term has a student with this id too.
    yield server
    assert server.stop() == 0


def text_of(tag):
    return tag.get_text(" ", strip=True)


def numbers_in(text):
    return tuple(float(each) for each in re.findall(r"\d+(?:\.\d+)?", text))


def confirmed(response):
    assert response.is_success and parsed(response).select(".notice.success"), notices(response)
    return response


def refused(response):
    assert not parsed(response).select(".notice.success") and parsed(response).select(".error, .errorlist")
    return parsed(response)


class Staff:
    """Does each step on the server and in the model. A step that has nothing to work on does nothing."""

    def __init__(self, server, seed):
        self.server, self.random, self.model, self.serial = server, random.Random(seed), Model(), itertools.count()
        self.home, self.began, self.undoable = f"/c/term-{seed}", datetime.now(ZoneInfo(ZONE)), []
        server.run("class", "new", f"term-{seed}")
        link = server.run("invite", f"teacher-{seed}", "--role", "instructor", "--class", f"term-{seed}")
        self.me = server.visitor().sign_in(link.strip())
        confirmed(self.open("settings").press("Save", time_zone=ZONE))
        self.export_page = self.open("export")

    def open(self, page):
        return self.me.open(f"{self.home}/staff/{page}")

    def clock(self, days):
        return self.began + timedelta(days=days)

    def someone(self):
        return self.random.choice([each for each in self.model.students if not each.id.startswith("stranger")])

    def lesson(self):
        return self.random.choice(list(POINTS))

    def _newcomer(self, prefix="s"):
        number = len(self.model.everyone)
        self.model.everyone.append(Student(f"{prefix}{number}", f"Sample Namesake{number // 2}"))
        return self.model.everyone[-1]

    def _upload(self, kind, source, data):
        preview = self.open("imports").press(f"Preview the {kind}", files={kind: (source.name, data)})
        return Tab(self.me, preview)

    def _apply_roster(self, listed):
        source, lines = Import(f"roster-{next(self.serial)}.csv"), ["Student No.,Forename,Surname,Section"]
        sections = {student: self.random.choice(SECTIONS) for student in listed}
        lines += [f"{each.id},{each.name.replace(' ', ',')},{sections[each]}" for each in listed]
        preview = self._upload("roster", source, "\n".join(lines))
        self.check()  # A preview changes nothing.
        confirmed(preview.press("Apply the roster"))
        for student in listed:
            student.listings.append((source, sections[student]))
        return source

    def add_a_roster(self):
        known = [self.someone()] if self.model.students else []
        self._apply_roster([self._newcomer(), self._newcomer(), *known])

    def add_a_wrong_roster(self):
        self.undoable.append(self._apply_roster([self._newcomer("stranger"), self.someone()]))

    def add_a_late_joiner(self):
        student = self._newcomer()
        confirmed(self.open("people").press("Add, and make a link", login=student.id, name=student.name))
        student.is_added_by_hand = True

    def add_an_id_in_use(self):
        id = self.random.choice([each for each in self.model.everyone if each.exists]).id.upper()
        page = refused(self.open("people").press("Add, and make a link", login=id, name="Sample Intruder"))
        assert (page.select_one("[name=login]")["value"], page.select("input[readonly]")) == (id, [])

    def correct_an_id(self):
        student, id = self.someone(), f"corrected{next(self.serial)}"
        confirmed(self.open(f"people/{student.number}").press("Save", username=id))
        student.id = id

    def drop_a_student(self):
        if len([each for each in self.model.students if not each.id.startswith("stranger")]) < 3:
            return
        student = self.someone()
        confirmed(self.open(f"people/{student.number}").press("Drop"))
        student.is_dropped = True
        assert not student.visitor or student.visitor.api(f"students/{student.id}", within=self.home).is_client_error

    def bring_a_student_back(self):
        if not (dropped := [each for each in self.model.everyone if each.is_dropped]):
            return
        confirmed(self.open(f"people/{dropped[0].number}").press("Bring back"))
        dropped[0].is_dropped = False

    def _signed_in(self, student):
        if not student.visitor:
            old, new = (secret_in(self.open(f"people/{student.number}").press("New link")) for _ in range(2))
            assert self.server.visitor().get(old).status_code == 410
            student.visitor = self.server.visitor().sign_in(new)
        return student.visitor

    def hand_in(self):
        student, lesson = self.someone(), self.lesson()
        earns, code = self.random.choice(list(ANSWERS[lesson].items()))
        sent = self._signed_in(student).api(f"lessons/{lesson}/submit", {FILES[lesson]: code}, self.home)
        receipt = sent.raise_for_status().json()["receipt"]
        time, deadline = next(self.serial) / 1e6, self.model.deadline(student, lesson)
        was_late = deadline is not None and time > deadline
        student.attempts.append(Attempt(lesson, earns, time, receipt=receipt, was_late=was_late))

    def take_in_a_download(self):
        source, lesson, files = Import(f"download-{next(self.serial)}.zip"), self.lesson(), {}
        for student in dict.fromkeys([self.someone(), self.someone()]):
            logins = (each.login for id in POINTS for each in student.work(id) if each.login)
            login, time = next(logins, student.id), -self.random.randint(1, 4) + next(self.serial) / 1e4
            earns, code = self.random.choice(list(ANSWERS[lesson].items()))
            files[f"Lab_{login}_attempt_{self.clock(time):%Y-%m-%d-%H-%M-%S}_{FILES[lesson]}"] = code
            student.attempts.append(Attempt(lesson, earns, time, source, login))
        preview = self._upload("download", source, zipped(files))
        assert "Tick the lesson" in text_of(refused(preview.press("Take it in", lesson=None)))
        confirmed(preview.press("Take it in", lesson=lesson, counts=None))
        self.undoable.append(source)

    def undo_an_import(self):
        if not self.undoable:
            return
        source, page = self.undoable.pop(self.random.randrange(len(self.undoable))), self.open("imports")
        confirmed(page.press(f"Undo {source.name}"))
        refused(page.press(f"Undo {source.name}"))
        source.is_live = False

    def _decision(self, whom, kinds):
        lesson = self.lesson()
        kind = self.random.choice([each for each in kinds if each != "extend" or lesson in self.model.due])
        value = self.random.randint(kind != "override", 3)
        decision = Decision(kind, whom, lesson, value, f"Reason {next(self.serial)}.")
        typed = {"extend": {"days": value}, "excuse": {}}.get(kind, {"points": value})
        return decision, typed | {"reason": decision.reason}

    def _form_for(self, decision):
        return self.open(f"students/{decision.whom.number}/lessons/{decision.lesson}/{decision.kind}")

    def decide_for_one(self):
        decision, typed = self._decision(self.someone(), BUTTONS)
        form, stale = self._form_for(decision), self._form_for(decision)
        refused(form.press(BUTTONS[decision.kind], **typed | {"reason": " "}))
        confirmed(form.press(BUTTONS[decision.kind], **typed))
        page = refused(stale.press(BUTTONS[decision.kind], **typed | {"reason": "From a stale tab."}))
        assert page.select_one("[name=reason]")["value"] == "From a stale tab."
        decision.saw = decision.whom.work(decision.lesson)
        self.model.decisions.append(decision)

    def decide_for_many(self):
        sections = sorted({each.section for each in self.model.students} - {""})
        decision, typed = self._decision(self.random.choice([EVERYONE, *sections]), ["extend", "extend", "bonus"])
        form = self.open(f"assignments/{decision.lesson}/{decision.kind}")
        confirmed(form.press(BUTTONS[decision.kind], section=decision.whom, **typed))
        self.model.decisions.append(decision)

    def undo_or_put_back_a_decision(self):
        if not self.model.decisions:
            return
        decision, history = self.random.choice(self.model.decisions), self.open("history")
        (history.page,) = history.page.select(f'tr:-soup-contains("{decision.reason}")')
        confirmed(history.press(text_of(history.page.button)))
        decision.is_live = not decision.is_live

    def set_a_due_date(self):
        lesson = self.lesson()
        due = self.random.choice([each for each in (-3.5, -1.5, -0.5, 1.5) if each != self.model.due.get(lesson)])
        form, stale = self.open(f"assignments/{lesson}"), self.open(f"assignments/{lesson}")
        confirmed(form.press("Save", due=f"{self.clock(due):%Y-%m-%dT%H:%M}"))
        refused(stale.press("Save", due=f"{self.clock(30):%Y-%m-%dT%H:%M}"))
        self.model.due[lesson] = due

    def change_the_policy(self):
        """Two tabs each change another field, and neither undoes the other."""
        first, second, model = self.open("settings"), self.open("settings"), self.model
        model.percent_per_day, model.counts_best = self.random.choice([10, 25, 50]), self.random.random() < 0.3
        confirmed(first.press("Save", late_percent_per_day=model.percent_per_day))
        confirmed(second.press("Save", count="best" if model.counts_best else "latest"))

    def release_or_withdraw(self):
        lesson = self.lesson()
        withdraws = lesson in self.model.released and self.random.random() < 0.4
        action = "withdraw" if withdraws else "release"
        work = [each for student in self.model.everyone for each in student.work(lesson)]
        is_news = withdraws or lesson not in self.model.released or not all(each.is_released for each in work)
        (confirmed if is_news else refused)(self.me.send_form(f"{self.home}/staff/assignments", **{action: lesson}))
        self.model.released = self.model.released - {lesson} if withdraws else self.model.released | {lesson}
        for attempt in work:
            attempt.is_released = not withdraws

    def check(self):
        until(lambda: "being graded" not in self.me.get(f"{self.home}/").text)
        self._check_the_grid()
        if students := self.model.students:
            self._check_one_student(self.random.choice(students))
            self.random.choice([self._check_the_spreadsheet, self._check_an_upload])()
        page = self.random.choice(["", "staff/people", "staff/report"])
        assert numbers_in(text_of(self.me.open(f"{self.home}/{page}").page.select_one("#size")))[0] == len(students)
        assert stale_grades(["--out", self.server.home / "results"]) == []

    def _as_shown(self, student, lesson):
        """The number and the word that a page should have for a mark."""
        mark = self.model.mark(student, lesson)
        has_number = mark.state == "" or (mark.state == "flagged")
        return (mark.score,) if has_number else (), mark.state.replace("flagged", "needs review")

    @staticmethod
    def _read(cell):
        text = text_of(cell).lower()
        states = (each for each in ("excused", "not due", "missing", "needs review") if each in text)
        return numbers_in(text)[:1], next(states, "")

    def _check_the_grid(self):
        page = self.open("students").page
        lessons = [each.text for each in page.select("thead a")][2:-1]
        rows = {row.td.text: row for row in page.select("tbody tr")}
        assert sorted(rows) == sorted(each.id for each in self.model.students)
        assert set(lessons) >= set(self.model.counted) or not rows
        for student in self.model.students:
            student.number = int(rows[student.id].a["href"].rpartition("/")[2])
            _, *cells, total = rows[student.id].select("td")
            assert list(map(self._read, cells)) == [self._as_shown(student, id) for id in lessons], student.id
            assert numbers_in(total.text)[:1] == (self.model.total(student) or ())[:1], student.id

    def _check_one_student(self, student):
        page, total = self.open(f"students/{student.number}").page, self.model.total(student)
        assert numbers_in(page.select_one("#total").text) == (total or ())
        assert list(map(self._read, page.select("td.nowrap"))) == [self._as_shown(student, id) for id in POINTS]
        self._check_entry(self.me.api(f"students/{student.id}", within=self.home).json(), student, False)
        for visitor in filter(None, [student.visitor]):
            entry = visitor.api(f"students/{student.id}", within=self.home).json()
            assert entry["lessons"].keys() == self.model.released
            self._check_entry(entry, student, True)
        self._check_that_nobody_else_reaches(student)

    def _check_entry(self, entry, student, as_released):
        for lesson, result in entry["lessons"].items():
            mark = self.model.mark(student, lesson, as_released)
            assert result.get("excused", False) == (mark.state == "excused")
            if mark.state != "excused":
                assert (result["status"] == "not_due") == (mark.state == "not due")
                assert (result["status"] == "flagged", result["score"]) == (mark.state == "flagged", mark.score)

    def _check_that_nobody_else_reaches(self, student):
        paths = [f"/staff/students/{student.number}", f"/api/students/{student.id}"]
        paths += [f"/attempts/{each.receipt}.zip" for each in student.attempts if each.receipt][-1:]
        classmates = [each.visitor for each in self.model.students if each.visitor and each is not student]
        for visitor in [self.server.outsider, self.server.instructor, *classmates[:1]]:
            for path in paths:
                answer = visitor.get(self.home + path, headers={"Authorization": f"Bearer {visitor.token}"})
                assert answer.status_code in (403, 404), path
        for path in paths[::2]:  # The other class's instructor asks for these numbers through their own class.
            assert self.server.instructor.get(path).status_code == 404

    def _export(self, files=None, **typed):
        page = parsed(self.export_page.press("Make the file", files=files, **typed))
        if not (link := page.select_one("a[download]")):
            assert page.select(".notice.error")
            return []
        text = base64.b64decode(link["href"].partition(",")[2]).decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    def _check_the_spreadsheet(self):
        lesson = self.lesson()
        rows = {row["id"]: row[lesson] for row in self._export(format="csv", lesson=lesson, zeros="on")}
        if not (rows or lesson in self.model.counted or any(each.work(lesson) for each in self.model.students)):
            return  # There is nothing to export yet, and the page says so.
        assert rows.keys() == {each.id for each in self.model.students}
        for student in self.model.students:
            mark = self.model.mark(student, lesson)
            if mark.state == "":
                assert float(rows[student.id]) == mark.score

    def _check_an_upload(self):
        if not self.model.counted:
            return
        lesson = self.random.choice(self.model.counted)
        lines = [f'"Last Name","First Name","Username","Lab [Total Pts: {POINTS[lesson]} Score] |1"']
        lines += [f'"{each.name.split()[1]}","Sample","{each.id}",""' for each in self.model.everyone if each.exists]
        template = {"template": ("export.csv", "\n".join(lines))}
        rows = self._export(template, format="blackboard", lesson=lesson, zeros="on")
        marks = {each.id: self.model.mark(each, lesson) for each in self.model.students}
        expected = {id: mark.score for id, mark in marks.items() if mark.state in ("", "missing")}
        assert {row["Username"]: float([*row.values()][-1]) for row in rows} == expected


WEIGHTS = {
    Staff.hand_in: 8,
    Staff.decide_for_one: 5,
    Staff.take_in_a_download: 3,
    Staff.set_a_due_date: 3,
    Staff.release_or_withdraw: 3,
    Staff.undo_or_put_back_a_decision: 3,
    Staff.decide_for_many: 2,
    Staff.undo_an_import: 2,
    Staff.change_the_policy: 2,
    **dict.fromkeys([Staff.add_a_roster, Staff.add_a_wrong_roster, Staff.add_a_late_joiner, Staff.add_an_id_in_use], 1),
    **dict.fromkeys([Staff.correct_an_id, Staff.drop_a_student, Staff.bring_a_student_back], 1),
}


@pytest.mark.parametrize("seed", range(2))
def test_every_page_and_export_agrees_with_a_plain_model_after_every_step(server, seed):
    staff = Staff(server, seed)
    steps = [step for step, weight in WEIGHTS.items() for _ in range(weight)]
    for step in [Staff.add_a_roster, *(each for _ in range(ROUNDS) for each in staff.random.sample(steps, len(steps)))]:
        print(step.__name__)  # pytest shows these if the test fails.
        step(staff)
        staff.check()
