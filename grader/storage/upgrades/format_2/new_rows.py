"""Writes the upgrade's rows in batches."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Model

from grader.gradebook import models
from grader.gradebook.book import Gradebook

_BATCH_ROWS = 2000
_BATCH_BYTES = 2**24


class NewRows:
    """The rows that wait to be written. They may refer to each other in any order, until the transaction ends."""

    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self._waiting: dict[Any, list[Model]] = defaultdict(list)
        self._rows = self._bytes = 0
        self._last_numbers = Counter[type]()

    def add(self, row: Model, size: int = 0) -> None:
        """Add a row. Give the `size` of one that may be large, so that few of those are in memory at once."""
        self._waiting[type(row)].append(row)
        self._rows, self._bytes = self._rows + 1, self._bytes + size
        if self._rows >= _BATCH_ROWS or self._bytes >= _BATCH_BYTES:
            self.write()

    def add_numbered(self, row: Model, size: int = 0) -> int:
        """Add a row, and return its number. It is chosen here, since SQLite before 3.35 would not say which it got."""
        self._last_numbers[type(row)] += 1
        row.pk = number = self._last_numbers[type(row)]
        self.add(row, size)
        return number

    def write(self) -> None:
        """Write all that waits."""
        for model, rows in self._waiting.items():
            model.objects.bulk_create(rows)
        self._waiting.clear()
        self._rows = self._bytes = 0

    def assignment(self, lesson: str) -> int:
        """Return the number of a lesson's assignment. A lesson that was deleted from the course gets one too."""
        if lesson not in self.book.assignments:
            models.Assignment.objects.create(klass_id=self.book.id, lesson=lesson)
            self.book.reload()
        return int(self.book.assignments[lesson].pk)
