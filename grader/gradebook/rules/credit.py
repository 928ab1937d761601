"""Points that staff give back for code: for a named mistake, or for one function of one attempt."""

from collections import defaultdict
from collections.abc import Sequence

from grader.course.manifest import TESTS
from grader.gradebook.rules.records import Decision, MistakeRuling
from grader.results import LessonResult


def rulings_on(result: LessonResult, rulings: Sequence[MistakeRuling]) -> list[MistakeRuling]:
    """Return the rulings on the mistakes in a result. One for a mistake's exact message comes before a general one."""
    if not rulings:
        return []
    known = {(each.function, each.mistake, each.message): each for each in rulings}
    found = (
        known.get((each.function, each.id, each.message)) or known.get((each.function, each.id, ""))
        for each in result.mistakes
    )
    return list(dict.fromkeys(each for each in found if each and (each.comment or each.credit)))


def credit_for(
    result: LessonResult, attempt: int, rulings: Sequence[MistakeRuling], decisions: Sequence[Decision]
) -> float:
    """Add up what staff gave back for an attempt. No function gets more than it lost."""
    given: dict[str, float] = defaultdict(float)
    for ruling in rulings_on(result, rulings):
        if result.checks_of(ruling.function):
            given[ruling.function] += ruling.credit
        else:  # Plain tests found it, and their points belong to no function.
            failed = (each for each in result.checks_of(TESTS) if ruling.mistake in (x.id for x in each.causes))
            given[TESTS] += min(ruling.credit, sum(each.max_score - each.score for each in failed))
    for decision in decisions:
        if decision.kind == "points" and decision.attempt == attempt:
            given[decision.key] += decision.points or 0.0
    return round(sum(min(points, points_lost(result, function)) for function, points in given.items()), 2)


def points_lost(result: LessonResult, function: str) -> float:
    return sum(check.max_score - check.score for check in result.checks_of(function))
