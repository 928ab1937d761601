"""Turns an uploaded notebook or zip into the editor's files. It parses students' files, so it runs in a worker."""

from contextlib import suppress

from grader.course import Course, Lesson
from grader.course.files import Files, within
from grader.course.packing import archived
from grader.course.projects import starter_files
from grader.course.starters import answer_sheet_of
from grader.course.text import decode
from grader.gradebook.course_versions import CourseAsSet
from grader.server.editable import editable
from grader.server.notebook_drafts import notebook_of
from grader.source.choosing import read_work
from grader.source.files import File, OverLimit, Unreadable, from_texts, unpacked
from grader.source.notebooks import read_cells
from grader.source.written import is_in_its_place, written_answers


def editor_files(files: list[File], spec: CourseAsSet, lesson_id: str) -> dict[str, str]:
    """Return the lesson's own files and their helpers, by name. Those that hold no work are left out."""
    course = spec.course()
    lesson, submission = course.lesson(lesson_id), read_work("", files, course)
    found = {}
    if (handed := submission.about(lesson.id)).begun and lesson.is_project:
        found = editable(within(lesson.stem, starter_files(course, lesson) | handed.files))
    elif handed.begun:
        others = {each.module for each in course.lessons if not each.is_script}
        found = archived({x: text for x, text in submission.sources.items() if x not in others and "/" not in x})
        found |= _notebook(files, course, lesson) if lesson.is_notebook else {}
    answers = {id: text for id, text in written_answers(files, lesson, course).items() if is_in_its_place(text)}
    if answers and not lesson.is_notebook:
        found[course.answer_sheet(lesson).name] = answer_sheet_of(lesson, answers)
    return found


def own_files(files: list[File], spec: CourseAsSet, lesson_id: str) -> Files:
    """Return all of a project's files that differ from the starter's, named as the editor names them."""
    course = spec.course()
    return within(course.lesson(lesson_id).stem, read_work("", files, course).about(lesson_id).files)


def notebook_draft(text: str, spec: CourseAsSet, lesson_id: str) -> str | None:
    """Return a notebook that a student opens as the editor keeps it, or None if it cannot be read."""
    course = spec.course()
    lesson = course.lesson(lesson_id)
    return _notebook(from_texts({lesson.file: text}), course, lesson).get(lesson.file)


def _notebook(files: list[File], course: Course, lesson: Lesson) -> dict[str, str]:
    """Of several notebooks, only one with the lesson's very name is surely the one."""
    with suppress(Unreadable, OverLimit):
        notebooks = [each for each in unpacked(files)[0] if each.path.suffix.casefold() == ".ipynb"]
        if len(fitting := [each for each in notebooks if each.path.name == lesson.file] or notebooks) == 1:
            cells = read_cells(fitting[0].path, decode(fitting[0].read()))
            return {lesson.file: notebook_of(course.reference(lesson), cells)}
    return {}
