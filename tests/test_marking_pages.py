"""What markers see and save, in Chromium."""

import io
import json
import zipfile

import pytest
from helpers import write_files
from on_pages import assert_accessible, press, sign_in, unfold
from playwright.sync_api import expect
from serving import Server, parsed, secret_in

LESSONS = (
    "base",
    "withdrawn",
    "long",
    "headings",
    "awaiting",
    "deleted",
    "maths",
    "disputed",
    "code",
    "late",
    "credit",
    "typed",
    "replies",
)
QUESTIONS = """questions = [
  { id = "why", ask = "Why?", points = 4, rubric = [{ text = "Lacks $x^2$", points = -0.5 }] },
  { id = "cost", ask = "What does it cost?", points = 1 },
]"""
MISTAKE = """[[mistake]]
id = "forgot"
cost = "part"
message = "It is not doubled."
next = "Multiply."
spellings = [{ in = ["credit double"], edit = { "2 * n" = "n" } }]
"""
RIGHT, WRONG = "def double(n):\n    return 2 * n\n", "def double(n):\n    return n\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Each test has a lesson of its own."""
    files = {"course.toml": 'id = "sample"\ntitle = "Sample"\ntimezone = "UTC"\n'}
    for name in LESSONS:
        files["course.toml"] += (
            f'[[lessons]]\nid = "{name}"\ntitle = "A"\nfile = "a_{name}.py"\npoints = 2\n{QUESTIONS}\n'
        )
        files[f"solutions/a_{name}.py"] = RIGHT
        files[f"exercises/checks/test_a_{name}.py"] = (
            f"from a_{name} import *\ndef test_it():\n    assert double(2) == 4\n"
        )
    files["solutions/mistakes/credit.toml"] = MISTAKE
    files["exercises/checks/test_a_credit.py"] += "def test_zero():\n    assert double(0) == 0\n"
    home = tmp_path_factory.mktemp("marking")
    server = Server(home, write_files(home / "course", files))
    server.students = {login: server.join(login) for login in ("ann", "bo")}
    yield server
    assert server.stop() == 0


def hand_in(server, login, lesson, sheet, code=RIGHT):
    files = {f"a_{lesson}.py": code, f"a_{lesson}.md": sheet}
    server.students[login].api(f"lessons/{lesson}/submit", files).raise_for_status()
    return server.graded(login, lesson)


def desk(visit, server, lesson, query="", question="why", marker=""):
    page = visit(f"marker-{lesson}{marker}", "marker")
    page.goto(f"{server.url}/staff/marking/{lesson}/{question}{query}")
    expect(page.locator("#answer")).to_be_focused()
    return page


def mark(page, keys):
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.evaluate("document.getElementById('main').dataset.old = 1")
        page.keyboard.type(keys + "\n")
    expect(page.locator("main[data-old]")).to_have_count(0)


def scores(server, lesson):
    return [server.graded(login, lesson)["score"] for login in server.students]


def test_a_positive_item_does_not_flip_where_marks_start(visit, server):
    for login in server.students:
        hand_in(server, login, "base", f"## why\nFrom {login}.")
    page = desk(visit, server, "base")
    mark(page, "1")
    unfold(page, "Add to the rubric")
    page.get_by_label("Text of a new item").fill("Elegant")
    page.get_by_label("Points of a new item").focus()
    mark(page, "1")
    expect(page.locator(".item")).to_have_count(2)
    assert page.locator(".item math").count() == 1
    mark(page, "1")
    assert scores(server, "base") == [5.5, 5.5]
    page.goto(f"{server.url}/staff/marking/base/why?student={server.number('ann')}")
    unfold(page, "Add to the rubric")
    press(page, "button", "Start every mark from 0")
    expect(page.locator("main")).to_contain_text("Marks that moved with it: 2")
    assert scores(server, "base") == [2, 2]


def test_a_comment_alone_moves_no_mark_that_used_a_withdrawn_item_or_came_from_the_command(visit, server):
    for login in server.students:
        hand_in(server, login, "withdrawn", f"## why\nFrom {login}.")
    page = desk(visit, server, "withdrawn", f"?student={server.number('ann')}")
    mark(page, "1")
    server.run("mark", "bo", "--lesson", "withdrawn", "--question", "why", "--points", "3")
    unfold(page, "Add to the rubric")
    page.get_by_label("Withdraw").check()
    press(page, "button", "Change")
    expect(page.locator(".item")).to_contain_text("no longer offered")
    for login in server.students:
        page.goto(f"{server.url}/staff/marking/withdrawn/why?student={server.number(login)}")
        page.keyboard.type("cGood.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#answer")).to_contain_text(": Good.")
    assert scores(server, "withdrawn") == [5.5, 5]
    unfold(page, "Add to the rubric")
    page.get_by_label("Withdraw").uncheck()
    press(page, "button", "Change")
    expect(page.locator(".item")).to_have_count(1)
    expect(page.locator(".item")).not_to_contain_text("no longer offered")


