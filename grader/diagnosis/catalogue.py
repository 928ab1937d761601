"""The known mistakes: each is an edit that turns the reference into a small wrong implementation."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from grader.course import Course, Lesson
from grader.course.text import Table, parse_toml, read_text
from grader.errors import UserError
from grader.results import Cause
from grader.source.work import Work

Cost = Literal["idea", "part", "edge"]


class _Spelling(Table):
    functions: Annotated[list[str], Field(alias="in", min_length=1)]
    edit: Annotated[dict[str, str], Field(min_length=1)]
    cost: Cost | None = None


class _Table(Table):
    id: str
    cost: Cost
    message: str | None = None
    next: str | None = None
    spellings: Annotated[list[_Spelling], Field(min_length=1)]

    @model_validator(mode="after")
    def _advice_is_whole(self) -> Self:
        if (self.message is None) != (self.next is None):
            raise ValueError("give both message and next, or neither")
        return self


class _File(Table):
    mistake: list[_Table]


@dataclass(frozen=True, eq=False)
class KnownMistake:
    id: str
    lesson: Lesson
    function: str
    edit: dict[str, str]
    cost: Cost
    # None for an example of a cause that the checks or rules name by themselves.
    cause: Cause | None


class Catalogue:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._references: dict[str, Work] = {}
        self.unplaced: set[str] = set()  # functions of no lesson, as when one was deleted from course.toml
        self._callees = cache(self._find_callees)
        self.mistakes = list(self._read())

    def _read(self) -> Iterator[KnownMistake]:
        places: dict[str, tuple[Lesson, str] | None] = {}
        for path in self._course.mistakes():
            for mistake in _parsed(read_text(path), str(path)).mistake:
                cause = Cause(mistake.id, mistake.message, mistake.next) if mistake.message and mistake.next else None
                for spelling in mistake.spellings:
                    for name in spelling.functions:
                        if name not in places:
                            places[name] = self._locate(name, f"{path.name}, {mistake.id}")
                        if not (place := places[name]):
                            self.unplaced.add(name)
                            continue
                        lesson, function = place
                        yield KnownMistake(
                            mistake.id, lesson, function, spelling.edit, spelling.cost or mistake.cost, cause
                        )

    def _locate(self, name: str, where: str) -> tuple[Lesson, str] | None:
        lesson_id, _, function = name.rpartition(" ")
        lessons = [each for each in self._course.lessons if lesson_id in ("", each.id) and self._grades(each, function)]
        if not lessons and lesson_id not in (each.id for each in self._course.lessons):
            return None
        if len(lessons) != 1:
            raise UserError(f"{where}: {name!r} must name one graded function; if need be, put its lesson's id first.")
        return lessons[0], function

    def _grades(self, lesson: Lesson, function: str) -> bool:
        """Plain tests may reach any definition in the file."""
        if lesson.shared_points and not lesson.is_project:
            return function in self._reference(lesson).program(lesson.module).definitions
        return function in lesson.points

    def _reference(self, lesson: Lesson) -> Work:
        if lesson.id not in self._references:
            source = _without_docstrings(read_text(self._course.reference(lesson)))
            self._references[lesson.id] = Work(self._course, {lesson.module: source})
        return self._references[lesson.id]

    def _find_callees(self, lesson_id: str, function: str) -> set[str]:
        lesson = self._course.lesson(lesson_id)
        return _callees(self._reference(lesson), lesson, function)

    def candidates(self, lesson: Lesson, function: str) -> list[KnownMistake]:
        """A function's own mistakes, and its helpers', which a student may have written inline. A class cannot be."""
        if not self.mistakes:  # A student's copy of the course has neither the catalogue nor the reference.
            return []
        definitions = self._reference(lesson).program(lesson.module).definitions
        helpers = self._callees(lesson.id, function)
        names = {function} | {name for name in helpers if not isinstance(definitions.get(name), ast.ClassDef)}
        return [m for m in self.mistakes if m.cause and m.lesson.id == lesson.id and m.function in names]

    def reach(self, lesson: Lesson, function: str) -> set[str]:
        """The function, and all that it calls in the reference."""
        return {function} | self._callees(lesson.id, function)

    def isolated(self, mistake: KnownMistake) -> str | None:
        """Its source, with stubs for the functions that it has no bearing on, which makes it quicker to grade."""
        lesson, source = mistake.lesson, self.source(mistake.lesson, [mistake])
        if source is None:
            return None
        work = Work(self._course, {lesson.module: source})
        reach = [{name} | _callees(work, lesson, name) for name in lesson.points]
        needed = {name for names in reach if mistake.function in names for name in names}
        stubs = [f"\ndef {name}():\n    raise NotImplementedError\n" for name in lesson.points if name not in needed]
        return source + "".join(stubs)

    def source(self, lesson: Lesson, mistakes: Sequence[KnownMistake]) -> str | None:
        """The lesson's file with these mistakes in it, or None if an edit does not apply exactly once."""
        program = self._reference(lesson).program(lesson.module)
        lines = program.module.source.splitlines(keepends=True)
        for name, definition in reversed(program.definitions.items()):
            span = slice(definition.lineno - 1, definition.end_lineno)
            text = "".join(lines[span])
            for old, new in (edit for mistake in mistakes if mistake.function == name for edit in mistake.edit.items()):
                if text.count(old) != 1:
                    return None
                indent = re.match(" *", text[text.rfind("\n", 0, text.index(old)) + 1 :])
                text = text.replace(old, new.replace("\n", f"\n{indent[0] if indent else ''}"))
            lines[span] = [text]
        return "".join(lines)


@lru_cache(maxsize=64)
def _parsed(text: str, where: str) -> _File:
    return parse_toml(text, _File, where)


def _callees(work: Work, lesson: Lesson, function: str) -> set[str]:
    return {name for _, name in work.callees((lesson.module, function))}


def _without_docstrings(source: str) -> str:
    """So that an edit can only match code."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            span = slice(node.body[0].lineno - 1, node.body[0].end_lineno)
            lines[span] = [""] * len(lines[span])
    return "".join(line for line in lines if not line.lstrip().startswith("#"))
