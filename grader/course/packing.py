"""Writes the one zip that a student hands in."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from grader.course.layout import Course
from grader.errors import UserError

SUBMISSION_MARKER = "attnlab-submission.json"


def archived(sources: Mapping[str, str]) -> dict[str, str]:
    """Modules, by their files' paths."""
    packages = {module for module in sources if any(other.startswith(f"{module}.") for other in sources)}
    return {f"{name.replace('.', '/')}{'/__init__' * (name in packages)}.py": text for name, text in sources.items()}


def pack(
    course: Course,
    sources: Mapping[str, str],
    path: Path,
    passed: Mapping[str, list[str]],
    also: Iterable[Path] = (),
    files: Mapping[str, bytes] | None = None,
) -> None:
    """`passed` is what the self-check passed, by lesson. `also` are other files in the course's folder.

    `files` are projects' files and data, by their paths in the zip.
    """
    try:
        if path.exists() and not (zipfile.is_zipfile(path) and zipfile.Path(path, SUBMISSION_MARKER).exists()):
            raise UserError(f"{path} exists and is not an earlier submission. Choose another name with --to.")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                SUBMISSION_MARKER, json.dumps({"format": 1, "course": course.manifest.id, "passed": passed})
            )
            for name, source in archived(sources).items():
                archive.writestr(name, source)
            for name, data in (files or {}).items():
                archive.writestr(name, data)
            for other in also:
                archive.writestr(f"elsewhere/{other.relative_to(course.root).as_posix()}", other.read_bytes())
            for lesson in course.lessons:
                for path_in_course in (course.answer_sheet(lesson), course.exercise(lesson)):
                    if path_in_course.suffix != ".py" and path_in_course.is_file():
                        archive.writestr(path_in_course.name, path_in_course.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
