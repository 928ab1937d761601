"""People, rosters, downloads, dates and exports, through the staff's forms. Each test has a class of its own."""

import base64
import csv
import itertools
from datetime import UTC, datetime, timedelta

import pytest
from helpers import REFERENCE, small_course, zipped
from serving import Server, Tab, notices, parsed, secret_in, until
from terms import FILE, PAST, RIGHT, WRONG, blackboard, moodle

_NUMBERS = itertools.count()
DUE = f"{PAST}-03-04T22:00"  # The clocks change five days later.


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("staff")
    server = Server(home, small_course(home / "course", "L5.3", "L5.4"))
    settings = server.instructor.open("/staff/settings")
    settings.press("Save", time_zone="America/New_York", late_percent_per_day=10).raise_for_status()
    yield server
    assert server.stop() == 0


class Class:
    """A copy of the server's first class, with a teacher of its own, since each person's requests are limited."""

    def __init__(self, server):
        self.server, self.teacher, self.home = server, server.instructor, "/c/attention"
        id = f"class-{next(_NUMBERS)}"
        self.teacher = self.join(f"copier-of-{id}", role="instructor")  # The copy keeps the first class's staff.
        self.home = self.teacher.send_form("/c/attention/staff/copy", id=id, title="Sample").url.path.rstrip("/")
        assert self.home == f"/c/{id}"
        self.teacher = self.join(f"teacher-of-{id}", role="instructor")

    def open(self, page):
        return self.teacher.open(f"{self.home}/staff/{page}")

    def add(self, login, **typed):
        return self.open("people").press("Add, and make a link", login=login, **typed)

    def join(self, login, **typed):
        return self.server.visitor().sign_in(secret_in(self.add(login, **typed)))

    def number(self, login):
        return self.server.number(login, self.home)

    def preview(self, kind, data):
        name = {"roster": "roster.csv", "download": "download.zip"}[kind]
        return Tab(self.teacher, self.open("imports").press(f"Preview the {kind}", files={kind: (name, data)}))

    def roster(self, text, **typed):
        return self.preview("roster", text).press("Apply the roster", **typed)

    def download(self, files, **typed):
        return self.preview("download", zipped(files)).press("Take it in", **typed)

    def hand_in(self, student, code=RIGHT, lesson="L5.3", file=FILE):
        student.api(f"lessons/{lesson}/submit", {file: code}, self.home).raise_for_status()

    def decide(self, login, kind, lesson="L5.3", **typed):
        form = self.open(f"students/{self.number(login)}/lessons/{lesson}/{kind}")
        return form.press(form.page.select_one("form.fields button").text, reason="A sample.", **typed)

    def set_due(self, due=DUE, lesson="L5.3"):
        return self.open(f"assignments/{lesson}").press("Save", due=due)

    def first_page(self):
        until(lambda: "being graded" not in self.teacher.get(f"{self.home}/").text)
        return self.teacher.open(f"{self.home}/").page.select_one("#size").text

    def grid(self, query=""):
        """Each student's cells and total, by id."""
        self.first_page()
        rows = self.open(f"students?{query}").page.select("tbody tr")
        return {row.td.text: [" ".join(each.text.split()) for each in row.select("td")[1:]] for row in rows}

    def upload(self, *logins, **typed):
        """The marks in an upload for a Blackboard course that has these students."""
        self.first_page()
        lines = ['"Last Name","First Name","Username","Lab [Total Pts: 5 Score] |1"']
        template = "\n".join([*lines, *(f'"{each}","Sample","{each}",""' for each in logins)])
        made = self.open("export").press(
            "Make the file", {"template": ("lms.csv", template)}, format="blackboard", **typed
        )
        data = base64.b64decode(parsed(made).select_one("a[download]")["href"].partition(",")[2]).decode("utf-8-sig")
        return {row[2]: float(row[3]) for row in [*csv.reader(data.splitlines())][1:]}


