"""Cuts a course down to the lessons that are handed out so far."""

from collections.abc import Collection

from grader.course import Course, Lesson
from grader.course.imported_words import imported_words
from grader.course.lessons import reusable_lessons
from grader.course.text import read_text
from grader.publish.workbooks import borrowed_lessons


def with_what_they_need(course: Course, ids: Collection[str]) -> Course:
    """A lesson may build on another: in its labs, its reference or its advice."""
    chosen = [lesson for lesson in course.lessons if lesson.id in ids]
    for lesson in chosen:
        imported = imported_words(_text_of(course, lesson))
        needed = [each for each in course.lessons if each.module in imported]
        needed += [*borrowed_lessons(course, lesson), *reusable_lessons(course, lesson)]
        chosen += {each.id: each for each in needed if each not in chosen}.values()
    lessons = [lesson for lesson in course.lessons if lesson in chosen]
    return Course(course.root, course.manifest.model_copy(update={"lessons": lessons}))


def _text_of(course: Course, lesson: Lesson) -> str:
    places = course.lesson_text, course.reference, course.public_checks
    return "\n".join(read_text(path) for place in places if (path := place(lesson)).is_file())
