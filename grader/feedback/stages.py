"""A self-check leads through a function one stage at a time, so that no edge case is heard of before the idea works."""

from dataclasses import dataclass
from typing import get_args

from grader.results import CheckResult, LessonResult, Stage


@dataclass(frozen=True)
class Progress:
    done: list[Stage]
    now: Stage | None  # None if all passes, or if the checks have no stages
    later: list[Stage]
    checks: list[CheckResult]  # of the stage that is being worked on

    @property
    def tally(self) -> str:
        return f"{sum(check.status == 'passed' for check in self.checks)} of {len(self.checks)}"

    @property
    def failures(self) -> list[CheckResult]:
        """One for each story."""
        return LessonResult("graded", 0, 0, checks=self.checks).distinct_failures()


def progress_of(checks: list[CheckResult]) -> Progress:
    """Of one function. A blocked check waits on a failed one, so only a failure can set the stage."""
    stages = {stage: own for stage in get_args(Stage) if (own := [each for each in checks if each.stage == stage])}
    now = next((stage for stage, own in stages.items() if any(each.status == "failed" for each in own)), None)
    if now is None:
        return Progress([], None, [], checks)
    order = list(stages)
    done = [stage for stage in order[: order.index(now)] if all(each.status == "passed" for each in stages[stage])]
    return Progress(done, now, [stage for stage in order if stage not in (*done, now)], stages[now])