@pytest.fixture
def klass(server):
    return Class(server)


def test_adding_a_person_never_gives_them_another_students_place(klass):
    klass.roster("ID,Name,Email\n101,Ada Sample,ada@example.edu\n")
    klass.download({blackboard("101", 3, year=PAST): RIGHT})
    for id in ("101", " 101", "ADA@example.edu", "sample-teacher"):
        page = klass.add(id, name="Someone Else")
        assert ("is in use" in notices(page), "/sign-in/" in page.text, "Someone Else" in page.text) == (
            True,
            False,
            True,
        )
    lookalike = klass.join("ada.sample")
    assert "/attempts/" not in lookalike.get("/lessons/L5.3").text
    assert lookalike.api("students/101").status_code == 403
    assert klass.grid() == {"101": ["5", "5"], "ada.sample": ["Missing", "0"]}


def test_a_decision_before_any_work_is_stored_and_is_for_its_own_lesson(klass):
    klass.roster("ID\nann\nbob\ncat\n")
    klass.set_due()
    klass.set_due(lesson="L5.4")
    klass.decide("ann", "extend", days=2)
    klass.decide("bob", "excuse")
    klass.decide("cat", "extend", "L5.4", days=2)
    klass.download({blackboard(each, 5, year=PAST): RIGHT for each in ("ann", "bob", "cat")})
    assert [cells[0] for cells in klass.grid().values()] == ["5", "Excused", "4.5 Late"]


def test_an_extension_in_days_keeps_its_clock_time_when_the_clocks_change(klass):
    klass.roster("ID\nann\n")
    klass.set_due(f"{PAST}-10-28T22:00")
    assert f"04 Nov {PAST}, 22:00 EST" in notices(klass.decide("ann", "extend", days=7))
    klass.download({f"Lab_ann_attempt_{PAST}-11-04-21-30-00_{FILE}": RIGHT})
    assert klass.grid() == {"ann": ["5", "5"]}


def test_early_work_and_a_download_with_no_lesson_make_nobody_missing(klass):
    early = klass.join("early")
    klass.download({blackboard(each, 3, year=PAST): RIGHT for each in ("early", "ann", "bob")})
    klass.hand_in(early, REFERENCE["l5_4_similarity"], "L5.4", "l5_4_similarity.py")
    assert "Tick the lesson" in notices(klass.download({blackboard("cat", 3, year=PAST): RIGHT}, lesson=None))
    assert klass.grid() == {"ann": ["5", "Not due", "5"], "bob": ["5", "Not due", "5"], "early": ["5", "9", "5"]}
    assert klass.first_page() == "3 students. Median 100%, mean 100%."
    assert klass.upload("ann", "bob", "early") == {"ann": 5, "bob": 5, "early": 5}


def test_each_sections_roster_and_a_late_joiner_are_all_exported(klass):
    klass.roster("ID,Section\nann,Monday\n")
    klass.roster("ID,Section\nbob,Tuesday\n")
    klass.hand_in(klass.join("joiner"))
    klass.download({blackboard(each, 3, year=PAST): RIGHT for each in ("ann", "bob")})
    assert klass.upload("ann", "bob", "joiner") == {"ann": 5, "bob": 5, "joiner": 5}
    assert (list(klass.grid("section=Tuesday")), list(klass.grid("q=JOIN"))) == (["bob"], ["joiner"])


def test_a_registrars_roster_keeps_namesakes_apart_and_names_the_row_with_no_id(klass):
    preview = klass.preview("roster", "Student No.,Forename,Surname\n1,Ada,Sample\n2,Ben,Sample\n,Cy,Sample\n")
    assert [each["value"] for each in preview.page.select("option[selected]")] == ["id", "first_name", "last_name"]
    assert "Cy" in preview.page.select_one("h2:-soup-contains('left out') + ul").text
    assert "would be left out" in notices(preview.press("Apply the roster"))
    assert klass.grid() == {}
    preview.press("Apply the roster", skip="on")
    assert list(klass.grid()) == ["1", "2"]


