"""Reads every decision in the order in which it was made, and works out which of them were cleared."""

from collections import defaultdict
from dataclasses import dataclass
from heapq import merge

from grader.gradebook.packing import unpack
from grader.storage.upgrades.format_2.old_tables import OldTables
from grader.storage.upgrades.format_2.records import Decision


@dataclass
class Decided:
    """One stored decision, with whom it is about and what became of it."""

    account: int | None  # None is everyone in its section, or everyone who gave the answer that it marks.
    decision: Decision
    cleared_by: Decision | None = None


def read_history(old: OldTables) -> list[Decided]:
    """Return all the decisions but the clearings, oldest first."""
    own = [Decided(account, unpack(record, Decision)) for _, account, record in old.rows("decision")]
    shared = [Decided(None, unpack(row[-1], Decision)) for row in old.rows("entry") if row[1] == "decision"]
    history, adjustments = [], defaultdict[int | None, list[Decided]](list)
    for each in merge(own, shared, key=lambda each: each.decision.made):
        if each.decision.kind == "clear":
            _clear(adjustments[each.account], each.decision)
            continue
        history.append(each)
        if each.decision.kind != "mark":  # A marker's work on written answers was never cleared.
            adjustments[each.account].append(each)
    return history


def _clear(earlier: list[Decided], clear: Decision) -> None:
    """Clearing a section's decisions left each student's own."""
    for each in earlier:
        is_covered = clear.lesson in (None, each.decision.lesson) and clear.section in (None, each.decision.section)
        if is_covered and not each.cleared_by:
            each.cleared_by = clear
