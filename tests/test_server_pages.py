"""A student and an instructor on the server, in Chromium and Firefox, with real key presses."""

import re
from urllib.parse import urlsplit

import pytest
from firefox import firefox
from helpers import COURSE, small_course, zipped
from marionette_driver.keys import Keys
from on_pages import PHONE, assert_accessible, press, saved, unfold, write
from playwright.sync_api import expect
from serving import Server

QUESTION = (
    'questions = [{ id = "why", ask = "Why $x^2$?", points = 3, rubric = [{ text = "The idea", points = 2 }] }]\n'
)
ANSWER = "return x @ w_q, x @ w_k, x @ w_v"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    manifest = small_course(home / "course", "L5.2", "L5.3", "L5.4") / "course.toml"
    manifest.write_text(manifest.read_text() + QUESTION)
    server = Server(home, manifest.parent)
    yield server
    server.stop()


def test_from_the_link_to_a_released_mark_by_keyboard(visit, server):
    page = visit("ann")
    assert_accessible(page)
    press(page, "link", "Queries, Keys, and Values")
    write(page, "print('<b>hi</b>'); return x @ w_q, x @ w_q, x @ w_v.T.T.nothing")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#verdict")).to_contain_text("<b>hi</b>")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator("#check")).to_be_focused()
    page.locator(".place").first.press("Enter")
    assert page.evaluate("(e => e.session.getLine(e.getCursorPosition().row))(ace.edit('editor'))").endswith("nothing")
    assert_accessible(page)

    staff = visit("sample-lecturer", "instructor", color_scheme="dark")
    press(staff, "link", "Live")
    expect(staff.get_by_role("row", name="ann")).to_contain_text("L5.3 project_qkv")
    unfold(page, "Hints")
    unfold(page, "a nudge")
    assert page.locator(".hint p:visible").count() == 1
    write(page, ANSWER)
    press(page, "button", "Check")
    expect(page.locator("#said")).to_have_text("All checks pass.")
    expect(staff.locator("#live")).to_contain_text("Nobody is stuck")
    press(page, "button", "Hand in")
    expect(page.locator("#said")).to_contain_text("Your receipt is number")
    press(page, "link", "Marks")
    expect(page.locator("main")).to_contain_text("when your instructor releases them")

    server.graded("ann")
    for name in ("Gradebook", "ann", "Report", "People", "LMS", "Marking", "Live", "Course files", "Assignments"):
        if name == "Course files":
            staff.goto(f"{server.url}/staff/settings")
        with staff.expect_navigation():
            staff.get_by_role("link", name=name, exact=True).first.press("Enter")
        assert_accessible(staff)
    press(staff, "button", "Release L5.3")
    expect(staff.get_by_role("status")).to_contain_text("Students now see their marks")
    page.reload()
    expect(page.locator(".total")).to_have_text("5 / 5")
    assert_accessible(page)


def test_a_students_main_path_in_firefox(server, tmp_path):
    with firefox(tmp_path / "profile") as browser:
        browser.driver.navigate(server.link("fox"))
        browser.control("Sign in").send_keys(Keys.ENTER)
        browser.control("Queries, Keys, and Values").click()
        browser.find("article .lab .ace_scroller").click()
        browser.chord(Keys.CONTROL, "a")
        browser.type("print(6 * 7)")
        browser.chord(Keys.SHIFT, Keys.ENTER)
        browser.shows("article .lab .output", "42")

        browser.find("#editor .ace_scroller").click()
        browser.chord(Keys.CONTROL, "a")
        browser.type("def project_qkv(x, w_q, w_k, w_v): return x")
        browser.chord(Keys.CONTROL, Keys.ENTER)
        browser.shows("#said", "0 of ")
        browser.type(Keys.BACK_SPACE + ANSWER.removeprefix("return "))
        browser.driver.refresh()  # before it could be sent
        browser.shows("#saved", "Saved")
        browser.find("#check").send_keys(Keys.ENTER)
        browser.shows("#said", "All checks pass.")
        browser.control("Hand in").send_keys(Keys.ENTER)
        browser.shows(".found .success", "It holds your l5_3_qkv.py")
        assert server.graded("fox")["score"] == 5
        server.release()
        browser.control("Marks").click()
        browser.shows(".total", "5 / 5")


def test_live_keeps_refreshing_after_a_click_and_remembers_to_hide_names(visit, server):
    def fail_a_check(login):
        server.join(login).api("lessons/L5.3/check", {"l5_3_qkv.py": "def project_qkv(x, w_q, w_k, w_v): return x"})

    fail_a_check("hal")
    staff = visit("sample-projector", "marker")
    staff.clock.install()
    staff.goto(f"{server.url}/staff/live")
    staff.locator("#stuck td").first.click()
    fail_a_check("ivy")
    staff.clock.fast_forward(5000)
    expect(staff.get_by_role("link", name="ivy").first).to_be_visible()
    expect(staff.locator("#stuck")).to_be_focused()
    staff.locator("#stuck td").last.dblclick()  # This selects a word.
    fail_a_check("jo")
    staff.clock.fast_forward(5000)
    expect(staff.get_by_role("link", name="jo", exact=True).first).to_be_visible()

    for is_hidden in (True, False):
        staff.get_by_label("Hide names").set_checked(is_hidden)
        staff.reload()
        expect(staff.get_by_label("Hide names")).to_be_checked(checked=is_hidden)
        assert ("ivy" in staff.inner_text("#live")) != is_hidden


