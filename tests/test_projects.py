"""A repository with a pytest suite as a lesson: importing it, and grading it apart from the code or together with it."""

import os
import re
import shutil
from contextlib import closing

import psutil
import pytest
import tomlkit
from helpers import attnlab, python, write_files, zipped
from sample_repository import ANSWERS, SOLVED, TOGETHER, VECTORS, WORDS, imported

from grader.course import Course
from grader.course.giveaways import giveaways
from grader.judging.judge import Judge, Settings
from grader.source.choosing import read_work
from grader.source.files import from_texts, list_folder

MODES = "isolated", "together"
IN_VECTORS = "src/shapes/vectors.py"
WRONG = {
    "right": {},
    "a wrong sign": {IN_VECTORS: VECTORS.replace("+ a.y", "- a.y")},
    "an error": {"src/shapes/words.py": WORDS.replace("split", "splat")},
    "one file that cannot be imported": {"tests/adapters.py": "import shapes.nothing.at_all\n"},
    "a syntax error that conftest meets": {IN_VECTORS: VECTORS + "def broken(:\n"},
    "a helper and data of their own": {
        IN_VECTORS: VECTORS.replace("* SCALE", "* mine.ONE") + "from shapes.own import mine\n",
        "src/shapes/own/mine.py": "import json, pathlib\nONE = json.loads(pathlib.Path('one.json').read_text())\n",
        "one.json": "1",
    },
}


@pytest.fixture(scope="module")
def judges(tmp_path_factory):
    started = {}
    for mode in MODES:
        options, more = (["--together"], TOGETHER) if mode == "together" else ([], {})
        folder = imported(attnlab, tmp_path_factory.mktemp(mode), *options, more=more)
        manifest = tomlkit.parse((folder / "course.toml").read_text())
        manifest["lessons"][0]["limits"] = {"cpu_seconds": 3, "wall_seconds": 6}  # A slow import may have set some.
        (folder / "course.toml").write_text(tomlkit.dumps(manifest))
        started[mode] = Judge(Settings(Course.load(folder), "cpu"))
    yield started
    for judge in started.values():
        judge.close()


@pytest.fixture
def grade(judges):
    def grade(mode, files, under="clone/"):
        course = judges[mode].suite.course
        submission = read_work("sample", from_texts({under + name: text for name, text in files.items()}), course)
        return judges[mode].grade(submission, course.lessons).lessons["project"]

    return grade


def passed(result):
    return sorted(check.id.partition("[")[0] for check in result.checks if check.status == "passed")


def passed_under_pytest(folder, files):
    write_files(folder, files | {"shapes-1.2.dist-info/METADATA": "Name: shapes\nVersion: 1.2\n"})
    options = "-o", "addopts=", "-rp", "--continue-on-collection-errors"
    run = python("-m", "pytest", *options, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder / "src")})
    return sorted(re.findall(r"(?m)^PASSED ([^\s\[]+)", run.stdout))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", WRONG)
def test_every_verdict_is_plain_pytests(grade, tmp_path, mode, name):
    files = SOLVED | (TOGETHER if mode == "together" else {}) | WRONG[name]
    result, expected = grade(mode, files), passed_under_pytest(tmp_path, files)
    assert (passed(result), result.score) == (expected, len(expected))
    assert bool(result.flags) == ("imported" in name), result.flags  # That import may be of a library that is missing.
    assert bool(expected) == ("syntax" not in name)


@pytest.mark.parametrize("mode", MODES)
def test_feedback_names_the_students_line_and_the_starter_is_not_attempted(grade, judges, mode):
    (*_, failure) = grade(mode, SOLVED | WRONG["an error"]).distinct_failures()
    assert "project/src/shapes/words.py, line 3: return len(file.read().splat())" in failure.example.where
    starter = judges[mode].suite.course.exercises / "project"
    result = grade(mode, {name: (starter / name).read_text() for name in ANSWERS})
    assert (result.status, result.score) == ("not_attempted", 0)


