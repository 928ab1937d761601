"""Using the server's pages by keyboard."""

from accessibility import serious_violations
from playwright.sync_api import expect

CHROMEBOOK, PHONE = {"width": 1366, "height": 657}, {"width": 360, "height": 740}


def press(page, role, name):
    page.get_by_role(role, name=name, exact=role == "button").first.press("Enter")


def unfold(page, words):
    page.locator("summary", has_text=words).first.press("Enter")


def write(page, text):
    """Into the exercise, in place of its last line of code."""
    page.locator("#editor .ace_scroller").press("Enter")
    lines = page.evaluate("ace.edit('editor').getValue()").split("\n")
    last = max(number for number, line in enumerate(lines, 1) if line.strip() and not line.startswith("#"))
    page.evaluate("line => ace.edit('editor').gotoLine(line, 0)", last)
    for key in ("Home", "Shift+End"):
        page.keyboard.press(key)
    page.keyboard.type(text)


def assert_accessible(page):
    assert (page.url, serious_violations(page)) == (page.url, [])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def sign_in(page, link):
    page.goto(link)
    press(page, "button", "Sign in")
    expect(page.get_by_role("navigation", name="Pages")).to_be_visible()


def code(page):
    return page.evaluate("ace.edit('editor').getValue()")


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")