def test_a_roster_can_drop_those_whom_it_does_not_list_and_undoing_it_brings_them_back(klass):
    klass.roster("ID\nann\nbob\n")
    stale = klass.preview("roster", "ID\nann\n")
    klass.add("joiner")
    assert "no longer what you saw" in notices(stale.press("Apply the roster", **{"drop-all": "on"}))
    klass.roster("ID\nann\n", **{"drop-all": "on"})
    assert list(klass.grid()) == ["ann"]
    klass.open("imports").press("Undo roster.csv")
    assert list(klass.grid()) == ["ann", "bob", "joiner"]


def test_a_dropped_student_and_a_wrong_zip_leave_the_means_and_the_exports(klass):
    klass.download({blackboard("ann", 3, year=PAST): RIGHT, blackboard("bob", 3, year=PAST): WRONG})
    wrong = {"syllabus.pdf": "%PDF", "slides.pdf": "%PDF", f"tutor/{FILE}": WRONG}
    klass.download(wrong, lesson="L5.4")
    assert list(klass.grid()) == ["ann", "bob", "tutor"]
    klass.open("imports").press("Undo download.zip")
    klass.open(f"people/{klass.number('bob')}").press("Drop")
    assert (klass.grid(), klass.first_page()) == ({"ann": ["5", "5"]}, "1 student. Median 100%, mean 100%.")
    assert klass.upload("ann", "bob", zeros="on") == {"ann": 5}
    klass.open(f"people/{klass.number('bob')}").press("Bring back")
    assert klass.upload("ann", "bob") == {"ann": 5, "bob": 0.6}


def test_an_extension_with_no_work_is_no_zero_and_every_page_has_one_class_size(klass):
    klass.roster("ID\nann\nextended\nidle\n")
    klass.set_due()
    klass.download({blackboard("ann", 3, year=PAST): RIGHT})
    klass.decide("extended", "extend", time="2999-01-01T12:00")
    assert klass.first_page() == "3 students. Median 100%, mean 100%."
    assert klass.upload("ann", "extended", "idle", zeros="on") == {"ann": 5, "idle": 0}
    for page in ("students", "people", "report"):
        assert klass.open(page).page.select_one("#size").text.startswith("3 students")
    assert (
        "of 3 checked" in klass.open("live").page.text,
        "Handed in, of 3" in klass.open("assignments").page.text,
    ) == (True, True)


def test_a_closed_lesson_takes_work_only_from_those_with_an_extension(klass):
    student = klass.join("ann")
    klass.open("assignments/L5.3").press("Save", due=DUE, closes=f"{PAST}-03-06T22:00")
    assert student.api("lessons/L5.3/submit", {FILE: RIGHT}).status_code == 403
    klass.decide("ann", "extend", time="2999-01-01T12:00")
    klass.hand_in(student)
    assert klass.grid() == {"ann": ["5", "5"]}


def test_one_sign_in_reaches_two_classes_but_never_by_another_instructors_link(server, klass):
    klass.teacher = server.instructor
    student, second = klass.join("twice", name="Sample Twice"), Class(server)
    colleague, second.teacher = second.teacher, server.instructor  # The first instructor teaches both.
    second.roster("ID,Name\ntwice,Sample Twice\n")
    assert [student.get(f"{each.home}/lessons").status_code for each in (klass, second)] == [200, 200]
    assert (student.get("/").url.path, student.api("students/twice").status_code) == ("/classes", 400)

    link = secret_in(colleague.open(f"{second.home}/staff/people/{second.number('twice')}").press("New link"))
    holder = server.visitor().sign_in(link)
    assert [holder.get(f"{each.home}/lessons").status_code for each in (klass, second)] == [404, 200]
    assert student.get(f"{klass.home}/lessons").status_code == 200


