"""What the known mistakes do on a suite's cases: found by running them, or read from a recording.

A known mistake is nearly a solution, so the student edition has only the recording.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from grader.checks.cases import Case
from grader.checks.subject import Subject
from grader.checks.verdicts import Verdict
from grader.course import Course, Lesson
from grader.course.manifest import TESTS
from grader.diagnosis.catalogue import Cost, KnownMistake
from grader.diagnosis.matching import Mistakes, pairs_of_ideas
from grader.judging.compare import Key
from grader.judging.known_runs import KnownRuns
from grader.judging.plain.mistakes import Signature
from grader.judging.recordings import narrowed, packed, read_packed
from grader.protocol.messages import Outcome
from grader.results import Cause

KeyOf = Callable[[Lesson, Subject, Sequence[Case]], Key]  # It gives the right answers to some cases.


class Behaviours(Protocol):
    def candidates(self, lesson: Lesson, subject: Subject) -> list[KnownMistake]: ...

    def verdicts(
        self, lesson: Lesson, subject: Subject, mistakes: Mistakes, cases: Sequence[Case]
    ) -> dict[Case, Verdict]:
        """On as many of `cases` as are known, and perhaps on others."""


class RunBehaviours:
    """Runs a mistake only on the cases that are asked for."""

    def __init__(self, known_runs: KnownRuns, key_of: KeyOf) -> None:
        self._known_runs, self._key_of = known_runs, key_of
        self._seen: dict[tuple[Subject, Mistakes], dict[Case, Verdict] | None] = {}

    def candidates(self, lesson: Lesson, subject: Subject) -> list[KnownMistake]:
        return self._known_runs.catalogue.candidates(lesson, subject.name)

    def verdicts(
        self, lesson: Lesson, subject: Subject, mistakes: Mistakes, cases: Sequence[Case]
    ) -> dict[Case, Verdict]:
        seen = self._seen.setdefault((subject, mistakes), {})
        if seen is None or not (new := [case for case in cases if case not in seen]):
            return seen or {}
        key = self._key_of(lesson, subject, new)
        outcomes = self._known_runs.run(lesson, subject, key, mistakes, new)
        if len(outcomes) < len(new) or outcomes[-1].stop:
            self._seen[subject, mistakes] = None
            return {}
        seen |= {case: key[case].judge(outcome) for case, outcome in zip(new, outcomes, strict=True)}
        return seen


class _Recorded(Struct, array_like=True):
    """Of one function. Mistakes and cases go by their positions, and None stands for the right answer."""

    candidates: list[tuple[str, str, Cost, Cause | None]]
    outcomes: dict[tuple[int, ...], dict[int, Outcome | None]]
    signatures: list[Signature] = []  # in their place, of a lesson's plain tests


class RecordedBehaviours:
    def __init__(self, course: Course, key_of: KeyOf) -> None:
        self._course, self._key_of = course, key_of
        self._read = cache(lambda path: read_packed(path, dict[str, _Recorded]))
        self._candidates: dict[tuple[str, str], list[KnownMistake]] = {}

    def _recorded(self, lesson: Lesson, subject: Subject) -> _Recorded:
        recording: dict[str, _Recorded] = self._read(self._course.recorded_mistakes(lesson))
        return recording.get(subject.name) or _Recorded([], {})

    def candidates(self, lesson: Lesson, subject: Subject) -> list[KnownMistake]:
        recorded = self._recorded(lesson, subject).candidates
        candidates = [KnownMistake(id, lesson, name, {}, cost, cause) for id, name, cost, cause in recorded]
        return self._candidates.setdefault((lesson.id, subject.name), candidates)

    def verdicts(
        self, lesson: Lesson, subject: Subject, mistakes: Mistakes, cases: Sequence[Case]
    ) -> dict[Case, Verdict]:
        positions = tuple(map(self._candidates[lesson.id, subject.name].index, mistakes))
        outcomes = self._recorded(lesson, subject).outcomes.get(positions, {})
        known = {subject.cases[position]: outcome for position, outcome in outcomes.items()}
        key = self._key_of(lesson, subject, list(cases))
        return {
            case: key[case].judge(outcome) if (outcome := known[case]) else key[case].passed
            for case in cases
            if case in known
        }


def recording_of(
    source: RunBehaviours, lesson: Lesson, subjects: Mapping[str, Subject], signatures: list[Signature]
) -> bytes:
    recording = {}
    for name, subject in subjects.items():
        candidates = source.candidates(lesson, subject)
        outcomes = {
            tuple(map(candidates.index, mistakes)): {subject.positions[each.case]: _kept(each) for each in verdicts}
            for mistakes, verdicts in _worth_keeping(source, lesson, subject, candidates)
        }
        recording[name] = _Recorded([(each.id, each.function, each.cost, each.cause) for each in candidates], outcomes)
    if signatures:
        recording[TESTS] = _Recorded([], {}, signatures)
    return packed(recording)


def recorded_signatures(course: Course, lesson: Lesson) -> list[Signature]:
    recording = read_packed(course.recorded_mistakes(lesson), dict[str, _Recorded])
    return recording[TESTS].signatures if TESTS in recording else []


def _worth_keeping(
    source: Behaviours, lesson: Lesson, subject: Subject, candidates: list[KnownMistake]
) -> Iterator[tuple[Mistakes, list[Verdict]]]:
    """All of it would take megabytes. What rests on a form that a mistake fails is never charged, so it is left out."""
    forms = [claim for claim in subject.claims if claim.kind == "form"]
    edges = [claim for claim in subject.claims if claim.kind in ("equal", "edge")]
    basic = []  # wrong in the simplest use, where two at once are hardest to tell apart
    for mistake in candidates:
        seen = source.verdicts(lesson, subject, (mistake,), [case for form in forms for case in form.cases])
        failed = {form.id for form in forms if any(seen[case].miss for case in form.cases if case in seen)}
        basic += [mistake] if forms[0].id in failed else []
        needs_reserve = all(form.id in failed for form in subject.forms if form.thorough)
        cases = [
            case
            for claim in edges
            for case in claim.cases
            if needs_reserve or not case.in_reserve
            if claim.is_ordinary or (failed.isdisjoint(case.relies_on) and not (failed and case.large))
        ]
        yield (mistake,), list(source.verdicts(lesson, subject, (mistake,), cases).values())
    for pair in pairs_of_ideas(basic):
        yield pair, list(source.verdicts(lesson, subject, pair, [form.cases[-1] for form in forms]).values())


def _kept(verdict: Verdict) -> Outcome | None:
    outcome = verdict.outcome
    if not verdict.miss:
        return None
    if outcome.raised:
        return Outcome(raised=replace(outcome.raised, frames=[]))
    return narrowed(verdict.case, outcome if verdict.miss.stage == "gradient" else replace(outcome, gradients={}))
