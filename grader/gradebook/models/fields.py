"""Column types that hold any text that a student or an LMS can send, on SQLite and PostgreSQL alike."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db import models

from grader.gradebook.packing import Damaged

if TYPE_CHECKING:
    _TextField = models.TextField[Any, Any]
else:
    _TextField = models.TextField


def storable(text: str) -> str:
    """Replace the characters that a database refuses: NUL, and halves of surrogate pairs."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


class Text(_TextField):
    """Text that may have come from anywhere."""

    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else super().get_prep_value(value)


class Json(_TextField):
    """A short list or mapping that no query looks into. PostgreSQL's own JSON type would refuse a NUL."""

    def get_prep_value(self, value: Any) -> Any:
        return None if value is None else json.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value == "[]":  # Most are empty, and a page reads tens of thousands.
            return []
        try:
            return None if value is None else json.loads(value)
        except ValueError as error:
            raise Damaged(f"a value of {self.name} cannot be read") from error


class WrittenTime(_TextField):
    """A date and time as it was written. Without an offset it means that clock time in the class's time zone."""

    def get_prep_value(self, value: Any) -> Any:
        return value.isoformat() if isinstance(value, datetime) else value

    def from_db_value(self, value: str | None, *_: object) -> datetime | None:
        return None if value is None else datetime.fromisoformat(value)
