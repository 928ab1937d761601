"""Downloads and a course with dates, for tests of the gradebook."""

import json
import os
import re
from itertools import pairwise
from pathlib import Path

from helpers import REFERENCE, STARTERS, edited, rows, small_course, zipped

from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import Location, connect

FILE, RIGHT, STARTER = "l5_3_qkv.py", REFERENCE["l5_3_qkv"], STARTERS["l5_3_qkv"]
(WRONG,) = edited("L5.3", "w_q\n    k = x @ w_k", "w_k\n    k = x @ w_q").values()  # Earns 0.6 of 5.
POLICY = 'timezone = "America/New_York"\ndue = 2031-03-04 22:00:00\nlate = { percent_per_day = 10 }\n'
PAST = 2025  # Its March has the same weekdays as 2031's, and the clocks change on the same day.


def blackboard(login, day, file=FILE, year=2031):
    return f"Lab_{login}_attempt_{year}-03-{day:02}-21-00-00_{file}"


def moodle(name, number, file=FILE):
    return f"{name}_{number}_assignsubmission_file/{file}"


def decision_number(said):
    return int(re.search(r"attnlab undo decision (\d+)", said)[1])


def stale_grades(arguments):
    """List the cached grades that differ from a full recomputation, in every class of a command's gradebook."""
    options = dict(pairwise(map(str, arguments)))
    url = options.get("--database", os.environ.get("ATTNLAB_DATABASE"))
    location = Location(Path(options.get("--out", "results")), url)
    if not (url or location.file.exists()):
        return []
    with connect(location):
        books = [Gradebook(location.folder, row) for row in models.Class.objects.all()]
        return [place for book in books for place in grade_cache.stale_grades(book)]


class Term:
    """An instructor at work on L5.3 and L5.4, under a late policy."""

    def __init__(self, cli):
        self._cli = cli
        self.manifest = small_course(Path("course").resolve(), "L5.3", "L5.4") / "course.toml"
        self.manifest.write_text(POLICY + self.manifest.read_text())

    def cli(self, *arguments, exits=0):
        said = self._cli(*arguments, exits=exits)
        if not exits:  # After a refusal, the gradebook may be one that cannot be opened.
            assert stale_grades(arguments) == []
        return said

    def make_overdue(self):
        """Move the due date into the past, where a student with no work is missing it."""
        self.edit("due = 2031", f"due = {PAST}")

    def edit(self, old, new):
        assert old in self.manifest.read_text()
        self.manifest.write_text(self.manifest.read_text().replace(old, new))

    def grade(self, files, *options, exits=0):
        Path("d.zip").write_bytes(zipped(files))
        lesson = [] if "--lesson" in options else ["--lesson", "5.3"]
        return self.cli("grade", "d.zip", "--course", "course", *lesson, *options, exits=exits)

    def adjust(self, *arguments, reason="a sample", exits=0):
        return self.cli("adjust", *arguments, "--reason", reason, exits=exits)

    def upload(self, lms="canvas", export=None, *options):
        """What it said, and each row's first key with its mark."""
        if export:
            Path("export.csv").write_text(export, encoding="utf-8")
        said = self.cli("export", lms, *(["--from", "export.csv"] if export else []), *options)
        lines = [line.split(",") for line in Path(f"results/{lms}-upload.csv").read_text().splitlines()[1:]]
        return said, {line[lms == "canvas"]: line[-1] for line in lines if line[lms == "canvas"]}

    def marks(self, lesson="L5.3"):
        """With a ! where there is a flag."""
        return {id: row[lesson] + "!" * bool(row["flags"]) for id, row in rows(Path("results")).items()}

    def flags(self, student):
        return rows(Path("results"))[student]["flags"]

    def students(self):
        return {each["id"]: each for each in json.loads(self.cli("grade", "--json"))["students"]}
