"""Chooses which of a student's attempts counts for a lesson: the latest that has work on it, or the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.course import Lesson
from grader.gradebook.rules.credit import credit_for
from grader.gradebook.rules.lateness import Lateness, lateness
from grader.gradebook.rules.ordering import Order, in_order, order_of
from grader.gradebook.rules.policy import Policy
from grader.gradebook.rules.records import Decision, HandIn, MistakeRuling
from grader.results import LessonResult, as_mark

_MAX_NAMED = 5
NOT_GRADED = "This has not been graded yet."
_OTHER_POINTS = "The lesson's points have changed since this was graded, so it must be graded again."


@dataclass(eq=False)
class Candidate:
    """An attempt with what it would earn."""

    hand_in: HandIn
    result: LessonResult | None  # None if it needs grading
    late: Lateness
    credit: float = 0.0  # that staff gave back

    @property
    def raw(self) -> float:
        """The mark before lateness."""
        return round(self.result.score + self.credit, 2) if self.result else 0.0

    @property
    def final(self) -> float:
        return self.late.applied_to(self.raw)

    @property
    def flags(self) -> list[str]:
        return self.result.flags if self.result else []


@dataclass
class Counted:
    """The attempt that counts, and what there is to say about the choice."""

    chosen: Candidate
    candidates: list[Candidate]  # all of them, earliest first
    latest: HandIn  # with work, if any has
    unread: list[str]  # flags on files that came after that one
    pending: str | None = None  # why there is no mark yet; only an override or an excusal settles that
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def work(self) -> str:
        """A hash of what a decision would be made against."""
        return self.latest.digest(*self.unread)

    @property
    def file_flags(self) -> list[str]:
        """What was wrong with the files that count, and with any that came after them. A student may see this."""
        since = self.candidates[self.candidates.index(self.chosen) :]
        return list(dict.fromkeys(flag for each in since for flag in each.hand_in.file_flags))


def count(
    policy: Policy,
    lesson: Lesson,
    hand_ins: Sequence[HandIn],
    decisions: Sequence[Decision],
    rulings: Sequence[MistakeRuling],
) -> Counted:
    """Choose among one or more attempts."""
    ordered = in_order(hand_ins, policy.zone)
    first = next((each for each in ordered if each.has_work), None)
    everything = []
    for each in ordered:
        result = _result(lesson, each)
        credit = credit_for(result, each.attempt, rulings, decisions) if result and (rulings or decisions) else 0.0
        everything.append(Candidate(each, result, lateness(policy, each, decisions, each is first), credit))
    with_work = [each for each in everything if each.hand_in.has_work]
    if not with_work:
        latest = ([each for each in everything if each.hand_in.has_code] or everything)[-1]
        own = latest.hand_in.file_flags
        flags = list(dict.fromkeys(flag for each in ordered for flag in each.file_flags if flag not in own))
        return Counted(latest, everything, latest.hand_in, flags, _pending([latest]), flags)
    if policy.counts_best:
        return _best(lesson, with_work, everything)
    return _latest(policy, lesson, with_work, everything)


def _latest(policy: Policy, lesson: Lesson, with_work: list[Candidate], everything: list[Candidate]) -> Counted:
    chosen, contenders = _latest_that_counts(policy, with_work)
    latest, could_gain = with_work[-1], chosen.raw < lesson.auto_score
    unread = _flags_on_later_files(everything[everything.index(latest) + 1 :], could_gain)
    counted = Counted(chosen, everything, latest.hand_in, unread, flags=list(unread))
    if could_gain:
        for passed_over in contenders[contenders.index(chosen) + 1 :]:
            counted.flags += _later(passed_over.flags)
    for earlier in with_work[: -len(contenders)]:
        order = order_of(earlier.hand_in, contenders[0].hand_in, policy.zone)
        if order != Order.KNOWN:
            contenders.append(earlier)
        if earlier.final != chosen.final and (
            order == Order.UNKNOWN or (order == Order.LIKELY and earlier.final > chosen.final)
        ):
            counted.flags.append(
                f"It is not known which attempt came last. The attempt of {earlier.hand_in.origin.label} would earn "
                f"{as_mark(earlier.final)}."
            )
    counted.pending = _pending(contenders)
    counted.notes = _notes(chosen, latest, everything)
    return counted


def _best(lesson: Lesson, with_work: list[Candidate], everything: list[Candidate]) -> Counted:
    """Choose the highest mark after lateness. Among equals, prefer one that needs no decision, and then the latest."""
    chosen = max(reversed(with_work), key=lambda each: (each.final, not (each.late.flag or each.flags)))
    # An attempt that could not be read or graded in full may have been the best.
    others = [each for each in everything if each is not chosen] if chosen.final < lesson.auto_score else []
    doubts = dict.fromkeys(f"In another attempt: {flag}" for each in others for flag in each.flags)
    unread = _flags_on_later_files(everything[everything.index(with_work[-1]) + 1 :], bool(others))
    notes = _notes(chosen, chosen, everything)
    if len(with_work) > 1:
        notes.append("Your best attempt counts, after any late penalty.")
    return Counted(chosen, everything, with_work[-1].hand_in, unread, _pending(with_work), list(doubts), notes)


def _latest_that_counts(policy: Policy, with_work: list[Candidate]) -> tuple[Candidate, list[Candidate]]:
    """Also return the attempts that had a say: the last that adds something on time, and all after it."""
    chosen, start = with_work[0], 0
    for position, later in enumerate(with_work[1:], 1):
        if later.late.untimed and later.hand_in.digest() == chosen.hand_in.digest():
            continue  # It is a copy of the same work.
        if not later.late.only_raises:
            chosen, start = later, position
        elif policy.late_attempt_counts(later.raw - chosen.raw, later.final - chosen.final, bool(later.late.flag)):
            chosen = later
    return chosen, with_work[start:]


def _flags_on_later_files(later: list[Candidate], could_gain: bool) -> list[str]:
    """A file that could not be read may have been a better version."""
    return _later([flag for each in later for flag in each.hand_in.file_flags] if could_gain else [])


def _later(flags: list[str]) -> list[str]:
    return [f"In a later attempt: {flag}" for flag in dict.fromkeys(flags)]


def _pending(candidates: list[Candidate]) -> str | None:
    waiting = [each.hand_in for each in candidates if each.result is None]
    if not waiting:
        return None
    return _OTHER_POINTS if waiting[0].graded else NOT_GRADED


def _notes(chosen: Candidate, latest: Candidate, everything: list[Candidate]) -> list[str]:
    others = [each.hand_in.origin.label for each in reversed(everything) if each is not chosen]
    listed = "; ".join(others[:_MAX_NAMED]) + (f"; and {len(others) - _MAX_NAMED} more" if others[_MAX_NAMED:] else "")
    notes = [f"The attempt of {chosen.hand_in.origin.label} counts. Other attempts: {listed}."] if others else []
    if chosen is not latest and latest.late.only_raises:
        notes.append("A later attempt was late and earned no more after any penalty, so it does not lower the mark.")
    return notes


def _result(lesson: Lesson, hand_in: HandIn) -> LessonResult | None:
    """Return an attempt's result out of today's points, or None if it must be graded first."""
    if (found := hand_in.found) and not found.has_code:
        optional = " is optional, and" if lesson.optional else ""
        absence = [] if found.flags else [f"{lesson.file}{optional} was not handed in."]
        return LessonResult("missing", 0.0, lesson.auto_score, notes=found.notes + absence, flags=list(found.flags))
    if hand_in.graded is None:
        return None
    result, parts = hand_in.graded.result, hand_in.graded.parts
    if parts == lesson.parts:
        return result
    # A function's claims share its points in fixed proportions. Tests may have points of their own.
    if lesson.shared_points or lesson.is_notebook or parts.keys() != lesson.parts.keys():
        return None
    factors = {name: lesson.parts[name] / points for name, points in parts.items()}
    checks = [
        replace(each, score=each.score * factors[each.function], max_score=each.max_score * factors[each.function])
        for each in result.checks
    ]
    return replace(result, checks=checks, score=round(sum(each.score for each in checks), 2))
