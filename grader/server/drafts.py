"""A member's files on the server. No text is replaced unseen: what loses a conflict is kept as an earlier version."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from grader.course import Course, Lesson
from grader.course.projects import answers_named, starter_files
from grader.course.starters import answer_sheet_of, starter_of
from grader.errors import UserError
from grader.gradebook.database import atomic
from grader.gradebook.models import Enrolment
from grader.server.editable import DRAFT_NAME, LAB, MAX_DRAFT_KB, editable
from grader.server.models import Draft, Snapshot
from grader.server.notebook_drafts import starting_notebook

MAX_FILES = 200
HANDED_IN = "handed in"
_MAX_SNAPSHOTS = 100
_SNAPSHOT_EVERY = timedelta(minutes=5)


class TakenIn(NamedTuple):
    """What became of a hand-in's files in the editor."""

    changed: list[str]
    left_out: list[str]  # because it cannot hold them


class Conflict(Exception):
    """A text was made from a revision that another has since replaced."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft


def check_name(name: str) -> str:
    if not DRAFT_NAME.fullmatch(name):
        raise UserError("Name a file like helpers.py, with letters, digits and underscores.")
    return name


def starting_texts(course: Course, lesson: Lesson) -> dict[str, str]:
    """Return the lesson's own files, as the editor first has them."""
    if lesson.is_notebook:
        return {lesson.file: starting_notebook(course.reference(lesson))}
    sheet = {course.answer_sheet(lesson).name: answer_sheet_of(lesson)} if lesson.asked else {}
    if lesson.is_project:
        return project_texts(course, lesson) | sheet
    return {lesson.file: starter_of(course, lesson)} | sheet


def project_texts(course: Course, lesson: Lesson) -> dict[str, str]:
    """An answer that the starter lacks begins empty. The first is one that has work waiting in it."""
    files = dict.fromkeys(answers_named(course, lesson), b"") | starter_files(course, lesson)
    texts = editable({lesson.file + name: data for name, data in files.items()})
    return dict(sorted(texts.items(), key=lambda each: ("NotImplementedError" not in each[1], each[0])))


def files_of(member: Enrolment) -> dict[str, str]:
    files = Draft.objects.filter(enrolment=member, deleted=False).exclude(name__startswith=LAB)
    return dict(files.values_list("name", "text"))


def names_of(member: Enrolment) -> set[str]:
    """Return the names of all that the member has had in the editor, even if it is deleted now."""
    return set(Draft.objects.filter(enrolment=member).values_list("name", flat=True))


def labs_of(member: Enrolment) -> dict[str, str]:
    """Return the labs that the member has edited, named as files. Some may no longer be in their lessons."""
    labs = Draft.objects.filter(enrolment=member, name__startswith=LAB).exclude(text="").values_list("name", "text")
    return {f"labs/{name.removeprefix(LAB).replace(':', '-')}.py": text for name, text in labs}


def modules_of(member: Enrolment) -> dict[str, str]:
    """Return the member's saved Python files, by name."""
    return {name: text for name, text in files_of(member).items() if name.endswith(".py") and "/" not in name}


def whole_project(member: Enrolment, course: Course, lesson: Lesson, files: Mapping[str, str]) -> dict[str, str]:
    """Add the rest of a project, as the editor has it, to the files that its page has sent."""
    if not (lesson.is_project and any(name.startswith(lesson.file) for name in files)):
        return dict(files)
    saved = {name: text for name, text in files_of(member).items() if name.startswith(lesson.file)}
    return project_texts(course, lesson) | saved | dict(files)


def text_of(draft: Draft) -> str | None:
    return None if draft.deleted else str(draft.text)


def _locked(member: Enrolment, name: str) -> Draft:
    """Return a draft, within a transaction. One that has never been saved counts as deleted."""
    drafts = Draft.objects.select_for_update()
    draft, is_new = drafts.get_or_create({"deleted": True}, enrolment=member, name=check_name(name))
    if is_new and Draft.objects.filter(enrolment=member).count() > MAX_FILES:
        raise UserError(f"You have {MAX_FILES} files and labs here, deleted ones included, which is the limit.")
    return draft


def _write(draft: Draft, text: str | None, at: datetime) -> None:
    draft.text, draft.deleted, draft.revision, draft.saved = text or "", text is None, draft.revision + 1, at
    draft.save()