def test_an_instructor_who_used_a_students_link_never_reaches_their_later_classes(server, klass):
    snooper, password = klass.join("watched", name="Sample Watched"), "a sample phrase"
    snooper.send_form("/account", action="password", new_password1=password, new_password2=password)
    link = secret_in(klass.open(f"people/{klass.number('watched')}").press("New link"))
    student, second = server.visitor().sign_in(link), Class(server)
    snooper.token, second.teacher = student.token, server.instructor
    link = secret_in(second.add("watched", name="Sample Watched"))
    assert snooper.get(f"{second.home}/lessons").status_code == 404

    added = student.open(link).press("That is me: add this class")
    assert "other browsers are signed out" in notices(added)
    assert [student.get(f"{each.home}/lessons").status_code for each in (klass, second)] == [200, 200]
    assert snooper.get(f"{second.home}/lessons").url.path == "/sign-in"
    assert snooper.api("students/watched", within=second.home).status_code == 401
    assert snooper.send_form("/sign-in", login="watched", password=password).status_code == 401


def test_signing_someone_out_ends_their_browser_and_token_and_keeps_their_work(klass):
    student = klass.join("leaver")
    klass.hand_in(student)
    klass.open(f"people/{klass.number('leaver')}").press("Sign out everywhere")
    assert (student.get("/marks").url.path, student.api("students/leaver").status_code) == ("/sign-in", 401)
    link = secret_in(klass.open(f"people/{klass.number('leaver')}").press("New link"))
    assert "/attempts/" in klass.server.visitor().sign_in(link).get("/lessons/L5.3").text


def test_joining_a_duplicate_keeps_the_students_own_details_and_a_new_section_names_the_marks_it_moves(klass):
    klass.roster("ID,Name,Section\n101,Ada Sample,Tue\n102,Ben Sample,Thu\n102,Ben Sample,Wed lab\n103,Cy Sample,tue\n")
    klass.download({blackboard("101", 3, year=PAST): RIGHT})
    form = klass.open("assignments/L5.3/excuse")
    assert [each["value"] for each in form.page.select("option")] == ["", "*", "Thu", "Tue", "Wed lab"]
    form.press("Excuse", section="Thu", reason="A sample.")
    klass.add("typo", name="Adda Sampel", section="Thu")
    klass.open(f"people/{klass.number('typo')}").press("Join", **{"same-other": "101"})
    people = klass.open("people").page.text
    assert (klass.grid("section=Tue")["101"], "Adda" in people, "Thu; Wed lab" in people) == (["5", "5"], False, True)
    assert "101 Ada Sample: L5.3 5 → EX" in notices(klass.roster("ID,Name,Section\n101,Ada Sample,Thu\n"))
    assert "L5.3 EX → 5" in notices(klass.open(f"people/{klass.number('101')}").press("Save", section="Tue"))


def test_an_excusal_alone_is_no_work_so_it_brings_no_zero(klass):
    klass.roster("ID\nann\nidle\n")
    klass.set_due(lesson="L5.4")
    files = {FILE: RIGHT, "l5_4_similarity.py": REFERENCE["l5_4_similarity"]}
    download = {blackboard("ann", 3, name, PAST): code for name, code in files.items()}
    klass.download(download, lesson=["L5.3", "L5.4"], counts="on")
    klass.decide("idle", "excuse")
    assert (klass.upload("ann", "idle"), klass.first_page()) == ({"ann": 5}, "2 students. Median 100%, mean 100%.")


def test_a_first_hand_in_after_the_release_is_no_zero_and_a_stale_tab_releases_nothing(klass):
    student = klass.join("after")
    klass.open("assignments").press("Release L5.3")
    klass.hand_in(student)
    klass.first_page()
    klass.decide("after", "bonus", points=1)
    assert parsed(student.get("/marks")).select_one("td.number").text == "no mark yet"
    assert student.api("students/after").json()["max_score"] == 0
    stale = klass.open("assignments")
    klass.open("assignments").press("Withdraw L5.3")
    assert "Nothing was released" in notices(stale.press("Release 1 newer for L5.3"))
    assert student.api("students/after").json()["lessons"] == {}


