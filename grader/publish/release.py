"""Writes the student edition into a folder, with a Colab notebook for each lesson."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from grader.course import Course, Lesson
from grader.course.edition_record import RECORD, EditionRecord, checksum, read_record
from grader.course.files import Files, update_folder
from grader.course.owners import Owners
from grader.errors import UserError
from grader.publish.edition import Edition
from grader.publish.leaks import Secrets, refuse_leaks
from grader.publish.weeks import with_what_they_need
from grader.publish.workbooks import colab_notebook

_RECORD = ".release.json"


@dataclass(frozen=True)
class Release:
    count: int
    kept: list[str]  # edited since the last release
    answers: list[str]  # found in files that the release did not write


def check_target(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or (any(folder.glob("[!.]*")) and not (folder / _RECORD).exists())):
        raise UserError(f"{folder} is neither empty nor an earlier release. Choose another folder.")


def handed_out_with(course: Course, folder: Path, lessons: Sequence[Lesson]) -> Course:
    """The course as far as it will be out: these lessons, what they build on, and what the folder has already."""
    return with_what_they_need(
        course, [each.id for each in course.lessons if each in lessons or (folder / "exercises" / each.file).exists()]
    )


def release(whole: Course, folder: Path, lessons: Sequence[Lesson] = ()) -> Release:
    check_target(folder)
    course = handed_out_with(whole, folder, lessons or whole.lessons)
    edition = Edition(course, course.lessons, Owners(whole).only_for_others([each.id for each in course.lessons]))
    files = edition.for_folder()
    for lesson in (each for each in course.lessons if not each.is_project):
        files[f"colab/{lesson.stem}.ipynb"] = colab_notebook(course, lesson, edition)
    files[RECORD] = _record(files, {each.id: whole.lessons.index(each) for each in course.lessons}, folder)
    secrets = Secrets(whole)
    refuse_leaks(secrets, files)
    kept = update_folder(folder, files, _RECORD)
    present = {path.relative_to(folder).as_posix(): path for path in _everything_in(folder)}
    others = sorted(present.keys() - (files.keys() - set(kept)))
    return Release(len(files), kept, [name for name in others if secrets.found_in(name, present[name].read_bytes())])


def _record(files: Files, places: dict[str, int], folder: Path) -> bytes:
    checksums, last = {name: checksum(data) for name, data in files.items()}, read_record(folder)
    made = last.made if last and (last.lessons, last.files) == (places, checksums) else datetime.now(UTC)
    return EditionRecord(made, places, checksums).as_file()


def _everything_in(folder: Path) -> Iterator[Path]:
    """Hidden files too, such as JupyterLab's checkpoints. But no environment, and no history."""
    for path in folder.iterdir():
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() or path.name == ".git" or (path / "pyvenv.cfg").exists()):
            yield from _everything_in(path)
