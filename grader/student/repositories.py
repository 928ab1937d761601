"""Gathers what a student hands in besides code: a project's repository, and their own data files."""

import io
import json
import subprocess
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.course import Course, Lesson
from grader.course.edition_record import checksum, read_record
from grader.course.files import Files, paths_under
from grader.course.packing import SUBMISSION_MARKER
from grader.course.projects import is_answer, repository_paths
from grader.source.data_files import is_named_in
from grader.source.files import listed
from grader.source.work import Work


@dataclass
class Gathered:
    files: Files
    commit: dict[str, object] = field(default_factory=dict)  # its id, and whether the files have changed since
    warnings: list[str] = field(default_factory=list)

    def as_zip(self) -> bytes:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(SUBMISSION_MARKER, json.dumps({"format": 1, **self.commit}))
            for name, content in self.files.items():
                archive.writestr(name, content)
        return data.getvalue()


def _git(folder: Path, *arguments: str) -> str:
    """Return what git prints, or nothing if it fails or is not installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace")


def clone_around(folder: Path) -> Path | None:
    """Return the top of the git clone that a folder is in."""
    return Path(top) if (top := _git(folder, "rev-parse", "--show-toplevel").strip()) else None


def tracked_files(folder: Path) -> Gathered:
    """Gather the files below a folder that git tracks, as they are now."""
    paths = {name: folder / name for name in _git(folder, "ls-files", "-z").split("\0") if name}
    gathered = Gathered({name: path.read_bytes() for name, path in paths.items() if path.is_file()})
    if commit := _git(folder, "rev-parse", "HEAD").strip():
        is_edited = bool(_git(folder, "status", "--porcelain", "--untracked-files=no", "."))
        gathered.commit = {"commit": commit, "is_edited": is_edited}
    others = _git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    if untracked := sorted(repository_paths(folder).keys() & set(others)):
        gathered.warnings = [f"NOT handed in, because git does not track them: {listed(untracked)}. Use git add."]
    return gathered


def project_files(course: Course, lesson: Lesson) -> Gathered:
    """Gather a project's folder, without the course's own files that are as they were handed out."""
    folder, record = course.exercise(lesson), read_record(course.root)
    files = {name: path.read_bytes() for name, path in repository_paths(folder).items()}
    tracked, known = tracked_files(folder), record.files if record else {}
    own = {
        name: data
        for name, data in files.items()
        if is_answer(lesson, name) or known.get(f"exercises/{lesson.file}{name}") != checksum(data)
    }
    if tracked.files and tracked.commit:
        return Gathered(own, tracked.commit | ({"is_edited": True} if own.keys() - tracked.files.keys() else {}))
    return Gathered(own)


def data_files(course: Course, work: Work, lesson: Lesson) -> Files:
    """Gather the files of the student's own in exercises/ that a lesson's code names."""
    record = read_record(course.root)
    code = "\n".join(each.module.source for each in work.reachable(lesson.module)) if lesson.is_script else ""
    apart = "checks/", "hints/", *(each.file for each in course.lessons if each.is_project)
    return {
        name: path.read_bytes()
        for name, path in (paths_under(course.exercises, "**/*") if code else {}).items()
        if is_named_in(PurePosixPath(name), code) and not name.startswith(apart)
        if f"exercises/{name}" not in (record.files if record else {}) and path != course.answer_sheet(lesson)
    }
