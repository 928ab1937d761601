"""One student's mark for one lesson, as a function of their attempts, the decisions and the policy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from grader.course import Lesson
from grader.gradebook.rules.answers import Answer, Answered, GivenMarks, answered
from grader.gradebook.rules.counting import Counted, count
from grader.gradebook.rules.credit import rulings_on
from grader.gradebook.rules.policy import Policy
from grader.gradebook.rules.records import UNREAD, Decision, HandIn, MistakeRuling
from grader.gradebook.rules.rubrics import Rubric
from grader.results import LessonResult

AFTER_THE_RELEASE = "Their work came after the release. Release the newer hand-ins."
_NEW_WORK = "New work came after the mark was set by hand, and that mark still stands. Accept, undo or replace it."
_WORK_GONE = (
    "The work that this mark was set for no longer counts, and the mark still stands. Accept, undo or replace it."
)


@dataclass(frozen=True)
class LessonRules:
    """All that is the same for every student on one lesson."""

    lesson: Lesson
    policy: Policy
    rubrics: dict[str, Rubric]  # by question
    rulings: list[MistakeRuling]
    shared_marks: GivenMarks


@dataclass(frozen=True)
class StudentFacts:
    """All that is recorded about one student on one lesson."""

    hand_ins: list[HandIn] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)  # their own, their section's and the class's; oldest first
    own_marks: GivenMarks = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.hand_ins or self.decisions or self.own_marks)

    def released(self) -> "StudentFacts":
        """Keep the attempts whose marks the student may see. Setting or accepting a mark releases what staff saw."""
        through = max((each.through for each in self.decisions), default=0)
        hand_ins = [each for each in self.hand_ins if each.is_released or each.submission <= through]
        return StudentFacts(hand_ins, self.decisions, self.own_marks)


@dataclass(frozen=True)
class Mark:
    """A mark, with everything that explains it."""

    lesson: Lesson
    result: LessonResult
    counted: Counted | None  # None if nothing was taken in
    answered: dict[str, Answered]  # by question
    rulings: list[MistakeRuling]  # on the mistakes in the work that counts
    decisions: list[Decision]
    deadline: datetime | None

    @property
    def work(self) -> str:
        return self.counted.work if self.counted else ""

    @property
    def is_pending(self) -> bool:
        return bool(self.counted and self.counted.pending and not (self.result.overridden or self.result.excused))

    @property
    def answers(self) -> list[Answer]:
        """The written answers that count."""
        return [each.counted for each in self.answered.values()]

    @property
    def has_work(self) -> bool:
        return bool(self.counted and self.counted.chosen.hand_in.has_work) or any(each.text for each in self.answers)

    @property
    def bonuses(self) -> list[Decision]:
        """The bonuses that it gets. Each reason counts once, and an override replaces those before it."""
        found: dict[tuple[str | None, str], Decision] = {}
        for each in self.decisions:
            if each.kind == "override":
                found.clear()
            elif each.kind == "bonus":
                found[each.section, each.reason.casefold()] = each
        earned = (each for each in found.values() if each.section is None or self.has_work or self.result.overridden)
        largest = {each.reason.casefold(): each for each in sorted(earned, key=lambda each: each.points or 0)}
        return sorted(largest.values(), key=lambda each: each.number) if found and self.result.has_mark else []


def mark_of(rules: LessonRules, facts: StudentFacts) -> Mark:
    """Work out the mark that staff see."""
    lesson, policy, decisions = rules.lesson, rules.policy, facts.decisions
    counted = count(policy, lesson, facts.hand_ins, decisions, rules.rulings) if facts.hand_ins else None
    result = _of_code(counted) if counted else LessonResult("missing", 0.0, 0.0, raw_score=0.0)
    result.max_score, result.optional = lesson.max_score, lesson.optional
    attempts = counted.candidates if counted else []
    written = {
        id: answered(rubric, attempts, facts.own_marks, rules.shared_marks, policy.counts_best)
        for id, rubric in rules.rubrics.items()
    }
    rulings = rulings_on(result, rules.rulings)
    mark = Mark(lesson, result, counted, written, rulings, decisions, policy.deadline(decisions))
    _add_answers(result, written.values())
    _apply_decisions(mark)
    if counted and counted.pending and mark.is_pending:
        result.flags.append(counted.pending)
        result.score = 0.0  # The written answers alone are no mark.
    if result.flags:
        result.status = "flagged"
    elif result.status == "flagged" or (result.status == "missing" and mark.work):
        result.status = "graded"
    _add_bonuses(mark)
    return mark


def released_mark_of(rules: LessonRules, facts: StudentFacts) -> Mark:
    """Work out the mark that the student sees. If every hand-in showed its mark, many tries would reveal the checks."""
    shown = facts.released()
    mark = mark_of(rules, shown)
    is_settled = mark.has_work or mark.result.overridden or mark.result.excused
    if not is_settled and any(each.has_work for each in facts.hand_ins):  # Their mark is not 0: it is not shown yet.
        mark.result.score = 0.0
        mark.result.flag(AFTER_THE_RELEASE)
    for hand_in in shown.hand_ins:
        if hand_in.held and hand_in.held[1] == mark.result.score and not mark.result.overridden:
            mark.result.score = hand_in.held[0]
            break
    return mark


def _of_code(counted: Counted) -> LessonResult:
    chosen = counted.chosen
    if counted.pending or chosen.result is None:
        return LessonResult("flagged", 0.0, 0.0, raw_score=0.0)
    origin, flags, notes = chosen.hand_in.origin, list(chosen.result.flags), [*chosen.result.notes, *counted.notes]
    if origin.group and chosen.hand_in.has_code:
        notes.append(f"Handed in by the group {origin.group}, whose members each get this mark.")
    elif origin.authors > 1 and chosen.hand_in.has_code:
        notes.append(f"Handed in by a group of {origin.authors}, who each get this mark.")
    if chosen.hand_in.has_work:
        notes += filter(None, [chosen.late.note])
        flags += filter(None, [chosen.late.flag])
    flags = list(dict.fromkeys([*flags, *origin.flags, *counted.flags]))
    return replace(chosen.result, score=chosen.final, raw_score=chosen.result.score, notes=notes, flags=flags)


def _add_answers(result: LessonResult, written: Collection[Answered]) -> None:
    if any(each.counted.text or each.counted.is_own for each in written) and result.status != "flagged":
        result.status = "graded"
    if result.status == "missing" or result.left_out:
        return
    for each in written:
        answer = each.counted
        if each.is_left_out:
            note = f"The latest hand-in has no answer to {answer.question.id}, so the earlier answer counts."
            result.notes = [*result.notes, note]
        if each.awaits:
            result.awaiting = [*result.awaiting, answer.question.id]
        result.raw_score = round((result.raw_score or 0) + (answer.score or 0), 2)
        result.score = round(result.score + answer.final, 2)
        if answer.score and answer.late.flag and answer.late.flag not in result.flags:
            result.flags.append(answer.late.flag)


def _add_bonuses(mark: Mark) -> None:
    result = mark.result
    for bonus in sorted(mark.bonuses, key=lambda each: each.above_maximum):
        raised = round(result.score + (bonus.points or 0), 2)
        result.score = raised if bonus.above_maximum else min(raised, round(result.max_score, 2))
        result.status = "flagged" if result.flags else "graded"


def _apply_decisions(mark: Mark) -> None:
    result = mark.result
    for decision in mark.decisions:
        if decision.kind == "excuse":
            result.excused, result.flags, result.awaiting = True, [], []
        elif decision.kind == "accept" and decision.work == mark.work:
            result.flags = _not_accepted(result.flags, decision.flags)
        elif decision.kind in ("override", "total"):
            _apply_override(decision, mark)


def _not_accepted(flags: list[str], accepted: Sequence[str] | None) -> list[str]:
    return [] if accepted is None else [flag for flag in flags if flag not in accepted]


def _is_about_this_work(decision: Decision, mark: Mark) -> bool:
    if decision.work == UNREAD and mark.counted:
        return all(each.hand_in.submission <= decision.through for each in mark.counted.candidates)
    return decision.work == mark.work


def _apply_override(decision: Decision, mark: Mark) -> None:
    """An override of the total settles the lesson's flags too, and leaves its mark alone."""
    result = mark.result
    if decision.kind == "override":
        result.score, result.excused, result.overridden = decision.scaled(mark.lesson.max_score), False, True
    result.awaiting = []
    if _is_about_this_work(decision, mark):
        result.flags = []
    elif not (result.excused or {_NEW_WORK, _WORK_GONE} & set(result.flags)):
        attempts = mark.counted.candidates if mark.counted else []
        is_gone = decision.through and all(each.hand_in.submission < decision.through for each in attempts)
        result.flags.append(_WORK_GONE if is_gone or not attempts else _NEW_WORK)
    if (decision.points or 0) > (decision.out_of or float("inf")):  # The first release did not check the range.
        result.flags.append("The mark that was set is above the maximum, so it was cut down. Accept or replace it.")