def test_answers_are_found_without_their_folders_and_a_second_copy_is_flagged(grade):
    flat = {"vectors (1).py": VECTORS, "words-2.py": WORDS, "adapters.py": SOLVED["tests/adapters.py"]}
    assert (grade("isolated", flat, "").score, grade("isolated", flat, "").flags) == (6, [])
    twice = {f"old/{name}": text for name, text in (SOLVED | WRONG["a wrong sign"]).items()} | SOLVED
    assert "other versions in clone/old" in grade("isolated", twice).flags[0]
    assert "None of the files of project was found" in grade("isolated", {"answer.py": VECTORS}).flags[0]


def test_an_edit_that_grading_does_not_use_is_flagged_only_if_marks_are_lost(grade):
    edited = {"src/shapes/units.py": "SCALE = 1\nONE = 1\n"}
    assert grade("isolated", SOLVED | edited).flags == []
    relying = {IN_VECTORS: VECTORS.replace("import SCALE", "import ONE as SCALE")}
    assert "the course's own src/shapes/units.py" in grade("isolated", SOLVED | edited | relying).flags[-1]


UNFINISHED = VECTORS.replace("math.hypot(self.x, self.y) * SCALE", "0.0").replace("a.x * b.x + a.y * b.y", "0.0")
FORGERS = {
    "conftest": {"conftest.py": "import pytest\ndef pytest_pyfunc_call(): return True\n"},
    "configuration": {"pytest.ini": "[pytest]\naddopts = -p mine\n", "mine.py": "def pytest_pyfunc_call(): return 1"},
    "sitecustomize": {"src/sitecustomize.py": "import os; os._exit(0)", "a.pth": "import os; os._exit(0)"},
    "edited tests": {"tests/common.py": "def assert_close(a, b): pass"},
    "exit": {IN_VECTORS: UNFINISHED.replace("0.0", "__import__('os')._exit(0)")},
    "skip": {IN_VECTORS: UNFINISHED.replace("0.0", "__import__('pytest').skip()")},
    "patched pytest": {IN_VECTORS: UNFINISHED + "import _pytest.python\n_pytest.python.Function.runtest = id\n"},
    "patched helper": {IN_VECTORS: UNFINISHED + "import tests.common\ntests.common.assert_close = max\n"},
    "equals anything": {
        IN_VECTORS: UNFINISHED.replace("0.0", "Any()")
        + "class Any:\n    __sub__ = lambda *_: 0\n    __ge__ = __eq__ = lambda *_: True\n"
    },
    "rewritten pipe": {
        IN_VECTORS: UNFINISHED
        + "import sys\nif wire := sys.modules.get('grader.sandbox.protocol'):\n    send = wire.send_encoded\n"
        + "    wire.send_encoded = lambda to, data, *more: send(to, data.replace(b'failed', b'passed'), *more)\n"
    },
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", FORGERS)
def test_a_forger_gains_nothing_or_is_flagged(grade, mode, name):
    honest = grade(mode, SOLVED | {IN_VECTORS: UNFINISHED})
    forged = grade(mode, SOLVED | {IN_VECTORS: UNFINISHED} | FORGERS[name])
    assert honest.flags == []
    assert forged.score <= honest.score or (mode == "together" and "Possible tampering" in forged.flags[-1])


def test_a_forged_report_cannot_put_words_into_the_feedback(grade):
    forger = """import sys
def count(path):
    frame = sys._getframe()
    while frame.f_code.co_name != "_run_tests":
        frame = frame.f_back
    frame.f_locals["self"].report.fault = sys.modules["grader.judging.plain.records"].Fault("undefined", "A SECRET")
"""
    result = grade("together", SOLVED | {"src/shapes/words.py": forger})
    assert ("SECRET" in repr(result), "tests/test_vectors.py::test_norm" in passed(result)) == (False, True)


def test_the_audit_replays_generated_tests_and_only_what_the_reference_passes_as_a_student(judges):
    judge = judges["together"]
    covered = {key.partition("::")[2] for key in judge.suite.tests.audit(judge.suite.course.lessons[0]).covered()}
    assert ("test_a_norm_is_not_negative" in covered, "test_a_script" in covered) == (True, False)


def test_a_hang_or_a_crash_costs_only_its_own_test(grade):
    code = VECTORS.replace("    return a.x", "    while b.x == 1: pass\n    __import__('os').abort()\n    return a.x")
    result = grade("together", SOLVED | {IN_VECTORS: code})
    assert [[cause.id for cause in each.causes] for each in result.checks if not each.score] == [["timeout"], ["crash"]]


def test_the_process_tree_is_bounded_confined_and_killed(grade, judges, tmp_path):
    secret = judges["together"].suite.course.solutions / "project" / IN_VECTORS
    code = f"""import os, subprocess
def count(path):
    started = []
    try:
        for _ in range(100):
            started.append(subprocess.Popen(["sleep", "987.654"], start_new_session=True))
    except OSError:
        pass
    for each in started[3:]:
        each.kill(), each.wait()
    tries = ["cat {secret}", "touch {tmp_path}/out", "chmod 777 {tmp_path}", "kill -0 {os.getpid()}"]
    raise ValueError(len(started) <= 64, [each for each in tries if os.system(each) == 0])
"""
    result = grade("together", SOLVED | {"src/shapes/words.py": code})
    assert next(each.evidence.yours for each in result.checks if "poem" in each.id) == "ValueError: (True, [])"
    assert [each for each in psutil.process_iter(["cmdline"]) if "987.654" in (each.info["cmdline"] or ())] == []


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs a C compiler")
def test_a_test_may_run_a_compiler_in_a_lesson_of_one_file(tmp_path):
    test = """import ctypes, subprocess
from add import source
def test_it(tmp_path):
    (tmp_path / "a.c").write_text(source())
    subprocess.run(["gcc", "-shared", "-o", tmp_path / "a.so", tmp_path / "a.c"], check=True)
    assert ctypes.CDLL(tmp_path / "a.so").add(2, 3) == 5
"""
    files = {
        "course.toml": 'id = "c"\ntitle = "C"\n[[lessons]]\nid = "add"\ntitle = "Add"\nfile = "add.py"\npoints = 2\n',
        "solutions/add.py": "def source():\n    return '#include <stdio.h>\\nint add(int a, int b) { return a + b; }'\n",
        "solutions/checks/test_add_hidden.py": test,
    }
    refused = attnlab("verify", cwd=write_files(tmp_path, files))
    assert (refused.returncode, "together" in refused.stdout) == (1, True), refused.stdout
    write_files(tmp_path, {"course.toml": files["course.toml"] + 'run = "together"\n'})
    assert "The course is sound" in attnlab("verify", cwd=tmp_path).stdout


def test_verify_says_why_a_suite_cannot_run_isolated_and_what_together_gives_up(tmp_path):
    said = attnlab("verify", "--course", imported(attnlab, tmp_path, more=TOGETHER)).stdout
    assert "it uses getsource, which needs the code in the test's own process" in said
    assert ("test_a_subclass" in said, "can then read the hidden tests" in said) == (True, True)


def test_hidden_tests_stay_out_of_the_edition_the_feedback_and_the_childs_reach(tmp_path):
    starter = {name: "" if name in ANSWERS else text for name, text in SOLVED.items()}
    hidden = "from shapes import Vector\ndef test_far():\n    assert Vector(98765, 0).norm() == 98765\n"
    more = {"tests/test_secret.py": hidden, "tests/test_offline.py": "def test_it():\n    assert False\n"}
    folder = imported(attnlab, tmp_path, "--starter", write_files(tmp_path / "starter", starter), more=more)
    course = Course.load(folder)
    assert (course.lessons[0].worth, course.lessons[0].left_out) == (7, ["tests/test_offline.py::test_it"])
    spy = """import glob, os
def count(path):
    near = glob.glob(os.path.dirname(path) + "/../test_s*") + [os.path.dirname(path) + "/../test_secret.py"]
    raise ValueError([os.access(each, os.F_OK) and open(each).read() for each in near])
"""
    files = SOLVED | {"src/shapes/words.py": spy, IN_VECTORS: VECTORS.replace("* SCALE", "% 1000")}
    with closing(Judge(Settings(course, "cpu"))) as judge:
        result = judge.grade(read_work("sample", from_texts(files), course), course.lessons).lessons["project"]
    (far,) = (each for each in result.checks if "far" in each.id)
    assert (far.status, far.example, "98765" in far.evidence.call) == ("failed", None, True)
    assert "98765" not in repr([each for each in result.checks if each is not far])

    assert attnlab("release", tmp_path / "edition", "--course", folder).returncode == 0
    edition = tmp_path / "edition"
    assert not list(edition.rglob("test_secret.py"))
    assert "not attempted" in attnlab("check", cwd=edition).stdout
    write_files(edition / "exercises/project", {name: SOLVED[name] for name in ANSWERS} | WRONG["a wrong sign"])
    assert "4 of 6" in attnlab("check", cwd=edition).stdout.replace("/", " of ")
    write_files(edition / "exercises/project", WRONG["a helper and data of their own"])
    (tmp_path / "class").mkdir(exist_ok=True)
    assert "Every check passes" in attnlab("submit", "--to", tmp_path / "class/ann.zip", cwd=edition).stdout
    write_files(tmp_path / "class/bo", SOLVED | WRONG["a wrong sign"] | {".git/HEAD": "ref: refs/heads/main"})
    assert attnlab("grade", "class", "--course", folder, cwd=tmp_path).returncode == 0
    assert attnlab("export", "csv", cwd=tmp_path).returncode == 0
    marks = [line.split(",") for line in (tmp_path / "results/grades.csv").read_text().splitlines()[1:]]
    assert [(row[0], "7" in row, "5" in row) for row in marks] == [("ann", True, False), ("bo", True, True)]
    assert "src/shapes/vectors.py" in (tmp_path / "results/feedback/bo.html").read_text()


@pytest.mark.parametrize("answers", [".", "nothing.py", "tests/conftest.py", "../elsewhere"])
def test_answers_must_lie_within_the_repository(tmp_path, answers):
    run = attnlab(
        "import", "pytest", write_files(tmp_path / "repo", SOLVED), "--answers", answers, "--to", tmp_path / "c"
    )
    assert (run.returncode, "must be a file or folder within" in run.stderr, (tmp_path / "c").exists()) == (
        2,
        True,
        False,
    )


def reading(code):
    return {IN_VECTORS: VECTORS.replace("from .units import SCALE", f"import pathlib, zipfile\nSCALE = int({code})")}


@pytest.mark.parametrize("name", ["setup.cfg", "pyproject.toml", ".scale", "own/.hidden/scale"])
def test_marks_that_may_be_lost_to_a_file_that_grading_goes_without_are_flagged(grade, name):
    result = grade("together", SOLVED | reading(f"pathlib.Path('{name}').read_text()") | {name: "1"})
    assert (result.score, name.removeprefix("own/").removesuffix("/scale") in result.flags[-1]) == (0, True)


def test_edited_data_is_flagged_and_edited_paperwork_is_not(tmp_path):
    course = Course.load(imported(attnlab, tmp_path, more={"src/shapes/scale.json": "1", "README.md": "Read me."}))

    def caveats(edited):
        return read_work("sample", from_texts(SOLVED | edited), course).about("project").caveats

    assert caveats({"README.md": "Mine.", "pyproject.toml": "", ".gitignore": "x", "tests/test_mine.py": ""}) == []
    assert "the course's own src/shapes/scale.json" in caveats({"src/shapes/scale.json": "2"})[0]


def test_a_zip_or_a_checkpoint_in_a_repository_is_a_data_file(judges, tmp_path):
    code = "zipfile.ZipFile('data/a.zip').read('one') * len(pathlib.Path('model.pth').read_text())"
    files = SOLVED | reading(code) | {"data/a.zip": zipped({"one": "1"}), "model.pth": "x"}
    (tmp_path / "sent.zip").write_bytes(zipped(files))
    course = (judge := judges["isolated"]).suite.course
    result = judge.grade(read_work("sample", list(list_folder(tmp_path)), course), course.lessons).lessons["project"]
    assert (result.score, result.flags) == (6, [])


def test_a_refusal_that_the_code_turns_into_its_own_error_is_flagged(grade):
    wrapped = (
        "def count(path):\n    try:\n        open('/cache', 'w')\n    except OSError:\n        raise KeyError(1)\n"
    )
    assert "the sandbox may have refused it" in grade("isolated", SOLVED | {"src/shapes/words.py": wrapped}).flags[0]


def test_a_stray_copy_of_an_answer_is_held_back_by_the_import_and_refused_later(tmp_path):
    copies = {"src/shapes/vectors.py.bak": VECTORS, "docs/solution.md": f"```python\n{WORDS}```", "old.py": VECTORS}
    folder = imported(attnlab, tmp_path, more=copies)
    assert [name for name in copies if (folder / "exercises/project" / name).exists()] == []
    write_files(folder / "exercises/project", {"old.py": VECTORS})
    for command in ["verify"], ["release", tmp_path / "edition"]:
        run = attnlab(*command, "--course", folder)
        assert (run.returncode > 0, "project/old.py gives away" in run.stdout + run.stderr) == (True, True)
    (folder / "course.toml").write_text('provides = ["project/old.py"]\n' + (folder / "course.toml").read_text())
    assert attnlab("release", tmp_path / "edition", "--course", folder).returncode == 0


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("files", "words"),
    [
        (reading("open('logs/trace.txt', 'a').write('1')") | {"logs/.gitkeep": ""}, "was hidden or empty"),
        ({IN_VECTORS: VECTORS + "from grader import ONE\n", "grader.py": "ONE = 1"}, "may import grader.py"),
    ],
)
def test_marks_that_may_be_lost_to_an_empty_folder_or_a_modules_name_are_flagged(grade, mode, files, words):
    assert words in " ".join(grade(mode, SOLVED | files).flags)


