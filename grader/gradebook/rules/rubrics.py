"""A question's rubric: the lines in course.toml, and what markers have added and changed."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from grader.course.manifest import WrittenQuestion
from grader.gradebook.rules.records import GivenMark, RubricItem
from grader.judging.digests import digest


@dataclass(frozen=True)
class Rubric:
    """The items that a marker can tick for one question."""

    question: WrittenQuestion
    items: dict[str, RubricItem]  # by key, the retired ones too: a mark that used one keeps it

    @classmethod
    def of(cls, question: WrittenQuestion, stored: Iterable[RubricItem]) -> "Rubric":
        """A line of course.toml is known by its text. Its points are those that changed last, there or here."""
        items = {}
        for line in question.rubric:
            key = digest(line.text.split())[:12]
            items[key] = RubricItem(key, line.text, line.points, seed=line.points)
        for item in stored:
            if (seeded := items.get(item.key)) and seeded.seed != item.seed:
                item = replace(item, points=seeded.points, seed=seeded.seed)
            items[item.key] = replace(item, retired=True) if item.seed is not None and not seeded else item
        return cls(question, items)

    @property
    def offered(self) -> list[RubricItem]:
        return [item for item in self.items.values() if not item.retired]

    @property
    def withdrawn(self) -> list[RubricItem]:
        """Those that staff can offer again. A line that has left course.toml comes back only there."""
        lines = Rubric.of(self.question, ()).items
        return [item for item in self.items.values() if item.retired and (item.seed is None or item.key in lines)]

    @property
    def deducts(self) -> bool:
        """Whether it began as a list of deductions: in course.toml, or else with the first item that was added."""
        points = [item.points for item in self.offered if item.seed is not None]
        points = points or [item.points for item in self.offered if item.points][:1]
        return bool(points) and max(points) <= 0 and min(points) < 0

    def chosen(self, mark: GivenMark) -> list[RubricItem]:
        return [item for key, item in self.items.items() if key in mark.items]

    def points_from(self, mark: GivenMark, from_full: bool) -> float:
        """Return the points on top that give a mark the same score when it starts from full marks, or from 0."""
        most = self.question.points
        if mark.from_full == from_full:
            return round(mark.points * most / (mark.out_of or most), 2)
        points = self.score(mark) - sum(item.points for item in self.chosen(mark)) - (most if from_full else 0)
        return round(max(-most, min(most, points)), 2)

    def score(self, mark: GivenMark) -> float:
        """Return a mark's points, within the question's range. What no item gave keeps its share if that changes."""
        most = self.question.points
        start = most if mark.from_full else 0.0
        total = start + sum(item.points for item in self.chosen(mark)) + mark.points * most / (mark.out_of or most)
        return round(min(most, max(0.0, total)), 2)
