"""Picks out of a result what went wrong and what it cost, so that a class's mistakes can be counted with a query."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from grader.course.manifest import TESTS
from grader.gradebook.models import Finding
from grader.gradebook.rules.credit import points_lost
from grader.results import LessonResult

_Helper = tuple[str, str]  # a lesson, and a function in it


def findings_in(result: LessonResult, number: int) -> list[Finding]:
    """Return the rows for the stored result with this number."""
    costs: dict[tuple[str, str], float] = defaultdict(float)
    inherited: dict[_Helper, float] = defaultdict(float)
    for function, cause, helper, lost in _losses(result):
        if helper:
            inherited[helper] += lost
        else:
            costs[function, cause] += lost
    rows = []
    for each in result.mistakes:
        charged_to = each.function if result.checks_of(each.function) else TESTS
        rows.append((Finding.MISTAKE, each.function, each.id, each.message, costs.pop((charged_to, each.id), 0.0)))
    rows += [(Finding.THROUGH_HELPER, function, lesson, "", lost) for (lesson, function), lost in inherited.items()]
    # A mistake counts at the first claim that it breaks, in the function that has it and not in its callers.
    own = (check for check in result.distinct_failures() if not any(cause.helper for cause in check.causes))
    rows += [(Finding.CLAIM, check.function, check.id, check.title, 0.0) for check in own]
    return [
        Finding(result_id=number, kind=kind, function=function, name=name, message=message, cost=cost)
        for kind, function, name, message, cost in rows
    ]


def _losses(result: LessonResult) -> Iterator[tuple[str, str, _Helper | None, float]]:
    """Share a function's lost marks, the blocked claims' too, among its causes, as its failed claims weigh."""
    weights: dict[str, Counter[tuple[str, _Helper | None]]] = defaultdict(Counter)
    for check in result.checks:
        if check.status == "failed":
            named = [(cause.id, cause.helper) for cause in check.causes] or [("", None)]
            for cause in named:
                weights[check.function][cause] += round(1e6 * check.max_score / len(named)) or 1
    for function, causes in weights.items():
        lost = points_lost(result, function)
        for (id, helper), weight in causes.items():
            yield function, id, helper, lost * weight / causes.total()