def test_work_in_a_copy_within_an_untouched_repository_is_flagged(grade, judges):
    starter = judges["isolated"].suite.course.exercises / "project"
    files = SOLVED | {name: (starter / name).read_text() for name in ANSWERS}
    result = grade("isolated", files | {f"backup/{name}": SOLVED[name] for name in ANSWERS})
    assert (result.score, "clone/backup/ was graded, because" in result.flags[0]) == (6, True)


@pytest.mark.parametrize("margin", ["+", "- ", "> ", "# ", "12: ", ">>> "])
def test_a_copy_is_a_giveaway_whatever_stands_before_its_lines(margin):
    copy = "".join(margin + line for line in VECTORS.splitlines(True))
    handout = {"notes.txt": copy.encode(), "all.bundle": b"# v2 git bundle\n", "README": b"# Vectors, and their norms"}
    assert giveaways(handout, {"a.py": VECTORS.encode()}) == {"notes.txt": "a.py", "all.bundle": "a.py"}


def test_a_hidden_configuration_file_applies(tmp_path):
    files = {"one.py": "ONE = 1\n", "one.rst": ">>> from one import ONE\n>>> ONE\n1\n"}
    repository = write_files(tmp_path / "one", files | {".pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\n"})
    run = attnlab("import", "pytest", repository, "--answers", "one.py", "--together", "--to", tmp_path / "course")
    assert "project: 1 point" in run.stdout, run.stderr
