"""What the staff's forms share: fields for marks and times, and ways of refusing that keep what was typed."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max
from django.http import HttpRequest, QueryDict
from django.utils import timezone

from grader.errors import Overtaken, UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.grade_cache import Move
from grader.gradebook.models import Change, Enrolment
from grader.gradebook.typed_values import YEARS, read_mark
from grader.results import as_mark

_MOVES_SHOWN = 8


class Form(forms.Form):
    """A form whose labels have no colon, and which the `fields` macro draws."""

    def __init__(self, data: QueryDict | None = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)


class NumberField(forms.CharField):
    """A number that is not negative, with a point or a comma."""

    widget = forms.TextInput(attrs={"inputmode": "decimal", "autocomplete": "off"})

    def __init__(self, most: float = 1e6, **options: Any) -> None:
        super().__init__(**options)
        self._most = most

    def prepare_value(self, value: object) -> object:
        return as_mark(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> Any:
        if not (text := str(super().to_python(value)).removesuffix("%").strip()):
            return None
        if text.startswith(("+", "-")) or not 0 <= (number := read_mark(text)) <= self._most:
            raise forms.ValidationError(f"Give a number from 0 to {as_mark(self._most)}, with no sign.")
        return number


class TimeField(forms.CharField):
    """A date and time on the class's clock, from the browser's own picker."""

    widget = forms.TextInput(attrs={"type": "datetime-local", "max": "2999-12-31T23:59"})

    def prepare_value(self, value: object) -> object:
        return f"{value:%Y-%m-%dT%H:%M}" if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> Any:
        if not (text := super().to_python(value)):
            return None
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            raise forms.ValidationError("Give a date and a time, like 2031-03-04 17:00.") from None
        if time.year not in YEARS or len(text) <= len("2031-03-04"):
            raise forms.ValidationError("Give the whole year and a time, like 2031-03-04 17:00.")
        return time


class EditForm(Form):
    """A form over stored values. It saves only the fields that were changed, and never one that changed meanwhile."""

    was = forms.CharField(widget=forms.HiddenInput, required=False)  # the values that the page showed

    def __init__(self, data: QueryDict | None, book: Gradebook) -> None:
        super().__init__(data.copy() if data is not None else None)
        self.book = book
        self.add_fields()
        self.initial = self.stored()
        self.initial["was"] = json.dumps(self._as_text(self.initial))

    def add_fields(self) -> None:
        """Add the fields, with help that says what is in force."""

    def stored(self) -> dict[str, Any]:
        """Return each field's value as the gradebook has it now."""
        raise NotImplementedError

    def _as_text(self, values: Mapping[str, Any]) -> dict[str, str]:
        prepared = {name: self.fields[name].prepare_value(values.get(name)) for name in self.fields if name != "was"}
        return {name: "on" if value is True else str(value or "") for name, value in prepared.items()}

    def changes(self) -> dict[str, Any]:
        """Return the values that the user changed. Call it on a valid form, while writing."""
        try:
            was = dict(json.loads(self.cleaned_data["was"]))
        except (ValueError, TypeError):
            raise UserError("That page was too old to send from. Reload it, and try again.") from None
        now, typed = self._as_text(self.stored()), self._as_text(self.cleaned_data)
        changed = [name for name in typed if typed[name] != was.get(name, typed[name])]
        clashes = [name for name in changed if now[name] not in (was[name], typed[name])]
        # If the form is shown again, it has their changes on top of what is stored now.
        data: Any = self.data
        for name in now.keys() - set(changed):
            data[name] = now[name]
        data["was"] = json.dumps(now)
        if clashes:
            others = "; ".join(f"{self.fields[name].label} is now {self._shown(name, now[name])}" for name in clashes)
            raise Overtaken(
                f"Nothing was saved, because someone changed this after you opened it: {others}. "
                "To replace that with yours, save again."
            )
        return {name: self.cleaned_data[name] for name in changed if typed[name] != now[name]}

    def _shown(self, name: str, value: str) -> str:
        return (value.replace("T", " ", 1) if isinstance(self.fields[name], TimeField) else value) or "blank"


def data_of(request: HttpRequest) -> QueryDict | None:
    """Return what a form should be bound to: what was sent, or nothing if the page is only being opened."""
    return request.POST if request.method == "POST" else None


def carried_out(request: HttpRequest, form: forms.Form, action: Callable[[], str]) -> bool:
    """Act on a valid form, and say so on the next page. If it is refused, the form gets the reason."""
    if not form.is_valid():
        return False
    try:
        messages.success(request, action())
    except UserError as error:
        form.add_error(None, str(error))
        return False
    return True


def say_outcome(request: HttpRequest, action: Callable[[], str]) -> None:
    """Act on a button that has no fields, and say on the next page that it was done, or why not."""
    try:
        messages.success(request, action())
    except UserError as error:
        messages.error(request, str(error))


def with_moves(done: str, moves: Sequence[Move]) -> str:
    """Add to a confirmation the marks that it moved."""
    if not moves:
        return f"{done} No lesson's mark moved."
    names = Enrolment.objects.in_bulk([each.student for each in moves[:_MOVES_SHOWN]])
    lines = [f"{names[each.student]}: {each.what}" for each in moves[:_MOVES_SHOWN]]
    more = [f"… and {len(moves) - _MOVES_SHOWN} more, which History lists."] if moves[_MOVES_SHOWN:] else []
    return "\n".join([f"{done} Marks that moved ({len(moves)}):", *lines, *more])


def in_total(book: Gradebook) -> list[str]:
    """List the lessons that the class's total covers just now."""
    return [id for id, lesson in book.lessons.items() if book.counts(lesson, timezone.now()) and not lesson.optional]


def naming_the_total(book: Gradebook, action: Callable[[], str]) -> Callable[[], str]:
    """Wrap an action that may bring a lesson into the total or take it out, so that its confirmation says so."""

    def act() -> str:
        before, said = in_total(book), action()
        now = in_total(book)
        changes = [f"{id} is now part of the total." for id in now if id not in before]
        changes += [f"{id} is no longer part of the total." for id in before if id not in now]
        return " ".join([*changes, said])

    return act


def naming_moves(book: Gradebook, action: Callable[[], str]) -> Callable[[], str]:
    """Wrap an action that is not about one mark, so that its confirmation lists the marks that it moved."""

    def act() -> str:
        changes = Change.objects.filter(klass=book.id)
        with book.writing():
            last = changes.aggregate(last=Max("id"))["last"] or 0
            said = action()
            rows = changes.filter(id__gt=last).exclude(cause="").order_by("id").values_list("enrolment", "what")
            moves = [Move(student, False, what) for student, what in rows]
        return with_moves(said, moves) if moves else said

    return act


def number_in(data: Mapping[str, Any], name: str) -> int:
    """Return the number of a row that a button or a hidden field names, or 0, which no row has."""
    text = str(data.get(name, ""))
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else 0