def test_what_is_typed_in_the_rubric_stays_until_it_is_saved(visit, server):
    for login in server.students:
        hand_in(server, login, "typed", f"## why\nFrom {login}.")
    page = desk(visit, server, "typed")
    unfold(page, "Add to the rubric")
    page.get_by_label("Points of item 1").fill("-2")
    page.get_by_label("Text of a new item").fill("Elegant")
    page.get_by_label("Points of a new item").focus()
    mark(page, "one")
    expect(page.get_by_label("Text of a new item")).to_have_value("Elegant")
    page.get_by_label("Points of a new item").clear()
    mark(page, "1")
    expect(page.get_by_label("Text of a new item")).to_have_value("")
    mark(page, "1")  # The next answer comes, and the first row's change is still there to save.
    expect(page.get_by_label("Points of item 1")).to_have_value("-2")
    expect(page.locator(".rubric-row").first).to_contain_text("Not saved yet")
    press(page, "button", "Change")
    expect(page.locator("main")).to_contain_text("Marks that moved with it: 1")
    expect(page.locator("main")).not_to_contain_text("Not saved yet")


def test_the_warning_that_another_marker_came_first_is_on_the_screen(visit, server):
    hand_in(server, "ann", "long", "## why\n" + "A long paragraph.\n\n" * 200)
    first = desk(visit, server, "long")
    second = desk(visit, server, "long", f"?answer={first.locator('[name=answer]').input_value()}", marker="2")
    mark(first, "1")
    second.mouse.wheel(0, 5000)
    mark(second, "0")
    expect(second.get_by_text("has marked this answer since you saw it")).to_be_in_viewport()
    assert server.graded("ann", "long")["score"] == 5.5


@pytest.mark.parametrize("heading", ["## 2. cost", "### Q2: Cost", "**(b) cost:**", "## What it costs"])
def test_an_answer_under_a_changed_heading_is_not_pooled_with_the_blanks(server, heading):
    hand_in(server, "ann", "headings", f"## why\nIt grows.\n\n{heading}\nIt is quadratic, {len(heading)}.")
    why, cost = (
        server.instructor.open(f"/staff/marking/headings/{each}?student={server.number('ann')}")
        .page.select_one("#answer pre")
        .text
        for each in ("why", "cost")
    )
    assert cost.endswith(f"It is quadratic, {len(heading)}.")
    assert (why == "It grows.", "may be among the others" in cost) == (("What" not in heading), ("What" in heading))


def test_an_answer_in_a_notebook_goes_on_after_a_cell_of_code(server):
    texts = [
        ("markdown", "## why\nFirst half."),
        ("code", "x = 1"),
        ("markdown", "Second half."),
        ("markdown", "## cost"),
    ]
    notebook = json.dumps({"cells": [{"cell_type": kind, "source": text} for kind, text in texts]})
    server.students["bo"].api("lessons/headings/submit", {"a_headings.ipynb": notebook}).raise_for_status()
    server.graded("bo", "headings")
    page = server.instructor.open(f"/staff/marking/headings/why?student={server.number('bo')}").page
    assert page.select_one("#answer pre").text == "First half.\n\nSecond half."


def test_a_released_answer_that_awaits_its_mark_can_be_marked_after_it_is_replaced(visit, server):
    hand_in(server, "ann", "awaiting", "## why\nThe released one.")
    server.release("awaiting")
    hand_in(server, "ann", "awaiting", "## why\nThe newer one.")
    assert (
        "The released one."
        in server.run("export", "answers", "--to", "answers.csv") + (server.home / "answers.csv").read_text()
    )
    page = desk(visit, server, "awaiting")
    expect(page.locator("#left")).to_contain_text("2 of 2")
    for _ in range(2):
        mark(page, "1")
    assert server.students["ann"].api("students/ann").json()["lessons"]["awaiting"]["awaiting"] == ["cost"]


def test_a_deleted_answer_keeps_its_mark_and_says_why(visit, server):
    hand_in(server, "ann", "deleted", "## why\nIt grows.")
    mark(desk(visit, server, "deleted"), "1")
    result = hand_in(server, "ann", "deleted", "## why\n")
    server.release("deleted")
    note = "The latest hand-in has no answer to why, so the earlier answer counts."
    assert (result["score"], note in result["notes"], note in server.students["ann"].get("/marks").text) == (
        5.5,
        True,
        True,
    )


def test_a_marker_sees_stars_and_aligned_lines_and_the_text_as_typed(visit, server):
    answer = "So 2*3*4 and x**2 is *big*, at $5 or $10:\n\n$$\\begin{aligned} a &= 1 \\\\ b &= 2 \\end{aligned}$$"
    hand_in(server, "ann", "maths", f"## why\n{answer}\n## cost\n" + "$$a\n" * 5000)
    page = desk(visit, server, "maths")
    expect(page.locator("#answer")).to_contain_text("So 2*3*4 and x**2 is big, at $5 or $10:", use_inner_text=True)
    assert page.locator("#answer mtr").count() == 2
    unfold(page, "As it was typed")
    assert page.inner_text("#answer pre") == answer
    assert_accessible(page)
    page.goto(f"{server.url}/staff/marking/maths/cost")
    expect(page.locator("#answer > pre")).to_contain_text("$$a")  # It is not searched for each one's partner.


