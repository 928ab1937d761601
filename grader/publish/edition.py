"""The student edition: a list of what goes in, and nothing else."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import closing
from importlib import metadata
from pathlib import Path

import platformdirs

from grader.course import Course, Lesson
from grader.course.files import Files, files_under, within, write_file
from grader.course.layout import MANIFEST
from grader.course.lessons import read_lesson
from grader.course.projects import handout_of, starter_files
from grader.course.provided import provided_files
from grader.course.starters import answer_sheet_of, starter_of
from grader.diagnosis.catalogue import Catalogue
from grader.errors import UserError
from grader.judging.digests import checks_digest
from grader.judging.judge import Judge, Settings
from grader.publish.lab_cells import lab_helpers
from grader.publish.notebooks.lessons import make_notebook
from grader.publish.students_manifest import students_manifest
from grader.publish.templating import templates
from grader.publish.tool import edition_requirements, name_in, students_tool
from grader.workers.local import default_jobs
from grader.workers.processes import run_each


class Edition:
    def __init__(self, course: Course, lessons: Sequence[Lesson], withheld: Collection[str] = ()) -> None:
        """`withheld` are shared files that only the lessons of later weeks use."""
        if not course.solutions.is_dir():
            raise UserError(f"{course.root} has no solutions folder, so it is not the instructors' edition.")
        self._course = course
        self._lessons = lessons
        self._withheld = withheld
        self._mistakes = _recorded_mistakes(course, lessons)

    def for_notebooks(self, lessons: Sequence[Lesson]) -> Files:
        """What a notebook needs to check and draw these lessons."""
        course = self._course

        def name(path: Path) -> str:
            return path.relative_to(course.root).as_posix()

        files = students_tool() | files_under(course.root, "lessons/figures/*", "lessons/data/**/*")
        files[MANIFEST] = students_manifest(course)
        files |= {name(path): path.read_bytes() for path in provided_files(course).values()}
        # A deleted lesson's checks would fail under pytest, and so would those of a lesson that is not covered.
        checks = files_under(course.root, "exercises/checks/**/*").items()
        files |= {
            file: data for file, data in checks if not re.match(r"exercises/checks/(answers/|test_\w+\.py)", file)
        }
        for lesson in lessons:
            own = course.public_checks(lesson), course.recorded_answers(lesson), course.hints(lesson)
            text = course.lesson_text(lesson), *lab_helpers(course, read_lesson(course, lesson))
            files |= {name(path): path.read_bytes() for path in (*own, *text) if path.is_file()}
            if lesson.is_project:
                files |= within(name(course.recorded_starter(lesson)), starter_files(course, lesson))
            elif lesson.is_script:
                files[name(course.recorded_starter(lesson))] = starter_of(course, lesson).encode()
            if lesson.id in self._mistakes:
                files[name(course.recorded_mistakes(lesson))] = self._mistakes[lesson.id]
        return {file: data for file, data in files.items() if file not in self._withheld}

    def for_folder(self) -> Files:
        course = self._course
        files = self.for_notebooks(self._lessons)
        for lesson in self._lessons:
            if lesson.is_project:
                files |= within(f"exercises/{lesson.stem}", handout_of(course, lesson))
            else:
                files[f"exercises/{lesson.file}"] = starter_of(course, lesson).encode()
            if not lesson.is_notebook:
                files[course.notebook(lesson).relative_to(course.root).as_posix()] = make_notebook(course, lesson)
            if lesson.asked and not lesson.is_notebook:
                files[f"exercises/{course.answer_sheet(lesson).name}"] = answer_sheet_of(lesson).encode()
        requirements = edition_requirements(course, self._lessons)
        facts = {
            "course": course.manifest,
            "version": metadata.version("attnlab"),
            "requirements": json.dumps(requirements, indent=4),
            "uses_torch": "torch" in map(name_in, requirements),
            "has_self_check": any(
                lesson.is_project or course.public_checks(lesson).is_file() for lesson in self._lessons
            ),
            "hinted": [lesson for lesson in self._lessons if course.hints(lesson).is_file()],
        }
        for name in ("README.md", "pyproject.toml"):
            files[name] = templates.get_template(f"edition/{name}.jinja").render(facts).encode()
        return files


def _recorded_mistakes(course: Course, lessons: Sequence[Lesson]) -> dict[str, bytes]:
    """Recording runs the whole catalogue, so the results are kept in the user's cache."""
    catalogued = {entry.lesson.id for entry in Catalogue(course).mistakes}
    lessons = [lesson for lesson in lessons if lesson.id in catalogued]
    folder = platformdirs.user_cache_path("attnlab") / "mistakes"
    paths = {lesson.id: folder / checks_digest(course, lesson) for lesson in lessons}
    missing = [lesson for lesson in reversed(lessons) if not paths[lesson.id].is_file()]  # The last take longest.
    if missing:
        workers = min(default_jobs(), len(missing))
        for recorded in run_each(_record, [(course, missing[first::workers]) for first in range(workers)], workers):
            for lesson_id, data in recorded.items():
                write_file(paths[lesson_id], data)
    return {lesson_id: path.read_bytes() for lesson_id, path in paths.items()}


def _record(course: Course, lessons: Sequence[Lesson]) -> dict[str, bytes]:
    with closing(Judge(Settings(course, "cpu", trusted=True, hidden=False))) as judge:
        return {lesson.id: judge.suite.record_behaviours(lesson) for lesson in lessons}
