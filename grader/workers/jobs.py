"""What a worker does, on this machine or in a cluster: it keeps one judge, and so one warm template."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from grader.course import Lesson
from grader.errors import GraderFault
from grader.judging.judge import Judge, Settings
from grader.results import StudentResult
from grader.source.records import Submission

Job = tuple[Submission, Sequence[Lesson]]
_judges: dict[int, tuple[Settings, Judge]] = {}  # by thread


@dataclass(frozen=True)
class Graded:
    result: StudentResult
    gpu: str | None = None  # the real GPU's name
    complete: bool = True  # False if the grader itself failed


class NoJudge(GraderFault):
    """No submission is to blame, so there is no point in going on to the next."""


class CallFailed(GraderFault):
    """A function raised an exception or met a limit, so calling it again would not help."""


class Workforce(Protocol):
    @property
    def has_room(self) -> bool: ...

    def submit(self, ticket: int, job: Job) -> None: ...

    def finished(self) -> list[tuple[int, Graded | BaseException]]:
        """Waits a while, and gives the jobs that have ended."""

    def close(self) -> None: ...


def grade_job(settings: Settings, job: Job) -> Graded:
    try:
        judge = warm_judge(settings)
        return Graded(judge.grade(*job), judge.gpu)
    except BaseException:
        close_judge()
        raise


def warm_judge(settings: Settings) -> Judge:
    thread = threading.get_ident()
    if thread in _judges and _judges[thread][0] != settings:
        close_judge()
    if thread not in _judges:
        try:
            _judges[thread] = settings, Judge(settings)
        except GraderFault as error:
            raise NoJudge(f"Grading cannot start: {error}.") from error
    return _judges[thread][1]


def close_every_judge() -> None:
    while _judges:
        _judges.popitem()[1][1].close()


def close_judge() -> None:
    if held := _judges.pop(threading.get_ident(), None):
        held[1].close()