def save(member: Enrolment, name: str, text: str | None, base: int) -> Draft:
    """Store a text, or with None delete the file. `base` is the revision that the text was made from."""
    with atomic():
        draft = _locked(member, name)
        if text_of(draft) == text:
            return draft
        if draft.revision == base or not draft.revision:
            last = versions_of(draft=draft).values_list("made", flat=True).first()
            is_due = last is None or timezone.now() - last > _SNAPSHOT_EVERY
            if draft.text and (is_due or 2 * len(text or "") < len(draft.text)):
                _snapshot(draft, draft.text, "while you worked", draft.saved)
            _write(draft, text, timezone.now())
            return draft
        if text:
            _snapshot(draft, text, "from another tab or device")
    raise Conflict(draft)


def keep(member: Enrolment, name: str, text: str, why: str) -> None:
    """Add a text to a file's earlier versions."""
    with atomic():
        _snapshot(_locked(member, name), text, why)


def remember(member: Enrolment, files: Mapping[str, str], why: str) -> None:
    """Keep what was checked or handed in among the earlier versions of the drafts of those names."""
    for draft in Draft.objects.filter(enrolment=member, name__in=list(files)).defer("text"):
        _snapshot(draft, files[draft.name], why)


def changed_since(member: Enrolment, files: Mapping[str, str], revisions: Mapping[str, int]) -> list[str]:
    """List those of a page's files that were saved from elsewhere, as another text, after the revision that it has."""
    drafts = Draft.objects.filter(enrolment=member, name__in=list(revisions))
    return [x.name for x in drafts if x.revision > revisions[x.name] and text_of(x) != files.get(x.name)]


def take_in(member: Enrolment, course: Course, lesson: Lesson, files: Mapping[str, str], at: datetime) -> TakenIn:
    """Put work that was handed in from elsewhere into the editor.

    What it replaces becomes an earlier version. A starter replaces nothing, and nor does a copy of another lesson's
    file that only came along.
    """
    own = starting_texts(course, lesson)
    others = {name for each in course.lessons for name in (each.file, course.answer_sheet(each).name)} - own.keys()
    taken = TakenIn([], [])
    for name, text in files.items():
        is_in_project = lesson.is_project and name.startswith(lesson.file)
        if not (is_in_project or ((name in own or name.endswith(".py")) and text != own.get(name))):
            continue
        taken.left_out.append(name)
        if len(text) > MAX_DRAFT_KB * 1024 or ("/" in name and not is_in_project):
            continue
        with suppress(UserError), atomic():  # An odd name, or too many files, must not cost them the hand-in.
            draft = _locked(member, name)
            if (own.get(name) if draft.deleted else draft.text) != text and (draft.deleted or name not in others):
                if draft.text:
                    _snapshot(draft, draft.text, "before a hand-in from elsewhere replaced it")
                _write(draft, text, at)
                taken.changed.append(name)
            taken.left_out.pop()
    return taken


def versions_of(**which: object) -> QuerySet[Snapshot]:
    """List a draft's earlier versions, the latest first. A browser may send a text before the one that it replaced."""
    return Snapshot.objects.filter(**which).order_by("-made", "-id")


def _snapshot(draft: Draft, text: str, why: str, made: datetime | None = None) -> None:
    latest_first = versions_of(draft=draft)
    if latest_first.values_list("text", flat=True).first() != text or why == HANDED_IN:
        Snapshot.objects.create(draft=draft, text=text, why=why, made=made or timezone.now())
        if oldest := list(latest_first.values_list("id", flat=True)[_MAX_SNAPSHOTS:]):
            Snapshot.objects.filter(id__in=oldest).delete()


def for_page(member: Enrolment, course: Course, lesson: Lesson, labs: Mapping[str, str]) -> dict[str, object]:
    """Return the lesson's own files, the member's helpers and the labs, as the page's script takes them."""
    own, exercises = starting_texts(course, lesson), {each.file for each in course.lessons}
    drafts = {each.name: each for each in Draft.objects.filter(enrolment=member).order_by("name")}
    beside = (name for name in drafts if name.endswith(".py") and "/" not in name and name not in exercises)
    helpers = dict.fromkeys(
        [x for x in drafts if x.startswith(lesson.file) and x not in own] if lesson.is_project else beside
    )
    listed = []
    for name, start in (own | helpers | dict(labs)).items():
        draft = drafts.get(name) or Draft(deleted=True)
        text = start if draft.deleted else draft.text
        listed.append({"name": name, "text": text, "revision": draft.revision, "start": start})
    # This rises when another lesson's file is edited, which the lesson's code may import.
    others = sum(drafts[name].revision for name in exercises - own.keys() if name in drafts)
    return {"drafts": listed, "others": others}
