"""Grades a made-up class on an otter assignment with attnlab and with `otter run`, and compares marks and times.

python -m benchmarks.otter_import MASTER.ipynb --otter PATH_OF_OTTER [--students 100] [--compared 10]

Each student starts from the notebook that `otter assign` hands out. The first leaves it untouched, and the second
copies the solutions. The others leave some answers out, and make slips in some.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.measuring import Cost, measure
from grader.platforms.otter.master import Master

_SLIPS = [
    (r" \+ ", " - "),
    (r" - ", " + "),
    (r" \* ", " + "),
    (r" / ", " * "),
    (r" == ", " != "),
    (r"\bmean\b", "sum"),
    (r"\bmax\b", "min"),
    (r"\bTrue\b", "False"),
    (r"\breturn\b", "print"),
    (r"(?<![\w.])(\d+)(?![\w.])", r"(\1 + 1)"),
]
# It runs the cells in one warm process, with no tests and no grader, and prints the CPU time for each student.
_CELLS_ALONE = """
import contextlib, io, json, os, re, sys, time
os.environ["MPLBACKEND"] = "agg"
def run(path):
    names = {}
    for cell in json.load(open(path))["cells"]:
        code = re.sub(r"(?m)^([%!]|import otter|grader\\b).*", "", "".join(cell["source"]))
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            exec(code * (cell["cell_type"] == "code"), names)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
run(sys.argv[2])
start = time.process_time()
for path in sys.argv[1:]:
    run(path)
open("../alone.txt", "w").write(str((time.process_time() - start) / len(sys.argv[1:])))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("master", type=Path)
    parser.add_argument("--otter", required=True, help="otter's command, which may be in another environment")
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--compared", type=int, default=10, help="how many of them otter grades too")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is not deleted")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = (options.keep or Path(name)).resolve()
        shutil.copytree(options.master.parent, home / "master")
        _compare(home / "master" / options.master.name, home, options.otter, options.students, options.compared)


def _compare(master: Path, home: Path, otter: str, students: int, compared: int) -> None:
    measure("assign", master, home / "dist", "--no-pdfs", "--no-run-tests", cwd=master.parent, program=otter)
    subprocess.run([sys.executable, "-m", "grader", "import", "otter", master, "--to", "course"], cwd=home, check=True)
    notebooks = _write_class(master, home, students)
    command = "-m", "grader", "grade", "class", "--course", "course"
    ours = measure(*command, cwd=home, codes=(0, 1)).each(students)
    results = _results(home, command, master.stem)
    costs, same, marks = [], 0, 0
    for notebook in notebooks[:compared]:
        cost, theirs = _otter_run(otter, notebook, home)
        costs.append(cost)
        earned = results[notebook.parent.name]
        for question, (score, possible) in theirs.items():
            if possible:
                marks += 1
                if question in earned and abs(earned[question] - score) < 0.006:
                    same += 1
                else:
                    print(f"{notebook.parent.name} {question}: otter gives {score:g}, attnlab {earned.get(question)}")
    wall, cpu = sum(each.wall for each in costs) / compared, sum(each.cpu for each in costs) / compared
    measure("-c", _CELLS_ALONE, *notebooks[:compared], cwd=shutil.copytree(home / "dist/autograder", home / "alone"))
    print(f"{master.name}: {same} of {marks} marks are otter's. Seconds for each student:")
    print(f"  otter run    {wall:7.3f} wall {cpu:7.3f} CPU")
    print(
        f"  attnlab      {ours.wall:7.3f} wall {ours.cpu:7.3f} CPU: {wall / ours.wall:.1f}× and {cpu / ours.cpu:.1f}×"
    )
    print(f"  cells alone               {float((home / 'alone.txt').read_text()):7.3f} CPU")


def _results(home: Path, command: tuple[str, ...], lesson: str) -> Mapping[str, Mapping[str, float]]:
    """Return each student's marks by question. Grading again only reads the results that are stored."""
    printed = subprocess.run([sys.executable, *command, "--json"], cwd=home, capture_output=True, check=False).stdout
    students = json.loads(printed)["students"]
    flags = [flag for each in students for flag in each["flags"]]
    print(
        f"{sum(bool(each['flags']) for each in students)} of {len(students)} students are flagged.",
        *flags[:5],
        sep="\n  ",
    )
    marks = {each["id"]: Counter[str]() for each in students}
    for each in students:
        for check in each["lessons"][lesson]["checks"]:
            marks[each["id"]].update({check["function"]: check["score"]})
    return marks


def _otter_run(otter: str, notebook: Path, home: Path) -> tuple[Cost, dict[str, tuple[float, float]]]:
    """Return its cost, and each question's score and maximum."""
    (autograder,) = (home / "dist/autograder").glob("*autograder*.zip")
    output = home / "otter" / notebook.parent.name
    output.mkdir(parents=True)
    handed_in = shutil.make_archive(str(output / "submission"), "zip", notebook.parent)
    cost = measure("run", "-a", autograder, "-o", output, handed_in, cwd=output, program=otter)
    tests = json.loads((output / "results.json").read_text())["tests"]
    return cost, {each["name"]: (each["score"], each["max_score"]) for each in tests if "score" in each}


def _write_class(master: Path, home: Path, students: int) -> list[Path]:
    starter, solved = (
        json.loads((home / "dist" / kind / master.name).read_text()) for kind in ("student", "autograder")
    )
    solutions = ["".join(cell["source"]) for cell in solved["cells"] if cell["cell_type"] == "code"]
    paths = []
    for number in range(students):
        chance, notebook = random.Random(number), json.loads(json.dumps(starter))
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        for cell, solution in zip(code, solutions, strict=True):
            if number and re.search(r"# ?(BEGIN )?SOLUTION", solution):
                cell["source"] = solution if number == 1 else _attempt(solution, cell, chance)
        if number:  # No two are the same, so none is spared by the cache of results.
            code[0]["source"] = "".join(code[0]["source"]) + f"\nstudent_number = {number}"
        paths.append(home / "class" / f"s{number:03}" / master.name)
        paths[-1].parent.mkdir(parents=True)
        paths[-1].write_text(json.dumps(notebook))
        for name in Master(master).settings.student_files:
            shutil.copy(master.parent / name, paths[-1].parent / name)
    return paths


def _attempt(solution: str, stub: dict[str, Any], chance: random.Random) -> str:
    """Return the stub, the solution, or the solution with one slip. A slip in a `while` loop might never end."""
    draw = chance.random()
    if draw < 0.08:
        return "".join(stub["source"])
    slips = [(found, new) for old, new in _SLIPS for found in re.finditer(old, solution)]
    if draw < 0.7 or not slips or "while " in solution:
        return solution
    found, new = chance.choice(slips)
    return solution[: found.start()] + found.expand(new) + solution[found.end() :]


if __name__ == "__main__":
    main()
