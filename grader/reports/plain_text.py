"""A student's feedback as plain text, for where a page cannot go."""

from collections.abc import Iterator

from grader.reports.feedback import Part, failure_as_text
from grader.reports.student_view import LessonView, StudentView
from grader.results import as_mark


def as_text(view: StudentView, brief: bool = False) -> str:
    """`brief` leaves out the failing calls."""
    total = []
    if view.score is not None and len(view.lessons) > 1:
        total.append(f"Total: {as_mark(view.score)} / {as_mark(view.max_score)}")
    lessons = ("\n".join(_lesson(each, brief)) for each in view.lessons)
    return "\n\n".join([*total, *view.remarks, *lessons])


def _lesson(lesson: LessonView, brief: bool) -> Iterator[str]:
    unmarked = "excused" if lesson.shown == "EX" else lesson.shown or "no mark yet"
    mark = unmarked if lesson.score is None else f"{lesson.shown} / {as_mark(lesson.max_score)}"
    yield f"{lesson.heading}: {mark}"
    yield from lesson.remarks
    for part in lesson.parts:
        yield from _part(lesson.id, part, brief)
    yield from (f"From staff, on {each.about}: {each.text}" for each in lesson.comments)
    for listing in lesson.files.values():
        yield from (f"From staff, on {listing.lines[line - 1].strip()}: {text}" for line, text in listing.comments)
    for answer in lesson.answers:
        earned = "awaits marking" if answer.score is None else f"{as_mark(answer.score)} / {as_mark(answer.max_score)}"
        yield f"Written answer {answer.id}: {earned}"
        yield from (f"{text} ({points:+g})" for text, points in answer.items)
        yield from filter(None, [answer.note, answer.comment])
    yield from (f"Regrade of {each.item}: {each.reply or 'not answered yet.'}" for each in lesson.requests)


def _part(lesson_id: str, part: Part, brief: bool) -> Iterator[str]:
    mark = f"{part.name}: {as_mark(part.score)} / {as_mark(part.max_score)}"
    yield mark if part.attempted else f"{mark}, not attempted"
    for failure in part.failures:
        if not brief:
            yield failure_as_text(lesson_id, part.name, failure)
        elif failure.causes:
            yield from (f"{cause.message} Next: {cause.next}" for cause in failure.causes)
        else:
            yield f"This does not hold yet: {failure.title}."