def test_points_for_a_regrade_are_recorded_as_they_were_given(klass):
    student = klass.join("disputes")
    klass.hand_in(student, WRONG)
    klass.first_page()
    klass.open("assignments").press("Release L5.3")
    student.open("/marks").press("Ask", text="A sample.")
    assert "0.6 → 5" in notices(klass.open("regrades").press("Send the answer", text="So it is.", points=5))
    assert "4.4 given back" in klass.open("history").page.text


def test_a_student_is_told_only_of_the_decisions_that_still_hold(klass):
    student = klass.join("told")
    klass.set_due()
    klass.hand_in(student)
    klass.first_page()
    klass.decide("told", "extend", days=1)
    klass.decide("told", "extend", days=3)
    klass.decide("told", "override", points=2)
    klass.decide("told", "excuse")
    klass.open("assignments").press("Release L5.3")
    notes = [each.text for each in parsed(student.get("/marks")).select("p:-soup-contains('Note:')")]
    assert notes == ["Note: By your instructor: extended by 3 days.", "Note: By your instructor: excused."]


def test_an_lms_roster_joins_its_download_to_the_registrars_students_in_any_order(klass):
    klass.roster("Student No.,Name\n00102,Ben Sample\n")
    klass.download({f"sampleben_9002_1_{FILE}": RIGHT})
    klass.roster('Student,ID,SIS User ID,SIS Login ID,Section\n"Sample, Ben",9002,00102,ben,A\n')
    assert klass.grid() == {"00102": ["5", "5"]}


def test_a_roster_adds_nobody_twice_for_lost_zeros_or_an_id_that_was_corrected(klass):
    klass.roster("ID,Name\n00202,Eve Sample\n77,Flo Sample\n")
    assert "zeros at its start" in klass.preview("roster", "ID,Name\n202,Eve Sample\n").page.text
    klass.open(f"people/{klass.number('77')}").press("Save", username="78")
    klass.roster("ID,Name\n00202,Eve Sample\n77,Flo Sample\n")
    assert list(klass.grid()) == ["00202", "78"]


def test_correcting_a_name_does_not_keep_a_student_whose_roster_is_undone(klass):
    klass.roster("ID,Name\nbob,Bob Sampel\n")
    klass.open(f"people/{klass.number('bob')}").press("Save", name="Bob Sample")
    klass.open("imports").press("Undo roster.csv")
    assert klass.grid() == {}


def test_a_roster_that_was_undone_finds_a_student_who_had_signed_in_and_was_edited(klass):
    klass.roster("ID,Name\n102,Bob Sample\n")
    klass.server.visitor().sign_in(secret_in(klass.open("people").press("New link for Bob Sample")))
    klass.open(f"people/{klass.number('102')}").press("Save", name="Bobby Sample")
    klass.open("imports").press("Undo roster.csv")
    assert "left out" not in klass.preview("roster", "ID,Name\n102,Bob Sample\n").page.text
    klass.roster("ID,Name\n102,Bob Sample\n")
    assert list(klass.grid()) == ["102"]


def test_a_name_never_takes_the_row_of_a_student_with_that_id_and_untimed_work_shows_no_time(klass):
    student = klass.join("zoe", name="Zoe Sample")
    klass.download({moodle("Zoe Sample", 901): RIGHT}, same=None)
    assert klass.grid() == {"901": ["5", "5"], "zoe": ["Missing", "0"]}
    lines = '"Last Name","First Name","Username","Lab [Total Pts: 5 Score] |1"\n"Sample","Zoe","zoe",""'
    page = klass.open("export").press("Make the file", {"template": ("lms.csv", lines)}, format="blackboard")
    assert ("has 0 marks" in page.text, "fits the same row" in page.text) == (True, True)
    klass.open(f"people/{klass.number('901')}").press("Join", **{"same-other": "zoe"})
    assert ", from your LMS" in student.get("/lessons/L5.3").text


