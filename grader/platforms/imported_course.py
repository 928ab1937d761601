"""Writes the course that an import of notebooks makes, whichever system they were written for."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from grader.course import Course
from grader.course.files import Files, update_folder
from grader.course.layout import MANIFEST
from grader.course.source_notebooks import released_notebook
from grader.errors import UserError
from grader.platforms.trial_run import Obstacles, try_out

_RECORD = ".import.json"
_ASK_LENGTH = 400


@dataclass(frozen=True)
class Imported:
    course: Course
    remarks: list[str]


def require_free(target: Path) -> None:
    """Refuse a folder that holds anything but an earlier import."""
    if target.exists() and (not target.is_dir() or (any(target.glob("[!.]*")) and not (target / _RECORD).exists())):
        raise UserError(f"{target} is neither empty nor an earlier import. Choose another folder with --to.")


def write_course(target: Path, files: Files, manifest: Callable[[Obstacles], bytes]) -> tuple[Obstacles, list[str]]:
    """Try the course out, and write it with its released notebooks. Return what cannot run, and other remarks."""
    with tempfile.TemporaryDirectory() as name:
        draft = Path(name)
        update_folder(draft, files | {MANIFEST: manifest({})}, _RECORD)
        obstacles, cautions = try_out(Course.load(draft))
        released = {f"exercises/{path.name}": released_notebook(path) for path in draft.glob("solutions/*.ipynb")}
    edited = update_folder(target, files | released | {MANIFEST: manifest(obstacles)}, _RECORD)
    return obstacles, [*(f"{name} was edited in {target}, and is left as it is." for name in edited), *cautions]


def lesson_table(
    stem: str, prose: str, points: Mapping[str, float], by_hand: Iterable[tuple[str, str, float]]
) -> Iterator[str]:
    """Give a notebook's lines in course.toml. Each question to mark by hand is its id, its text and its points."""
    title = [*re.findall(r"(?m)^# +(.+)", prose), stem][0].strip()
    yield from ("", "[[lessons]]", f"id = {quoted(stem)}", f"title = {quoted(title)}")
    yield from (f"file = {quoted(f'{stem}.ipynb')}", "", "[lessons.points]")
    yield from (f"{quoted(name)} = {worth:g}" for name, worth in points.items())
    for name, ask, worth in by_hand:
        yield from ("", "[[lessons.questions]]", f"id = {quoted(name)}", f"ask = {quoted(ask)}", f"points = {worth:g}")


def shortened(ask: str) -> str:
    """Keep the end of a long question, which is where it mostly says what to write."""
    return ask if len(ask) <= _ASK_LENGTH else f"…{ask[-_ASK_LENGTH:]}"


def quoted(text: str) -> str:
    """JSON's strings are TOML's."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "")
