"""What one of a student's documents holds for a lesson, and the ways in which it can be read."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.course import Lesson
from grader.source.assignment_cells import Assignment
from grader.source.documents import Document
from grader.source.handed_out import HandedOut, is_named_for
from grader.source.imports import is_installed
from grader.source.names import ANY_NAME, Definition, bound_by, changed_by, defined_by
from grader.source.orders import effect, in_run_order
from grader.source.parsing import lines_of, parse

_AS_RUN = "in the order in which its cells ran"


@dataclass(eq=False)
class Contents:
    """All that choosing needs to know of a document, so that its tree need not be kept."""

    document: Document
    named_for: list[Lesson]
    defined: Counter[str]  # its functions and classes, with those that a syntax error spoils
    written: dict[str, set[str]] = field(default_factory=dict)  # by lesson, the names that are no longer stubs
    not_variables: set[str] = field(default_factory=set)  # the names that are bound otherwise than by assignment
    begun: set[str] = field(default_factory=set)  # lessons

    @classmethod
    def of(cls, document: Document, handed: HandedOut) -> "Contents":
        parsed, lessons = parse(document.source), handed.course.lessons
        unreadable = _in_syntax_errors(document.source)
        defined = Counter([*(name for each in parsed.statements for name in defined_by(each)), *unreadable])
        # Of week-1 and week-1-extra, a file is named for the longer.
        named = [lesson for lesson in lessons if is_named_for(document.path, lesson)]
        named = [each for each in named if not any(_extends(other, each) for other in named)]
        others = (each for each in parsed.statements if not isinstance(each, ast.Assign | ast.AnnAssign))
        contents = cls(document, named, defined, not_variables={name for each in others for name in bound_by(each)})
        for lesson in lessons:
            if assignment := handed.assignments.get(lesson.id):
                contents._compare_with(assignment, lesson, handed)
            elif lesson in named or not defined.keys().isdisjoint(handed.names[lesson.id]):
                written = _written(parsed.statements, lesson, handed) | unreadable
                contents.written[lesson.id] = written.intersection(handed.names[lesson.id])
                if contents.written[lesson.id] or contents._has_other_names(lesson, written, handed):
                    contents.begun.add(lesson.id)
        return contents

    def _compare_with(self, assignment: Assignment, lesson: Lesson, handed: HandedOut) -> None:
        """Its cells' ids say more than its name: every assignment of a course may have a problem1.ipynb."""
        has_its_cells = assignment.has_its_cells(self.document)
        by_name = [each for each in handed.course.lessons if each != lesson and self.document.path.name == each.file]
        others = [handed.assignments.get(each.id) for each in by_name]
        if has_its_cells is False:
            self.named_for = [each for each in self.named_for if each != lesson]
        elif has_its_cells and not any(other and other.has_its_cells(self.document) for other in others):
            self.named_for = [*(each for each in self.named_for if each != lesson), lesson]
        self.written[lesson.id] = set(self.defined).intersection(handed.names[lesson.id])
        if (lesson in self.named_for or self.written[lesson.id]) and assignment.is_begun(self.document):
            self.begun.add(lesson.id)

    def _has_other_names(self, lesson: Lesson, written: set[str], handed: HandedOut) -> bool:
        """The lesson's own file has work in it, though not under the lesson's names: they may be misspelt."""
        names = handed.names[lesson.id]
        if not names:
            return bool(written)
        others = handed.lab_definitions.union(*handed.names.values())
        is_own_script = lesson in self.named_for and not self.document.is_notebook
        if is_own_script and lesson.shared_points and written - self.not_variables:
            return True  # Plain tests may ask for a variable.
        return is_own_script and not self.defined.keys() >= set(names) and bool(written & self.defined.keys() - others)


def _extends(longer: Lesson, shorter: Lesson) -> bool:
    return len(longer.stem) > len(shorter.stem) and is_named_for(PurePosixPath(longer.file), shorter)


def _in_syntax_errors(source: str) -> set[str]:
    faults = parse(source).faults
    lines = source.split("\n") if faults else []
    texts = ["\n".join(lines[fault.span.start : fault.span.stop]) for fault in faults]
    return {name for text in texts for name in re.findall(r"(?m)^[^\w#\n]{0,3}(?:def|class)\s(\w++)", text)}


def _written(statements: list[ast.stmt], lesson: Lesson, handed: HandedOut) -> set[str]:
    """The names that are bound to something other than what was handed out."""
    defined: set[str] = set()
    bound: set[str] = set()
    for statement in statements:
        names = bound_by(statement) | changed_by(statement).intersection(handed.names[lesson.id])
        if isinstance(statement, ast.ImportFrom) and ANY_NAME in names:
            is_own = statement.level or not is_installed((statement.module or "").partition(".")[0])
            bound.update(handed.names[lesson.id] if is_own else ())
        elif names and handed.is_untouched(statement, lesson):
            bound -= names
        else:
            defined |= defined_by(statement)
            bound |= names
    return defined | bound


@dataclass(frozen=True)
class Version:
    source: str
    label: str
    notes: list[str]


def versions(contents: Contents, lesson: Lesson, handed: HandedOut) -> list[Version]:
    """The document as it stands; then as it ran, if that can make a difference to this lesson."""
    document, names = contents.document, handed.names[lesson.id]
    if assignment := handed.assignments.get(lesson.id):  # nbgrader goes by the page alone.
        return [Version(assignment.source_of(document), str(document.path), [])]
    if lesson.id not in contents.begun:
        return [Version(document.source, str(document.path), [])]
    source, notes = document.source, list[str]()
    if repeated := [name for name in names if contents.defined[name] > 1]:
        source, notes = _without_later_stubs(source, repeated, lesson, handed)
    found = [Version(source, str(document.path), notes)]
    as_run = document.last_written or (in_run_order(source, document.runs, names) if document.runs else None)
    if as_run and effect(as_run, names) != effect(source, names):
        found.append(Version(as_run, f"{document.file.path} {_AS_RUN}", []))
    return found


def _without_later_stubs(source: str, names: list[str], lesson: Lesson, handed: HandedOut) -> tuple[str, list[str]]:
    """Nobody means the starter's stub to overwrite their answer."""
    lines, answers, notes = source.split("\n"), Counter[str](), []
    for statement in parse(source).statements:
        for name in defined_by(statement).intersection(names):
            if not (isinstance(statement, Definition) and handed.is_untouched(statement, lesson)):
                answers[name] += 1
            elif answers[name]:
                span = lines_of(statement)
                lines[span.start : span.stop] = [""] * len(span)
                notes.append(f"The starter's {name} comes after your own, and was left out.")
    notes += [
        f"{name} is defined more than once, and the last definition counts." for name in names if answers[name] > 1
    ]
    return "\n".join(lines), [*dict.fromkeys(notes)]
