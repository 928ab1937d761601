"""A large sample class and four small ones in one gradebook, taken in and graded by `attnlab grade`.

There are only a few different answers to each lesson, so that the judge has little to do.
"""

import csv
import random
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.measuring import Cost, measure
from grader.course import Course
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue

LARGE, SMALL = "large", "small-1"
SMALL_SIZE = 50
_SMALL_CLASSES = [f"small-{number}" for number in range(1, 5)]
_SECTIONS = 20
_MISTAKES = 3  # for each lesson
_WRONG_SHARE = 0.3


def login(number: int) -> str:
    return f"sample-{number:05}"


def attnlab(home: Path, class_id: str, *arguments: str | Path) -> Cost:
    return measure("-m", "grader", *arguments, f"--class={class_id}", cwd=home)


def roster_of(home: Path, class_id: str) -> Path:
    """The class's roster is Canvas's export of its gradebook, so it is also the template for an upload."""
    return home / f"{class_id}-canvas.csv"


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _write_roster(path: Path, size: int) -> None:
    rows = [[f"Number{n}, Sample", 100_000 + n, login(n), f"Section {n % _SECTIONS + 1}", ""] for n in range(size)]
    header = ["Student", "ID", "SIS Login ID", "Section", "Attention (1)"]
    write_sheet(path, header, [["    Points Possible", "", "", "", 100], *rows])


def _write_download(path: Path, course: Course, size: int) -> None:
    catalogue, rng = Catalogue(course), random.Random(0)
    with zipfile.ZipFile(path, "w") as download:
        for lesson in (each for each in course.lessons if not each.optional):
            right = read_text(course.reference(lesson))
            mistakes = [each for each in catalogue.mistakes if each.lesson == lesson and each.cost == "idea"]
            wrong = [catalogue.source(lesson, [each]) or right for each in mistakes[:_MISTAKES]]
            for n in range(size):
                source = rng.choice(wrong) if wrong and rng.random() < _WRONG_SHARE else right
                download.writestr(f"numbersample_{100_000 + n}_{500_000 + n}_{lesson.file}", source)


def build(home: Path, course: Course, size: int) -> None:
    """Make whichever of the five classes the folder does not have yet."""
    home.mkdir(parents=True, exist_ok=True)
    for class_id, count in {LARGE: size, **dict.fromkeys(_SMALL_CLASSES, SMALL_SIZE)}.items():
        roster, download, done = roster_of(home, class_id), home / f"{class_id}.zip", home / f"{class_id}.done"
        if done.exists():
            continue
        if not roster.exists():
            measure("-m", "grader", "class", "new", class_id, f"--course={course.root}", cwd=home)
        _write_roster(roster, count)
        _write_download(download, course, count)
        cost = attnlab(home, class_id, "grade", download, f"--roster={roster}", "--device=cpu")
        print(f"Took in and graded {count} students in {cost.wall:.0f} s, with {cost.cpu:.0f} CPU s.", flush=True)
        done.touch()
