"""Code that is huge, deep or repetitive is read without an error, and with work in proportion to its size."""

import ast
import json
import tracemalloc

import pytest
from helpers import COURSE, REFERENCE, grade, share, small_course

from grader.course import Course
from grader.judging.libraries import MissingLibraries
from grader.protocol.messages import Raised
from grader.source import choosing, orders
from grader.source.choosing import read_work
from grader.source.files import from_texts
from grader.source.imports import bounded_imports, with_imports
from grader.source.work import Work
from grader.source.written import written_answers

LESSON = COURSE.lesson("L5.2")
RIGHT = REFERENCE[LESSON.module]
HUGE = "0x" + "f" * 4000  # Python refuses to write it out in decimal.
ELIFS = "if x: raise NotImplementedError\n" + "elif x: raise NotImplementedError\n" * 900
EXTREME = {
    "a huge import": f"__import__({HUGE})",
    "a huge number in an answer": f"def blend(a, b):\n    return {HUGE}  # NotImplementedError",
    "a huge number in a stub": f"def blend(a, b):\n    raise NotImplementedError({HUGE})\n    b = {HUGE}",
    "a long sum": f"def blend(a, b):\n    return {'a + ' * 900}b  # NotImplementedError",
    "elifs in an answer": "def blend(x, b):\n" + "".join(f"    {line}\n" for line in ELIFS.splitlines()),
    "elifs at the top": f"x = 0\n{ELIFS}def blend(a, b):\n    return c",
    "a module with no spec": "import cython_runtime\ndef blend(a, b):\n    return c",
}


def repeated(template, count, separator=""):
    return separator.join(template.format(number) for number in range(count))


def notebook(*cells):
    """Its cells ran from the last to the first."""
    made = [{"cell_type": "code", "source": text, "execution_count": 9 - at} for at, text in enumerate(cells)]
    return json.dumps({"cells": made})


@pytest.mark.parametrize("code", EXTREME.values(), ids=EXTREME)
def test_extreme_code_is_read_and_costs_only_its_own_function(judge, code):
    for files in ({f"{LESSON.stem}.ipynb": notebook(RIGHT, code)}, {LESSON.file: f"{RIGHT}\n{code}\n"}):
        submission = read_work("ada", from_texts(files | {"helper.py": "y = 1"}), COURSE)
        assert submission.about(LESSON.id).flags == []
    assert share(grade(judge, LESSON.id, submission.sources), "softmax") == 1


def test_a_fault_in_reading_flags_the_attempt_and_raises_nothing(monkeypatch):
    monkeypatch.setattr(choosing, "versions", lambda *_: [][0])
    submission = read_work("ada", from_texts({LESSON.file: RIGHT}), COURSE)
    assert submission.sources == {}
    assert "could not be read" in submission.about(LESSON.id).flags[0]


@pytest.mark.parametrize(
    "code",
    [f"x = [{'1,' * 950_000}]", f"import {'a.' * 500}a", "x = lambda: 0\n" * 6000],
    ids=["list", "dots", "scopes"],
)
def test_code_over_the_limits_is_never_parsed_for_its_imports(monkeypatch, code):
    files = {LESSON.file: f"import helper\n{code}"}
    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", None)
        assert bounded_imports(files[LESSON.file], LESSON.module, COURSE) == set()
        assert with_imports(files, {"helper.py": "y = 1"}, COURSE) == files


def test_imports_are_followed_through_saved_files_and_no_further_than_the_allowance():
    assert "tools.deep" in bounded_imports("from tools import deep", "main", COURSE)
    padding = "#" * 900_000
    saved = {f"m{number}.py": f"import m{number + 1}\n{padding}" for number in range(10)} | {"unused.py": ""}
    found = with_imports({"main.py": "import m0"}, saved, COURSE)
    assert list(found) == ["main.py", "m0.py", "m1.py", "m2.py", "m3.py", "m4.py"]


def test_a_repeated_heading_and_a_long_row_of_stars_are_read(tmp_path):
    """Either would take hours if the work grew with the square of the size."""
    course = Course.load(small_course(tmp_path, "L5.1", questions=True))
    question = course.lessons[0].questions[0].model_copy(update={"enabled": True})
    lesson = course.lessons[0].model_copy(update={"questions": [question]})
    text = repeated(f"## {question.id}\nanswer {{}}\n", 300_000) + f"## {question.id}{'*' * 2_000_000}!"
    course = Course(course.root, course.manifest.model_copy(update={"lessons": [lesson]}))
    answers = written_answers(from_texts({f"{lesson.stem}.md": text}), lesson, course)
    assert answers[question.id].count("answer ") == 300_000


def test_what_a_function_reads_is_gone_through_once_however_often_it_is_called(monkeypatch):
    sizes, needs = [], orders._needs
    monkeypatch.setattr(orders, "_needs", lambda *given: sizes.append(len(found := needs(*given))) or found)
    code = f"def g():\n    return {repeated('b{}', 500, ',')}\n" + "x = g()\n" * 500 + "def softmax(y):\n    return x"
    read_work("ada", from_texts({f"{LESSON.stem}.ipynb": notebook(code, "z = 1")}), COURSE)
    assert 500 < sum(sizes) < 5000


def test_a_repeated_star_import_is_gone_through_once_and_the_last_import_wins(monkeypatch):
    main = "from helper import *\n" * 500 + "from other import f\ndef answer():\n    return f(), g()"
    work = Work(COURSE, {"main": main, "helper": "def f(): ...\ndef g(): ...", "other": "def f(): ..."})
    asked, program = [], work.program
    monkeypatch.setattr(work, "program", lambda name: asked.append(name) or program(name))
    assert work.callees(("main", "answer")) == [("other", "f"), ("helper", "g")]
    assert len(asked) < 10


def test_names_that_one_statement_binds_share_what_it_uses():
    source = f"import no_such_library as b0\n{repeated('a{}', 3000, ',')} = {repeated('b{}', 3000, ',')}"
    work = Work(COURSE, {LESSON.module: source})
    tracemalloc.start()
    try:
        missing = MissingLibraries(COURSE, work, LESSON)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert missing.behind("a7", Raised(["TypeError"], "")) == {"no_such_library"}
    assert peak < 50 * 2**20
