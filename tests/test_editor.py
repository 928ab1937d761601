"""The promise to a student, in Chromium: nothing typed is lost, and the page always says what will be marked."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import attnlab, write_files, zipped
from on_pages import PHONE, assert_accessible, code, press, saved, sign_in, unfold, write
from playwright.sync_api import expect
from serving import Server, secret_in, until

RIGHT = "def double(n):\n    return 2 * n\n"
QUIZ = """```questions
[[question]]
ask = "Twice two?"
choices = [{ text = "Four", why = "It is.", right = true }, { text = "Five", why = "No." }]
```"""


def cell(source, name="", kind="code", **about):
    return {"cell_type": kind, "metadata": {"nbgrader": {"grade_id": name, **about}} if name else {}, "source": source}


CELLS = [
    cell("# Sums\nAdd them: $a + b$.", kind="markdown"),
    cell("import math\nSTART = 10"),
    cell("def add(a, b):\n    ### BEGIN SOLUTION\n    return a + b\n    ### END SOLUTION", "add", solution=True),
    cell("assert add(START, 1) == 11\n### BEGIN HIDDEN TESTS\nassert add(2, 987) == 989\n### END HIDDEN TESTS", "adds", grade=True, locked=True, points=2),
    cell("Because.", "why", "markdown", grade=True, solution=True, points=1),
]  # fmt: skip
COURSE = {
    "course.toml": """id = "sample"
