"""A lesson that is dropped in course.toml is left out of the autograders for nbgrader and Gradescope."""

import json
import os
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import pytest
from helpers import REFERENCE, small_course, write_files
from nbgrader.api import Gradebook

from grader.cli import autograders
from grader.course import Course

pytestmark = pytest.mark.filterwarnings("ignore")  # nbgrader's own use of SQLAlchemy draws many.


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.setattr(autograders, "require_verified", lambda course, lessons: None)  # It is slow.
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return small_course(tmp_path / "course", "L5.3", "L5.4")


def drop(course, lesson):
    manifest = course / "course.toml"
    manifest.write_text(manifest.read_text().replace(f'id = "{lesson}"', f'id = "{lesson}"\ndropped = true'))


def nbgrader(*arguments):
    run = subprocess.run(["nbgrader", *arguments], cwd="nb", capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stderr


def test_gradescope_neither_marks_nor_counts_it(cli, course):
    drop(course, "L5.3")
    points = Course.load(course).lesson("L5.4").max_score
    said = cli("export", "gradescope", "--course", course)
    assert "L5.3 is dropped" in said and f"worth {points:g} points" in said
    with zipfile.ZipFile("autograder.zip") as archive:
        assert json.loads(archive.read("lessons.json")) == ["L5.4"]


@pytest.mark.parametrize("host", ["gradescope", "nbgrader"])
def test_naming_it_or_dropping_every_lesson_is_an_error(cli, course, host):
    drop(course, "L5.3")
    assert "L5.3 is dropped" in cli("export", host, "--course", course, "--lesson", "5.3", exits=2)
    drop(course, "L5.4")
    assert "Every lesson is dropped" in cli("export", host, "--course", course, exits=2)


def test_nbgrader_takes_its_points_from_work_that_was_already_graded(cli, course):
    dropped, kept = Course.load(course).lessons
    export = "export", "nbgrader", "--course", course, "--to", "nb"
    cli(*export)
    nbgrader("generate_assignment", "attention")
    # The kept lesson's notebook is missing, so its file is marked while nbgrader is on the dropped one.
    work = {f"{lesson.stem}.py": REFERENCE[lesson.module] for lesson in (dropped, kept)}
    work[f"{dropped.stem}.ipynb"] = Path(f"nb/release/attention/{dropped.stem}.ipynb").read_text()
    write_files(Path("nb/submitted/sample-ann/attention"), work)
    with Gradebook("sqlite:///nb/gradebook.db") as book:
        book.add_student("sample-bo")
        earlier = book.add_submission("attention", "sample-bo")
        first, second, *_ = book.find_submission_notebook(dropped.stem, "attention", earlier.student.id).grades
        first.auto_score, second.manual_score = 3, 1
        book.db.commit()

    drop(course, dropped.id)
    assert "nbgrader autograde attention --force" in cli(*export)
    assert [path.stem for path in Path("nb/source/attention").glob("*.ipynb")] == [kept.stem]
    assert "sample-bo was given by hand" in nbgrader("autograde", "attention", "--force")
    nbgrader("generate_feedback", "attention")
    with Gradebook("sqlite:///nb/gradebook.db") as book:
        ann, bo = (book.find_submission("attention", student) for student in ("sample-ann", "sample-bo"))
        assert (ann.score, ann.max_score, ann.needs_manual_grade) == (kept.max_score, kept.max_score, False)
        assert bo.score == 1
    assert "was dropped" in Path(f"nb/feedback/sample-ann/attention/{dropped.stem}.html").read_text()
