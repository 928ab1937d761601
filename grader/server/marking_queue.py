"""Shares one question's answers among markers, so that two seldom read the same one.

It only advises, and a restart forgets it. What keeps marks from overwriting each other is in the gradebook.
"""

import threading
import time
from collections import defaultdict

from grader.gradebook.marking import Pile, Question

_HOLD_SECONDS = 600


class Holds:
    """Which answer each marker is reading, for every question of every class."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # By class, lesson and question; then by marker, a pile's key and since when.
        self.held: dict[tuple[str, str, str], dict[int, tuple[str, float]]] = defaultdict(dict)


class Queue:
    """One marker's way through one question."""

    def __init__(self, holds: Holds, question: Question, marker: int) -> None:
        self._lock, self._question, self._marker = holds.lock, question, marker
        self._held = holds.held[question.book.id, question.lesson.id, question.question.id]

    def hold(self, key: str) -> None:
        self._held[self._marker] = key, time.monotonic()

    def held_by_others(self) -> set[str]:
        since, held = time.monotonic() - _HOLD_SECONDS, list(self._held.items())
        return {key for marker, (key, at) in held if key and marker != self._marker and at > since}

    def next_unmarked(self, after: str = "") -> Pile | None:
        """Take the next answer that has no mark and that no other marker is reading."""
        with self._lock:
            taken = self.held_by_others()
            free = [key for key, score in self._question.scores().items() if score is None and key not in taken]
            in_turn = sorted(free, key=lambda key: key <= after)
            pile = next(filter(None, map(self._question.pile, in_turn)), None)
            self.hold(pile.key if pile else "")
        return pile
