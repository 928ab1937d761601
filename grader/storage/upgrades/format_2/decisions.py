"""Turns format 2's decisions into adjustments and their targets."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from grader.gradebook import models
from grader.storage.upgrades.format_2.history import Decided
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.people import People
from grader.storage.upgrades.format_2.records import Decision
from grader.storage.upgrades.format_2.work import STRAY_FLAG

# Accepting names the flags that it settles, so those that are now worded differently must be named anew.
_REWORDED = {
    "Record one with adjust --submitted, or give an extension for it.": (
        "Record when it was handed in, or give an extension for it."
    ),
    "New work came after your override, which still stands. Accept, clear or replace it.": (
        "New work came after the mark was set by hand, and that mark still stands. Accept, undo or replace it."
    ),
    "Your override is above the maximum, so it was cut down to that. Accept or replace it.": (
        "The mark that was set is above the maximum, so it was cut down. Accept or replace it."
    ),
    "This is not named as the rest of the download is, so whose it is must be checked. "
    "Say whose with adjust --same-as, or --accept it.": STRAY_FLAG,
}


def carry_decisions(new: NewRows, people: People, history: list[Decided]) -> None:
    """Add the adjustments. Their targets have format 2's hashes of the work, until `seen_work` translates those."""
    adjustments = (each for each in history if each.decision.kind != "mark")
    # One decision was stored once for each student and lesson that it was about.
    for _, group in groupby(adjustments, key=lambda each: _shared_part(each.decision)):
        parts = list(group)
        adjustment = _adjustment(new, parts[0].decision)
        targets = [target for each in parts for target in _targets(new, people, each)]
        if adjustment.kind == "same":
            targets[0].enrolment_id, other = _joining(people, parts[0])
            adjustment.other_id = other  # type: ignore[attr-defined]
        number = new.add_numbered(adjustment)
        for target in targets:
            target.adjustment_id = number
            new.add(target)


def _shared_part(decision: Decision) -> Decision:
    return replace(decision, lesson=None, saw={}, attempt=None, flags=None)


def _adjustment(new: NewRows, decision: Decision) -> models.Adjustment:
    same_names = "reason", "author", "made", "section", "out_of", "above_maximum", "time", "days"
    return models.Adjustment(
        klass_id=new.book.id,
        kind="total" if (decision.kind, decision.lesson) == ("override", None) else decision.kind,
        points=decision.score,
        key=decision.key or "",
        **{name: getattr(decision, name) for name in same_names},
    )


def _joining(people: People, decided: Decided) -> tuple[int, int]:
    """Return the enrolment that is joined, and the one that it is joined to. The student keeps the id that they had."""
    assert decided.account and decided.decision.account
    own, other = people.enrolment_of(decided.account), people.enrolment_of(decided.decision.account)
    holder = people.holder_of(decided.account)
    if holder != people.holder_of(decided.decision.account):
        return own, other
    return other if own == holder else own, holder


def _targets(new: NewRows, people: People, decided: Decided) -> Iterator[models.AdjustmentTarget]:
    decision, cleared = decided.decision, decided.cleared_by
    about = {
        "enrolment_id": people.enrolment_of(decided.account) if decided.account else None,
        "withdrawn": cleared.made if cleared else None,
        "withdrawn_by": cleared.author if cleared else "",
    }
    if decision.kind in ("match", "same"):
        yield models.AdjustmentTarget(**about)
        return
    flags = None if decision.flags is None else list(map(_reworded, decision.flags))
    for lesson in [decision.lesson] if decision.lesson else decision.saw:
        yield models.AdjustmentTarget(
            assignment_id=new.assignment(lesson),
            attempt_id=decision.attempt,
            work=decision.saw.get(lesson, ""),
            flags=flags,
            **about,
        )


def _reworded(flag: str) -> str:
    for old, present in _REWORDED.items():
        flag = flag.replace(old, present)
    return flag