def test_marking_a_disputed_answer_says_which_mark_moved_or_why_none_did(visit, server):
    hand_in(server, "ann", "disputed", "## why\nThe disputed one.")
    page = desk(visit, server, "disputed")
    mark(page, "0")
    server.release("disputed")
    server.students["ann"].send_form("/marks/regrade", item="disputed/why", text="Please.").raise_for_status()
    hand_in(server, "ann", "disputed", "## why\nThe newer one.")
    page.goto(f"{server.url}/staff/regrades")
    assert_accessible(page)
    press(page, "link", "Mark this answer again")
    expect(page.locator("#answer")).to_contain_text("The disputed one.")
    mark(page, "p-1")
    expect(page.get_by_role("status")).to_contain_text("The released mark that they see: 2 → 5.")
    server.decide("ann", "override", "disputed", points="1").raise_for_status()
    page.reload()
    mark(page, "p-2")
    expect(page.get_by_role("status")).to_contain_text("did not move, because it is set by hand")


def test_a_line_comment_is_posted_once_and_waits_for_the_release_of_its_code(visit, server):
    def seen():
        return [each.text for each in parsed(server.students["ann"].get("/marks")).select(".card:has(math)")]

    hand_in(server, "ann", "code", "")
    server.release("code")
    hand_in(server, "ann", "code", "", WRONG)
    page = visit("commenter", "marker")
    page.goto(f"{server.url}/staff/students/{server.number('ann')}/lessons/code")
    page.get_by_label("A comment, which they will see").fill("Use $2n$.")
    page.get_by_role("button", name="Comment").dblclick()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)
    assert seen() == []
    server.release("code")
    assert seen() == ["From staff: Use 2n."]


def test_a_marked_answer_stands_while_a_late_one_awaits_its_mark(visit, server):
    hand_in(server, "ann", "late", "## why\nA draft.")
    hand_in(server, "ann", "late", "## why\nOn time.")
    mark(desk(visit, server, "late"), "1")
    server.instructor.open("/staff/assignments/late").press("Save", due="2020-01-01T00:00").raise_for_status()
    result = hand_in(server, "ann", "late", "## why\nLate.")
    assert (result["score"], "why" in result["awaiting"]) == (5.5, True)
    server.release("late")
    assert "counts while your later one awaits its mark" in server.students["ann"].get("/marks").text
    assert hand_in(server, "ann", "late", "## why\nA draft.")["score"] == 5.5
    server.run("mark", "ann", "--lesson", "late", "--question", "why", "--points", "1")
    assert server.graded("ann", "late")["score"] == 5.5
    page = visit("another-marker", "marker")
    page.context.clear_cookies()
    sign_in(page, secret_in(server.instructor.open("/staff/people").press("New link for ann")))
    page.goto(f"{server.url}/marks")
    page.get_by_label("Why you think").press_sequentially("Not sent yet.")
    page.reload()
    expect(page.get_by_label("Why you think")).to_have_value("Not sent yet.")


def test_credit_for_a_mistake_that_plain_tests_find_is_given_up_to_what_it_cost(server):
    assert hand_in(server, "ann", "credit", "", WRONG)["score"] == 1
    for credit, score in [("0.5", 1.5), ("2", 2)]:
        server.instructor.open("/staff/mistakes/credit").press("Save", credit=credit).raise_for_status()
        assert server.graded("ann", "credit")["score"] == score


def test_sending_one_regrade_reply_keeps_the_others_and_a_request_names_the_files_with_the_answer(visit, server):
    for student in "ann", "bo":
        hand_in(server, student, "replies", "## why\nThe same one.")
    page = desk(visit, server, "replies")
    mark(page, "0")
    hand_in(server, "ann", "replies", "")
    server.release("replies")
    for student in "ann", "bo":
        server.students[student].send_form("/marks/regrade", item="replies/why", text="Please.").raise_for_status()
    page.goto(f"{server.url}/staff/regrades")
    anns, bobs = (
        page.locator("form.card", has_text="on replies").filter(has=page.get_by_role("link", name=each, exact=True))
        for each in ("ann", "bo")
    )
    files = zipfile.ZipFile(
        io.BytesIO(page.request.get(server.url + anns.get_by_text("these files").get_attribute("href")).body())
    )
    assert any(b"The same one." in files.read(name) for name in files.namelist())
    anns.get_by_label("Your answer").press_sequentially("Not sent yet.")
    bobs.get_by_label("Your answer").press_sequentially("It stands.")
    bobs.get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("The request is answered.")
    expect(anns.get_by_label("Your answer")).to_have_value("Not sent yet.")
