"""From a sign-in link to GPT-2's writing and a chat with SmolLM2, on a student's own code, with only Chromium."""

import pytest
from helpers import COURSE, small_course
from huggingface_hub import constants
from on_pages import assert_accessible, press, saved, unfold
from playwright.sync_api import expect
from serving import Server

LESSONS = "L5.9", "capstone", "L6.2", "L6.3", "L6.4", "chat"
PATIENCE = 400_000  # milliseconds, after which a lab has hung


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It shares the cache of the other tests, so that each model is downloaded once."""
    home = tmp_path_factory.mktemp("capstones")
    server = Server(home, small_course(home / "course", *LESSONS), serving=["--models", constants.HF_HUB_CACHE])
    yield server
    assert server.stop() == 0


def solve(page, server, *lessons):
    for lesson in map(COURSE.lesson, lessons):
        page.goto(f"{server.url}/lessons/{lesson.id}")
        unfold(page, "Files")
        page.get_by_label("Open a file of yours").set_input_files(COURSE.reference(lesson))
        expect(page.locator("#said")).to_contain_text(f"Opened {lesson.file}")
        saved(page)


def run(page, words):
    """Run the lab that has these words, and give its output."""
    labs = page.locator("article .lab")
    texts = labs.locator(".source").evaluate_all("hosts => hosts.map(host => ace.edit(host).getValue())")
    lab = labs.nth(next(position for position, text in enumerate(texts) if words in text))
    lab.get_by_role("button", name="Run").press("Enter")
    expect(lab.get_by_role("button", name="Run")).to_be_visible(timeout=PATIENCE)
    assert lab.locator(".error").all_inner_texts() == []
    return lab.locator(".output")


def test_gpt2_writes(visit, server):
    page = visit("ann")
    solve(page, server, "capstone")
    expect(run(page, "load(mine.GPT")).to_contain_text("This needs your L5.9 to pass its checks")
    solve(page, server, "L5.9")
    page.goto(f"{server.url}/lessons/capstone")
    page.evaluate(
        """for (const host of document.querySelectorAll("article .source")) {
            const editor = ace.edit(host);
            editor.setValue(editor.getValue().replace('source = "openai-community/gpt2"', 'source = "distilbert/distilgpt2"'));
        }"""
    )
    expect(run(page, "load(mine.GPT")).to_contain_text("Your GPT now holds 81,912,576 numbers")
    expect(run(page, "Eiffel")).to_contain_text("The Eiffel Tower is in the city of")
    expect(run(page, "head_grid").locator("course-heads")).to_contain_text("Finch")


def test_a_student_chats_with_their_own_model(visit, server):
    page = visit("bo")
    solve(page, server, "L6.2", "L6.3", "L6.4", "chat")
    press(page, "button", "Check")
    expect(page.locator("#said")).to_have_text("All checks pass.", timeout=PATIENCE)
    expect(run(page, "load_smollm2(")).to_contain_text("Your ChatModel now holds 134,515,008 numbers")
    expect(run(page, "conversation.say")).to_contain_text("SmolLM2: The capital of France is Paris.")
    assert_accessible(page)
