"""How the lessons are set: their dates and policy, and releasing their marks."""

from django.db.models import Count, Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from grader.errors import Overtaken
from grader.gradebook import assignments, models
from grader.gradebook.book import Gradebook
from grader.gradebook.grade_table import MarksTable
from grader.reports.summary import Summary
from grader.server import schedule
from grader.server.access import INSTRUCTOR, allow
from grader.server.decision_forms import ACTIONS
from grader.server.forms import carried_out, data_of, naming_the_total, number_in, say_outcome, with_moves
from grader.server.policy_forms import AssignmentForm, DatesForm
from grader.server.site import Visit
from grader.server.views.decisions import decisions_for_many
from grader.wording import counted

NO_CHANGE = "Nothing was changed, so there was nothing to save."


def _unreleased_work(book: Gradebook) -> QuerySet[models.Submission]:
    waiting = book.submissions().filter(release=None).exclude(enrolment__status=models.Enrolment.DROPPED)
    optional = [book.assignments[id].pk for id, lesson in book.lessons.items() if lesson.optional]
    waiting = waiting.exclude(assignment__in=optional, evaluation__begun=False)
    return waiting.exclude(evaluation__has_code=False, evaluation__writtenanswer=None, evaluation__flags=[])


def has_unreleased(book: Gradebook, lesson: str) -> bool:
    return _unreleased_work(book).filter(assignment=book.assignments[lesson]).exists()


def newer_than_release(book: Gradebook) -> dict[str, int]:
    """Count, for each released lesson, the present students who have work whose mark they cannot see yet."""
    released = [each.pk for each in book.assignments.values() if each.released]
    counts = _unreleased_work(book).filter(assignment__in=released).values_list("assignment")
    by_lesson = {book.lesson_ids[number]: count for number, count in counts.annotate(Count("enrolment", distinct=True))}
    return {id: count for id, count in by_lesson.items() if not book.lessons[id].dropped}


@allow(INSTRUCTOR, methods=["GET", "POST"])
def listing(request: HttpRequest, here: Visit) -> HttpResponse:
    book = here.book
    if request.method == "POST":
        named = (request.POST.get(button, "") for button in ("release", "release-newer", "withdraw"))
        lesson = schedule.lesson_for(here, max(named))
        say_outcome(request, naming_the_total(book, lambda: _release(request, here, lesson.id)))
        here.site.passback.wake()
        return redirect(here.url("assignments"))
    numbers = [book.assignments[id].pk for id in book.lessons]
    grades = models.Grade.objects.filter(assignment__in=numbers, released__in=[False], enrolment__status="active")
    counts = grades.values_list("assignment").annotate(
        work=Count("id", Q(has_work=True)), review=Count("id", Q(status="flagged", pending=False))
    )
    context = {
        "now": timezone.now(),
        "size": book.students().count(),
        "counts": {book.lesson_ids[number]: rest for number, *rest in counts},
        "unreleased": newer_than_release(book),
        "through": models.Submission.objects.aggregate(last=Max("id"))["last"] or 0,
    }
    return render(request, "staff/assignments.html", context)


def _release(request: HttpRequest, here: Visit, lesson: str) -> str:
    book = here.book
    if "withdraw" in request.POST:
        assignments.withdraw_release(book, lesson)
        return f"Students no longer see their marks for {lesson}."
    through = number_in(request.POST, "through") if "through" in request.POST else None
    with book.writing():
        if "release-newer" in request.POST and not book.assignments[lesson].released:
            raise Overtaken(f"Nothing was released, because {lesson} was withdrawn after you opened that page.")
        assignments.release(book, lesson, here.author, through)
    summary = Summary(MarksTable(book, [book.lessons[lesson]]))
    said = [f"Students now see their marks for {lesson}."]
    if waiting := len({row.student.number for row in (*summary.flagged, *summary.unmarked)}):
        said.append(f"For {counted(waiting, 'student')} it waits for staff, and they are told that it is not final.")
    if newer := newer_than_release(book).get(lesson):
        said.append(f"The work that {counted(newer, 'student')} handed in since you opened the page is not released.")
    return " ".join(said)


@allow(INSTRUCTOR, methods=["GET", "POST"])
def edit(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    book, lesson = here.book, schedule.lesson_for(here, name)
    form = AssignmentForm(data_of(request), book, lesson)

    def save() -> str:
        with book.writing():
            if not (columns := form.columns()):
                return NO_CHANGE
            return with_moves(
                f"{lesson.id} is saved.", assignments.change_assignment(book, lesson.id, columns, here.author)
            )

    if carried_out(request, form, naming_the_total(book, save)):
        here.site.backlog.wake()
        return redirect(here.url("assignments"))
    book.reload()  # A change that was refused has been rolled back.
    context = {"lesson": lesson, "form": form, "actions": ACTIONS, "decisions": decisions_for_many(here, lesson.id)}
    return render(request, "staff/assignment.html", context, status=400 if form.errors else 200)


@allow(INSTRUCTOR, methods=["GET", "POST"], max_kb=512)
def dates(request: HttpRequest, here: Visit) -> HttpResponse:
    book = here.book
    form = DatesForm(data_of(request), book)

    def save() -> str:
        with book.writing():
            if not (changed := form.columns()):
                return NO_CHANGE
            moves = [
                move
                for id, own in changed.items()
                for move in assignments.change_assignment(book, id, own, here.author)
            ]
        return with_moves(f"The dates of {', '.join(changed)} are saved.", moves)

    if carried_out(request, form, naming_the_total(book, save)):
        return redirect(here.url("assignments"))
    book.reload()
    return render(request, "staff/dates.html", {"form": form}, status=400 if form.errors else 200)
