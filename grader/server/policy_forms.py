"""The forms for a class's policy and an assignment's. Each field says which value is in force, and where it was set."""

from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import QueryDict

from grader.course import Lesson
from grader.gradebook.assignments import POLICY_FIELDS
from grader.gradebook.book import Gradebook
from grader.gradebook.rules.policy import Policy
from grader.results import as_mark
from grader.server.forms import EditForm, NumberField, TimeField
from grader.server.templating import in_words

_COUNTS = {"latest": "The latest attempt", "best": "The best attempt, after any late penalty"}
_ASKS = {"yes": "Ask them all", "no": "Ask none"}
_LATE = {
    "late_percent_per_day": ("Late penalty, in % of the marks earned, for each day begun", 100, 0),
    "late_max_percent": ("The most that lateness can cost, in %", 100, 100),
    "late_grace_minutes": ("Grace after the due date, in minutes", 100_000, 0),
}
_DATES = {"opens": "Opens", "due": "Due", "closes": "Closes"}
_HERE, _CLASS, _FILE, _DEFAULT = "set here", "from the class's settings", "from course.toml", "the default"


@cache
def _zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name or name == "UTC")


def _in_force(*levels: tuple[object, str]) -> tuple[Any, str]:
    return next((value, where) for value, where in levels if value is not None)


def _add_policy_fields(form: EditForm, lesson: Lesson | None) -> None:
    """Add the fields that a class and an assignment both have. A blank one leaves the choice to the level above."""
    book, manifest = form.book, form.book.written.manifest

    def levels(name: str, written: object, default: object) -> list[tuple[object, str]]:
        staff = [(getattr(book.row, name), _CLASS if lesson else _HERE)]
        own = [(getattr(book.assignments[lesson.id], name), _HERE)] if lesson else []
        return [*own, *staff, (written, _FILE), (default, _DEFAULT)]

    for name, (label, most, default) in _LATE.items():
        every = levels(name, manifest.late and getattr(manifest.late, name.removeprefix("late_")), default)
        (value, where), (above, _) = _in_force(*every), _in_force(*every[1:])
        blank = f" Leave it blank for {as_mark(above)}." if where == _HERE else ""
        form.fields[name] = NumberField(
            most, label=label, required=False, help_text=f"In force: {as_mark(value)}, {where}.{blank}"
        )
    every = levels(
        "count",
        (lesson and lesson.count) or (manifest.count if "count" in manifest.model_fields_set else None),
        "latest",
    )
    above, where = _in_force(*every[1:])
    own_rules = [each.id for each in manifest.lessons if each.count] if lesson is None else []
    form.fields["count"] = forms.ChoiceField(
        label="Which attempt counts",
        choices=[("", f"The {above} attempt ({where})"), *_COUNTS.items()],
        required=False,
        help_text=f"course.toml has its own rule for {', '.join(own_rules)}. A choice here comes before it."
        if own_rules
        else "",
    )
    written = [book.written.lesson(lesson.id)] if lesson else manifest.lessons
    if count := sum(len(each.questions) for each in written):
        above = f"Ask {sum(len(each.asked) for each in written)} of the {count} ({_FILE})"
        if lesson and book.row.asks_questions is not None:
            above = f"{_ASKS['yes' if book.row.asks_questions else 'no']} ({_CLASS})"
        form.fields["asks_questions"] = forms.ChoiceField(
            label="Written questions",
            choices=[("", above), *_ASKS.items()],
            required=False,
            help_text="Each adds its points to its lesson, and awaits a marker. Work that is in already is asked too.",
        )


def _stored_policy(row: Any) -> dict[str, Any]:
    asks = {None: "", True: "yes", False: "no"}[row.asks_questions]
    return {name: getattr(row, name) for name in POLICY_FIELDS} | {"asks_questions": asks}


def _policy_columns(changes: dict[str, Any]) -> dict[str, Any]:
    columns = {name: None if value == "" else value for name, value in changes.items()}
    if columns.get("asks_questions"):
        columns["asks_questions"] = columns["asks_questions"] == "yes"
    return columns


class ClassForm(EditForm):
    """The class's title, time zone and policy."""

    def add_fields(self) -> None:
        written, own = self.book.written.manifest.timezone, self.book.row.time_zone
        self.fields["title"] = forms.CharField(label="Title", max_length=200)
        self.fields["time_zone"] = forms.ChoiceField(
            label="Time zone",
            choices=[
                ("", f"{written} ({_FILE})" if written else "Not chosen yet"),
                *((x, x) for x in sorted({*_zones(), own or "UTC"})),
            ],
            required=False,
            help_text="Every date is on this clock. If you change it, dates keep their clock times.",
        )
        _add_policy_fields(self, None)

    def stored(self) -> dict[str, Any]:
        return {"title": self.book.row.title, "time_zone": self.book.row.time_zone} | _stored_policy(self.book.row)

    def columns(self) -> dict[str, Any]:
        """Return the changes as `assignments.change_class` takes them."""
        return _policy_columns(self.changes())


