"""What a served mark rests on: a student's other files, extreme hand-ins, and a course that is edited meanwhile."""

import csv
import io
import time
import zipfile
from pathlib import Path

import pytest
from helpers import attnlab, write_files
from serving import Server, Tab, notices, parsed, secret_in, until
from two_weeks import ONE, TWO, TWO_WEEKS

# The whole module is served as on SQLite 3.34, where an insert returns no keys.
AS_ON_OLD_SQLITE = """
from django.db.backends.sqlite3.base import DatabaseFeatures
DatabaseFeatures.can_return_columns_from_insert = DatabaseFeatures.can_return_rows_from_bulk_insert = False
from grader.cli import main
main()
"""
SQUARES = "def double(n):\n    return n * n\n"  # This passes only while the data is 2.
CHECK, SUBMIT = "lessons/one/check", "lessons/one/submit"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))  # No earlier run's record may stand in for verifying.
        server = Server(home, write_files(home / "course", TWO_WEEKS), program=["-c", AS_ON_OLD_SQLITE])
        yield server
        assert server.stop() == 0


@pytest.fixture
def server(running):
    running.set_dates(["one", "two"], **{"due-one": ""})
    return running


def shown(student, login, lesson="one"):
    """Return the released mark, as the student sees it."""
    return student.api(f"students/{login}").json()["lessons"][lesson]["score"]


def test_a_roster_is_invited_where_a_bulk_insert_returns_no_keys(server):
    staff, roster = server.instructor, {"roster": ("class.csv", b"ID,Name\n11,Sample Ann\n12,Sample Bo\n")}
    Tab(staff, staff.open("/staff/imports").press("Preview the roster", files=roster)).press("Apply the roster")
    sheet = staff.open("/staff/people").press("Download links for the 2 who have none").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert len(rows) == 2
    for row in rows:
        assert parsed(server.visitor().sign_in(row["link"]).get("/account")).h1.text == row["name"]


@pytest.mark.parametrize("second_week_is", ["saved", "handed-in"])
def test_a_later_week_two_does_not_move_the_released_mark_of_a_week_one_that_imports_it(server, second_week_is):
    login = f"borrower-{second_week_is}"
    student, borrows = server.join(login), {"one.py": "from two import double\n"}
    wrong, right = f"{TWO}def double(n):\n    return 0\n", TWO + ONE
    if second_week_is == "saved":
        student.ask("/drafts", name="two.py", text=wrong, base=0)
    else:
        student.api("lessons/two/submit", {"two.py": wrong})
    student.api(SUBMIT, borrows)
    before = server.graded(login, "one")
    assert (before["score"], before["checks"][0]["status"]) == (0, "failed")
    server.release("one")
    seen = student.api(f"students/{login}").json()["lessons"]["one"]

    if second_week_is == "saved":
        assert student.ask("/drafts", name="two.py", text=right, base=1).status_code == 200
    student.api("lessons/two/submit", {"two.py": right})
    assert (server.graded(login, "two")["score"], server.graded(login, "one")) == (4, before)
    assert student.api(f"students/{login}").json()["lessons"]["one"] == seen
    student.api(SUBMIT, borrows)  # A new attempt does take the new code, and waits for the next release.
    assert (server.graded(login, "one")["score"], shown(student, login)) == (10, 0)


def test_importing_an_enormous_number_stops_nobodys_grading(server):
    odd, other = server.join("odd"), server.join("ordinary")
    odd.ask("/drafts", name="helper.py", text=ONE, base=0)
    code = f"from helper import double\ndef unused():\n    __import__(0x{'f' * 4000})\n"
    for files in ({"one.py": code}, {"one.py": code, "helper.py": ONE}):
        assert (odd.api(CHECK, files).status_code, odd.api(SUBMIT, files).status_code) == (200, 201)
    other.api(SUBMIT, {"one.py": ONE})
    assert (server.graded("ordinary", "one")["score"], server.graded("odd", "one")["score"]) == (10, 10)


