"""Keeps copies of a course's files that never change, so that its folder can be edited while a class is served."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from grader.course import Course, Lesson
from grader.course.files import Files, course_paths, whole_course
from grader.errors import UserError
from grader.gradebook import blobs, models
from grader.gradebook.database import atomic
from grader.gradebook.packing import decompress
from grader.judging.digests import digest
from grader.sandbox.libraries import has_gpu_checks

_COPIES = ".courses"  # in the results folder. The database has every file too, so this can be deleted.
_MAX_COURSE_MB = 1000
_UNUSED_SECONDS = 86_400


class Snapshot(NamedTuple):
    """A course's files as they were read at one moment."""

    digest: str
    files: Files
    digests: dict[str, str]  # by path


def snapshot(course: Course) -> Snapshot:
    """Read a course's folder."""
    try:
        if sum(path.stat().st_size for path in course_paths(course.root).values()) > _MAX_COURSE_MB * 2**20:
            raise UserError(f"The course in {course.root} is larger than {_MAX_COURSE_MB} MB, which is the limit.")
        files = whole_course(course)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    digests = {name: blobs.content_digest(data) for name, data in files.items()}
    return Snapshot(digest(digests), files, digests)


def save_version(folder: Path, taken: Snapshot) -> models.CourseVersion:
    """Store a snapshot as a course version, unless it is stored already."""
    if version := models.CourseVersion.objects.filter(digest=taken.digest).first():
        return version
    manifest = Course.load(_write_copy(folder, taken.digest, taken.files)).manifest
    with atomic():
        blobs.store({taken.digests[name]: data for name, data in taken.files.items()})
        about = {"course": manifest.id, "title": manifest.title}
        version, is_new = models.CourseVersion.objects.get_or_create(about, digest=taken.digest)
        if is_new:
            models.CourseFile.objects.bulk_create(
                models.CourseFile(version=version, path=name, blob_id=blob) for name, blob in taken.digests.items()
            )
    return version


def course_of_version(folder: Path, version: str) -> Course:
    """Return a stored version as a course on disk, which is where the judge reads it."""
    root = _resolved(folder.absolute()) / _COPIES / version
    if not root.is_dir():
        rows = models.CourseFile.objects.filter(version=version).values_list("path", "blob__data")
        _write_copy(folder, version, {name: decompress(data) for name, data in rows})
    return _load(root)


_load = lru_cache(maxsize=64)(Course.load)
_resolved = lru_cache(maxsize=8)(Path.resolve)


@lru_cache(maxsize=64)
def version_has_gpu_checks(root: Path) -> bool:
    """Say whether the version in this folder has any use for a GPU."""
    return has_gpu_checks(_load(root))


def _write_copy(folder: Path, version: str, files: Mapping[str, bytes]) -> Path:
    """The copy takes its name only when it is whole, so two processes may write it at once."""
    root = folder.resolve() / _COPIES / version
    if root.is_dir():
        return root
    try:
        root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds the answers.
        with tempfile.TemporaryDirectory(dir=root.parent) as partial:
            for name, data in files.items():
                path = Path(partial, "course", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            try:
                Path(partial, "course").rename(root)
            except OSError:
                if not root.is_dir():
                    raise
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    return root


def remove_unused_copies(folder: Path) -> None:
    """Delete the copies on disk that no class uses, once they are a day old."""
    used = {
        *models.Class.objects.values_list("version", flat=True),
        *models.Proposal.objects.values_list("version", flat=True),
    }
    for root in (folder / _COPIES).glob("*"):
        with suppress(OSError):
            if root.name not in used and time.time() - root.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(root)


def differing_files(old: str, new: str) -> list[str]:
    """List the paths at which two versions differ."""
    before, after = (
        set(models.CourseFile.objects.filter(version=each).values_list("path", "blob")) for each in (old, new)
    )
    return sorted({path for path, _ in before ^ after})


class CourseAsSet(NamedTuple):
    """A course version with one class's choices laid over it. It is small enough to send to a worker."""

    root: Path
    # For each lesson: its id, whether it asks its written questions, and whether it is dropped. None is as written.
    choices: tuple[tuple[str, bool | None, bool | None], ...]

    def course(self) -> Course:
        return _with_choices(self)


@lru_cache(maxsize=64)
def _with_choices(spec: CourseAsSet) -> Course:
    course = _load(spec.root)
    choices = {lesson: (asks, dropped) for lesson, asks, dropped in spec.choices}

    def as_set(lesson: Lesson) -> Lesson:
        asks, dropped = choices.get(lesson.id, (None, None))
        if asks or (asks is False and lesson.auto_score):  # A lesson that is all questions cannot go without them.
            questions = [each.model_copy(update={"enabled": asks}) for each in lesson.questions]
            lesson = lesson.model_copy(update={"questions": questions})
        return lesson if dropped is None else lesson.model_copy(update={"dropped": dropped})

    return Course(course.root, course.manifest.model_copy(update={"lessons": list(map(as_set, course.lessons))}))
