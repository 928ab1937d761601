"""What a forked worker can be asked to do, and the warm judge that it inherits to do it with."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import NoReturn

from grader.course import Lesson
from grader.course.files import paths_under
from grader.course.owners import Owners
from grader.course.text import read_text
from grader.judging.judge import Judge, Settings
from grader.results import LessonResult
from grader.source.choosing import read_work
from grader.source.files import from_texts
from grader.source.handed_out import handed_out
from grader.source.imports import with_imports
from grader.source.records import Submission
from grader.workers.cells import CellRun, Given, start_child
from grader.workers.jobs import Graded, Job


class WarmJudge(Judge):
    """It has graded the reference, so that every fork of it has the checks and their answers at hand."""

    def __init__(self, settings: Settings, takes_hand_ins: bool) -> None:
        course = settings.course
        self.owners = Owners(course)
        self.lab_data = paths_under(course.lesson_folder, "data/**/*")
        self.last_withheld: frozenset[str] = frozenset()  # The next task most likely has the same lessons open.
        super().__init__(settings)
        lessons = [lesson for lesson in course.lessons if course.reference(lesson).is_file() and not lesson.is_notebook]
        reference = Submission("", {lesson.module: read_text(course.reference(lesson)) for lesson in lessons})
        try:
            handed_out(course)  # Reading any student's files needs this.
            for lesson in lessons:
                self.check(reference, lesson)
            for lesson in (each for each in course.lessons if each.is_project):
                self.public.tests.reference(lesson)
                if takes_hand_ins and self.suite.tests.reference(lesson) and (audit := self.suite.tests.audit(lesson)):
                    audit.covered()
            if takes_hand_ins:
                self.grade(reference, lessons)
            for suite in (self.public, self.suite) if takes_hand_ins else (self.public,):
                for lesson in lessons:  # This reads the catalogue, which only a wrong answer would.
                    for subject in suite.subjects(lesson.id).values():
                        suite.behaviours.candidates(lesson, subject)
            self.rest()
        except BaseException:
            self.close()
            raise

    def withhold(self, open_lessons: Collection[str]) -> frozenset[str]:
        """Return the names of the provided files that belong only to unopened lessons."""
        others = self.owners.only_for_others(open_lessons)
        self.last_withheld = frozenset(name for name in self.sandbox.provided.names if f"exercises/{name}" in others)
        return self.last_withheld


@dataclass(frozen=True)
class Check:
    student: str
    files: dict[str, str]
    saved: dict[str, str]
    lesson: Lesson
    open_lessons: frozenset[str]

    def do(self, judge: WarmJudge) -> LessonResult:
        course = judge.suite.course
        is_script = self.lesson.is_script  # A notebook's imports are followed only once its cells have been read.
        files = from_texts(with_imports(self.files, self.saved, course) if is_script else self.saved | self.files)
        return judge.check(read_work(self.student, files, course), self.lesson, judge.withhold(self.open_lessons))


@dataclass(frozen=True)
class CheckRead:
    """The same as `Check`, for files that have been read already."""

    submission: Submission
    lesson: Lesson
    open_lessons: frozenset[str]

    def do(self, judge: WarmJudge) -> LessonResult:
        return judge.check(self.submission, self.lesson, judge.withhold(self.open_lessons))


@dataclass(frozen=True)
class Interpret:
    """Be one student's live interpreter. The worker takes no other task afterwards."""

    lesson: Lesson
    open_lessons: frozenset[str]
    models: str

    def serve(self, judge: WarmJudge, owner: Connection) -> NoReturn:
        """Send the child's process id, and then answer each `Cell` with any number of `Shown` and one `Ended`.

        Nobody watches the child between cells, so the owner must suspend it for that time.
        """
        others = judge.owners.only_for_others(self.open_lessons)
        data = {name: path for name, path in judge.lab_data.items() if f"lessons/{name}" not in others}
        given = Given(self.open_lessons, data, judge.withhold(self.open_lessons), self.models)
        judge.sandbox.close_ready_child()
        with closing(start_child(judge, self.lesson, given)) as child:
            owner.send(child.pid)
            while True:
                with child.watchdog.resting():
                    cell = owner.recv()
                owner.send(CellRun(judge, self.lesson, given, cell, owner.send).run(child))
                judge.rest()


@dataclass(frozen=True)
class HandIn:
    job: Job

    def do(self, judge: WarmJudge) -> Graded:
        return Graded(judge.grade(*self.job), judge.gpu)


@dataclass(frozen=True)
class Call:
    function: Callable[..., object]
    arguments: tuple[object, ...]
    seconds: float

    def do(self, judge: WarmJudge) -> object:
        from grader.workers.limited import call_within_limits  # It needs Linux, and this module must import anywhere.

        return call_within_limits(partial(self.function, *self.arguments), self.seconds)


@dataclass(frozen=True)
class RunMistakes:
    lesson: Lesson

    def do(self, judge: WarmJudge) -> None:
        judge.public.record_behaviours(self.lesson)


Task = Check | CheckRead | HandIn | Call | RunMistakes
