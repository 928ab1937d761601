"""Making a decision about one mark or many, and undoing one."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from grader.errors import UserError
from grader.gradebook import adjustments
from grader.gradebook.decision_text import Listed, decisions_about, decisions_numbered, describe, without_replaced
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.gradebook.models import Adjustment, Enrolment
from grader.reports.summary import cell_mark, cell_state
from grader.server import schedule
from grader.server.access import INSTRUCTOR, STAFF, Refused, allow
from grader.server.decision_forms import ACTIONS, MARKERS_MAY, DecisionForm, kinds_for
from grader.server.forms import carried_out, data_of, naming_moves, number_in, say_outcome
from grader.server.site import Visit
from grader.server.templating import in_words
from grader.server.views.lookup import member_numbered, student_numbered
from grader.wording import counted

_FOR_INSTRUCTORS = "A marker may set a mark, add to it, or accept it. The rest is for an instructor."


def back_to(request: HttpRequest, otherwise: str) -> str:
    """Return the page that a form or link says it came from, if that is one of ours."""
    target = request.POST.get("next") or request.GET.get("next", "")
    return target if target.startswith("/") and url_has_allowed_host_and_scheme(target, None) else otherwise


@allow(*STAFF, methods=["GET", "POST"])
def for_one(request: HttpRequest, here: Visit, number: int, name: str, kind: str) -> HttpResponse:
    book, student, lesson = here.book, student_numbered(here, number), schedule.lesson_for(here, name)
    if not (allowed := [each for each in kinds_for(here) if each == kind]):
        raise Refused(403, _FOR_INSTRUCTORS) if kind in ACTIONS else Http404
    form = DecisionForm(data_of(request), here, allowed[0], lesson)

    def table() -> GradeTable:
        return GradeTable(book, [lesson], students=[student.pk], count_named=False)

    def decide() -> str:
        decision = adjustments.record(book, student.pk, form.decision(), [lesson.id], seen=form.cleaned_data["seen"])
        cell = table().rows[0].cells[lesson.id]
        now = ", ".join(filter(None, [cell_mark(cell), cell_state(cell).lower()]))
        due = f" It is due on {in_words(cell.deadline, book.zone)}." if kind == "extend" and cell.deadline else ""
        return f"{student.display_name}, {lesson.id}: {describe(decision)}.{due} Now: {now}."

    leave_to = back_to(request, here.url("student", student.pk))
    if carried_out(request, form, decide):
        return redirect(leave_to)
    details = details_of(table())
    form.show(adjustments.state_of(details.marks[lesson.id]))
    context = {
        "student": student,
        "lesson": lesson,
        "cell": details.grades.cells[lesson.id],
        "action": ACTIONS[allowed[0]],
        "decisions": without_replaced(
            [each for each in decisions_about(book, student) if lesson.id in each.lessons and each.is_in_force]
        ),
        "form": form,
        "leave_to": leave_to,
    }
    return render(request, "staff/decide.html", context, status=400 if form.errors else 200)


@allow(INSTRUCTOR, methods=["GET", "POST"])
def for_many(request: HttpRequest, here: Visit, name: str, kind: str) -> HttpResponse:
    book, lesson = here.book, schedule.lesson_for(here, name)
    if not (allowed := [each for each in ACTIONS if each == kind]):
        raise Http404
    form = DecisionForm(data_of(request), here, allowed[0], lesson, for_many=True)

    def decide() -> str:
        seen = form.cleaned_data["seen"]
        decision, count = adjustments.record_for_many(book, form.section, form.decision(), [lesson.id], seen)
        return (
            f"{lesson.id}, for {decision.section or 'the class'} ({counted(count, 'student')}): {describe(decision)}."
        )

    leave_to = here.url("assignment", lesson.id)
    if carried_out(request, form, naming_moves(book, decide)):
        return redirect(leave_to)
    form.show(adjustments.state_for_many(book, allowed[0], lesson.id))
    context = {
        "student": None,
        "lesson": lesson,
        "action": ACTIONS[allowed[0]],
        "decisions": [each for each in decisions_for_many(here, lesson.id) if each.is_in_force],
        "form": form,
        "leave_to": leave_to,
    }
    return render(request, "staff/decide.html", context, status=400 if form.errors else 200)


def decisions_for_many(here: Visit, lesson: str) -> list[Listed]:
    """List the decisions on a lesson that were made for a section or the class."""
    made_for_many = Adjustment.objects.filter(klass=here.book.id).exclude(section=None)
    numbers = made_for_many.filter(adjustmenttarget__assignment=here.book.assignments[lesson]).values("id")
    return decisions_numbered(here.book, numbers)


@allow(*STAFF, methods=["POST"])
def undo(request: HttpRequest, here: Visit) -> HttpResponse:
    """Undo one decision, or put it back. With a `student`, only their part of it is meant."""
    is_undoing = "undo" in request.POST
    number = number_in(request.POST, "undo" if is_undoing else "redo")
    student = member_numbered(here, number_in(request.POST, "student")).pk if request.POST.get("student") else None
    if not (found := decisions_numbered(here.book, [number])):
        raise Http404
    decision = found[0].decision
    if not here.is_instructor and (decision.kind not in (*MARKERS_MAY, "points") or decision.section is not None):
        raise Refused(403, _FOR_INSTRUCTORS)

    def act() -> str:
        if here.member.pk in found[0].people and decision.kind in ("drop", "restore"):
            raise UserError("Another instructor must decide whether you are in the class.")
        (adjustments.withdraw if is_undoing else adjustments.put_back)(here.book, number, here.author, student)
        whom = (
            found[0].whom
            if student is None and found[0].whom
            else Enrolment.objects.get(id=student or found[0].people[0]).display_name
        )
        about = ", ".join([whom, *found[0].lessons])
        return f"{'Undone' if is_undoing else 'In force again'}, for {about}: {describe(decision)}."

    say_outcome(request, naming_moves(here.book, act))
    return redirect(back_to(request, here.url("history")))
