"""The trusted side of grading: it holds the checks and the answers, and never runs a student's code."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.course import Course, Lesson
from grader.course.layout import SHIPPED
from grader.errors import GraderFault, UserError
from grader.judging.examples import add_examples
from grader.judging.grading import Grading
from grader.judging.plain.hosts import Hosts
from grader.judging.readings import settle
from grader.judging.suite import Suite
from grader.results import LessonResult, StudentResult
from grader.sandbox import Sandbox, SandboxRunner
from grader.sandbox.connection import CannotStart
from grader.source.records import Submission
from grader.source.tampering import suspicions, tampering_flag
from grader.source.work import Work

DeviceChoice = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Settings:
    course: Course
    device: DeviceChoice = "auto"
    trusted: bool = False  # run submissions unconfined
    private: tuple[Path, ...] = ()  # what no submission may read, besides the course
    hidden: bool = True
    as_nobody: bool = False  # under root, run submissions as a throwaway user

    @property
    def secrets(self) -> list[Path]:
        roots = dict.fromkeys([self.course.root, SHIPPED])
        paths = [root / name for root in roots for name in ("solutions", "exercises", ".git")]
        paths += map(self.course.reference, self.course.lessons[:1])
        return [path.resolve() for path in (*paths, *self.private) if path.exists()]


class Judge:
    def __init__(self, settings: Settings) -> None:
        course = settings.course
        self.sandbox = Sandbox.of(course, settings.secrets, not settings.trusted, settings.as_nobody)
        self._trusted = SandboxRunner(self.sandbox)
        self._hosts = Hosts(course, self.sandbox)
        try:
            if not settings.trusted:
                self.sandbox.require_confinement()
            self.gpu = self._find_gpu(settings.device)
            if self.gpu and not settings.trusted:
                self.sandbox.require_confinement(cuda=True)
        except BaseException:
            self.close()
            raise
        self.suite = Suite(course, settings.hidden, self._trusted, hosts=self._hosts)
        self.public = Suite(course, False, self._trusted, recorded=False, hosts=self._hosts)

    def _find_gpu(self, device: DeviceChoice) -> str | None:
        if device == "cpu" or (device == "auto" and "torch" not in self.sandbox.libraries):
            return None
        try:
            with closing(self.sandbox.connect(cuda=True)) as child:
                return child.gpu
        except CannotStart as error:
            if device == "cuda":
                raise UserError(
                    f"--device cuda needs a CUDA GPU, and none can be used here ({error}).\n"
                    "With --device cpu the GPU is simulated, and the same marks can be earned."
                ) from error
            return None

    @contextmanager
    def grading(self, submission: Submission) -> Iterator[Grading]:
        with ExitStack() as children:
            runner = children.enter_context(closing(SandboxRunner(self.sandbox)))
            gpu = children.enter_context(closing(SandboxRunner(self.sandbox, cuda=True))) if self.gpu else None
            yield Grading(self.suite, Work.of(self.suite.course, submission), runner, gpu)

    def grade(self, submission: Submission, lessons: Sequence[Lesson]) -> StudentResult:
        results = self._results(submission, lessons)
        settled = {lesson.id: settle(results[lesson.id], submission, lesson, self._results) for lesson in lessons}
        return StudentResult.of(submission.id, settled)

    def _results(self, submission: Submission, lessons: Sequence[Lesson]) -> dict[str, LessonResult]:
        with self.grading(submission) as grading:
            results = {lesson.id: lesson_result(grading, submission, lesson) for lesson in lessons}
        if self.suite.hidden:
            # A child of its own, which has seen no hidden input and so cannot repeat one.
            with closing(SandboxRunner(self.sandbox)) as runner:
                for lesson in lessons:
                    add_examples(results[lesson.id], lesson, self.public, grading, runner)
        return results

    def check(self, submission: Submission, lesson: Lesson, withheld: frozenset[str] = frozenset()) -> LessonResult:
        """The self-check's verdict, from the sandbox. The code cannot read the provided files named in `withheld`."""
        with closing(SandboxRunner(self.sandbox, withheld=withheld)) as runner:
            result = Grading(self.public, Work.of(self.suite.course, submission), runner).result(lesson)
        handed = submission.about(lesson.id)
        # A flag, such as that a file is too large, may be the only reason why nothing was found.
        result.notes[:0] = handed.notes + handed.flags + handed.caveats
        return result

    def rest(self) -> None:
        """Ends every child, and with it every thread, so that this process can fork. They start again when needed."""
        self._hosts.close()
        self._trusted.close()

    def close(self) -> None:
        self._hosts.close()
        with suppress(GraderFault):
            self._trusted.close()
        self.sandbox.close()


def lesson_result(grading: Grading, submission: Submission, lesson: Lesson) -> LessonResult:
    result = grading.result(lesson)
    handed = submission.about(lesson.id)
    flags = list(handed.flags)
    if flags and result.status == "missing":
        result.notes = []
    result.notes[:0] = handed.notes
    # It is for staff, and no part of a check. A test cell takes the child's word on nothing but a ban.
    if lesson.module in submission.sources and grading.suite.hidden and (lesson.bans or not lesson.is_notebook):
        seen = (
            [] if lesson.is_project else [x for each in grading.work.reachable(lesson.module) for x in suspicions(each)]
        )
        flags += [tampering_flag(seen)] if seen else []
    for flag in flags:
        result.flag(flag)
    return result
