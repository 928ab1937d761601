"""One class's gradebook: its record, and the lock for changing it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from grader.gradebook import models
from grader.gradebook.class_record import ClassRecord
from grader.gradebook.database import atomic
from grader.gradebook.grade_cache import hold_for_new_engine


class Gradebook(ClassRecord):
    _is_writing = False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make a change in one transaction, as the class's only writer, with its settings as they are now."""
        if self._is_writing:
            yield
            return
        with atomic():
            models.Class.objects.filter(pk=self.id).update(revision=F("revision") + 1)  # This takes the lock.
            row = models.Class.objects.get(pk=self.id)
            if row.revision != self.row.revision + 1:
                self.reload(row)
            self.row, self._is_writing = row, True
            try:
                hold_for_new_engine(self)
                yield
            except BaseException:
                self.row.revision = -2  # The change is rolled back, so the next writer must read the settings again.
                raise
            finally:
                self._is_writing = False
