"""What the course itself shows of the usual way to write its exercises."""

from collections.abc import Iterable
from functools import cache, cached_property

from rapidfuzz.distance import Indel

from grader.course import Course, Lesson
from grader.course.lessons import Code, read_blocks
from grader.course.projects import answers_in, starter_files
from grader.course.provided import provided_modules
from grader.course.source_notebooks import read_source_cells
from grader.course.starters import starter_of
from grader.course.text import decode, read_text
from grader.diagnosis.catalogue import Catalogue
from grader.reports.passages import Part, parts_of, words_in


class CourseCode:
    def __init__(self, course: Course) -> None:
        self._course = course
        self.supplied = cache(self._supplied)

    def _supplied(self, lesson_id: str) -> frozenset[str]:
        """The lines, stripped, that every student was given."""
        sources = [self._code(self._course.lesson(lesson_id), released=True), *self._labs_and_helpers]
        return frozenset(line.strip() for source in sources for line in source.split("\n"))

    def usual(self, lesson_id: str, handed_in: Iterable[Part]) -> list[str]:
        """As tokens. The unusual answers show more ways to write a step, but are no excuse for a copy of one."""
        texts = {part.text for part in handed_in}
        styles = [read_text(path) for path in sorted(self._course.solutions.glob("styles/*/*.py"))]
        parts = [part for source in styles for part in parts_of(source, self.supplied(lesson_id))]
        return [*self._common, *(part.code for part in parts if part.text not in texts)]

    def likeness(self, part: Part) -> float:
        """To the nearest of the references' functions, from 0 to 1."""
        return max((Indel.normalized_similarity(part.code, code) for code in self._reference_parts), default=0.0)

    @cached_property
    def _reference_parts(self) -> list[str]:
        lessons = zip(self._course.lessons, self._references, strict=True)
        return [part.code for lesson, text in lessons for part in parts_of(text, self.supplied(lesson.id))]

    @cached_property
    def words(self) -> frozenset[str]:
        paths = [*self._course.lesson_folder.glob("*.md"), *map(self._course.hints, self._course.lessons)]
        return words_in(" ".join([*self._references, *(read_text(path) for path in paths if path.is_file())]))

    @cached_property
    def _common(self) -> list[str]:
        mistakes = [new for mistake in Catalogue(self._course).mistakes for new in mistake.edit.values()]
        texts = [*self._labs_and_helpers, *self._references, *mistakes]
        return [*dict.fromkeys(part.code for text in texts for part in parts_of(text, frozenset()))]

    @cached_property
    def _references(self) -> list[str]:
        return [self._code(lesson, released=False) for lesson in self._course.lessons]

    @cached_property
    def _labs_and_helpers(self) -> list[str]:
        blocks = [block for path in sorted(self._course.lesson_folder.glob("*.md")) for block in read_blocks(path)]
        return [*(each.source for each in blocks if isinstance(each, Code)), *provided_modules(self._course).values()]

    def _code(self, lesson: Lesson, released: bool) -> str:
        path = self._course.reference(lesson)
        if lesson.is_project:
            files = starter_files(self._course, lesson) if released else answers_in(path, lesson)
            return "\n".join(decode(data) for name, data in files.items() if name.endswith(".py"))
        if not path.is_file():
            return ""
        if lesson.is_notebook:
            return "\n".join(
                cell.released if released else cell.source for cell in read_source_cells(path) if cell.is_code
            )
        return starter_of(self._course, lesson) if released else read_text(path)
