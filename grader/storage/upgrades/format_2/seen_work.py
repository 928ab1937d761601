"""Translates what each decision says of the work that staff saw, which format 2 hashed in another way.

A decision that was about a student's present work still is, and one that newer work had overtaken is still flagged.
"""

from collections import defaultdict
from collections.abc import Sequence

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.facts import Facts
from grader.gradebook.packing import unpack
from grader.gradebook.reading import Contents
from grader.gradebook.rules.marks import LessonRules, StudentFacts, mark_of
from grader.gradebook.rules.records import UNREAD, HandIn
from grader.judging.digests import digest
from grader.storage.upgrades.format_2.old_marks import old_mark_of, old_rules
from grader.storage.upgrades.format_2.work import STRAY_FLAG

_Targets = dict[tuple[int, str], list[models.AdjustmentTarget]]  # by student and lesson


def translate_seen_work(book: Gradebook) -> set[int]:
    """Bring the targets of all decisions into the present form, and return the students whom they are about."""
    rows = models.AdjustmentTarget.objects.filter(assignment__lesson__in=list(book.lessons)).exclude(enrolment=None)
    holders = {number: holder or number for number, holder in book.enrolments().values_list("id", "joined_to")}
    by_student: dict[int, _Targets] = defaultdict(lambda: defaultdict(list))
    for target in rows.select_related("adjustment").order_by("id"):
        if student := holders.get(target.enrolment_id):
            by_student[student][student, book.lesson_ids[target.assignment_id]].append(target)
    for batch in batches(list(by_student)):
        _translate(book, {cell: own for student in batch for cell, own in by_student[student].items()})
    return set(by_student)


def _translate(book: Gradebook, targets: _Targets) -> None:
    students, lessons = {student for student, _ in targets}, {lesson for _, lesson in targets}
    facts = Facts(book, students, lessons)
    hashes = _OldHashes([each for cell in targets for each in facts.hand_ins.get(cell, [])])
    for cell, own in targets.items():
        for target in own:
            _name_attempts(target, facts.hand_ins.get(cell, []), hashes)
    _save(targets, "attempt", "through")
    facts = Facts(book, students, lessons)  # Those two columns decide what is late, and what is released.
    earlier = {lesson: old_rules(book, rules) for lesson, rules in facts.rules.items()}
    for (student, lesson), own in targets.items():
        present = hashes.translation(earlier[lesson], facts.rules[lesson], facts.about(student, lesson))
        for target in own:
            target.work = present.get(target.work, target.work)
    _save(targets, "work")


def _save(targets: _Targets, *columns: str) -> None:
    rows = [target for own in targets.values() for target in own]
    models.AdjustmentTarget.objects.bulk_create(
        rows, update_conflicts=True, update_fields=columns, unique_fields=["id"]
    )


class _OldHashes:
    """Works out format 2's hashes of some attempts."""

    def __init__(self, hand_ins: Sequence[HandIn]) -> None:
        numbers = [each.found.evaluation for each in hand_ins if each.found]
        self._contents = {
            number: unpack(code, Contents)
            for batch in batches(numbers, 900)
            for number, code in models.Evaluation.objects.filter(id__in=batch).values_list("id", "code")
        }

    def of(self, hand_in: HandIn, *later_flags: str) -> str:
        own = [flag for flag in hand_in.origin.flags if flag != STRAY_FLAG]  # Format 2 added that one afterwards.
        flags = [*hand_in.file_flags, *own, *later_flags]
        if not (hand_in.has_work or flags):
            return ""
        if hand_in.found is None:
            return digest(None, None, flags)
        contents = self._contents[hand_in.found.evaluation]
        return digest(contents.source, contents.helpers, flags)

    def translation(self, earlier: LessonRules, rules: LessonRules, facts: StudentFacts) -> dict[str, str]:
        """Map the old hashes of one student's work on one lesson to the present ones."""
        found = {old: each.digest() for each in facts.hand_ins if (old := self.of(each))}
        for view in (facts.released(), facts):
            then, now = old_mark_of(earlier, view).counted, mark_of(rules, view).counted
            if then and now:
                found[self.of(then.latest, *then.unread)] = now.work if now.latest.found else UNREAD
        return found


def _name_attempts(target: models.AdjustmentTarget, hand_ins: Sequence[HandIn], hashes: _OldHashes) -> None:
    adjustment = target.adjustment
    if adjustment.kind in ("override", "total", "accept"):  # These released whatever had come before them.
        earlier = (each.submission for each in hand_ins if each.origin.received <= adjustment.made)
        target.through = max(earlier, default=0)
    elif adjustment.kind in ("submitted", "extend") and target.work and not target.attempt_id:
        # Format 1 named the work, and not the attempt.
        target.attempt_id = next((each.attempt for each in hand_ins if hashes.of(each) == target.work), None)
