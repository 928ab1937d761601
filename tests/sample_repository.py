"""A small repository with a package, an adapter that students edit, data, and a suite in several files."""

from helpers import write_files

VECTORS = """import math

from .units import SCALE


class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def norm(self):
        return math.hypot(self.x, self.y) * SCALE


def dot(a, b):
    return a.x * b.x + a.y * b.y
"""
WORDS = """def count(path):
    with open(path) as file:
        return len(file.read().split())
"""
SOLVED = {
    "pyproject.toml": """[project]
name = "shapes"
version = "1.2"
[tool.pytest.ini_options]
addopts = "-x --strict-markers --cov=shapes"
markers = ["task1"]
""",
    "src/shapes/__init__.py": "from .vectors import Vector, dot\n",
    "src/shapes/units.py": "SCALE = 1\n",
    "src/shapes/vectors.py": VECTORS,
    "src/shapes/words.py": WORDS,
    "tests/__init__.py": "",
    "tests/adapters.py": "from shapes import words\n\n\ndef run_count(path):\n    return words.count(path)\n",
    "tests/common.py": "def assert_close(a, b):\n    assert abs(a - b) < 1e-9\n",
    "tests/conftest.py": "import pytest\nfrom shapes import Vector\n@pytest.fixture\ndef v():\n    return Vector(3, 4)\n",
    "tests/fixtures/poem.txt": "one two three\n",
    "tests/test_vectors.py": """import pytest
from hypothesis import given, strategies as st
import shapes
from .common import assert_close

@pytest.mark.task1
def test_norm(v):
    assert_close(v.norm(), 5)

@pytest.mark.parametrize("k, expected", [(1, 7), (2, 14)])
def test_dot(v, k, expected):
    assert_close(shapes.dot(v, shapes.Vector(k, k)), expected)

@given(st.booleans())
def test_a_norm_is_not_negative(x):
    assert shapes.Vector(-x, 0).norm() >= 0

@pytest.mark.skip
def test_never():
    assert False
""",
    "tests/test_words.py": """from pathlib import Path
from .adapters import run_count

def test_poem():
    assert run_count(Path(__file__).parent / "fixtures" / "poem.txt") == 3

def test_a_new_file(tmp_path):
    (tmp_path / "a").write_text("a b")
    assert run_count(tmp_path / "a") == 2
""",
}
# These need to share a process with the code, or to start others.
TOGETHER = {
    "tests/test_together.py": """import importlib, inspect, multiprocessing, shutil, subprocess, sys
from importlib import metadata
import pytest
import shapes.words

def test_a_subclass():
    class Long(shapes.Vector):
        def twice(self):
            return 2 * self.norm()
    assert Long(3, 4).twice() == 10

def test_source_and_version():
    assert "def count" in inspect.getsource(importlib.reload(shapes.words))
    assert metadata.version("shapes") == "1.2"

@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(shapes.words.count, ["tests/fixtures/poem.txt"] * 2) == [3, 3]

def test_a_script(tmp_path):
    (tmp_path / "run").write_text(f"#!/bin/sh\\n{sys.executable} -c 'import shapes; print(shapes.Vector(0, 2).norm())'")
    (tmp_path / "run").chmod(0o755)
    assert subprocess.check_output([tmp_path / "run"], text=True) == "2.0\\n"
"""
}
ANSWERS = "src/shapes/vectors.py", "src/shapes/words.py", "tests/adapters.py"


def imported(run, home, *options, more=None):
    """`run` runs a command of attnlab's. Returns the course's folder."""
    repository = write_files(home / "shapes", SOLVED | (more or {}))
    answers = [word for each in ANSWERS for word in ("--answers", each)]
    done = run("import", "pytest", repository, *answers, "--to", home / "course", *options)
    assert done.returncode == 0, done.stderr
    return home / "course"
