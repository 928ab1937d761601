"""Marks a submission for `nbgrader autograde`, in attnlab's sandbox, and writes the marks into nbgrader's database."""

import atexit
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.api import Gradebook

from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.errors import UserError
from grader.judging.digests import lesson_digests
from grader.judging.judge import Settings
from grader.platforms.nbgrader.autograded import autograded_notebook
from grader.platforms.parts import marks_by_part
from grader.publish.notebooks.cells import markdown, notebook_file
from grader.results import LessonResult
from grader.source.choosing import read_work
from grader.source.files import File, list_folder
from grader.source.written import written_answers
from grader.workers.local import LocalWorkers

_warm: dict[tuple[object, ...], LocalWorkers] = {}  # at most one, for the course as it was last used


def mark_notebook(course_folder: Path, converter: Any, about: dict[str, str]) -> Any:
    """Returns the notebook that the formgrader and feedback show. A failure of ours is raised, and gives no mark."""
    course, student, assignment = Course.load(course_folder), about["student"], about["assignment"]
    folders = converter.coursedir
    submitted = Path(folders.format_path(folders.submitted_directory, student, assignment))
    files = list(list_folder(submitted))
    with Gradebook(about["db_url"]) as book:
        pages = {page.name: page for page in book.find_submission(assignment, student).notebooks}
        names = [about["notebook"]]
        if Path(converter.notebooks[0]).stem == about["notebook"]:
            # nbgrader has just given 0 to each notebook that it did not find, which may only have been renamed.
            names += [name for name in pages if not (submitted / f"{name}.ipynb").exists()]
        dropped = {lesson.stem: lesson for lesson in course.lessons if lesson.dropped and lesson.stem in pages}
        for name in dropped:
            _withdraw(pages[name], converter.log)
        names = [name for name in names if name not in dropped]
        for name in names:
            _clear(pages[name])
        book.db.commit()
        lessons = [_lesson_of(course, pages[name]) for name in names]
        results = _grade(course, student, files, lessons) if lessons else {}
        for lesson in lessons:
            result = results[lesson.id]
            _save(pages[lesson.stem], lesson, result, written_answers(files, lesson, course))
            record = course_folder.with_name(f"{assignment}.flags") / student / f"{lesson.stem}.txt"
            record.unlink(missing_ok=True)
            if result.flags:  # Not in the notebook, which becomes the student's feedback.
                write_file(record, "".join(f"{flag}\n" for flag in result.flags).encode())
                converter.log.warning("%s needs a manual grade for %s: %s", student, lesson.id, " ".join(result.flags))
        book.db.commit()
        if about["notebook"] in dropped:
            note = markdown(f"{dropped[about['notebook']].id} was dropped from the course, so it is not marked.")
            return nbformat.reads(notebook_file([note]).decode(), 4)
        handed_in = next((file for file in files if str(file.path) == f"{names[0]}.ipynb"), None)
        return autograded_notebook(handed_in, pages[names[0]].notebook, lessons[0], results[lessons[0].id])


def _lesson_of(course: Course, page: Any) -> Lesson:
    theirs = {grade.name: grade.max_score for grade in page.grades if grade.max_score}
    for lesson in course.lessons:
        if (lesson.stem, lesson.parts | {each.id: each.points for each in lesson.asked}) == (page.name, theirs):
            return lesson
    raise UserError(
        f"The points of nbgrader's notebook {page.name} are not those of a lesson in {course.root}. "
        "Run attnlab export nbgrader, and then nbgrader generate_assignment --force."
    )


def _withdraw(page: Any, log: Any) -> None:
    """Make a dropped lesson's notebook worth 0. nbgrader will not remove a notebook once it has graded any work."""
    notebook = page.notebook
    cells = [cell for cell in (*notebook.grade_cells, *notebook.task_cells) if cell.max_score]
    for cell in cells:
        cell.max_score = 0
    # The maximum is the whole class's, so everyone's scores must go at the moment that it does.
    for each in notebook.submissions if cells else [page]:
        each.late_submission_penalty = None
        for grade in each.grades:
            grade.auto_score, grade.needs_manual_grade = 0, False
        if any(grade.manual_score or grade.extra_credit for grade in each.grades):
            log.warning(
                "%s is dropped, but the points that %s was given by hand still count. Clear them in the formgrader.",
                notebook.name,
                each.student.id,
            )


def _clear(page: Any) -> None:
    for grade in page.grades:
        grade.auto_score, grade.needs_manual_grade = None, True


def _save(page: Any, lesson: Lesson, result: LessonResult, answers: dict[str, str]) -> None:
    """Flagged work keeps what it earned, has no score for the rest, and waits for a person."""
    marks, questions = marks_by_part(lesson, result), {question.id for question in lesson.asked}
    for grade in page.grades:
        mark = marks.get(grade.name, 0.0)
        waits = grade.name in questions or (bool(result.flags) and grade.max_score > 0)
        grade.auto_score = None if waits and not mark else mark
        grade.needs_manual_grade = waits or grade.manual_score is not None
    for comment in page.comments:
        if comment.name in questions:
            comment.auto_comment = None if comment.name in answers else "No response."
    page.flagged = page.flagged or bool(result.flags)


def _grade(course: Course, student: str, files: list[File], lessons: Sequence[Lesson]) -> dict[str, LessonResult]:
    version = course.root, course.manifest.model_dump_json(), *lesson_digests(course).values()
    if version not in _warm:
        _close()
        _warm[version] = LocalWorkers(Settings(course), 1)
    _warm[version].submit(0, (read_work(student, files, course), lessons))
    ((_, graded),) = _warm[version].finished()
    if isinstance(graded, BaseException):
        raise graded
    return graded.result.lessons


@atexit.register
def _close() -> None:
    while _warm:
        _warm.popitem()[1].close()
