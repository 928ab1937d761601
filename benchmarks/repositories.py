"""Grades a right and a wrong student on a repository's own suite, and compares verdicts and CPU time with pytest's.

python -m benchmarks.repositories REPO --answers PATH [--answers PATH]... [--starter REPO] [--isolated] [--students 3]

The right student has the repository's answers. In the wrong one's, some functions return None.
"""

import argparse
import ast
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import psutil

from grader.course import Course, Lesson
from grader.course.files import Files
from grader.course.projects import answers_in, import_roots, installed_metadata, is_answer, repository_paths
from grader.judging.judge import Judge, Settings
from grader.results import LessonResult
from grader.source.choosing import read_work
from grader.source.files import list_folder

T = TypeVar("T")
# A plugin for plain pytest, which lists each test in order with whether it passed.
_RECORDER = """
import json, os
passed = {}
def pytest_runtest_logreport(report):
    passed[report.nodeid] = passed.get(report.nodeid, True) and report.passed
def pytest_sessionfinish():
    json.dump(passed, open(os.environ["VERDICTS"], "w"))
"""
_SEEDS, _SLIPS = 20, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--answers", action="append", required=True)
    parser.add_argument("--starter")
    parser.add_argument("--tests")
    parser.add_argument("--isolated", action="store_true", help="Otherwise the tests run together with the code.")
    parser.add_argument("--students", type=int, default=3, help="how many right ones are timed")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is not deleted")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = (options.keep or Path(name)).resolve()
        command = [sys.executable, "-m", "grader", "import", "pytest", options.repository, "--to", home / "course"]
        command += [f"--answers={each}" for each in options.answers] + ["--together"] * (not options.isolated)
        command += [f"--{each}={value}" for each in ("starter", "tests") if (value := getattr(options, each))]
        subprocess.run(command, check=True)
        _compare(options.repository, Course.load(home / "course"), home, options.students)


def _compare(repository: Path, course: Course, home: Path, students: int) -> None:
    (lesson,) = course.lessons
    right = answers_in(repository, lesson)
    plain = partial(_under_pytest, shutil.copytree(repository, home / "clone", symlinks=True), lesson)
    expected, cold = _with_cpu(partial(plain, right, None))
    wrong, expected_of_wrong = _wrong_student(right, expected, partial(plain, seconds=20 + 5 * cold))
    with closing(Judge(Settings(course, "cpu"))) as judge:
        grade = partial(_grade, judge, course, shutil.copytree(repository, home / "handed", symlinks=True))
        for who, files, verdicts in ("right", right, expected), ("wrong", wrong, expected_of_wrong):
            _print_differences(who, grade(files), verdicts)
        _, whole = _with_cpu(lambda: [grade(right) for _ in range(students)])
        replayed, alone = 0, whole
        if audit := judge.suite.tests.audit(lesson):
            replayed = len(audit.covered())
            with patch.object(audit, "signs", return_value=[]):
                _, alone = _with_cpu(lambda: [grade(right) for _ in range(students)])
    print(
        f"CPU seconds: cold pytest {cold:.2f}, attnlab {alone / students:.2f} ({alone / students / cold:.2f}×), "
        f"and {(whole - alone) / students:.2f} more for the audit, which replays {replayed} tests."
    )


def _grade(judge: Judge, course: Course, clone: Path, answers: Files) -> LessonResult:
    for name, data in answers.items():
        (clone / name).write_bytes(data)
    work = read_work("sample", list(list_folder(clone)), course)
    return judge.grade(work, course.lessons).lessons[course.lessons[0].id]


def _print_differences(who: str, result: LessonResult, expected: set[str]) -> None:
    ours = {check.id for check in result.checks if check.status == "passed"}
    print(f"{who}: pytest passes {len(expected)}, attnlab {len(ours)}, and {len(ours ^ expected)} verdicts differ.")
    for line in [*sorted(ours ^ expected)[:5], *result.flags[:3]]:
        print(f"  {line[:300]}")


def _under_pytest(clone: Path, lesson: Lesson, answers: Files, seconds: float | None) -> set[str]:
    """Return the tests that pass, named as attnlab names them. The clone counts as installed, as it does there."""
    paths = repository_paths(clone)
    for name, data in (answers | installed_metadata(paths) | {"../recorder.py": _RECORDER.encode()}).items():
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).write_bytes(data)
    verdicts, folders = clone.parent / "verdicts.json", [*(clone / each for each in import_roots(paths)), clone.parent]
    verdicts.write_text("{}")
    settings = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "VERDICTS": str(verdicts), "OMP_NUM_THREADS": "1"}
    options = "-precorder", "-pno:attnlab", "--continue-on-collection-errors", "--maxfail=0", "--tb=no"
    command = [sys.executable, "-m", "pytest", *lesson.tests, *options]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(command, cwd=clone, env=os.environ | settings, timeout=seconds, capture_output=True, check=False)
    seen, passed = Counter[str](), set()
    for node, has_passed in json.loads(verdicts.read_text()).items():
        file, _, name = node.partition("::")
        seen[key := f"{file}::{name.partition('[')[0].replace('::', '.')}"] += 1
        if has_passed and not is_answer(lesson, file):  # A test that students write themselves earns nothing.
            passed.add(f"{key}[{seen[key]}]" if "[" in name else key)
    return passed


def _wrong_student(right: Files, expected: set[str], plain: Callable[[Files], set[str]]) -> tuple[Files, set[str]]:
    """Return the first seeded version that passes some of the tests under plain pytest, and fails others."""
    for seed in range(_SEEDS):
        trees = {name: ast.parse(data) for name, data in right.items() if name.endswith(".py")}
        returns = [(name, x) for name in trees for x in ast.walk(trees[name]) if isinstance(x, ast.Return) and x.value]
        slips = random.Random(seed).sample(returns, min(_SLIPS, 1 + len(returns) // 20))
        for _, statement in slips:
            statement.value = None
        wrong = right | {name: ast.unparse(trees[name]).encode() for name, _ in slips}
        if (passed := plain(wrong)) and passed < expected:
            return wrong, passed
    raise SystemExit("No seeded slip fails only some of the tests.")


def _with_cpu(act: Callable[[], T]) -> tuple[T, float]:
    """Count the CPU time of this process and of all below it, whether they have ended or not."""

    def used() -> float:
        total = 0.0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    before = used()
    return act(), used() - before


if __name__ == "__main__":
    main()
