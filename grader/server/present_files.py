"""Compares a member's files, as they are now, with those that they checked and handed in."""

from collections import defaultdict

from grader.course import Lesson
from grader.gradebook.blobs import content_digest
from grader.gradebook.models import AttemptFile
from grader.server.drafts import project_texts
from grader.server.editable import LAB
from grader.server.models import Draft, Progress
from grader.server.progress import code_digests
from grader.server.receipts import Listed
from grader.server.site import Visit


class PresentFiles:
    """A member's saved files, beside the latest of their `listed` hand-ins for each lesson."""

    def __init__(self, here: Visit, listed: list[Listed]) -> None:
        self._course = here.book.course
        rows = Draft.objects.filter(enrolment=here.member).exclude(name__startswith=LAB)
        self.saved = {each.name: each for each in rows}
        self._handed_in: dict[int, dict[str, str]] = defaultdict(dict)  # by attempt and name, the files' hashes
        latest = {each.lesson: each.number for each in reversed(listed) if not each.is_empty}
        files = AttemptFile.objects.filter(attempt__in=list(latest.values()))
        for attempt, name, digest in files.values_list("attempt", "path", "blob"):
            self._handed_in[attempt][name] = digest

    def _digest(self, name: str) -> str:
        draft = self.saved.get(name)
        return content_digest(draft.text.encode()) if draft and not draft.deleted else ""

    def in_project(self, lesson: Lesson) -> dict[str, str]:
        saved = self.saved.items() if lesson.is_project else ()
        return {name: each.text for name, each in saved if name.startswith(lesson.file) and not each.deleted}

    def are_those_of(self, checked: Progress) -> bool:
        lesson = next((each for each in self._course.lessons if each.id == checked.lesson), None)
        if lesson and lesson.is_project:  # It was checked whole, with the files that they have never edited.
            now = project_texts(self._course, lesson) | self.in_project(lesson)
            return code_digests(now) == dict(checked.files)
        return bool(checked.files) and all(self._digest(name) == digest for name, digest in checked.files.items())

    def differ_from(self, attempt: Listed | None, lesson: Lesson) -> bool:
        """Say whether any file of an attempt, or of its lesson, was edited afterwards and is now another text."""
        if attempt is None:
            return False
        theirs = self._handed_in[attempt.number]
        names = self.saved.keys() & {
            lesson.file,
            self._course.answer_sheet(lesson).name,
            *theirs,
            *self.in_project(lesson),
        }
        return any(self.saved[x].saved > attempt.received_at and self._digest(x) != theirs.get(x) for x in names)

    def borrow_newer_work(self, attempt: Listed | None, checked: Progress | None) -> bool:
        """Say whether the last check used another lesson's file that was in no hand-in as it is now.

        An upload takes such a file from an earlier hand-in. Nothing is known here of what a zip holds.
        """
        if not (attempt and checked) or any(name.endswith(".zip") for name in self._handed_in[attempt.number]):
            return False
        handed_in = {each for files in self._handed_in.values() for each in files.values()}
        others = {each.file for each in self._course.lessons if each.id != checked.lesson}
        return any(digest not in handed_in for name, digest in checked.files.items() if name in others)
