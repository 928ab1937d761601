"""One small form for each kind of decision about a mark."""

from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.facts import WHOLE_CLASS
from grader.gradebook.people import section_names
from grader.gradebook.rules.records import Decision, Kind
from grader.results import as_mark
from grader.server.forms import Form, NumberField, TimeField
from grader.server.site import Visit

_EVERYONE = "*"


class Action(NamedTuple):
    """How one kind of decision is offered."""

    button: str
    effect: str  # for one student
    for_many: str  # what more there is to know when it is for a section or the class


ACTIONS: dict[Kind, Action] = {
    "extend": Action(
        "Extend",
        "This gives a later due date, and moves any closing time as far. It replaces an earlier extension.",
        "It holds for whoever joins later too, and shortens nobody's own extension.",
    ),
    "override": Action(
        "Set mark",
        "This sets the mark, with no late penalty, and resolves its flags. "
        "If the lesson is released, they see it at once.",
        "It goes to everyone who is there now, with or without work, but not to those who are excused.",
    ),
    "bonus": Action(
        "Add bonus",
        "This adds points after any late penalty. A second bonus with the same reason, for the same people, replaces "
        "the first. A student gets only the largest of those that share a reason.",
        "It goes to everyone who has work on the lesson, now or later.",
    ),
    "excuse": Action(
        "Excuse",
        "The lesson then counts neither way, and an upload is scaled up from the rest.",
        "It holds for whoever joins later too.",
    ),
    "accept": Action(
        "Accept mark",
        "This lets the mark stand, and resolves the flags that it has now. New work is judged afresh.",
        "It is for the marks that are flagged now, but not for flagged code that has earned nothing.",
    ),
    "submitted": Action(
        "Record time",
        "This says when the latest attempt was handed in, where its download does not.",
        "It is only for work that has no time of its own.",
    ),
}
MARKERS_MAY = "override", "bonus", "accept"


def kinds_for(here: Visit) -> list[Kind]:
    """List the decisions that a member of staff may make about one student's mark."""
    return [kind for kind in ACTIONS if here.is_instructor or kind in MARKERS_MAY]


class DecisionForm(Form):
    """The fields that one kind of decision needs, and its reason."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: QueryDict | None, here: Visit, kind: Kind, lesson: Lesson, for_many: bool = False) -> None:
        super().__init__(data.copy() if data is not None else None)
        self._here, self._kind, self._lesson = here, kind, lesson
        if for_many:
            sections = [(name, f"The section {name}") for name in section_names(here.book)]
            self.fields["section"] = forms.ChoiceField(
                label="For", choices=[("", "Choose…"), (_EVERYONE, "The whole class"), *sections]
            )
        clock, most = f"On the clock of {here.book.zone_name}.", lesson.max_score
        if kind == "extend":
            self.fields["time"] = TimeField(
                label="The new due date", required=False, help_text=clock if here.book.zone_name else ""
            )
            self.fields["days"] = NumberField(999, label="Or, days after the lesson's own due date", required=False)
        elif kind == "submitted":
            self.fields["time"] = TimeField(label="Handed in at", help_text=clock if here.book.zone_name else "")
        elif kind == "override":
            self.fields["points"] = NumberField(most, label=f"The mark, out of {as_mark(most)}")
        elif kind == "bonus":
            self.fields["points"] = NumberField(most, label="Points to add")
            if here.is_instructor:
                self.fields["above_maximum"] = forms.BooleanField(label="The mark may pass the maximum", required=False)
        self.fields["reason"] = forms.CharField(label="Reason", max_length=1000, help_text="Only staff see this.")

    def show(self, state: str) -> None:
        """Note what the page shows of the mark, so that a later change is not overwritten unseen."""
        data: Any = self.data
        (data if self.is_bound else self.initial)["seen"] = state

    @property
    def section(self) -> str:
        return WHOLE_CLASS if self.cleaned_data["section"] == _EVERYONE else str(self.cleaned_data["section"])

    def decision(self) -> Decision:
        """Return what a valid form asks for."""
        book, typed = self._here.book, self.cleaned_data
        if typed.get("time") and not book.zone_name:
            raise UserError("A date needs the class's time zone. Choose that under Settings first.")
        if self._kind == "extend":
            if (typed["time"] is None) == (typed["days"] is None):
                raise UserError("Give either the new due date or a number of days.")
            if typed["days"] and not book.policy(self._lesson.id).due:
                raise UserError(
                    f"{self._lesson.id} has no due date to add days to. Give it one, or choose a date here."
                )
        values = {name: typed[name] for name in ("time", "days", "points", "above_maximum") if name in typed}
        return Decision(self._kind, typed["reason"], self._here.author, **values)
