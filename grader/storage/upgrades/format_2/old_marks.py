"""Works out marks by format 2's rules for lateness, and holds each released mark that today's rules would move."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.facts import Facts
from grader.gradebook.rules.marks import LessonRules, Mark, StudentFacts, mark_of
from grader.gradebook.rules.policy import DAY_SECONDS, Policy
from grader.results import as_mark

_CAUSE = "the upgrade changed the rules"
_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)  # as a due date, so that only an extension says when the work is due


@dataclass(frozen=True)
class _OldPolicy(Policy):
    """Format 2's rules. Its `due` is as it was written, so a date from the browser has a fixed offset."""

    def days_after(self, time: datetime, days: float) -> datetime:
        return self.in_zone(time + timedelta(days=days))

    def days_late(self, deadline: datetime, time: datetime) -> int:
        return math.ceil((time.timestamp() - deadline.timestamp()) / DAY_SECONDS)

    def late_attempt_counts(self, raw_gain: float, final_gain: float, time_is_unknown: bool) -> bool:
        return raw_gain > 0 or (final_gain > 0 and not time_is_unknown)


def old_rules(book: Gradebook, rules: LessonRules) -> LessonRules:
    """Return a lesson's rules as format 2 had them."""
    manifest, policy = book.written.manifest, rules.policy
    due = book.assignments[rules.lesson.id].due or manifest.due_date(rules.lesson)
    if due and not due.tzinfo:
        due = policy.in_zone(due)
    return replace(rules, policy=_OldPolicy(policy.zone, due=due, late=manifest.late, counts_best=policy.counts_best))


def old_mark_of(rules: LessonRules, facts: StudentFacts) -> Mark:
    """Work out a mark under `old_rules`, by which an extension to a date made even an undated lesson due."""
    if rules.policy.due is None and rules.policy.deadline(facts.decisions):
        rules = replace(rules, policy=replace(rules.policy, due=_UNDATED))
    return mark_of(rules, facts)


def hold_released_marks(
    book: Gradebook, counted_then: Callable[[StudentFacts], StudentFacts] | None
) -> list[models.Change]:
    """Keep students seeing the marks that they saw, and return the marks that have moved for staff."""
    moves, held = [], set()
    for batch in batches(grade_cache.holders_of_grades(book)):
        facts = Facts(book, batch, book.lessons)
        rules = {id: old_rules(book, each) for id, each in facts.rules.items()}
        grades = models.Grade.objects.filter(enrolment__in=batch, pending=False, excused=False, overridden=False)
        rows = grades.exclude(submission=None).values_list("enrolment", "assignment", "released", "score", "submission")
        for student, assignment, is_released, score, submission in sorted(rows):
            lesson = book.lesson_ids[assignment]
            own = facts.about(student, lesson)
            own = counted_then(own) if counted_then else own
            then = old_mark_of(rules[lesson], own.released() if is_released else own)
            if then.is_pending or then.result.score == score:
                continue
            if is_released:
                grade_cache.hold(submission, then.result.score, score)
                held.add(student)
            elif not book.lessons[lesson].dropped:
                what = f"{lesson} {as_mark(then.result.score)} → {as_mark(score)}"
                moves.append(models.Change(klass_id=book.id, enrolment_id=student, what=what, cause=_CAUSE))
    grade_cache.refresh(book, held)
    return moves
