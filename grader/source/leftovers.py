"""Accounts for every file of a student's that was not graded: with a flag wherever it may be lost work."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.course import Lesson
from grader.source.answers import Contents
from grader.source.files import is_archive, listed
from grader.source.handed_out import HandedOut, is_named_for, words
from grader.source.imports import modules_reached
from grader.source.records import Submission

_MAX_NAMED = 5


@dataclass
class Leftovers:
    handed: HandedOut
    unreadable: list[tuple[PurePosixPath, str]]  # and why
    replaced: list[PurePosixPath]  # by the course's own
    not_code: list[PurePosixPath] = field(default_factory=list)
    used: set[PurePosixPath] = field(default_factory=set)  # as work, a helper, or a rival that has been named
    candidates: dict[str, list[Contents]] = field(default_factory=dict)  # by lesson; the first was chosen

    def point_out(self, submission: Submission, contents: list[Contents]) -> None:
        lessons = self.handed.course.lessons
        any_begun = any(submission.about(lesson.id).begun for lesson in lessons)
        unused = [each for each in contents if each.document.file.path not in self.used]
        for lesson in lessons:
            about = submission.about(lesson.id)
            about.flags += self._answers_that_do_not_run(lesson, contents)
            if about.begun:
                about.notes += [text for text in self._problems(lesson, strays=True) if text not in about.flags]
            else:
                # Among other work, a stray file is seldom the optional lesson.
                about.flags += self._doubts(lesson, contents, unused, any_begun, not (lesson.optional and any_begun))
        self._withdraw_starters(submission)
        handed_in = [each for each in lessons if each.id in self.candidates or submission.about(each.id).flags]
        for lesson in lessons:
            about = submission.about(lesson.id)
            about.notes += [] if about.begun else self._answers_elsewhere(lesson, contents)
            about.notes += self._passed_over(unused, about.flags) if lesson in handed_in or not handed_in else []

    def _chosen(self, lesson: Lesson) -> Contents | None:
        return next(iter(self.candidates.get(lesson.id, ())), None)

    def _withdraw_starters(self, submission: Submission) -> None:
        """Where the work may be elsewhere, a starter's 0 is no mark."""
        lessons = self.handed.course.lessons
        doubted = [each for each in lessons if (about := submission.about(each.id)).flags and not about.begun]
        others = [lesson for lesson in lessons if lesson not in doubted] if doubted else []
        needed = {name for lesson in others for name in modules_reached(lesson.module, submission.sources)}
        for lesson in doubted:
            if lesson.module not in needed and submission.sources.pop(lesson.module, None) is not None:
                paths = [each.document.path for each in self.candidates[lesson.id]]
                submission.about(lesson.id).notes = [f"Not graded, having no answer: {listed(paths)}."]

    def _problems(self, lesson: Lesson, strays: bool) -> list[str]:
        """With the files that are named for this lesson and, if asked, those that are named for none."""
        lessons = self.handed.course.lessons
        unopened = [(path, f"{path} cannot be opened: hand in a .zip.") for path in self.not_code if is_archive(path)]
        found = [
            problem
            for path, problem in (*self.unreadable, *unopened)
            if is_named_for(path, lesson) or (strays and not any(is_named_for(path, each) for each in lessons))
        ]
        more = [f"{len(found) - _MAX_NAMED} more files were not read."] if found[_MAX_NAMED:] else []
        return found[:_MAX_NAMED] + more

    def _doubts(
        self, lesson: Lesson, contents: list[Contents], unused: list[Contents], any_begun: bool, strays: bool
    ) -> list[str]:
        """Reasons to think that a student who shows no work on this lesson has done some."""
        names, chosen = self.handed.names[lesson.id], self._chosen(lesson)
        if self.not_code and not (contents or self.unreadable):
            return [f"No code found, only {listed(self.not_code)}."]
        flags = self._problems(lesson, strays)
        # If it is all that there is, its names may be misspelt.
        alone = [each for each in unused if not any_begun and (each.defined or not self.candidates)]
        code = [each.document.path for each in unused if each in alone or each.defined.keys() & names]
        others = [path for path in self.not_code if not is_archive(path)]
        named = [path for path in others if is_named_for(path, lesson) or _has_id(path, lesson)]
        if code or named or (others and not any_begun):
            flags.append(f"No work on {lesson.file} was found, but it may be in {listed(code + named or others)}.")
        elif chosen and strays and self._is_blank(chosen, lesson):
            flags.append(f"{chosen.document.path} has no answer in it. The work may be in another file or copy.")
        return flags

    def _is_blank(self, chosen: Contents, lesson: Lesson) -> bool:
        """`submit` packs every starter, so one of those is no surprise. A notebook is handed in on purpose."""
        names = self.handed.names[lesson.id]
        lacks_stubs = bool(names) and chosen.defined.keys().isdisjoint(names)
        return not lesson.is_notebook and (chosen.document.is_notebook or lacks_stubs)

    def _answers_that_do_not_run(self, lesson: Lesson, contents: list[Contents]) -> list[str]:
        chosen = self._chosen(lesson)
        written = chosen.written.get(lesson.id, ()) if chosen else ()
        return [
            f"{name} is in {each.document.path}, but in {where}, so it does not count."
            for each in contents
            for name in self.handed.names[lesson.id]
            if name not in written and (where := each.document.inert.get(name))
        ][:_MAX_NAMED]

    def _answers_elsewhere(self, lesson: Lesson, contents: list[Contents]) -> list[str]:
        """A later lesson's file often holds a copy of earlier work, which is not handed in again by that."""
        names = set(self.handed.names[lesson.id])
        whole = [each.document.path for each in contents if names and each.written.get(lesson.id) == names]
        return [f"Not graded as {lesson.file}, being another lesson's file: {listed(whole)}."] if whole else []

    def _passed_over(self, unused: list[Contents], flags: list[str]) -> list[str]:
        paths = [
            *(each.document.file.path for each in unused),
            *(each for each in self.not_code if not is_archive(each)),
        ]
        unnamed = [path for path in dict.fromkeys(paths) if not any(str(path) in flag for flag in flags)]
        notes = [f"Not used, being neither an answer nor imported by one: {listed(unnamed)}."] if unnamed else []
        return notes + (
            [f"Not used, as grading has the course's own: {listed(self.replaced)}."] if self.replaced else []
        )


def _has_id(path: PurePosixPath, lesson: Lesson) -> bool:
    """As "W1.2.pdf" has. An id such as "1" would be in too many names."""
    return len(lesson.id) > 2 and words(lesson.id) in words(path.name)
