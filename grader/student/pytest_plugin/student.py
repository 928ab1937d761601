"""What the `student` fixture gives: one person's work, graded once and reported claim by claim."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from grader.course import Course, Lesson
from grader.course.layout import nearest_root
from grader.errors import UserError
from grader.feedback.devices import device_line
from grader.feedback.failure import describe_failure, printable
from grader.judging.calls import call_of
from grader.judging.grading import Grading
from grader.results import CheckResult, LessonResult


class CheckFailed(Exception):
    pass


class Student:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._submission: Path | None = config.getoption("--submission")
        self._open = ExitStack()
        self._gradings: dict[Path, Grading] = {}  # by folder of checks
        self._results: dict[Path, tuple[Lesson, LessonResult]] = {}  # by file of checks
        self._shown: set[tuple[Path, tuple[str, ...]]] = set()
        self._gpu: str | None = None

    def close(self) -> None:
        self._open.close()

    def satisfies(self, item: pytest.Item, function: str, claim: str) -> None:
        __tracebackhide__ = True
        lesson, result = self._result(item.path)
        if result.left_out and any(other.path != item.path for other in item.session.items):
            item.user_properties.append(("attnlab", f"skip  {lesson.id}  is optional, and you have not begun it."))
            pytest.skip("optional, and not begun")
        checks = result.checks_of(function)
        item.user_properties += [("attnlab", printable(f"note  {lesson.id}  {note}")) for note in result.notes]
        if not checks:
            self._fail_once(item, (), f"FAIL  {lesson.id}  {' '.join(result.notes)}")
        if not (check := next((check for check in checks if check.id == claim), None)):
            pytest.skip("earns no points")
        if claim == "device" and check.status in ("passed", "failed"):
            item.user_properties.append(("attnlab", device_line({self._gpu})))
        if check.status == "passed":
            return
        if check.status == "blocked":  # Chosen on its own, it must fail with what blocks it.
            check = next(other for other in checks if other.status == "failed")
        grading = self._gradings[item.path.parent]
        if self._config.getoption("usepdb") and not self._submission:
            _reraise(grading, lesson, check)
        file = os.path.relpath(grading.work.folder / lesson.file) if not self._submission else lesson.file
        self._fail_once(item, check.story, describe_failure(lesson.id, file, check))

    def _fail_once(self, item: pytest.Item, reason: tuple[str, ...], text: str) -> None:
        __tracebackhide__ = True
        if (item.path, reason) in self._shown:
            pytest.skip("waits for the failure above")
        self._shown.add((item.path, reason))
        raise CheckFailed(text)

    def _result(self, checks: Path) -> tuple[Lesson, LessonResult]:
        if checks not in self._results:
            course = Course.load(nearest_root(checks) or checks.parent)
            files = {
                path.resolve(): each
                for each in course.lessons
                for path in (course.public_checks(each), course.hidden_checks(each))
            }
            if checks.resolve() not in files:
                raise UserError(f"{checks.name} belongs to no lesson in course.toml.")
            lesson = files[checks.resolve()]
            if checks.parent not in self._gradings:
                self._gradings[checks.parent] = self._grading(course, checks.resolve() != course.public_checks(lesson))
            self._results[checks] = lesson, self._gradings[checks.parent].result(lesson)
        return self._results[checks]

    def _grading(self, course: Course, hidden: bool) -> Grading:
        if self._submission is None:
            from grader.student.selfcheck import SelfCheck  # Imports PyTorch.

            return SelfCheck(course, hidden).grading()
        if not course.solutions.is_dir():
            pytest.exit("--submission needs the instructors' edition.", pytest.ExitCode.USAGE_ERROR)
        from grader.intake.downloads import read_folder
        from grader.judging.judge import Judge, Settings

        option = self._config.getoption
        try:
            if not self._submission.is_dir():
                raise UserError(f"--submission should be a student's folder, and {self._submission} is not a folder.")
            settings = Settings(
                course, option("--attnlab-device"), option("--trust-submissions"), (self._submission,), hidden
            )
            judge = self._open.enter_context(closing(Judge(settings)))
        except UserError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        self._gpu = judge.gpu
        return self._open.enter_context(judge.grading(read_folder(self._submission, course)))


def _reraise(grading: Grading, lesson: Lesson, check: CheckResult) -> None:
    """Makes the failing call again, so that --pdb opens where the student's code raised."""
    from grader.runtime.local import LocalRunner

    card = grading.diagnosis(lesson, check.function).card
    verdict = card.failed.get(check.id) if card else None
    if card and verdict and verdict.outcome.raised and isinstance(grading.runner, LocalRunner):
        grading.runner.load(grading.work.load_request(lesson))
        grading.runner.run_unguarded(call_of(card.subject, verdict.case))
