"""A student's request to have one item looked at again, and its reply."""

from django.db.models import F, QuerySet
from django.utils import timezone

from grader.course import Lesson
from grader.errors import Overtaken, UserError
from grader.gradebook import adjustments, grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.grade_table import GradeTable, grades_of
from grader.gradebook.mark_details import details_of
from grader.gradebook.rules.marks import Mark
from grader.gradebook.rules.records import Decision
from grader.gradebook.typed_values import checked_text

MAX_REQUESTS = 3  # by one student for one item


def items_of(mark: Mark) -> dict[str, float]:
    """Return what a request may be about, with what each has earned: the functions, and the marked answers."""
    answers = {each.question.id: each.score for each in mark.answers if each.score is not None}
    return mark.result.marks_by_function() | answers


def request_regrade(book: Gradebook, student: int, lesson: Lesson, item: str, text: str) -> models.RegradeRequest:
    """Record a request about a released mark. It changes no mark, and holds no upload back."""
    said = checked_text(text, "reason")
    with book.writing():
        if not book.assignments[lesson.id].released:
            raise UserError("You can ask only about a mark that has been released.")
        details = details_of(GradeTable(book, [lesson], students=[student], released=True))
        mark = details.marks[lesson.id]
        earned, earlier = items_of(mark), [each for each in details.requests[lesson.id] if each.item == item]
        if item not in earned:
            raise UserError(f"{lesson.id} has no marked item {item!r}. It has: {', '.join(earned) or 'none'}.")
        if any(each.reply is None for each in earlier):
            raise UserError(f"You have asked about {item} already, and that still waits for its answer.")
        if len(earlier) >= MAX_REQUESTS:
            raise UserError(f"You have asked about {item} {MAX_REQUESTS} times. Speak to your instructor.")
        answer = mark.answered.get(item)
        attempt = answer.counted.attempt if answer else mark.counted.chosen.hand_in.attempt if mark.counted else None
        request = models.RegradeRequest.objects.create(
            enrolment_id=student,
            assignment=book.assignments[lesson.id],
            attempt_id=attempt,
            item=item,
            score=earned[item],
            text=said,
        )
        grade_cache.refresh(book, [student], [lesson.id])  # Their feedback has changed.
    return request


def requests(book: Gradebook) -> QuerySet[models.RegradeRequest]:
    """Select the present students' requests: those that wait first, and the oldest of them first."""
    statuses = models.Enrolment.ACTIVE, models.Enrolment.JOINED
    rows = models.RegradeRequest.objects.filter(enrolment__klass=book.id, enrolment__status__in=statuses)
    return rows.select_related("enrolment", "assignment").order_by(F("replied").desc(nulls_first=True), "id")


def answer_request(book: Gradebook, number: int, text: str, author: str, points: float = 0) -> list[str]:
    """Reply to a request, and return what staff should know about its points.

    They go to that function of the disputed attempt, up to what it lost. A written answer is marked again instead.
    """
    reply = checked_text(text, "answer")
    with book.writing():
        if not (request := requests(book).filter(id=number).first()):
            raise UserError("This class has no such request.")
        if request.reply is not None:
            raise Overtaken(f"{request.replied_by or 'Someone'} has answered this since you saw it.")
        request.reply, request.replied_by, request.replied = reply, author, timezone.now()
        request.save()
        student, lesson = request.enrolment.student_number, request.assignment.lesson
        if not points:
            grade_cache.refresh(book, [student], [lesson])
            return []
        before = marks_now(book, student, lesson)
        points = min(points, _lost(book, request) or points)
        decision = Decision(
            "points", "a regrade request", author, points=points, key=request.item, attempt=request.attempt_id
        )
        adjustments.record(book, student, decision, [lesson])
        return [movement(book, student, lesson, before, "that function lost nothing")]


def movement(book: Gradebook, student: int, lesson: str, before: list[str], other_cause: str) -> str:
    """Say how a student's mark has moved since `marks_now` gave `before`, or why it has not."""
    (old, old_seen), (new, seen) = before, marks_now(book, student, lesson)
    said = [f"Their mark for {lesson}: {old or 'none'} → {new or 'none'}."] if new != old else []
    if seen != old_seen and (old_seen, seen) != (old, new):
        said.append(f"The released mark that they see: {old_seen or 'none'} → {seen or 'none'}.")
        said += ["Their newer hand-in keeps its own mark."] if new == old else []
    elif said and seen == old_seen and book.assignments[lesson].released:
        said.append("The released mark that they see did not move, since it rests on an earlier hand-in.")
    if said:
        return " ".join(said)
    cell = grades_of(book, student, [book.lessons[lesson]]).cells[lesson]
    if cell.overridden or cell.excused:
        return (
            f"Their mark did not move, because it is {'excused' if cell.excused else 'set by hand'}. Undo that first."
        )
    return f"Their mark did not move: it rests on another attempt, or {other_cause}."


def _lost(book: Gradebook, request: models.RegradeRequest) -> float:
    """Return what the disputed function lost in the disputed attempt."""
    lesson = book.lessons[request.assignment.lesson]
    counted = (
        details_of(GradeTable(book, [lesson], students=[request.enrolment.student_number])).marks[lesson.id].counted
    )
    disputed = (x.result for x in (counted.candidates if counted else ()) if x.hand_in.attempt == request.attempt_id)
    checks = [check for result in disputed if result for check in result.checks_of(request.item)]
    return round(sum(each.max_score - each.score for each in checks), 2)


def marks_now(book: Gradebook, student: int, lesson: str) -> list[str]:
    """Return a mark as staff see it, and as the student does."""
    return [
        grades_of(book, student, [book.lessons[lesson]], released).cells[lesson].shown for released in (False, True)
    ]
