"""A member's files on the server. No text is replaced unseen: what loses a conflict is kept as an earlier version."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta

from django.utils import timezone

from grader.course import Course, Lesson
from grader.course.starters import answer_sheet_of, starter_of
from grader.errors import UserError
from grader.gradebook.database import atomic
from grader.gradebook.models import Enrolment
from grader.server.models import Draft, Snapshot

MAX_FILES = 200
LAB = "lab:"  # before the name of a lab's edited code, which is no file
HANDED_IN = "handed in"
_MAX_SNAPSHOTS = 100
_SNAPSHOT_EVERY = timedelta(minutes=5)


class Conflict(Exception):
    def __init__(self, draft: Draft) -> None:
        self.draft = draft


def check_name(name: str) -> str:
    if not re.fullmatch(rf"(?a)(?=.{{1,100}}$)([A-Za-z_]\w*\.py|\w[\w -]*\.md|{LAB}[\w.:-]+)", name):
        raise UserError("Name a file like helpers.py, with letters, digits and underscores.")
    return name


def starting_texts(course: Course, lesson: Lesson) -> dict[str, str]:
    """The lesson's own files, as they are handed out."""
    if lesson.is_notebook:
        return {}
    sheet = {course.answer_sheet(lesson).name: answer_sheet_of(lesson)} if lesson.asked else {}
    return {lesson.file: starter_of(course, lesson)} | sheet


def files_of(member: Enrolment) -> dict[str, str]:
    return dict(Draft.objects.filter(enrolment=member).exclude(name__startswith=LAB).values_list("name", "text"))


def modules_of(member: Enrolment) -> dict[str, str]:
    """Return the member's saved Python files, by name."""
    return {name: text for name, text in files_of(member).items() if name.endswith(".py")}


def save(member: Enrolment, name: str, text: str, base: int, keep_old: bool = False) -> Draft:
    """`base` is the revision that the text was made from."""
    with atomic():
        draft, is_new = Draft.objects.select_for_update().get_or_create(enrolment=member, name=check_name(name))
        if is_new and Draft.objects.filter(enrolment=member).count() > MAX_FILES:
            raise UserError(f"You have {MAX_FILES} files and labs here, which is the limit.")
        if draft.text == text and not is_new:
            return draft
        if is_new or draft.revision == base:
            last = Snapshot.objects.filter(draft=draft).order_by("-id").values_list("made", flat=True).first()
            is_due = last is None or timezone.now() - last > _SNAPSHOT_EVERY
            if not is_new and (keep_old or is_due or 2 * len(text) < len(draft.text)):
                _snapshot(draft, draft.text, "before it was replaced" if keep_old else "while you worked")
            draft.text, draft.revision, draft.saved = text, draft.revision + 1, timezone.now()
            draft.save()
            return draft
        _snapshot(draft, text, "from another tab or device")
    raise Conflict(draft)


def remember(member: Enrolment, files: Mapping[str, str], why: str) -> None:
    """Keeps what was checked or handed in among the earlier versions of the drafts of those names."""
    for draft in Draft.objects.filter(enrolment=member, name__in=list(files)).defer("text"):
        _snapshot(draft, files[draft.name], why)


def _snapshot(draft: Draft, text: str, why: str) -> None:
    latest_first = Snapshot.objects.filter(draft=draft).order_by("-id")
    if latest_first.values_list("text", flat=True).first() != text or why == HANDED_IN:
        Snapshot.objects.create(draft=draft, text=text, why=why)
        if oldest := list(latest_first.values_list("id", flat=True)[_MAX_SNAPSHOTS:]):
            Snapshot.objects.filter(id__in=oldest).delete()


def workspace(
    member: Enrolment, course: Course, lesson: Lesson, labs: Mapping[str, str]
) -> Iterator[dict[str, object]]:
    """For the page's script: the lesson's own files, the member's helpers, and the labs."""
    own, others = starting_texts(course, lesson), _exercise_files(course)
    drafts = {each.name: each for each in Draft.objects.filter(enrolment=member).order_by("name")}
    helpers = {name: "" for name in drafts if name.endswith(".py") and name not in others}
    for name, start in (own | helpers | dict(labs)).items():
        draft = drafts.get(name) or Draft(text=start)
        yield {"name": name, "text": draft.text, "revision": draft.revision, "start": start}


def _exercise_files(course: Course) -> Collection[str]:
    return {lesson.file for lesson in course.lessons}
