"""Marks and feedback going out, as a file for an LMS."""

import base64
from contextlib import nullcontext

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from grader.errors import UserError
from grader.gradebook.grade_table import GradeTable
from grader.platforms import exporting, formats
from grader.platforms.systems import LMSS
from grader.server.access import INSTRUCTOR, allow
from grader.server.forms import Form, NumberField, data_of, in_total
from grader.server.site import Visit
from grader.server.views.assignments import newer_than_release
from grader.server.views.files import KeptUpload
from grader.wording import counted

_FORMATS = {
    "canvas": "Canvas: marks",
    "canvas-feedback": "Canvas: feedback files",
    "moodle-worksheet": "Moodle: grading worksheet",
    "moodle": "Moodle: gradebook",
    "moodle-feedback": "Moodle: feedback files",
    "blackboard": "Blackboard: marks",
    "brightspace": "Brightspace: marks",
    "csv": "A spreadsheet of marks",
    "answers": "A sheet of the written answers that await marking",
}
# The exports' messages are shared with the command, and name its options.
_FIELD_FOR_OPTION = {
    "with --column": "under “Grade item”",
    "with --points": "under “Scale to”",
    " (in the command, with --from FILE)": "",
}


class _ExportForm(Form):
    format = forms.ChoiceField(label="Format", choices=list(_FORMATS.items()))
    column = forms.CharField(
        label="Grade item", required=False, help_text="Its name in the LMS, if the export has several."
    )
    points = NumberField(label="Scale to", required=False, help_text="Left blank, it is the grade item's points.")
    lesson = forms.MultipleChoiceField(label="Lessons", required=False, widget=forms.CheckboxSelectMultiple)
    zeros = forms.BooleanField(label="Give 0 to those who handed in nothing, and whose work is overdue", required=False)
    comments = forms.BooleanField(label="Put feedback in the Moodle worksheet's comments", required=False)


@allow(INSTRUCTOR, methods=["GET", "POST"], max_kb=10 * 1024, rate="120/minute")
def export(request: HttpRequest, here: Visit) -> HttpResponse:
    book, form, made, template = here.book, _ExportForm(data_of(request)), None, None
    lessons = [each for each in book.course.lessons if not each.dropped]
    form.fields["lesson"].choices = [(each.id, each.id) for each in lessons]  # type: ignore[attr-defined]
    try:
        if "template" in request.FILES:
            template = KeptUpload.of(request, here, "template")
        elif token := request.POST.get("kept"):
            template = KeptUpload(here, token)
        if form.is_valid():
            made = _export(here, form, template)
    except UserError as error:
        message = str(error)
        for option, field in _FIELD_FOR_OPTION.items():
            message = message.replace(option, field)
        form.add_error(None, message)
    context = {
        "form": form,
        "lmss": {_FORMATS[name]: lms for name, lms in LMSS.items()},
        "in_total": in_total(book),
        "template": template,
        "made": made,
        # Who was left out is shown beside the file, so that nobody uploads it without seeing that.
        "data": base64.b64encode(made.data).decode() if made else "",
    }
    return render(request, "staff/export.html", context, status=400 if form.errors else 200)


def _export(here: Visit, form: _ExportForm, template: KeptUpload | None) -> exporting.Export:
    typed = form.cleaned_data
    if typed["points"] == 0:
        raise UserError("Scale to a number above 0, or leave that blank.")
    if typed["comments"] and typed["format"] != "moodle-worksheet":
        raise UserError("Only Moodle's grading worksheet can carry comments.")
    grades = GradeTable(here.book, here.book.course.select(typed["lesson"]) if typed["lesson"] else [])
    with template.reading() if template else nullcontext() as path:
        asked = exporting.Request(
            path, typed["column"] or None, typed["points"], typed["zeros"], bool(typed["lesson"]), typed["comments"]
        )
        made = formats.export(typed["format"], grades, asked)
    made.remarks += [
        f"This includes work on {id} that {counted(count, 'student')} handed in after its release, so their marks "
        "here may differ from those that they see."
        for id, count in newer_than_release(here.book).items()
        if id in (typed["lesson"] or in_total(here.book)) and typed["format"] != "answers"
    ]
    return made
