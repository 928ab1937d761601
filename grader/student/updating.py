"""Takes a newer edition into a student's folder. Nothing that they wrote is lost."""

import difflib
import json
import re
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import tomlkit

from grader.course import Course, Lesson
from grader.course.edition_record import RECORD, EditionRecord, checksum, read_record
from grader.course.files import Files, paths_under, write_file
from grader.course.layout import MANIFEST
from grader.course.projects import starter_files
from grader.course.starters import question_text
from grader.course.text import decode, read_decoded, read_text
from grader.errors import UserError

_NEWER = "updated"  # holds the new version of a file that they have edited
_REPLACED = ".replaced"  # holds what they had edited of the course's own files
_FIRST_RECORD = ".release.json"  # the only one that an edition from attnlab 0.1.0 has
_MAX_MB = 2000


@dataclass
class Update:
    added: list[Lesson] = field(default_factory=list)
    written: int = 0
    remarks: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)  # as the lines of a unified diff


def update(course: Course, source: Path) -> Update:
    if course.solutions.joinpath("checks").is_dir():
        raise UserError(f"{course.root} is the instructors' edition. Run this in the folder that holds your work.")
    with _unpacked(source) as folder:
        new, record = Course.load(folder), read_record(folder)
        assert record is not None
        if new.root == course.root:
            raise UserError(
                "That is this very folder. Run this in the folder with your work, and name the new edition."
            )
        if new.manifest.id != course.manifest.id:
            raise UserError(f"{source} is the course {new.manifest.title!r}, and yours is {course.manifest.title!r}.")
        return _Updater(course, new, record).run(_files_of(folder, record))


@contextmanager
def _unpacked(source: Path) -> Iterator[Path]:
    """The edition's own folder, which may lie inside another."""
    if not source.exists():
        raise UserError(f"{source} does not exist. Name the new edition's folder or zip.")
    with tempfile.TemporaryDirectory() as name:
        top = source if source.is_dir() else Path(name)
        if source.is_file():
            try:
                with zipfile.ZipFile(source) as archive:
                    if sum(member.file_size for member in archive.infolist()) > _MAX_MB * 2**20:
                        raise UserError(f"{source} holds more than {_MAX_MB} MB. Unpack it, and name its folder.")
                    archive.extractall(top)
            except (zipfile.BadZipFile, OSError, RuntimeError) as error:
                raise UserError(f"Cannot unpack {source}: {error}. Download it again.") from error
        found = [path for depth in range(3) for path in top.glob("*/" * depth + RECORD)]
        if not found or (len(found) > 1 and found[0] != top / RECORD):
            raise UserError(f"{source} is not one student edition. Name the folder or zip that you were given.")
        yield found[0].parents[RECORD.count("/")]


def _files_of(folder: Path, record: EditionRecord) -> Files:
    present = paths_under(folder, "**/*")
    if lacking := sorted(record.files.keys() - present.keys()):
        raise UserError(f"The new edition lacks {lacking[0]}. Download it again; nothing was changed.")
    return {name: present[name].read_bytes() for name in record.files}


