"""Gathers a course's files, and writes files without losing anybody's work."""

import json
import os
from collections.abc import Mapping
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from grader.course.layout import MANIFEST, Course
from grader.errors import UserError

T = TypeVar("T")
Files = dict[str, bytes]  # by relative path, with forward slashes


def paths_under(root: Path, *patterns: str) -> dict[str, Path]:
    """Leaves out hidden files and Python's caches."""
    found = {path.relative_to(root) for pattern in patterns for path in root.glob(pattern) if path.is_file()}
    wanted = (path for path in found if not any(part.startswith((".", "__pycache__")) for part in path.parts))
    return {path.as_posix(): root / path for path in sorted(wanted)}


def files_under(root: Path, *patterns: str) -> Files:
    return {name: path.read_bytes() for name, path in paths_under(root, *patterns).items()}


def course_paths(root: Path) -> dict[str, Path]:
    """List a course's files, the answers too. The notebooks in lessons/ are made from the text, and so are left out."""
    paths = paths_under(root, MANIFEST, "lessons/**/*", "exercises/**/*", "solutions/**/*")
    return {name: path for name, path in paths.items() if not fnmatch(name, "lessons/*.ipynb")}


def whole_course(course: Course) -> Files:
    return {name: path.read_bytes() for name, path in course_paths(course.root).items()}


def within(folder: str, files: Mapping[str, T]) -> dict[str, T]:
    return {f"{folder}/{name}": data for name, data in files.items()}


def write_file(path: Path, data: bytes) -> None:
    """Whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        advice = " Is it read-only, or open in another program?" * isinstance(error, PermissionError)
        raise UserError(f"Cannot write {path}: {error.strerror}.{advice}") from error


def update_folder(folder: Path, files: Mapping[str, bytes], record: str) -> list[str]:
    """Brings the folder up to date, but for the files that someone has edited, which it returns.

    `record` names a file in the folder that remembers what was written there.
    """
    try:
        before = json.loads((folder / record).read_bytes()) if (folder / record).is_file() else {}
    except ValueError:
        raise UserError(f"{folder / record} is damaged, so edited files cannot be told apart.") from None
    now = {name: sha256(data).hexdigest() for name, data in files.items()}
    kept = []
    for name in sorted(now.keys() | before.keys()):
        path = folder / name
        present = sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        if present == now.get(name):
            continue
        if present not in (None, before.get(name)):
            kept.append(name)
        elif name in files:
            write_file(path, files[name])
        elif path.resolve().is_relative_to(folder.resolve()):
            path.unlink()
    write_file(folder / record, json.dumps(now | {name: before[name] for name in kept if name in before}).encode())
    return kept
