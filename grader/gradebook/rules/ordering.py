"""Puts a student's attempts in order, by the best evidence that each has, and says how sure that is."""

from collections.abc import Sequence
from datetime import tzinfo
from enum import Enum, auto

from grader.gradebook.rules.records import HandIn

_NO_EVIDENCE = "arrival"


class Order(Enum):
    """How sure it is that one attempt came before another."""

    KNOWN = auto()
    LIKELY = auto()  # by when they reached us, which is seldom wrong
    UNKNOWN = auto()


def _evidence(hand_in: HandIn, zone: tzinfo) -> tuple[str, float]:
    """Return the kind of evidence, and a number that rises with time among attempts of that kind."""
    origin = hand_in.origin
    if origin.stamp and (moment := origin.stamp.moment(zone)):
        return "time", moment.timestamp()
    return ("sequence", origin.sequence) if origin.sequence else (_NO_EVIDENCE, origin.arrival)


def has_evidence(hand_in: HandIn, zone: tzinfo) -> bool:
    """Say whether anything but its arrival tells when the attempt was handed in."""
    return _evidence(hand_in, zone)[0] != _NO_EVIDENCE


def _arrival(hand_in: HandIn) -> tuple[int, int]:
    return hand_in.origin.arrival, hand_in.attempt


def in_order(hand_ins: Sequence[HandIn], zone: tzinfo) -> list[HandIn]:
    """Sort attempts, earliest first. Between kinds of evidence, the latest of each are compared by their arrival."""
    if len(hand_ins) < 2:
        return list(hand_ins)
    kinds: dict[str, list[HandIn]] = {}
    for hand_in in sorted(hand_ins, key=lambda each: (_evidence(each, zone), _arrival(each))):
        kinds.setdefault(_evidence(hand_in, zone)[0], []).append(hand_in)
    latest_first = []
    while any(kinds.values()):
        latest_first.append(max(filter(None, kinds.values()), key=lambda kind: _arrival(kind[-1])).pop())
    return latest_first[::-1]


def order_of(earlier: HandIn, later: HandIn, zone: tzinfo) -> Order:
    """Say how sure it is that two attempts came in the order that `in_order` gave."""
    first, second = _evidence(earlier, zone), _evidence(later, zone)
    if first[0] == second[0] != _NO_EVIDENCE:
        return Order.KNOWN if first < second else Order.UNKNOWN
    if earlier.origin.arrival == later.origin.arrival or _NO_EVIDENCE not in (first[0], second[0]):
        return Order.UNKNOWN
    # An instructor grades downloads in order, unless the files' own dates say otherwise.
    plain = first[0] == second[0] and not (earlier.origin.stamp or later.origin.stamp)
    return Order.KNOWN if plain and earlier.origin.saved <= later.origin.saved else Order.LIKELY
