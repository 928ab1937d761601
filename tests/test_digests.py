"""A lesson's hash changes with all that its marks depend on, and with nothing else."""

import shutil

import pytest
from helpers import COURSE, write_files

from grader.course import Course
from grader.judging.digests import content_digest, lesson_digests

MANIFEST = """
id = "sample"
title = "Sample"
timezone = "Europe/Dublin"
due = 2031-03-04 17:00:00
late = { percent_per_day = 10 }
count = "latest"
follow_through = 0.8
libraries = ["scipy"]
limits = { cpu_seconds = 10 }
tolerances = { float32 = 1e-4 }
bans.sums = { what = "a library sum", operators = ["sum"] }
lessons = [
  { id = "a", title = "First", file = "first.py", points = { one = 1, uno = 4 }, bans = ["sums"] },
  { id = "b", title = "Second", file = "second.py", points = { two = 2 }, optional = false, dropped = false },
  { id = "c", title = "Third", file = "third.py", points = { three = 3 }, questions = [{ id = "q", ask = "Why?", points = 7 }] },
  { id = "plain", title = "Plain", file = "fourth.py", points = 5 },
]
"""
MISTAKES = """# A comment.
[[mistake]]
id = "off"
cost = "idea"
message = "It is off."
next = "Look again."
spellings = [{ in = ["two"], edit = { "return 2" = "return 22" } }]
"""
FILES = {
    "course.toml": MANIFEST,
    "solutions/first.py": "def one():\n    return 1\ndef uno():\n    return 1\n",
    "solutions/second.py": "def two():\n    return 2\n",
    "solutions/third.py": "def three():\n    return 3\n",
    "solutions/fourth.py": "from first import one\ndef four():\n    return 4 * one()\n",
    "solutions/mistakes/all.toml": MISTAKES,
    "solutions/styles/odd/first.py": "OLD",
    "solutions/checks/test_third_hidden.py": "from test_tools import OLD",
    "solutions/checks/test_fourth_hidden.py": "open(root / 'recorded.json')",
    "solutions/checks/test_tools.py": "from deeper import OLD",
    "solutions/checks/deeper.py": "OLD = 1",
    "solutions/checks/conftest.py": "OLD = 1",
    "solutions/checks/cases_7.py": "OLD = 1",
    "solutions/checks/cases/table.csv": "OLD",
    "solutions/data/expected.csv": "OLD",
    "exercises/checks/test_first.py": "OLD = 1",
    "exercises/checks/test_second.py": "OLD = 1",
    "exercises/data/words.txt": "OLD",
    "exercises/second.py": "OLD = 1",
    "exercises/my_try.py": "OLD = 1",
    "exercises/hints/first.toml": "OLD = 1",
    "lessons/first.md": "OLD",
    "lessons/data/recorded.json": "OLD",
    "lessons/data/figure.json": "OLD",
}
ALL = "a b c plain"


def changed_by(folder, edits):
    before = lesson_digests(Course.load(write_files(folder, FILES)))
    assert all(text != FILES.get(name) for name, text in edits.items())
    after = lesson_digests(Course.load(write_files(folder, edits)))
    return " ".join(name for name in before if before[name] != after[name])


@pytest.mark.parametrize(
    ("name", "lessons"),
    [
        ("exercises/checks/test_first.py", "a b c"),
        ("exercises/checks/test_second.py", "b c"),
        ("solutions/first.py", ALL),
        ("solutions/second.py", "b c"),
        ("solutions/fourth.py", "plain"),
        ("solutions/checks/test_third_hidden.py", "c"),
        ("solutions/checks/test_tools.py", "c"),
        ("solutions/checks/deeper.py", "c"),
        ("solutions/checks/conftest.py", ALL),
        ("solutions/checks/cases_7.py", ALL),
        ("solutions/checks/cases/table.csv", ALL),
        ("solutions/data/expected.csv", ALL),
        ("exercises/data/words.txt", ALL),
        ("lessons/data/recorded.json", "plain"),
        ("lessons/data/figure.json", ""),
        ("lessons/first.md", ""),
        ("exercises/second.py", ""),
        ("exercises/my_try.py", ""),
        ("exercises/hints/first.toml", ""),
        ("solutions/styles/odd/first.py", ""),
        ("solutions/mistakes/all.toml", ""),
    ],
)
def test_a_file_counts_for_the_lessons_that_may_use_it(tmp_path, name, lessons):
    assert changed_by(tmp_path, {name: FILES[name] + "\n# More.\n"}) == lessons


@pytest.mark.parametrize(
    ("old", "new", "lessons"),
    [
        ("one = 1", "one = 9", "a"),
        ("one = 1, uno = 4", "uno = 4, one = 1", "a b c"),
        ("points = 5", "points = 6", "plain"),
        ("optional = false", "optional = true", "b"),
        ('["sum"]', '["sum", "cumsum"]', "a b c"),
        ("0.8", "0.5", ALL),
        ('"scipy"', '"einops"', ALL),
        ("cpu_seconds = 10", "cpu_seconds = 5", ALL),
        ("1e-4", "1e-3", ALL),
        ("2031", "2032", ""),
        ("Dublin", "Paris", ""),
        ("percent_per_day = 10", "percent_per_day = 20", ""),
        ("latest", "best", ""),
        ("dropped = false", "dropped = true", ""),
        ('"First"', '"Opening"', ""),
        ('"Why?", points = 7', '"How?", points = 8', ""),
    ],
)
def test_a_setting_counts_for_the_lessons_that_it_can_affect(tmp_path, old, new, lessons):
    assert changed_by(tmp_path, {"course.toml": MANIFEST.replace(old, new)}) == lessons


@pytest.mark.parametrize(
    ("old", "new", "lessons"),
    [("It is off.", "It is out.", "b"), ("return 22", "return 23", "b c"), ("[[mistake]]", "not TOML", ALL)],
)
def test_a_mistakes_wording_counts_for_its_lesson_and_its_edit_for_later_ones_too(tmp_path, old, new, lessons):
    assert changed_by(tmp_path, {"solutions/mistakes/all.toml": MISTAKES.replace(old, new)}) == lessons


def test_the_order_of_lessons_counts(tmp_path):
    first, second = (line for line in MANIFEST.splitlines(keepends=True) if '"First"' in line or '"Second"' in line)
    assert changed_by(tmp_path, {"course.toml": MANIFEST.replace(first + second, second + first)}) == "a b c"


def test_a_new_last_lesson_changes_no_other(tmp_path):
    lesson = '{ id = "e", title = "E", file = "fifth.py", points = { five = 5 } }'
    files = {"solutions/fifth.py": "def five():\n    return 5\n", "exercises/checks/test_fifth.py": "NEW = 1"}
    assert changed_by(tmp_path, files | {"course.toml": MANIFEST.replace(",\n]", f",\n{lesson}]")}) == ""


def test_a_copy_of_the_course_has_the_same_hashes_however_they_are_asked_for(tmp_path):
    for folder in ("exercises", "solutions", "lessons"):
        shutil.copytree(COURSE.root / folder, tmp_path / folder)
    copy = Course(tmp_path, COURSE.manifest)
    assert lesson_digests(COURSE) == {lesson.id: content_digest(copy, lesson) for lesson in copy.lessons}