title = "Sample"
timezone = "UTC"
late = { percent_per_day = 10 }
[[lessons]]
id = "one"
title = "One"
file = "week_1.py"
points = 4
[[lessons]]
id = "two"
title = "Two"
file = "week_10.py"
points = 2
questions = [{ id = "why", ask = "Why is $x^2$ large?", points = 3 }]
[[lessons]]
id = "sums"
title = "Sums"
file = "sums.ipynb"
points = { adds = 2 }
questions = [{ id = "why", ask = "Why?", points = 1 }]
""",
    "solutions/week_1.py": RIGHT,
    "solutions/week_10.py": "def triple(n):\n    return 3 * n\n",
    "solutions/sums.ipynb": json.dumps({"cells": CELLS, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}),
    "exercises/checks/test_week_1.py": "from week_1 import double\ndef test_two():\n    assert double(2) == 4\n",
    "solutions/checks/test_week_10_hidden.py": "from week_10 import triple\ndef test_it():\n    assert triple(2) == 6\n",
    "lessons/week_1.md": f"## Files\n\n{QUIZ}\n\n```python\nx = 20\n```\n\n```python\nx + 22\n```\n\n## Your code\n\n## Exercise\n\n```exercise\n```\n" + "More.\n\n" * 60,
}  # fmt: skip


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("editor")
    server = Server(home, write_files(home / "course", COURSE))
    yield server
    assert server.stop() == 0


@pytest.fixture
def lesson(visit, server, request):
    """Opens a lesson, as a new student."""

    def open_lesson(name="one", login="", **options):
        page = visit(f"{login}{request.node.name[5:45]}", **options)
        page.goto(f"{server.url}/lessons/{name}")
        return page

    return open_lesson


def versions(page, name="week_1.py"):
    saved(page)
    listed = page.evaluate("name => fetch(`/drafts/history?name=${name}`).then(each => each.json())", name)
    return "".join(each["text"] for each in listed["versions"])


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


def restore_the_starter(page):
    unfold(page, "Earlier versions")
    page.locator("#history select").select_option(label="The starter")
    page.locator("#history").get_by_role("button", name="Restore this").press("Enter")
    expect(page.locator("#said")).to_contain_text("Restored")
    unfold(page, "Earlier versions")


def add_helper(page, name, text):
    page.get_by_label("A new helper file").fill(name)
    page.keyboard.press("Enter")
    page.keyboard.type(text)


def files(*pairs):
    return [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in pairs]


def upload(page, *pairs):
    unfold(page, "Files")
    page.get_by_label("Hand in a notebook, zip or files").set_input_files(files(*pairs))
    with page.expect_navigation():
        press(page, "button", "Hand these in")
    return page.locator(".found").first


def test_generated_sequences_of_typing_tabs_outages_and_restores_lose_nothing(lesson):
    script = Path(__file__).with_name("generated_tabs.js").read_text()
    script = script[script.index("async (seed)") :]
    for group in range(3):  # Each student's requests are limited.
        page = lesson(login=str(group))
        outcomes = [page.evaluate(script, seed) for seed in range(5 * group, 5 * group + 5)]
        assert [each["problems"] for each in outcomes] == [[]] * 5
        assert min(each["typed"] for each in outcomes) > 5


def test_work_survives_a_reload_no_connection_and_a_lapsed_sign_in(visit, server):
    page = visit("cy")
    page.goto(f"{server.url}/lessons/one")
    write(page, "one = 1")
    page.reload()  # before it could be sent
    saved(page)
    assert "one = 1" in code(page)
    page.context.set_offline(True)
    write(page, "two = 2")
    expect(page.locator("#trouble")).to_contain_text("kept in this browser")
    page.context.set_offline(False)
    saved(page)

    session = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "sessionid")
    with closing(sqlite3.connect(server.home / "results/gradebook.sqlite")) as db, db:
        db.execute("UPDATE django_session SET expire_date = '2000-01-01' WHERE session_key = ?", [session])
    write(page, "five = 5")
    expect(page.locator("#trouble")).to_contain_text("signed out")
    sign_in(page.context.new_page(), secret_in(server.instructor.open("/staff/people").press("New link for cy")))
    saved(page)
    assert "five = 5" in code(second_tab(page))


def test_restoring_while_offline_keeps_what_was_there(lesson):
    page = lesson()
    write(page, "saved_line = 1")
    saved(page)
    page.context.set_offline(True)
    page.keyboard.type("\nunsent_line = 2")
    restore_the_starter(page)
    unfold(page, "Earlier versions")
    expect(page.locator("#history pre")).to_contain_text("unsent_line")
    page.context.set_offline(False)
    page.reload()
    until(lambda: "saved_line" not in code(page))
    assert "saved_line = 1\n    unsent_line = 2" in versions(page)


@pytest.mark.parametrize("choice", ["Keep mine", "Take the other"], ids=["mine", "other"])
def test_restoring_during_a_conflict_keeps_both_texts(lesson, choice):
    page = lesson(login=choice[0])
    other = second_tab(page)
    page.route("**/state", lambda route: route.abort())  # so that it does not notice in time
    write(other, "three = 3")
    saved(other)
    write(page, "four = 4")
    expect(page.locator("#trouble")).to_contain_text("also changed week_1.py in another tab")
    page.keyboard.type("4444")
    press(page, "button", "Hand in")
    expect(page.locator("#said")).to_contain_text("NOT handed in. First choose")
    restore_the_starter(page)
    press(page, "button", choice)
    everything = versions(page) + code(page)
    assert ("three = 3" in everything, "four = 44444" in everything) == (True, True)
    assert ("three = 3" in code(page)) == (choice == "Take the other")


def test_a_stale_tab_notices_before_it_hands_in(lesson, server):
    page = lesson()
    write(page, "return n")
    saved(page)
    other = second_tab(page)
    write(other, "return 2 * n")
    saved(other)
    stale = {"files": {"week_1.py": "old"}, "revisions": {"week_1.py": 1}}
    send = "async body => (await (await import('/static/requests.js')).ask('/lessons/one/hand-in', body)).status"
    assert page.evaluate(send, stale) == 409
    press(page, "button", "Hand in")
    expect(page.locator("#said")).to_contain_text("NOT handed in yet")
    assert "return 2 * n" in code(page)
    press(page, "button", "Hand in")
    expect(page.locator(".found .success")).to_have_text(
        "It holds your week_1.py. In the self-check, 1 of its 1 parts pass."
    )


def test_opened_files_keep_their_names_and_helpers_can_be_renamed_deleted_and_brought_back(lesson):
    page = lesson()
    unfold(page, "Files")
    chosen = files(("week_1 (2).py", b"mine = 1"), ("test_week_1.py", b"tests = 1"), ("week_10.py", b"later = 1"))
    page.get_by_label("Open a file of yours").set_input_files(chosen)
    expect(page.locator("#said")).to_contain_text("week_10.py belongs to another lesson")
    expect(page.locator("#files button")).to_have_text(["week_1.py", "test_week_1.py"])
    page.get_by_label("A new name for").fill("tools.py")
    page.keyboard.press("Enter")
    expect(page.locator("#files button")).to_have_text(["week_1.py", "tools.py"])
    press(page, "button", "Delete")
    assert code(page) == "mine = 1"
    saved(page)
    page.reload()
    expect(page.locator("#files button")).to_have_text(["week_1.py"])
    unfold(page, "Files")
    press(page, "button", "Bring back tools.py")
    expect(page.locator("#files button")).to_have_text(["week_1.py", "tools.py"])
    assert code(page) == "tests = 1"
    assert_accessible(page)


def test_every_receipt_says_what_was_found_and_none_is_green_without_work(lesson, server):
    page = lesson()
    press(page, "button", "Hand in")
    expect(page.locator(".found .error").first).to_contain_text("week_1.py is still the starter")
    for name, data in [("essay.pdf", b"%PDF-1.4"), ("week_10.py", b"def triple(n):\n    return 3 * n")]:
        expect(upload(page, (name, data)).locator(".error")).to_contain_text("No code for one was found")
    server.graded("every_receipt_says_what_was_found_and_no", "one")
    page.goto(f"{server.url}/lessons")
    expect(page.locator(".lessons .tag")).to_have_text(["No work in your last hand-in"])
    page.goto(f"{server.url}/lessons/one")
    expect(upload(page, ("week_1.py", b"def double(n):\n    return n"))).to_contain_text("0 of its 1 parts pass")
    assert page.locator(".success").count() == 0
    assert_accessible(page)


def test_lateness_and_closing_are_shown_beforehand_even_on_a_page_that_was_open(lesson, server):
    def set_dates(**offsets):
        dates = {f"{name}-one": "" for name in ("due", "closes")}
        dates |= {f"{x}-one": f"{datetime.now(UTC) + by:%Y-%m-%dT%H:%M:%S}" for x, by in offsets.items()}
        server.set_dates(["one", "two", "sums"], **dates).raise_for_status()

    try:
        page = lesson()
        set_dates(due=timedelta(days=-1, seconds=4))
        page.reload()
        expect(page.locator("#terms")).to_contain_text("Late by up to 2 days: 20% off")
        assert "Overdue" in page.request.get(f"{server.url}/lessons").text()
        write(page, "return 2 * n")
        press(page, "button", "Hand in")
        expect(page.locator("#said")).to_contain_text("20% off")
        set_dates(due=timedelta(days=-2), closes=timedelta(days=-1))
        press(page, "button", "Hand in")
        expect(page.locator("#said")).to_contain_text("NOT handed in. one closed on")
        expect(page.locator("#terms")).to_contain_text("Hand-ins closed on")
        server.set_dates(["two"])
        press(page, "button", "Hand in")
        expect(page.locator("#said")).to_have_text(
            "NOT handed in. That lesson is not open just now, or does not exist."
        )
    finally:
        set_dates()


def test_work_from_an_upload_or_the_api_is_in_the_editor_and_in_the_download(lesson, server):
    page = lesson()
    write(page, "typed_here = 1")
    saved(page)
    work = zipped({"mine/week_1.py": "from tools import *\n", "mine/tools.py": RIGHT})
    expect(upload(page, ("work.zip", work))).to_contain_text("It holds your week_1.py, tools.py")
    assert (code(page), "typed_here" in versions(page)) == ("from tools import *\n", True)
    names = zipfile.ZipFile(io.BytesIO(page.request.get(f"{server.url}/my-files.zip").body())).namelist()
    assert [name.rpartition("/")[2] for name in sorted(names)] == ["work.zip", "tools.py", "week_1.py"]

    remote = server.join("remote")
    receipt = remote.api("lessons/one/submit", {"week_1.py": RIGHT}).json()["receipt"]
    assert zipfile.ZipFile(io.BytesIO(remote.get("/my-files.zip").content)).read("week_1.py").decode() == RIGHT
    assert remote.get("/lessons/one/state").json()["drafts"][0]["text"] == RIGHT
    found = remote.api(f"lessons/one/receipts/{receipt}").json()
    assert (found["has_work"], found["passed"], found["parts"]) == (True, 1, 1)


def test_handing_in_the_zip_of_all_ones_files_sends_only_the_present_work(server):
    student = server.join("zipper")
    old = {"week_10.py": "def triple(n):\n    return 0\n", "week_10.md": "## why\nOld answer"}
    student.api("lessons/two/submit", old)
    for draft in student.get("/lessons/two/state").json()["drafts"][:2]:
        text = draft["text"].replace("Old", "New").replace("return 0", "return 3 * n")
        assert student.ask("/drafts", name=draft["name"], text=text, base=draft["revision"]).status_code == 200
    headers = {"Authorization": f"Bearer {student.token}"}
    student.post("/api/lessons/two/upload", content=student.get("/my-files.zip").content, headers=headers)
    entry = server.graded("zipper", "two")
    assert (entry["score"], entry["flags"], "Old answer" in student.get("/lessons/two/state").text) == (2, [], False)


def test_an_upload_that_borrows_an_older_file_than_the_check_did_says_so(server):
    student, borrower = server.join("borrower"), {"week_1.py": "from week_10 import double\n"}
    student.api("lessons/two/submit", {"week_10.py": "def triple(n):\n    return 1\ndef double(n):\n    return 0\n"})
    draft = student.get("/lessons/two/state").json()["drafts"][0]
    student.ask("/drafts", name=draft["name"], text=RIGHT, base=draft["revision"])
    assert "All checks pass" in student.ask("/lessons/one/check", files=borrower).text
    server.graded("borrower", "two")
    student.open("/lessons/one").press("Hand these in", files={"files": ("week_1.py", borrower["week_1.py"])})
    number = max(int(each["data-receipt"]) for each in student.open("/lessons/one").page.select("[data-receipt]"))
    assert "It uses week_10.py from an earlier hand-in" in student.api(f"lessons/one/receipts/{number}").text
    assert student.get("/").text.count("Changed since you handed in") == 2


def test_the_lesson_says_when_its_work_is_no_longer_what_was_handed_in(lesson):
    page = lesson()
    write(page, RIGHT)
    press(page, "button", "Hand in")
    expect(page.locator("#said")).to_contain_text("Received")
    expect(page.locator("#edited")).to_be_hidden()
    write(page, RIGHT + "x = 1\n")
    expect(page.locator("#edited")).to_be_visible()
    saved(page)
    page.reload()
    expect(page.locator("#edited")).to_be_visible()
    press(page, "button", "Hand in")
    expect(page.locator("#edited")).to_be_hidden()


def test_it_says_so_too_when_only_a_helper_is_edited(lesson):
    page = lesson()
    write(page, "import own")
    unfold(page, "Files")
    add_helper(page, "own.py", "x = 1")
    press(page, "button", "Hand in")
    expect(page.locator("#receipts").get_by_role("link", name="own.py")).to_be_visible()
    expect(page.locator("#edited")).to_be_hidden()
    write(page, "x = 2")
    expect(page.locator("#edited")).to_be_visible()


def test_an_upload_with_no_connection_stays_on_the_page(lesson):
    page = lesson()
    unfold(page, "Files")
    page.get_by_label("Hand in a notebook, zip or files").set_input_files(files(("week_1.py", RIGHT.encode())))
    page.context.set_offline(True)
    press(page, "button", "Hand these in")
    expect(page.locator("#said")).to_have_text("NOT handed in. The server cannot be reached.")


def test_an_upload_says_what_the_editor_took_and_makes_no_conflict_with_what_was_just_typed(lesson):
    page = lesson("two")
    unfold(page, "Files")
    work = {"week_10.py": "from lib.h import triple\n", "lib/h.py": "def triple(n): ...", "week_10.md": "No heading."}
    page.get_by_label("Hand in a notebook, zip or files").set_input_files(files(("work.zip", zipped(work))))
    write(page, "just_typed = 1")
    with page.expect_navigation():
        press(page, "button", "Hand these in")
    expect(page.locator(".found")).to_contain_text("It holds your week_10.py, lib/h.py.")
    expect(page.locator("main")).to_contain_text("The editor cannot hold lib/h.py")
    expect(page.locator(".question .preview")).to_have_text("No heading.")
    assert (code(page), "just_typed" in versions(page, "week_10.py")) == (work["week_10.py"], True)


def test_of_two_closed_offline_tabs_the_later_text_is_shown_and_the_other_is_pointed_to(lesson):
    page = lesson()
    tabs, context, address = [page, second_tab(page)], page.context, page.url
    context.route("**/drafts", lambda route: route.abort())
    for number, tab in enumerate(tabs):
        tab.route("**/state", lambda route: route.abort())
        write(tab, f"tab = {number}")
    for tab in reversed(tabs):
        tab.close()
    context.unroute("**/drafts")
    (page := context.new_page()).goto(address)
    expect(page.locator("#trouble")).to_contain_text("Two tabs had changed week_1.py")
    assert ("tab = 1" in code(page), "tab = 0" in versions(page)) == (True, True)


def test_a_verdict_is_shown_only_for_the_code_that_earned_it(lesson, server):
    def is_said_to_pass():
        saved(page)
        return "All checks pass" in page.inner_text("main"), "Checks pass" in page.request.get(server.url).text()

    page = lesson()
    unfold(page, "Files")
    add_helper(page, "tools.py", "TWO = 2")
    press(page, "button", "week_1.py")
    write(page, "import tools; return tools.TWO * n")
    for change in (
        lambda: (press(page, "button", "tools.py"), write(page, "TWO = 1 + 1")),
        lambda: restore_the_starter(page),
    ):
        press(page, "button", "Check")
        expect(page.locator("#said")).to_have_text("All checks pass.")
        assert is_said_to_pass() == (True, True)
        change()
        expect(page.locator("#verdict")).to_have_text(
            "Your code has changed since this check. Press Check again.", use_inner_text=True
        )
        assert is_said_to_pass() == (False, False)
        press(page, "button", "week_1.py")


def test_messages_about_a_check_go_once_they_are_no_longer_true(lesson):
    page = lesson()
    write(page, "return 2 * n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#verdict")).to_contain_text("Now hand it in")
    page.keyboard.type("0")
    expect(page.locator("#said")).to_contain_text("has changed")
    page.keyboard.press("Backspace")
    expect(page.locator("#said")).to_have_text("All checks pass.")
    press(page, "button", "Hand in")
    expect(page.locator("#verdict")).not_to_contain_text("Now hand it in")


def test_a_written_question_is_in_a_lesson_that_says_it_has_no_self_check(lesson):
    page = lesson("two")
    question = page.locator("article .question")
    expect(question).to_contain_text("You have not answered this yet")
    assert ("Check" in page.inner_text("main"), question.locator("math").count()) == (False, 1)
    write(page, "return 3 * n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#said")).to_contain_text("This lesson has no self-check")
    press(page, "button", "Hand in")
    expect(page.locator(".found .error")).to_contain_text("No written answer to why")
    press(page, "button", "Write your answer to why")
    page.keyboard.type(r"As 2*3*4 and $\frac{a}{\sqrt{b}}$ (say) <b>grow.")
    expect(question.locator(".preview")).to_contain_text("As 2*3*4 and")
    assert code(page).endswith("\nAs 2*3*4 and $\\frac{a}{\\sqrt{b}}$ (say) <b>grow.\n")
    press(page, "button", "Hand in")
    expect(page.locator(".found .success")).to_have_text("It holds your week_10.py. It has your written answer to why.")
    assert_accessible(page)


def test_on_a_phone_the_link_reaches_the_editor_and_quiz_answers_follow_the_student(lesson, server):
    page = lesson(viewport=PHONE, has_touch=True)
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))
    with page.expect_response("**/quiz"):
        page.get_by_role("button", name="Four").tap()
    page.get_by_role("link", name="Go to your code").tap()
    expect(page.locator("#editor")).to_be_in_viewport()
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator(".course-questions")).to_contain_text("1 of 1 questions answered")
    sign_in(page, server.link("next-student"))
    page.goto(f"{server.url}/lessons/one")
    expect(page.locator(".course-questions")).to_contain_text("0 of 1 questions answered")


def test_labs_share_their_variables_stream_and_can_be_stopped(lesson):
    page = lesson()
    first, second = page.locator("article .lab").all()
    second.get_by_role("button", name="Run").press("Enter")
    expect(second.locator(".output")).to_have_text("(First running lab 1, which defines x.)\n42")
    first.locator(".ace_scroller").press("Enter")
    page.keyboard.press("Control+End")
    page.keyboard.type("\nimport pandas, matplotlib.pyplot as plt; plt.plot([1]); plt.show()")
    page.keyboard.type("\ndisplay(pandas.DataFrame({'<i>a': [1]})); x = 100; print('so far')\nwhile True: pass")
    page.keyboard.press("Shift+Enter")
    expect(first.locator(".output")).to_contain_text("so far")
    expect(first.get_by_role("columnheader")).to_have_text("<i>a")
    assert first.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    first.get_by_role("button", name="Stop").press("Enter")
    expect(first.locator(".output")).to_contain_text("You stopped it")
    second.get_by_role("button", name="Run").press("Enter")
    expect(second.locator(".output")).to_have_text("122")
    assert_accessible(page)
    first.get_by_role("button", name="Restore the original").press("Enter")
    saved(page)
    page.reload()
    unfold(first, "What you had before")
    expect(first.locator("pre.version")).to_contain_text("while True")
    first.get_by_role("button", name="Restore this").press("Enter")
    expect(first.locator(".source")).to_contain_text("while True")
    assert_accessible(page)
    saved(page)
    mine = zipfile.ZipFile(io.BytesIO(page.request.get(page.url.replace("lessons/one", "my-files.zip")).body()))
    assert ["while True" in mine.read(name).decode() for name in mine.namelist() if "labs/" in name] == [True]


def type_in_lab(page, text, position=0):
    lab = page.locator("article .lab").nth(position)
    lab.locator(".ace_scroller").press("Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    return lab


def test_a_labs_conflict_is_settled_on_its_own_page_and_the_loser_can_be_restored(lesson, server):
    page = lesson()
    other = second_tab(page)
    page.route("**/state", lambda route: route.abort())
    type_in_lab(other, "theirs = 1")
    saved(other)
    other.close()
    type_in_lab(page, "mine = 2")
    expect(page.locator("#trouble")).to_contain_text("You also changed lab 1")
    page.goto(f"{server.url}/lessons/two")
    saved(page)
    expect(page.locator("#trouble")).to_be_empty()
    page.goto(f"{server.url}/lessons/one")
    press(page, "button", "Take the other")
    unfold(page, "What you had before in lab 1")
    expect(page.locator("pre.version").first).to_have_text("mine = 2")


def test_a_lab_that_was_running_before_a_reload_can_be_stopped(lesson):
    page = lesson()
    lab = type_in_lab(page, "%pip install x\nimport time; print('asleep'); time.sleep(200)")
    page.keyboard.press("Shift+Enter")
    expect(lab.locator(".output")).to_contain_text("Nothing is timed or installed.)\nasleep")
    page.reload()
    lab = type_in_lab(page, "input()", 1)
    page.keyboard.press("Shift+Enter")
    press(page, "button", "Stop the earlier cell")
    expect(lab.locator(".output")).to_contain_text("an earlier cell did not finish")
    lab.get_by_role("button", name="Run").press("Enter")
    expect(lab.locator(".output")).to_contain_text("Put the value in your code instead")


def test_a_helper_that_is_deleted_while_offline_comes_back_with_its_last_text(lesson):
    page = lesson()
    unfold(page, "Files")
    add_helper(page, "tools.py", "first = 1")
    saved(page)
    page.context.set_offline(True)
    page.keyboard.type("\nlast = 2")
    press(page, "button", "Delete")
    page.context.set_offline(False)
    saved(page)
    press(page, "button", "Bring back tools.py")
    expect(page.locator("#said")).to_have_text("tools.py is back.")
    assert code(page) == "first = 1\nlast = 2"


def test_a_notebook_is_read_edited_run_checked_and_handed_in(lesson, server):
    def type_in(position, text):
        page.locator("#notebook .ace_scroller").nth(position).press("Enter")
        page.keyboard.press("Control+a")
        page.keyboard.type(text)

    page = lesson("sums")
    expect(page.locator("#notebook math")).to_have_count(1)
    assert "987" not in page.content()
    press(page, "button", "Run all cells")
    expect(page.locator("#notebook .error")).to_contain_text("NotImplementedError")
    type_in(1, "def add(a, b):\nreturn a + b")
    page.keyboard.press("Shift+Enter")
    page.locator("#notebook .lab").nth(2).get_by_role("button", name="Run").press("Enter")
    expect(page.locator("#notebook .lab").nth(2)).to_contain_text("It ran, and printed nothing")
    type_in(3, "It is $a$.")
    page.get_by_role("button", name="Add text below").last.press("Enter")
    type_in(4, "And more.")
    expect(page.locator("#notebook .preview").last).to_have_text("And more.")
    press(page, "button", "Check")
    expect(page.locator("#said")).to_have_text("All checks pass.")
    assert_accessible(page)
    page.reload()
    press(page, "button", "Hand in")
    expect(page.locator(".found .success")).to_contain_text("It holds your sums.ipynb")
    assert server.graded("a_notebook_is_read_edited_run_checked_an", "sums")["score"] == 2
    assert (
        server.instructor.open("/staff/marking/sums/why").page.select_one("#answer pre").text
        == "It is $a$.\n\nAnd more."
    )

    cells = [{**each, "outputs": [{"text": "x" * 2**21}]} for each in CELLS[:2]]
    cells.append(cell("def add(a, b):\n    return b + a", "add"))
    upload(page, ("sums (1).ipynb", json.dumps({"cells": cells}).encode()))
    expect(page.locator("#notebook")).to_contain_text("return b + a")
    expect(page.locator("main")).to_contain_text("The editor now has its sums.ipynb")
    unfold(page, "Files")
    for data, said in [(b"{", "cannot be read as a notebook"), (json.dumps({"cells": CELLS[:2]}).encode(), "Opened")]:
        page.get_by_label("Open a file of yours").set_input_files(files(("sums.ipynb", data)))
        expect(page.locator("#said")).to_contain_text(said)
    expect(page.locator("#notebook")).not_to_contain_text("return b + a")
    assert "return b + a" in versions(page, "sums.ipynb")


def test_a_model_that_cannot_be_fetched_is_not_the_students_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    manifest = COURSE["course.toml"].replace("points = 4\n", 'points = 4\nmodels = ["sample/model"]\n')
    course = write_files(tmp_path / "course", COURSE | {"course.toml": manifest})
    assert "holds the gradebook" in attnlab("serve", "--course", course, "--models", ".", cwd=tmp_path).stderr
    server = Server(tmp_path, course, serving=["--models", "models"])
    try:
        student = server.join("ann")
        assert "could not fetch sample/model. That is no fault of yours" in student.run("one", "name = 'sample/model'")
        assert student.run("one", "1  # 'sample/model'") == "1\n"
    finally:
        server.stop()


def test_a_tab_notices_before_it_hands_in_that_an_imported_lessons_file_has_changed(lesson, server):
    page = lesson()
    write(page, "from week_10 import triple")
    saved(page)
    (other := page.context.new_page()).goto(f"{server.url}/lessons/two")
    write(other, "changed = 1")
    saved(other)
    press(page, "button", "Hand in")
    expect(page.locator("#said")).to_contain_text("NOT handed in yet. Your code imports week_10.py")
