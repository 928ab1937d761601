"""An unopened lesson's data reaches no starter, check or run, and grading has all of it."""

from contextlib import closing

import pytest
from helpers import write_files
from interpreting import Bench

from grader.course import Course
from grader.course.provided import provided_files
from grader.judging.judge import Judge, Settings
from grader.sandbox import scratch
from grader.source.records import Submission
from grader.workers.service import Service

PATIENCE = 200  # seconds, after which a test has hung
READS = "def read(path):\n    return open(path).read()\n"
TESTS = """from pathlib import Path
import tools
from one import read, where

def test_relative():
    assert read("data/one.txt") == "first"

def test_absolute():
    assert read(str(Path(tools.__file__).parent / "data" / "one.txt")) == "first"

def test_where():
    assert open(where(tools.__file__)).read() == "first"
"""
ONE = f"import tools\n{READS}def where(tools_file):\n    return 'data/one.txt'\n"
FILES = {
    "course.toml": """id = "sample"
title = "Sample"
lessons = [
  { id = "one", title = "One", file = "one.py", points = 3 },
  { id = "two", title = "Two", file = "two.py", points = 1 },
]""",
    "solutions/one.py": ONE,
    "solutions/two.py": f"import later\n{READS}",
    "exercises/checks/test_one.py": TESTS,
    "exercises/checks/test_two.py": "from two import read\ndef test_it():\n    assert read('data/two.txt')\n",
    "exercises/tools.py": "NAME = 'tools'",
    "exercises/later.py": "TABLE = 'table.csv'",
    "exercises/table.csv": "for the second",
    "exercises/data/one.txt": "first",
    "exercises/data/two.txt": "SECOND",
    "exercises/data/common.txt": "for all",
    "lessons/one.md": "```python\nopen('data/lab_one.json')\n```",
    "lessons/two.md": "```python\nopen('data/lab_two.json')\n```",
    "lessons/data/lab_one.json": "1",
    "lessons/data/lab_two.json": "2",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return Course.load(write_files(tmp_path_factory.mktemp("course"), FILES))


@pytest.fixture(scope="module")
def service(course):
    with closing(Service(Settings(course, "cpu"), 1)) as service:
        yield service


def test_a_starter_has_its_lessons_files_and_those_that_nobody_owns(course):
    assert set(provided_files(course, course.lessons[:1])) == {"tools.py", "data/one.txt", "data/common.txt"}
    assert set(provided_files(course, ["two"])) == {"later.py", "table.csv", "data/two.txt", "data/common.txt"}
    assert provided_files(course, course.lessons) == provided_files(course)


@pytest.mark.parametrize(
    ("edits", "has_it"),
    [
        ({"solutions/one.py": "open(f'data/{name}.txt')"}, True),
        ({"solutions/one.py": "Path('data').glob('*')"}, True),
        ({"solutions/one.py": "from two import read", "solutions/two.py": "open('data/two.txt')"}, True),
        ({"exercises/checks/conftest.py": "open('data/two.txt')"}, True),
        ({"exercises/tools.py": "DATA / 'two.txt'"}, True),
        ({"solutions/checks/test_one_hidden.py": "open('data/two.txt')"}, True),
        ({"solutions/one.py": "os.path.join('data', 'one.txt')"}, False),
        ({"solutions/one.py": "batch['data']"}, False),
        ({"solutions/one.py": "open('data/old/two.txt')", "exercises/data/old/two.txt": ""}, False),
        ({"solutions/one.py": "open('not_two.txt')"}, False),
        ({"exercises/checks/test_two.py": "", "solutions/checks/test_two_hidden.py": "open('data/two.txt')"}, False),
    ],
)
def test_a_lesson_has_anothers_file_only_if_it_may_use_it_too(tmp_path, edits, has_it):
    course = Course.load(write_files(tmp_path, FILES | edits))
    assert ("data/two.txt" in provided_files(course, ["one"])) == has_it


def test_a_run_sees_only_the_open_lessons_files_even_in_the_shared_folder(service, course, tmp_path):
    def readable(open_lessons):
        shared = "../../provided/"
        paths = "data/one.txt", "data/common.txt", "data/lab_one.json", f"{shared}data/one.txt"
        paths += "data/two.txt", "table.csv", "data/lab_two.json", f"{shared}data/two.txt", f"{shared}later.py"
        cells = ["import os, tools", *(f"open(os.path.abspath({path!r})).read()" for path in paths), "import later"]
        return [not bench.run(each, open_lessons=open_lessons).error for each in cells]

    with closing(Bench(service, course.lessons[0], tmp_path)) as bench:
        assert readable(["one", "two"]) == [True] * 11
        assert readable(["one"]) == [True] * 5 + [False] * 6


def test_a_check_passes_with_its_own_data_and_cannot_quote_an_unopened_lessons(service, course):
    def check(source, open_lessons):
        return service.check("ada", {"one.py": source}, {}, course.lessons[0], open_lessons).result(PATIENCE)

    assert check(ONE, ["one"]).score == 3
    reads_it = ONE.replace("open(path)", "open(path.replace('one.txt', 'two.txt'))")
    has_the_test_read_it = ONE.replace("'data/one.txt'", "tools_file.replace('tools.py', 'data/two.txt')")
    for source in (reads_it, has_the_test_read_it):
        assert "SECOND" in repr(check(source, ["one", "two"]))
        assert "SECOND" not in repr(check(source, ["one"]))


def test_a_hand_in_is_graded_with_every_file(service, course):
    service.check("ada", {"one.py": ONE}, {}, course.lessons[0], ["one"]).result(PATIENCE)
    needs_it = Submission("ada", {"one": ONE.replace("open(path)", "open('data/two.txt') and open(path)")})
    assert service.grade("ada", (needs_it, course.lessons[:1])).result(PATIENCE).result.score == 3


def test_a_large_file_is_withheld_like_any_other(course, monkeypatch):
    monkeypatch.setattr(scratch, "_MAX_COPIED_BYTES", 0)
    with closing(Judge(Settings(course, "cpu"))) as judge:
        withheld = frozenset({"data/two.txt"})
        assert judge.check(Submission("ada", {"one": ONE}), course.lessons[0], withheld).score == 3
        assert judge.check(Submission("ada", {"two": READS}), course.lessons[1], withheld).score == 0