def _on_the_clock(book: Gradebook, time: datetime | None) -> datetime | None:
    return time and Policy(book.zone).in_zone(time).replace(tzinfo=None)


def _written_due(book: Gradebook, lesson: Lesson) -> datetime | None:
    written = book.written.manifest.due_date(lesson)
    return written and Policy(book.zone).in_zone(written)


class AssignmentForm(EditForm):
    """One lesson's dates and policy."""

    def __init__(self, data: QueryDict | None, book: Gradebook, lesson: Lesson) -> None:
        self._lesson = book.written.lesson(lesson.id)
        super().__init__(data, book)

    def add_fields(self) -> None:
        written = _written_due(self.book, self._lesson)
        due = (
            f"Left blank, it is {in_words(written, self.book.zone)}, {_FILE}."
            if written
            else "Left blank, nothing is late."
        )
        self.fields["visible"] = forms.BooleanField(label="Students can open this lesson", required=False)
        self.fields["opens"] = TimeField(label="Opens", required=False, help_text="Left blank, it is open now.")
        self.fields["due"] = TimeField(label="Due", required=False, help_text=due)
        self.fields["closes"] = TimeField(
            label="Closes", required=False, help_text="No hand-in is taken after this. An extension moves it too."
        )
        if written:
            self.fields["undated"] = forms.BooleanField(
                label="It has no due date, whatever course.toml says", required=False
            )
        self.fields["in_total"] = forms.ChoiceField(
            label="It is optional, and has its own column" if self._lesson.optional else "It is in the total",
            choices=[("due", "Once it is due or released"), ("now", "From now"), ("never", "Never: it is dropped")],
            help_text="course.toml drops it. A choice here comes before that." if self._lesson.dropped else "",
        )
        _add_policy_fields(self, self._lesson)

    def stored(self) -> dict[str, Any]:
        book, row = self.book, self.book.assignments[self._lesson.id]
        in_total = "never" if book.lessons[self._lesson.id].dropped else "now" if row.counts_now else "due"
        dates = {name: _on_the_clock(book, getattr(row, name)) for name in _DATES}
        return {"visible": not row.hidden, "undated": row.undated, "in_total": in_total} | dates | _stored_policy(row)

    def columns(self) -> dict[str, Any]:
        """Return the changes as `assignments.change_assignment` takes them."""
        columns = _policy_columns(self.changes())
        if "visible" in columns:
            columns["hidden"] = not columns.pop("visible")
        if in_total := columns.pop("in_total", None):
            is_dropped = in_total == "never"
            columns["dropped"] = None if is_dropped == self._lesson.dropped else is_dropped
            if not is_dropped:
                columns["counts_now"] = in_total == "now"
        if columns.get("due") and "undated" not in columns:
            columns["undated"] = False
        if columns.get("undated"):
            columns["due"] = None
        return columns


class DatesForm(EditForm):
    """Every lesson's dates at once. Each field's name is its column's, and its lesson's id."""

    def add_fields(self) -> None:
        for id in self.book.lessons:
            self.fields[f"visible-{id}"] = forms.BooleanField(label=f"Students can open {id}", required=False)
            for name, label in _DATES.items():
                self.fields[f"{name}-{id}"] = TimeField(label=f"{id} {label.lower()}", required=False)
        for name, field in self.fields.items():
            if name != "was":
                field.widget.attrs["aria-label"] = field.label

    def written_due(self, lesson: Lesson) -> datetime | None:
        """Return the date in course.toml, if that is what holds while the field is blank."""
        return None if self.book.assignments[lesson.id].undated else _written_due(self.book, lesson)

    def stored(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for id in self.book.lessons:
            row = self.book.assignments[id]
            values |= {f"{name}-{id}": _on_the_clock(self.book, getattr(row, name)) for name in _DATES}
            values[f"visible-{id}"] = not row.hidden
        return values

    def columns(self) -> dict[str, dict[str, Any]]:
        """Return the changes by lesson, as `assignments.change_assignment` takes them."""
        by_lesson: dict[str, dict[str, Any]] = {}
        for field, value in self.changes().items():
            name, _, id = field.partition("-")
            own = by_lesson.setdefault(id, {})
            own |= {"hidden": not value} if name == "visible" else {name: value}
            if name == "due" and value:
                own["undated"] = False
        return by_lesson
