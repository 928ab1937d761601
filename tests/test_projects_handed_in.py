"""The ways to work on a project and hand it in: the server's editor, git, a folder of clones, and Gradescope."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from helpers import attnlab, write_files, zipped
from on_pages import assert_accessible, code, press, saved, write
from playwright.sync_api import expect
from sample_repository import ANSWERS, SOLVED, VECTORS, WORDS, imported
from serving import Server

WRONG = {"src/shapes/vectors.py": VECTORS.replace("+ a.y", "- a.y")}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    starter = SOLVED | {"src/shapes/words.py": "def count(path):\n    raise NotImplementedError\n"}
    return imported(attnlab, home, "--together", "--starter", write_files(home / "starter", starter))


@pytest.fixture(scope="module")
def server(course):
    server = Server(course.parent, course)
    yield server
    assert server.stop() == 0


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Sample", "-c", "user.email=sample@example.edu", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def committed(folder, files):
    git(write_files(folder, files), "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Work", "--date", "2001-01-01T00:00:00Z")
    return folder


def test_a_project_is_written_checked_and_handed_in_from_the_file_tree(visit, server):
    page = visit("ann")
    page.goto(f"{server.url}/lessons/project")
    assert page.inner_text("#files").split() == ["src/", "shapes/", "vectors.py", "words.py", "tests/", "adapters.py"]
    assert "def count" in code(page)
    assert_accessible(page)
    write(page, "return 1 / 0")
    press(page, "button", "vectors.py")
    press(page, "button", "Check")
    press(page, "button", "Go to line 2 of project/src/shapes/words.py")
    write(page, "from .own import reading; return len(reading.words(path))")
    page.get_by_text("Files", exact=True).press("Enter")
    for name in "tests/conftest.py", "src/shapes/own/reading.py":
        page.get_by_label("A new helper file").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#said")).to_contain_text("course's own files" if "conftest" in name else "is added")
    page.keyboard.type("words = lambda path: open(path).read().split()")
    press(page, "button", "Check")
    expect(page.locator("#verdict")).to_contain_text("All checks pass")
    saved(page)
    assert "Checks pass" in page.request.get(server.url).text()
    press(page, "button", "Hand in")
    expect(page.locator(".found").first).to_contain_text("reading.py")
    entry = server.graded("ann", "project")
    assert (entry["score"], entry["flags"]) == (6, [])
    page.reload()
    expect(page.locator(".found").first).to_contain_text("6 of its 6 parts pass")
    press(page, "button", "reading.py")
    write(page, "words = list")
    saved(page)
    assert "Checks pass" not in page.request.get(server.url).text()
    assert page.request.get(f"{server.url}/lessons/project/given/tests/common.py").text() == SOLVED["tests/common.py"]
    assert page.request.get(f"{server.url}/lessons/project/given/src/shapes/words.py").status == 404


def test_a_clone_hands_in_its_tracked_files_with_the_commits_id(server, tmp_path):
    bo, clone = server.join("bo"), committed(tmp_path / "clone", SOLVED | WRONG)
    write_files(clone, {"src/shapes/forgotten.py": "X = 1\n"})
    sent = attnlab("submit", "--server", server.url, "--token", bo.token, cwd=clone / "src")
    assert "NOT handed in, because git does not track them: src/shapes/forgotten.py" in sent.stdout
    entry = server.graded("bo", "project")
    assert (entry["score"], entry["flags"]) == (4, [])
    assert f"It is from the commit {git(clone, 'rev-parse', 'HEAD')}." in entry["notes"]
    assert "- a.y" in bo.get("/lessons/project").text

    write_files(clone, SOLVED)
    assert attnlab("submit", "--server", server.url, "--token", bo.token, cwd=clone).returncode == 0
    entry = server.graded("bo", "project")
    assert (entry["score"], "with later changes" in entry["notes"][0]) == (6, True)


def test_a_hand_in_from_the_editor_keeps_the_files_that_it_cannot_show(server):
    dee = server.join("dee")
    words = f"# coding: latin-1\n# Zoë\nassert open('weights.bin', 'rb').read()\n{WORDS}".encode("latin-1")
    files = SOLVED | {"src/shapes/words.py": words, "weights.bin": b"\0\xff"}
    dee.send_form("/lessons/project/upload", files={"files": ("work.zip", zipped(files))})
    for score, text in (4, WRONG["src/shapes/vectors.py"]), (6, VECTORS):
        dee.ask("/lessons/project/hand-in", files={"project/src/shapes/vectors.py": text}).raise_for_status()
        assert server.graded("dee", "project")["score"] == score


def test_nothing_in_a_clone_is_evidence_of_time(course, tmp_path):
    committed(tmp_path / "class/ann", SOLVED | {"project/timestamp.txt": "2001-01-01 00:00:00 UTC"})
    committed(tmp_path / "class/bo", SOLVED | WRONG)
    own_tests = {"src/shapes/words.py": "from .tests.own import count", "src/shapes/tests/own.py": WORDS}
    committed(tmp_path / "class/cy", SOLVED | own_tests)
    run = attnlab("grade", "class", "--course", course, "--json", cwd=tmp_path)
    *students, flagged = json.loads(run.stdout)["students"]
    assert "may need src/shapes/tests/own.py" in " ".join(flagged["flags"])
    assert [(each["id"], each["lessons"]["project"]["score"]) for each in students] == [("ann", 6), ("bo", 4)]
    assert "2001-01-01" not in run.stdout


def test_gradescope_grades_a_repository(course, tmp_path):
    assert attnlab("export", "gradescope", "--course", course, "--to", "auto.zip", cwd=tmp_path).returncode == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "auto.zip") as archive:
        archive.extractall(root / "source")
        write_files(root, {"run_autograder": archive.read("run_autograder"), "submission_metadata.json": "{}"})
    (tmp_path / "venv").symlink_to(sys.prefix)
    write_files(root / "submission", SOLVED | WRONG)
    environment = {"PATH": os.environ["PATH"], "ATTNLAB_HOME": str(tmp_path)}
    subprocess.run(["bash", root / "run_autograder"], cwd=root, env=environment, check=True)
    assert json.loads((root / "results/results.json").read_text())["score"] == 4


def test_the_watcher_follows_a_save_deep_in_the_project(course, tmp_path):
    assert attnlab("release", tmp_path / "edition", "--course", course).returncode == 0
    command = [sys.executable, "-m", "grader", "check", "--watch"]
    with subprocess.Popen(command, cwd=tmp_path / "edition", stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert any("Checked at" in line for line in watch.stdout)
            write_files(tmp_path / "edition/exercises/project", {ANSWERS[1]: WORDS})
            assert any("All checks pass" in line for line in watch.stdout)
        finally:
            watch.kill()