class _Updater:
    def __init__(self, course: Course, new: Course, record: EditionRecord) -> None:
        self._course, self._new, self._record, self._root = course, new, record, course.root
        self._ours = read_record(course.root)
        self._known = self._ours.files if self._ours else _first_record(course.root)
        self._is_older = bool(self._ours and record.made < self._ours.made)
        self._backups = next(path for n in count(1) if not (path := self._root / _REPLACED / str(n)).exists())
        had = {lesson.id for lesson in course.lessons}
        self._update = Update(added=[lesson for lesson in new.lessons if lesson.id not in had])

    def run(self, files: Files) -> Update:
        """The student's files come first and the record last, so one that is cut short can be run again."""
        self._require_compatible(files)
        if self._is_older:
            files = {name: data for name, data in files.items() if name not in self._known}
            files = {name: data for name, data in files.items() if not name.startswith("grader/")}
            self._update.remarks.append("That edition is older than yours, so only what you lacked was taken from it.")
        files[MANIFEST] = self._manifest()
        theirs = {name: lesson for lesson in self._new.lessons for name in self._places_of_work(lesson)}
        for name in sorted(files, key=lambda name: (name not in theirs, name == MANIFEST)):
            self._take(name, files[name], theirs.get(name))
        stale = [] if self._is_older else paths_under(self._root, "grader/**/*").keys() - files.keys()
        for name in stale:
            self._keep_if_edited(name)
            (self._root / name).unlink()
        known = {name: each for name, each in self._known.items() if name not in stale}
        known |= {name: checksum(data) for name, data in files.items()}
        made = self._ours.made if self._ours and self._is_older else self._record.made
        write_file(self._root / RECORD, EditionRecord(made, self._places(), known).as_file())
        if self._backups.exists():
            self._update.remarks.append(f"Files of the course's own that differed are kept in {self._backups}.")
        return self._update

    def _require_compatible(self, files: Files) -> None:
        """The lessons that it lacks keep their checks, which were recorded for the tool and helpers of their day."""
        lacking = ", ".join(each.id for each in self._course.lessons if each.id not in self._record.lessons)
        if lacking and self._ours is None:
            raise UserError(
                f"That edition lacks {lacking}, whose checks would then stop working. Ask for one that has them. "
                "Nothing was changed; to go on as before, run: pip install -e ."
            )
        shared = (name for name in files if re.match(r"grader/|exercises/checks/(?!test_)\w+\.py", name))
        if (
            lacking
            and not self._is_older
            and any(self._known.get(name) not in (None, checksum(files[name])) for name in shared)
        ):
            self._update.remarks.append(
                f"If the self-check of {lacking} stops working, ask for an edition with that too."
            )

    def _places_of_work(self, lesson: Lesson) -> list[str]:
        paths: tuple[Path, ...] = (
            self._course.exercise(lesson),
            self._course.answer_sheet(lesson),
            self._course.notebook(lesson),
        )
        own = {*starter_files(self._course, lesson), *starter_files(self._new, lesson)} if lesson.is_project else ()
        paths += tuple(self._course.exercise(lesson) / name for name in own)
        return [*(path.relative_to(self._root).as_posix() for path in paths), f"colab/{lesson.stem}.ipynb"]

    def _places(self) -> dict[str, int]:
        own = self._ours.lessons if self._ours else {each.id: n for n, each in enumerate(self._course.lessons)}
        return self._record.lessons | own if self._is_older else own | self._record.lessons

    def _manifest(self) -> bytes:
        """An edition may have only this week's lessons, and the earlier ones stay."""
        own, new = (tomllib.loads(read_text(each.root / MANIFEST)) for each in (self._course, self._new))
        older, newer = (new, own) if self._is_older else (own, new)
        files = {table["file"] for table in newer["lessons"]}
        tables = [table for table in older["lessons"] if table["file"] not in files] + newer["lessons"]
        lessons = {table["id"]: table for table in tables}
        places = self._places()
        merged = newer | {"lessons": sorted(lessons.values(), key=lambda table: places.get(table["id"], 0))}
        if bans := older.get("bans", {}) | newer.get("bans", {}):
            merged["bans"] = bans
        return tomlkit.dumps(merged).encode()

    def _take(self, name: str, data: bytes, lesson: Lesson | None) -> None:
        path = self._root / name
        present = checksum(path.read_bytes()) if path.is_file() else None
        if present == checksum(data):
            return
        if lesson and present not in (None, self._known.get(name)):
            if checksum(data) != self._known.get(name):
                self._tell_of_change(name, data, lesson)
            return
        self._keep_if_edited(name)
        write_file(path, data)
        self._update.written += 1
        if name == "pyproject.toml":
            self._update.remarks.append("What the course needs has changed. Run: pip install -e .")

    def _keep_if_edited(self, name: str) -> None:
        if (path := self._root / name).is_file() and checksum(data := path.read_bytes()) != self._known.get(name):
            write_file(self._backups / name, data)

    def _tell_of_change(self, name: str, data: bytes, lesson: Lesson) -> None:
        path, remarks = self._root / name, self._update.remarks
        if path == self._course.answer_sheet(lesson):
            self._add_questions(path, lesson)
        elif path.is_relative_to(self._course.exercise(lesson)):
            self._keep_if_edited(copy := f"{_NEWER}/{name.removeprefix('exercises/')}")
            write_file(self._root / copy, data)
            self._known = self._known | {copy: checksum(data)}
            remarks.append(f"The starter of {name} has changed. Yours is as you left it; the new one is {copy}.")
            if not lesson.is_notebook:
                old = self._course.recorded_starter(lesson) / path.relative_to(self._course.exercise(lesson))
                label, before = ("the old starter", old) if old.is_file() else ("yours", path)
                lines = read_text(before).splitlines(), decode(data).splitlines()
                labels = f"{name} ({label})", f"{name} (the new starter)"
                self._update.differences += difflib.unified_diff(*lines, *labels, lineterm="")
        elif path == self._course.notebook(lesson):
            remarks.append(
                f"{name} has changed. Yours is as you left it. For the new one: attnlab lab {lesson.id} --fresh"
            )

    def _add_questions(self, sheet: Path, lesson: Lesson) -> None:
        before = {each.id: each for own in self._course.lessons if own.id == lesson.id for each in own.asked}
        saved = read_decoded(sheet)
        new = [each for each in lesson.asked if f"## {each.id}\n" not in saved.text and each.id not in before]
        if new:
            write_file(sheet, "\n".join([saved.text, *map(question_text, new)]).encode())
        for each in lesson.asked:
            if each != before.get(each.id):
                self._update.remarks.append(f"{sheet.name} now asks, under {each.id}: {each.ask}")


def _first_record(root: Path) -> dict[str, str]:
    """Without one, every file that differs is taken to be edited."""
    with suppress(OSError, ValueError):
        if isinstance(record := json.loads((root / _FIRST_RECORD).read_bytes()), dict):
            return record
    return {}
