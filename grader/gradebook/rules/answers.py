"""Chooses which of a student's answers to a written question counts, and works out what it has earned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.course.manifest import WrittenQuestion
from grader.gradebook.rules.counting import Candidate
from grader.gradebook.rules.lateness import Lateness
from grader.gradebook.rules.records import GivenMark, RubricItem
from grader.gradebook.rules.rubrics import Rubric
from grader.judging.digests import digest
from grader.source.written import is_in_its_place

GivenMarks = Mapping[tuple[str, str], GivenMark]  # by question, and the answer's digest


def answer_digest(text: str) -> str:
    """Return a hash that is the same for answers that differ only in spacing."""
    return digest(text.split())


@dataclass(frozen=True)
class Answer:
    """One answer to one question, with its mark if it has one."""

    question: WrittenQuestion
    text: str
    digest: str
    late: Lateness
    attempt: int | None  # that first had it
    marked: GivenMark | None = None
    is_own: bool = False  # The mark is this student's alone, and not for everyone with this answer.
    score: float | None = None
    items: list[RubricItem] = field(default_factory=list)

    @property
    def final(self) -> float:
        return self.late.applied_to(self.score or 0.0)


@dataclass(frozen=True)
class Answered:
    """All of one student's answers to one question."""

    counted: Answer
    to_mark: list[Answer]  # the latest; and an earlier one that stands, if the latest is late or may be no answer
    earlier: Answer | None  # a marked one before the latest: the best that could count, or else the last
    is_left_out: bool = False  # The latest hand-in has no answer, so the one before it stands.

    @property
    def awaits(self) -> bool:
        return any(each.score is None for each in self.to_mark)


def answered(
    rubric: Rubric, attempts: Sequence[Candidate], own: GivenMarks, shared: GivenMarks, counts_best: bool
) -> Answered:
    """Apply the same rule as for code, but ask nobody to mark an answer that was replaced at no cost."""
    question = rubric.question

    def with_mark(text: str, first: Candidate | None) -> Answer:
        key = question.id, answer_digest(text)
        given = question, text, key[1], first.late if first else Lateness(), first.hand_in.attempt if first else None
        if (mark := own.get(key) or shared.get(key)) is None:
            return Answer(*given)
        return Answer(*given, mark, key in own, rubric.score(mark), rubric.chosen(mark))

    history = _history(question, attempts)
    *before, latest = [with_mark(text, first) for text, first, _ in history] or [with_mark("", None)]
    on_time, since_on_time = [], []
    if history and history[-1][2].only_raises:
        last_on_time = [place for place, (*_, late) in enumerate(history) if not late.only_raises][-1:]
        on_time, since_on_time = [before[place] for place in last_on_time], before[max(last_on_time, default=0) :]
    # A picture or a stray text may be no answer at all, so it cannot take away from the last that surely was one.
    sure = [] if is_in_its_place(latest.text) else [each for each in before if is_in_its_place(each.text)][-1:]
    marked = [each for each in before if each.marked and each.digest != latest.digest]
    rivals = [each for each in marked if counts_best or each in since_on_time or each in sure]
    counted = max([latest, *rivals[::-1]], key=lambda each: (each.final, not each.late.flag))
    last = attempts[-1].hand_in.found if attempts else None
    is_left_out = bool(latest.text and last and not last.answers.get(question.id))
    to_mark = [latest, *(each for each in on_time if history[-1][2].percent and each.digest != latest.digest)]
    to_mark += [each for each in sure if each not in to_mark]
    earlier = max(rivals[::-1], key=lambda each: each.final) if rivals else marked[-1] if marked else None
    return Answered(counted, to_mark, earlier, is_left_out)


def _history(question: WrittenQuestion, attempts: Sequence[Candidate]) -> list[tuple[str, Candidate, Lateness]]:
    """List each change of answer in order, with the first attempt that had that text, and how late the change was.

    The first attempt says what the text is charged. The change says whether it can lower a mark.
    """
    firsts: dict[tuple[str, ...], Candidate] = {}
    changes: list[tuple[str, Candidate, Lateness]] = []
    for each in attempts:
        if text := each.hand_in.found and each.hand_in.found.answers.get(question.id):
            is_same = bool(changes) and changes[-1][0].split() == text.split()
            late = changes.pop()[2] if is_same else each.late
            changes.append((text, firsts.setdefault(tuple(text.split()), each), late))
    return changes