def test_labs_figures_and_a_check_on_a_dark_phone(visit, server):
    page = visit("bo", viewport=PHONE, color_scheme="dark", has_touch=True)
    page.goto(f"{server.url}/lessons/L5.2")
    page.locator(".course-questions").first.get_by_role("button").first.tap()
    expect(page.locator(".course-questions .readout").first).to_be_visible()
    lab = page.locator("article .lab").first
    lab.locator(".ace_scroller").press("Enter")
    page.keyboard.press("Control+End")
    page.keyboard.type("\nimport torch; print(torch.ones(2).sum() * 21)")
    page.keyboard.press("Shift+Enter")
    expect(lab.locator(".output")).to_contain_text("tensor(42.)")
    unfold(page, "Try your code")
    page.locator("#scratch .ace_scroller").press("Enter")
    page.keyboard.type('draw("map", words=["<i>a", "b"], weights=[[1, 0], [0.25, 0.75]])')
    page.keyboard.press("Control+Enter")
    expect(page.locator("#scratch course-map")).to_contain_text("<i>a")
    page.get_by_role("button", name="Check").tap()
    expect(page.locator("#said")).to_contain_text("0 of 3 done. Next, write softmax.")
    assert_accessible(page)
    saved(page)
    page.reload()
    expect(lab).to_contain_text("* 21")


def test_two_markers_share_a_question_by_keyboard(visit, server):
    answers = {
        "di": "Because $x^2$ grows <b>.",
        "ed": "Because $x^2$  grows <b>.",
        "flo": "No idea.",
        "gus": "It is large.",
    }
    for login, text in answers.items():
        server.join(login, name=f"Sample {login}").api("lessons/L5.4/submit", {"l5_4_similarity.md": f"## why\n{text}"})
    assert server.graded("gus", "L5.4")["awaiting"] == ["why"]
    first, second = (visit(login, "marker") for login in ("sample-marker-1", "sample-marker-2"))
    for page in (first, second):
        page.goto(f"{server.url}/staff/marking/L5.4/why")
        expect(page.locator("#answer")).to_be_focused()
    assert (first.inner_text("#answer") != second.inner_text("#answer"), "Sample" in first.content()) == (True, False)
    assert_accessible(first)
    first.keyboard.press("Enter")
    expect(first.get_by_role("status")).to_contain_text("For no marks, press 0")

    second.goto(f"{second.url}?answer={first.locator('[name=answer]').input_value()}")
    for page, left in ((first, 2), (second, 3)):
        page.keyboard.type("1c")
        page.keyboard.type(f"From {left}.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#left")).to_contain_text("2 of 3")
    expect(second.locator("main")).to_contain_text("sample-marker-1 has marked this answer since you saw it")
    expect(second.locator("#comment")).to_have_value("From 3.")
    for left in (1, 0):
        first.keyboard.type("1\n")
        expect(first.locator("#left")).to_contain_text(f"{left} of 3")
    unfold(second, "Add to the rubric")
    second.get_by_label("Points of item 1").press("Control+a")
    second.keyboard.type("2.5\n")
    expect(second.get_by_role("status")).to_contain_text("Marks that moved with it: 4")
    assert {server.graded(login, "L5.4")["score"] for login in answers} == {2.5}


def test_every_page_is_accessible(visit, server):
    """Follows links from each role's first page, and checks one page of each route, with everything unfolded."""
    work = {"l5_4_similarity.py": "def nothing(): pass", "l5_4_similarity.md": "## why\nIt is $x$."}
    server.join("kit").api("lessons/L5.4/submit", work)
    server.graded("kit", "L5.4")
    server.release("L5.4")
    routes = re.findall(r'path\("([^"]*)", (?!include)', (COURSE.root / "grader/server/urls.py").read_text())
    seen = set()

    def route_of(address):
        path = re.sub("^/(c/[^/]+/)?", "", urlsplit(address).path)
        return next(each for each in routes if re.fullmatch(re.sub("<.*?>", "[^/]+", each), path))

    def check(page):
        seen.add(route_of(page.url))
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert_accessible(page)

    def explore(page):
        check(page)
        for link in page.evaluate("[...document.links].map(each => each.href)"):
            is_new = link.startswith(server.url) and route_of(link) not in seen
            if is_new and "text/html" in page.request.get(link).headers["content-type"]:
                page.goto(link)
                explore(page)

    staff = visit("sample-auditor", "instructor")
    explore(staff)
    for name, data in [("roster", b"id,name\nlee,Sample Lee"), ("download", zipped({"lee/l5_3_qkv.py": "x = 1"}))]:
        staff.goto(f"{server.url}/staff/imports")
        file = {"name": "work.zip" if name == "download" else "class.csv", "mimeType": "text/plain", "buffer": data}
        staff.locator(f"[name={name}]").set_input_files(file)
        with staff.expect_navigation():
            press(staff, "button", f"Preview the {name}")
        check(staff)

    student = visit("max", viewport=PHONE, color_scheme="dark")
    for path in ("/lessons", "/marks", "/classes", "/account", server.link("ned"), "/sign-in"):
        student.goto(path if "//" in path else server.url + path)
        check(student)
    student.goto(f"{server.url}/staff/people")
    assert_accessible(student)  # a refusal

    # LTI's pages are checked in its own tests.
    not_pages = r"^(api|drafts|lti|sign-out|c)\b|^lessons/<name>/|\.(zip|csv)$|(undo|regrade)$"
    assert [each for each in routes if each not in seen and not re.search(not_pages, each)] == []
