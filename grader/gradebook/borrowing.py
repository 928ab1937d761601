"""Finds the code that an attempt imports from the student's attempts at other lessons, as it stood at that moment."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo

from grader.course import Lesson
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.facts import Facts
from grader.gradebook.libraries import Installed
from grader.gradebook.packing import unpack
from grader.gradebook.reading import Contents, borrowed_modules
from grader.gradebook.rules.ordering import has_evidence, in_order
from grader.gradebook.rules.records import HandIn
from grader.intake.records import SERVER
from grader.protocol.messages import PACKAGE


def may_borrow(contents: Contents, lesson: Lesson, installed: Installed) -> bool:
    """Say whether an attempt imports anything that it does not hold itself, and that is no library."""
    own = {name.partition(".")[0] for name in contents.own_sources(lesson)}
    imported = {name.partition(".")[0] for names in contents.imports.values() for name in names}
    return any(not installed.has(name) for name in imported - own - {"", PACKAGE})


class Lenders:
    """The attempts that others may import from."""

    def __init__(self, book: Gradebook, fresh: Mapping[int, Contents], trial: bool) -> None:
        """`fresh` is what has just been read, by submission. It comes before what is stored."""
        self._book, self._fresh, self._trial = book, fresh, trial
        self._facts: dict[int, Facts] = {}

    def modules_for(self, student: int, submission: int, lesson: Lesson, contents: Contents) -> dict[str, str]:
        """Return the modules that one submission takes from the student's other lessons."""
        if student not in self._facts:
            self._facts = {student: Facts(self._book, [student], self._book.lessons, self._trial)}
        hand_ins, zone = self._facts[student].hand_ins, self._book.zone
        own = next((each for each in hand_ins[student, lesson.id] if each.submission == submission), None)
        lenders = []
        for other in self._book.course.lessons:
            if own and other.id != lesson.id and (lender := self._lender(own, hand_ins[student, other.id], zone)):
                lenders.append((other, lender))
        return borrowed_modules(lesson, contents, lenders)

    def _lender(self, borrower: HandIn, others: Sequence[HandIn], zone: tzinfo) -> Contents | None:
        """Choose the latest with work that did not come after the borrower. Later work never changes its mark."""
        ordered = in_order([borrower, *others], zone)
        position = ordered.index(borrower)
        candidates = [each for each in ordered[position + 1 :] if each.attempt == borrower.attempt]
        candidates += ordered[:position][::-1]
        if not has_evidence(borrower, zone):  # Only the order of the downloads is known, and staff choose that.
            candidates += [each for each in ordered[position + 1 :] if each.origin.system != SERVER]
        starter = None
        for candidate in candidates:
            if (contents := self._contents(candidate)) and contents.source is not None:
                if contents.handed.begun:
                    return contents
                starter = starter or contents
        return starter

    def _contents(self, hand_in: HandIn) -> Contents | None:
        if hand_in.submission in self._fresh:
            return self._fresh[hand_in.submission]
        if not (hand_in.found and hand_in.found.has_code):
            return None
        return unpack(
            models.Evaluation.objects.values_list("code", flat=True).get(id=hand_in.found.evaluation), Contents
        )
