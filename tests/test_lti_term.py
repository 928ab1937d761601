"""A term in Chromium, from the LMS and back to its gradebook, with other sites' cookies blocked."""

import pytest
from helpers import small_course
from launching import ASSISTANT, Lms
from on_pages import assert_accessible, press, unfold, write
from playwright.sync_api import expect
from serving import Server, until

QUESTION = (
    'questions = [{ id = "why", ask = "Why three?", points = 3, rubric = [{ text = "The idea", points = 2 }] }]\n'
)


@pytest.fixture
def lms(tmp_path):
    manifest = small_course(tmp_path / "course", "L5.3") / "course.toml"
    manifest.write_text(manifest.read_text() + QUESTION)
    lms = Lms(Server(tmp_path, manifest.parent))
    yield lms
    lms.close()
    lms.server.stop()


@pytest.fixture
def new_page(browser):
    contexts = []

    def opened():
        contexts.append(context := browser.new_context())
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Network.enable")
        blocked = {"disableThirdPartyCookieMetadata": True, "disableThirdPartyCookieHeuristics": True}
        devtools.send("Network.setCookieControls", {"enableThirdPartyCookieRestriction": True, **blocked})
        return page

    expect.set_options(timeout=30_000)
    yield opened
    for context in contexts:
        context.close()


def test_a_term(lms, new_page):
    def arrive(user, **asked):
        page = new_page()
        page.goto(lms.link(user, framed=1, **asked))
        with page.context.expect_page() as opened:
            page.frame_locator("iframe").get_by_role("button").wait_for()
            assert_accessible(page.frames[1])
            press(page.frame_locator("iframe"), "button", "Open in a new window")
        return opened.value

    owner = new_page()
    owner.goto(lms.server.link("sample-owner", "instructor"))
    press(owner, "button", "Sign in")
    press(owner, "link", "LMS")
    expect(owner.get_by_role("heading", level=1)).to_have_text("Rosters and downloads")
    press(owner.locator("main"), "link", "LTI")
    for name, value in lms.registration.items():
        owner.locator(f"[name={name}]").fill(value)
    press(owner, "button", "Register")
    expect(owner.get_by_role("status")).to_contain_text("It is registered")
    expect(arrive("teacher", role="staff").locator("main")).to_contain_text("not connected yet")
    owner.reload()
    press(owner, "button", "Approve")
    expect(owner.get_by_role("status")).to_contain_text("is connected")

    choosing = new_page()
    choosing.goto(lms.link("teacher", role="staff", framed=1, choose=1))
    heading = choosing.frame_locator("iframe").get_by_role("heading", name="What should the link open?")
    assert heading.evaluate("() => (document.cookie = 'a=1; SameSite=None; Secure', document.cookie)") == ""
    assert_accessible(choosing.frames[1])
    press(choosing.frame_locator("iframe"), "button", "L5.3 Queries, Keys, and Values")
    expect(choosing.frame_locator("iframe").locator("body")).to_have_text("The link is added.")

    students = {user: arrive(user, link=0) for user in ("ann", "bo")}
    for user, page in students.items():
        write(page, "return x @ w_q, x @ w_k, x @ w_v")
        press(page, "button", "l5_3_qkv.md")
        page.locator("#editor .ace_scroller").press("Enter")
        page.keyboard.press("Control+End")
        page.keyboard.type(f"Each has its own job, says {user}.")
        press(page, "button", "Hand in")
        expect(page.locator("#said")).to_contain_text("Your receipt is number")
        assert lms.server.graded(user)["awaiting"] == ["why"]

    markers = [arrive(user, claims=ASSISTANT) for user in ("cy", "di")]
    for page in markers:
        expect(page.get_by_role("navigation")).to_be_visible()
        page.goto(f"{lms.server.url}/staff/marking/L5.3/why")
        expect(page.locator("#answer")).to_be_focused()
    for page, left in zip(markers, (1, 0), strict=True):
        page.keyboard.type("1\n")
        expect(page.locator("#left")).to_contain_text(f"{left} of 2")
    press(markers[0], "link", "All the answers")
    press(markers[0], "link", "says ann")
    unfold(markers[0], "Add to the rubric")
    markers[0].get_by_label("Points of item 1").fill("2.5")
    press(markers[0], "button", "Change")
    expect(markers[0].get_by_role("status")).to_contain_text("Marks that moved with it: 2")
    assert lms.marks() == {}

    teacher = arrive("teacher", role="staff")
    press(teacher, "link", "Assignments")
    press(teacher, "button", "Release L5.3")
    until(lambda: lms.marks() == {"sub-ann L5.3": (7.5, 8), "sub-bo L5.3": (7.5, 8)})

    ann = students["ann"]
    press(ann, "link", "Marks")
    expect(ann.locator(".total")).to_have_text("7.5 / 8")
    ann.get_by_label("Of what").select_option("L5.3/why")
    ann.get_by_label("Why you think").fill("It is all there.")
    press(ann, "button", "Ask")
    expect(ann.get_by_role("status")).to_be_visible()
    marker = markers[1]
    marker.goto(f"{lms.server.url}/staff/regrades")
    press(marker, "link", "Mark this answer again")
    marker.locator("#points").fill("0.5")
    press(marker, "button", "Save")
    expect(marker.get_by_role("status")).to_contain_text("The answer's mark is saved")
    press(marker, "link", "Regrade requests")
    marker.get_by_label("Your answer").fill("So it is.")
    press(marker, "button", "Send the answer")
    until(lambda: lms.marks() == {"sub-ann L5.3": (8, 8), "sub-bo L5.3": (7.5, 8)})
    until(lambda: "2 arrived, 0 on the way, 0 held" in owner.reload().text())
    assert_accessible(owner)
    assert len(lms.state()["columns"]) == 1
