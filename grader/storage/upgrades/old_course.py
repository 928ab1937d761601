"""Finds the course of a gradebook in format 1 or 2, which recorded only its id and where its folder was."""

from pathlib import Path

from grader.course import Course, find_course
from grader.course.layout import MANIFEST, SHIPPED, nearest_root
from grader.errors import UserError
from grader.gradebook.packing import Damaged
from grader.judging.digests import digest
from grader.storage.upgrades.format_2.old_tables import OldTables


def course_of(old: OldTables, folder: Path, chosen: Path | None) -> Course:
    """Return the chosen course, else the gradebook's own, else the usual one. Refuse one that has another id."""
    if not (owner := old.setting("course", str)):
        raise Damaged("it names no course")
    course = find_course(chosen) if chosen else _remembered(old, folder)
    if course.manifest.id != owner:
        raise UserError(
            f"This gradebook is for the course {owner!r}, not {course.manifest.id!r}, so it was not upgraded. "
            "Give that --course."
        )
    return course


def _remembered(old: OldTables, results: Path) -> Course:
    beside, folder, manifest = (old.setting(f"course_{name}", str) for name in ("beside", "folder", "manifest"))
    places = [(results.resolve() / place).resolve() for place in (beside, folder) if place]
    own = next((Course.load(place) for place in places if (place / MANIFEST).is_file() and place != SHIPPED), None)
    if own and nearest_root(Path.cwd()) in (None, SHIPPED, own.root):
        return own
    usual = find_course()
    expected = _digest(own) if own else manifest
    if expected and _digest(usual) != expected and (own or usual.root == SHIPPED):
        was = f"{own.root}" if own else f"{folder}, which is gone"
        raise UserError(
            f"This gradebook was graded with the course in {was}. The one in {usual.root} has other points, dates or "
            "rules. Say which you mean with --course."
        )
    return usual


def _digest(course: Course) -> str:
    return digest(course.manifest.model_dump_json(exclude_defaults=True))