def peak_mb(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


LARGE = {
    "a list": ("one", {"one.py": f"from helper import double\nnumbers = [{'1,' * 950_000}]\n"}),
    "a list on the line of an import": ("one", {"one.py": f"import helper; numbers = [{'ab,' * 600_000}]\n"}),
    "open brackets": ("one", {"one.py": "import (\n" * 190_000}),
    "one heading": ("two", {"two.py": TWO, "two.md": "## why\n" * 72_000 + "Because."}),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_file_neither_swells_the_web_process_nor_holds_up_the_class(server, kind):
    login = kind.replace(" ", "-")
    student, other, (lesson, files) = server.join(login), server.join(f"beside-{login}"), LARGE[kind]
    student.ask("/drafts", name="helper.py", text=ONE, base=0)
    before = peak_mb(server)
    assert student.api(f"lessons/{lesson}/check", files).status_code == 200
    assert student.api(f"lessons/{lesson}/submit", files).status_code == 201
    other.api(SUBMIT, {"one.py": ONE})
    assert server.graded(f"beside-{login}", "one")["score"] == 10
    for page in (f"students/{server.number(login)}/lessons/{lesson}", "marking/two/why"):
        assert server.instructor.get(f"/staff/{page}").status_code == 200
    assert peak_mb(server) - before < 60


def test_an_unopened_lessons_data_is_neither_in_the_run_box_nor_in_a_starter(server):
    def run(code):
        return student.run("one", code)

    student, reads_it = server.join("early"), "print(open('data/two.txt').read())"
    assert "7654321" in run(reads_it)
    server.set_dates(["one"])
    assert "FileNotFoundError" in run(reads_it)
    assert "['one.txt']" in run("import os; print(os.listdir('data'))")
    quotes_it = {"one.py": "def double(n):\n    return open('data/two.txt').read()\n"}
    assert "7654321" not in student.api(CHECK, quotes_it).text
    starter = zipfile.ZipFile(io.BytesIO(student.get("/lessons/one/starter.zip").content))
    assert set(starter.namelist()) == {"one.py", "data/one.txt"}


def test_marking_again_opens_the_disputed_answer_with_its_withdrawn_items(server):
    student, staff = server.join("disputes"), server.instructor
    number = server.number("disputes")

    def hand_in(answer):
        student.api("lessons/two/submit", {"two.py": TWO, "two.md": f"## why\n{answer}\n"})
        server.graded("disputes", "two")

    def follow(page, label):
        link = next(each["href"] for each in parsed(staff.get(page)).select("a") if each.text == label)
        return Tab(staff, staff.get(link, follow_redirects=True))

    hand_in("The first thought.")
    desk = f"/staff/marking/two/why?student={number}"
    staff.open(desk).press("Add", **{"text-new": "Half right", "points-new": "0.5"})
    key = staff.open(desk).page.select_one("[name=item]")["value"]
    staff.open(desk).press("Save", item=key)
    staff.open(desk).press("Change", **{f"retired-{key}": "on"})
    server.release("two")
    student.send_form("/marks/regrade", item="two/why", text="It is all right.")
    hand_in("A second thought.")
    tab = follow("/staff/regrades", "Mark this answer again")
    assert "The first thought." in tab.page.select_one("#answer").text
    assert [each["value"] for each in tab.page.select("[name=item][checked]")] == [key]
    tab.press("Save", points="0.25")
    assert shown(student, "disputes", "two") == 4.75
    assert "A second thought." in follow(f"/staff/students/{number}/lessons/two", "Their answer to why").page.text


def test_a_second_server_on_the_gradebook_is_refused(server):
    second = attnlab("serve", "--port=0", *server.options, cwd=server.home)
    assert (second.returncode > 0, "server is running" in second.stderr) == (True, True), second.stderr


def edit(server, name, old, new):
    path = server.home / "course" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def course_page(server, saying):
    """Return the Course files page, once it says this."""

    def look():
        if saying in (tab := server.instructor.open("/staff/course")).page.text:
            return tab
        return time.sleep(0.2)  # Leave the cores to the work that this waits for.

    return until(look, 400)


def moves_on(tab, login):
    return [[cell.text for cell in row.select("td")] for row in tab.page.select("tr:has(td)") if row.th.text == login]


def still_served(server, login, score):
    """Check that code which depends on the data is checked and graded as before."""
    student, files = server.join(login), {"one.py": f"{SQUARES}# by {login}\n"}
    assert student.api(CHECK, files).json()["score"] == score
    student.api(SUBMIT, files)
    assert server.graded(login, "one")["score"] == score
    return student


def test_an_edited_course_moves_no_mark_until_it_is_adopted_even_through_a_restart(server):
    lucky = still_served(server, "lucky", 10)
    server.release("one")
    (server.home / "course/course.toml").touch()
    still_served(server, "after-a-touch", 10)
    course_page(server, "has the course as it is now")

    edit(server, "course.toml", 'title = "Two weeks"', "title = ")
    assert "course.toml" in course_page(server, "cannot be used").page.select_one("[role=alert]").text
    assert "files have a mistake" in server.instructor.get("/").text
    still_served(server, "while-it-is-broken", 10)

    edit(server, "solutions/one.py", "(n):", "(n:")
    edit(server, "course.toml", "title = \n", 'title = "Two weeks"\n')
    said = course_page(server, "is not valid Python").page.select_one("[role=alert]").text
    assert ("solutions/one.py" in said, ".courses" in said) == (True, False)

    edit(server, "exercises/data/one.txt", "2", "5")
    edit(server, "solutions/one.py", "(n:", "(n):")
    stale = course_page(server, "Adopt this version")
    assert (moves_on(stale, "lucky"), "exercises/data/one.txt" in stale.page.text) == ([["one 10 → 0", "Yes"]], True)
    assert (moves_on(stale, "after-a-touch"), notices(stale.response)) == ([["one 10 → 0", "No"]], "")
    still_served(server, "while-it-waits", 10)

    edit(server, "course.toml", "points = 10", "points = 20")
    assert server.stop() == 0
    server.start()
    tab = course_page(server, "now out of 20, not 10")
    still_served(server, "after-the-preview", 10)  # This mark is not released, so it does not hold up the adoption.
    assert "changed again" in notices(stale.press("Adopt this version"))
    assert (shown(lucky, "lucky"), lucky.api(CHECK, {"one.py": SQUARES}).json()["score"]) == (10, 10)

    assert "now has the new version" in notices(tab.press("Adopt this version"))
    assert (shown(lucky, "lucky"), server.graded("while-it-waits", "one")["score"]) == (0, 0)
    assert lucky.api(CHECK, {"one.py": ONE}).json()["score"] == 20
    still_served(server, "afterwards", 0)
    course_page(server, "has the course as it is now")


def test_a_restart_does_not_move_a_released_mark_that_rests_on_no_work(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    server = Server(tmp_path, write_files(tmp_path / "course", TWO_WEEKS))
    try:
        student = server.join("on-paper")
        server.decide("on-paper", "override", "one", points="8")
        server.release("one")
        seen = student.api("students/on-paper").json()
        edit(server, "course.toml", "points = 10", "points = 20")
        server.stop()
        server.start()
        course_page(server, "now out of 20, not 10")
        assert (seen["score"], student.api("students/on-paper").json()) == (8, seen)
    finally:
        server.stop()


def test_an_answer_that_came_after_the_release_is_not_said_to_be_missing(server):
    server.instructor.open("/staff/assignments/two").press("Save", asks_questions="yes")
    server.release("two")
    student = server.join("answers-later")
    student.api("lessons/two/submit", {"two.py": TWO, "two.md": "## why\n\nBecause.\n"}).raise_for_status()
    server.graded("answers-later", "two")
    page = student.get("/marks").text
    assert ("no mark yet" in page, "No answer was found" in page) == (True, False)


def test_the_copy_for_next_term_has_the_staff_and_the_shifted_dates_and_no_students(server):
    student, marker = server.join("this-term"), server.join("copier", "instructor")
    server.set_dates(["one"], **{"due-one": "2031-03-04T22:00"})
    refused = marker.open("/staff/copy").press("Make the copy", id="weeks", title="Kept as typed")
    assert (refused.status_code, "Kept as typed" in refused.text) == (400, True)
    made = marker.open("/staff/copy").press("Make the copy", id="next", title="Next term", starts="2031-09-02")
    assert (made.url.path.rstrip("/"), parsed(made).select_one("#size").text) == ("/c/next", "0 students.")
    dates = server.instructor.open("/c/next/staff/dates").page
    assert dates.select_one("[name=due-one]")["value"].startswith("2031-09-02T22:00")
    assert (student.get("/c/next/").status_code, student.get("/lessons/one").status_code) == (404, 200)

    added = marker.open("/c/next/staff/people").press("Add, and make a link", login="next-term")
    newcomer = server.visitor().sign_in(secret_in(added))
    assert (newcomer.api(SUBMIT, {"one.py": ONE}).status_code, newcomer.get("/lessons/two").status_code) == (201, 404)
    mark = server.graded("next-term", "one", within="/c/next")
    assert (mark["score"], newcomer.api("students/next-term").json()["lessons"]) == (mark["max_score"], {})
    assert marker.api("students/next-term", within="/c/weeks").status_code == 404


def test_a_check_of_a_lesson_with_only_hidden_tests_says_so(tmp_path):
    assert attnlab("new", tmp_path / "course").returncode == 0
    server = Server(tmp_path, tmp_path / "course")
    try:
        answer = {"week_1.py": (tmp_path / "course/solutions/week_1.py").read_text()}
        assert "has no self-check" in server.join("ann").ask("/lessons/week-1/check", files=answer).text
    finally:
        server.stop()