def test_a_corrected_id_that_someone_else_now_has_is_refused_to_its_first_holder(klass):
    student = klass.join("first")
    klass.open(f"people/{klass.number('first')}").press("Save", username="second")
    assert student.api("students/first").json()["id"] == "second"
    klass.add("first", name="Someone Else")
    assert student.api("students/first").status_code == 403


@pytest.mark.parametrize("login", ["0201", "kim"])
def test_an_undone_roster_can_be_applied_again_for_someone_who_has_signed_in(klass, login):
    roster = f"ID,Name,Section\n{login},Amy Sample,Mon\n202,Ben Sample,Mon\n"
    klass.roster(roster)
    link = secret_in(klass.open("people").press("New link for Amy Sample"))
    klass.hand_in(klass.server.visitor().sign_in(link))
    klass.open("imports").press("Undo roster.csv")
    assert list(klass.grid()) == [login]
    klass.roster(roster)
    assert (sorted(klass.grid()), "5" in klass.grid()[login]) == (sorted([login, "202"]), True)
    assert "No roster lists them" not in klass.open(f"students/{klass.number(login)}").page.text


def test_a_late_hand_in_never_lowers_a_mark_even_once_the_deadline_is_moved(klass):
    klass.set_due(f"{datetime.now(UTC) - timedelta(hours=12):%Y-%m-%dT%H:%M}")
    student = klass.join("ann")
    klass.hand_in(student)
    klass.hand_in(student, WRONG)
    assert klass.grid()["ann"][-1] == "4.5"
    form = klass.open("assignments/L5.3/extend")
    everyone = form.page.find("option", string="The whole class")["value"]
    said = notices(form.press("Extend", section=everyone, reason="A sample.", days="2"))
    assert (klass.grid()["ann"][-1], "4.5 → 5" in said) == ("5", True)
    klass.set_due("")
    assert klass.grid()["ann"][0] == "5"


def test_early_work_outside_the_total_puts_no_0_into_the_class_mean(klass):
    klass.set_due()
    klass.download({blackboard("ann", 3, year=PAST): RIGHT})
    klass.hand_in(klass.join("early"), REFERENCE["l5_4_similarity"], "L5.4", "l5_4_similarity.py")
    klass.first_page()
    assert "100%" in klass.open("students").page.select_one("tfoot").text


def test_staff_are_told_when_the_total_changes_and_when_an_export_has_unreleased_work(klass):
    assert "L5.3 is now part of the total" in notices(klass.set_due())
    assert "L5.3 is no longer part of the total" in notices(klass.set_due(""))
    student = klass.join("ann")
    klass.hand_in(student, WRONG)
    klass.first_page()
    klass.open("assignments").press("Release L5.3")
    klass.hand_in(student)
    klass.first_page()
    assert "1 student handed in after its release" in klass.open("export").press("Make the file", format="csv").text


@pytest.mark.parametrize("section", ["", "Tue"])
def test_joining_a_rostered_student_to_a_duplicate_keeps_their_section_and_lists_their_move(klass, section):
    klass.roster("ID,Name,Section\n004,Ábel Sample,Wed\n005,Bo Sample,Wed\n")
    klass.set_due()
    klass.open("assignments/L5.3/extend").press("Extend", section="Wed", reason="A sample.", time="2099-01-01T00:00")
    klass.download({blackboard("004", 3, year=PAST): WRONG})
    klass.hand_in(klass.join("abel", name="Ábel Sample", section=section))
    klass.first_page()
    said = notices(klass.open(f"people/{klass.number('004')}").press("Join", **{"same-other": "abel"}))
    assert ("is in Wed" in said, "L5.3 0.6 (as 004) → 5" in said) == (True, True), said
    assert (list(klass.grid("section=Wed")), klass.grid()["abel"][-1]) == (["abel", "005"], "5")


