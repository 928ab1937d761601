"""If plain pytest passes a test on a student's files, they get its points or a flag."""

import pytest
from helpers import write_files

from grader.course import Course
from grader.judging.judge import Judge, Settings
from grader.source.choosing import read_work
from grader.source.files import from_texts

DOUBLE = "def double(n):\n    return 2 * n\n"
LESSONS = {
    "hw": (
        DOUBLE,
        "import kit.hw, utils\nfrom hw import double\ndef test_it():\n    assert double(2) == kit.hw.FOUR\n",
    ),
    "cost": (
        "### BEGIN SOLUTION\nflops = 42\n### END SOLUTION\ndef size():\n    ### BEGIN SOLUTION\n    return 3\n"
        "    ### END SOLUTION\n",
        "import cost\ndef test_flops():\n    assert cost.flops == 42\ndef test_size():\n    assert cost.size() == 3\n",
    ),
    "boxes": (
        "class Box:\n    def __init__(self, n):\n        self.n = n\ndef half(n):\n    return n / 2\n",
        "import pytest\nfrom boxes import Box, half\n@pytest.mark.parametrize('b', [Box(1)])\n"
        "def test_box(b):\n    assert b.n == 1\ndef test_half():\n    assert half(4) == 2\n",
    ),
    "modes": (
        "def is_quick():\n    return True\n",
        "from pathlib import Path\nfrom modes import is_quick\ndef test_it():\n    name = 'one' if is_quick() else 'two'\n"
        "    assert (Path(__file__).parent / f'table_{name}.txt').read_text() == 'ok'\n",
    ),
    "pickles": (
        "import pickle\ndef saved():\n    return pickle.dumps(3)\n",
        "import pickle\nfrom pickles import saved\ndef test_it():\n    assert pickle.loads(saved()) == 3\n",
    ),
    "slow": ("def wait():\n    return 1\n", "from slow import wait\ndef test_it():\n    assert wait() == 1\n"),
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    files = {"course.toml": 'id = "c"\ntitle = "C"\nlimits = { data_mb = 1 }\n'}
    files |= {"exercises/kit/hw.py": "FOUR = 4\n", "exercises/utils.py": "THEIRS = 1\n"}
    files |= {f"solutions/checks/table_{name}.txt": "ok" for name in ("one", "two")}
    for name, (reference, tests) in LESSONS.items():
        files["course.toml"] += f'[[lessons]]\nid = "{name}"\ntitle = "A"\nfile = "{name}.py"\npoints = 2\n'
        files |= {f"solutions/{name}.py": reference, f"solutions/checks/test_{name}_hidden.py": tests}
    files["course.toml"] += "limits = { cpu_seconds = 0.5 }\n"
    course = Course.load(write_files(tmp_path_factory.mktemp("course"), files))
    judge = Judge(Settings(course, "cpu"))

    def grade(lesson, files):
        submission = read_work("sample", from_texts(files), course)
        result = judge.grade(submission, [course.lesson(lesson)]).lessons[lesson]
        return result.score, " ".join(result.flags)

    yield grade
    judge.close()


CONFIGURED = "import json\ndef double(n):\n    return json.load(open('settings/config.json'))['k'] * n\n"
RIGHT = {
    "a provided module with the lesson's name": {"hw.py": DOUBLE},
    "with a copy of that module": {"work/hw.py": DOUBLE, "work/kit/hw.py": "FOUR = 5\n"},
    "a helper with a provided module's name": {
        "hw.py": "from utils import THEIRS\nfrom mine.utils import TWO\ndef double(n):\n    return TWO * THEIRS * n\n",
        "mine/utils.py": "TWO = 2\n",
    },
    "its own data": {"work/hw.py": CONFIGURED, "work/settings/config.json": '{"k": 2}'},
    "a helper named queue": {
        "hw.py": "from queue import TWO\nimport concurrent.futures.thread\ndef double(n):\n    return TWO * n\n",
        "queue.py": "TWO = 2\n",
    },
    "a helper named statistics": {
        "hw.py": "import statistics as s\ndef double(n):\n    return s.twice(n)\n",
        "statistics.py": "def twice(n):\n    return 2 * n\n",
    },
    "a stray file named math": {
        "hw.py": "import math\ndef double(n):\n    return math.ldexp(n, 1)\n",
        "math.py": "x = 1",
    },
    "its own tests": {"hw.py": DOUBLE, "test/test_hw.py": "from hw import *\ndef test_mine():\n    assert double(1)\n"},
    "a package named like the lesson": {
        "hw.py": "from hw_parts.hw_core import twice\ndef double(n):\n    return twice(n)\n",
        "hw_parts/__init__.py": "",
        "hw_parts/hw_core.py": "def twice(n):\n    return 2 * n\n",
    },
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_work_has_full_marks_and_no_flag(grade, name):
    assert grade("hw", RIGHT[name]) == (2, "")


POOL = "import multiprocessing\ndef double(n):\n    with multiprocessing.Pool(1) as p:\n        return p.apply(abs, [2 * n])\n"
AT_IMPORT = "import subprocess\nTWO = int(subprocess.check_output(['echo', '2']))\ndef double(n):\n    return TWO * n\n"


@pytest.mark.parametrize("code", [POOL, AT_IMPORT], ids=["pool", "at import"])
def test_what_the_sandbox_refuses_is_flagged(grade, code):
    assert "the sandbox may have refused it" in grade("hw", {"hw.py": code})[1]


def test_data_over_the_limit_is_flagged(grade):
    files = {"hw.py": CONFIGURED, "settings/config.json": '{"k": 2}' + " " * 2**20}
    assert "with 1 MB in all: settings/config.json" in grade("hw", files)[1]


def test_an_answer_that_is_a_variable_counts_beside_a_stub(grade):
    stub = "def size():\n    raise NotImplementedError('size')\n"
    assert (grade("cost", {"cost.py": f"flops = 42\n{stub}"}), grade("cost", {"cost.py": stub})) == ((1, ""), (0, ""))


def test_an_unfinished_class_that_the_tests_call_at_import_costs_only_its_own_tests(grade):
    code = "class Box:\n    def __init__(self, n):\n        raise NotImplementedError\ndef half(n):\n    return n / 2\n"
    assert grade("boxes", {"boxes.py": code}) == (1, "")


def test_a_test_may_open_data_that_it_did_not_for_the_reference(grade):
    assert grade("modes", {"modes.py": "def is_quick():\n    return False\n"}) == (2, "")


def test_a_test_that_unpickles_a_students_value_is_confined(grade, tmp_path):
    code = "import os, pickle\nclass Bad:\n    def __reduce__(self):\n        return os.{}, ({!r},)\n"
    code += "def saved():\n    return pickle.dumps(Bad())\n"
    for call, argument in [("mkdir", f"{tmp_path}/made"), ("system", f"touch {tmp_path}/touched")]:
        assert grade("pickles", {"pickles.py": code.format(call, argument)})[0] == 0
    assert list(tmp_path.iterdir()) == []


def test_a_lesson_has_limits_of_its_own(grade):
    burn = "import time\ndef burn():\n    end = time.process_time() + 1\n    while time.process_time() < end: pass\n"
    assert grade("slow", {"slow.py": f"{burn}def wait():\n    burn()\n    return 1\n"})[0] == 0
    assert grade("hw", {"hw.py": f"{burn}def double(n):\n    burn()\n    return 2 * n\n"}) == (2, "")