def test_a_slip_in_a_rosters_id_never_opens_another_students_sign_in(server, klass):
    klass.teacher, second = server.instructor, Class(server)
    owners = [klass.join(id, name=f"Owner {id}") for id in ("slip-1", "slip-2")]
    second.teacher = server.instructor
    second.roster("ID,Name,Email\nslip-1,,other@example.edu\nslip-2,Owner slip-2,\n")
    assert [each.get(f"{second.home}/lessons").status_code for each in owners] == [404, 200]
    corrected = second.open(f"people/{second.number('slip-2')}").press("Save", username="right", name="Sample Other")
    assert "signed out of this class" in notices(corrected)
    assert [owners[1].get(f"{each.home}/lessons").status_code for each in (klass, second)] == [200, 404]


def test_an_excused_student_is_told_so_and_of_no_penalty(klass):
    student = klass.join("spared")
    klass.set_due()
    assert ("Overdue" in student.get("/lessons").text, "% off" in student.get("/lessons/L5.3").text) == (True, True)
    klass.decide("spared", "excuse")
    listed, lesson = student.get("/lessons").text, student.get("/lessons/L5.3").text
    assert ("Overdue" in listed, "% off" in lesson, "You are excused" in lesson) == (False, False, True)


def test_undoing_a_download_says_what_became_of_released_and_hand_set_marks(klass):
    klass.roster("ID\nann\nbob\n")
    klass.download({blackboard(login, 2, year=PAST): RIGHT for login in ("ann", "bob")})
    klass.first_page()
    klass.decide("bob", "override", points=3)
    klass.open("assignments").press("Release L5.3")
    klass.download({blackboard("ann", 3, year=PAST): RIGHT + "\n# Again.\n"})
    klass.first_page()
    imports = klass.open("imports")
    imports.page = imports.page.select('tr:-soup-contains("download.zip")')[-1]
    assert "5 → no mark, in the released marks" in parsed(imports.press("Undo download.zip")).text
    ann, bob = (klass.open(f"students/{klass.number(each)}/lessons/L5.3").page for each in ("ann", "bob"))
    assert (ann.select_one("#shown").text, "no longer counts" in bob.text) == ("They see: no mark yet", True)


def test_a_download_sent_again_adds_nobody_who_had_been_joined_to_a_student(klass):
    klass.roster("ID\nann\n")
    files = {blackboard("typo", 2, year=PAST): RIGHT}
    klass.download(files)
    klass.open(f"people/{klass.number('typo')}").press("Join", **{"same-other": "ann"})
    klass.open("imports").press("Undo download.zip")
    assert "Added to the class (0)" in klass.preview("download", zipped(files)).page.text
    klass.download(files)
    assert klass.grid() == {"ann": ["5", "5"]}


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_a_corrected_canvas_id_leads_to_the_student_who_has_it_now(klass, is_sent_again):
    header = "Student,ID,SIS User ID,SIS Login ID,Section\n"
    klass.roster(f'{header}"Sample, Mia",301,,,A\n')
    klass.open(f"people/{klass.number('301')}").press("Save", username="310")
    klass.add("301", name="Otto Example")
    if is_sent_again:
        klass.roster(f'{header}"Sample, Mia",310,,,A\n"Example, Otto",301,,,A\n')
    klass.download({f"exampleotto_301_8001_{FILE}": RIGHT})
    assert {id: "5" in cells for id, cells in klass.grid().items()} == {"301": True, "310": False}


def test_a_form_is_not_saved_once_the_lessons_terms_have_changed(klass):
    klass.hand_in(klass.join("ann"))
    klass.first_page()
    stale = klass.open(f"students/{klass.number('ann')}/lessons/L5.3/override")
    klass.set_due()
    sent = stale.press(stale.page.select_one("form.fields button").text, reason="A sample.", points=1)
    assert "points or times have changed" in notices(sent)
