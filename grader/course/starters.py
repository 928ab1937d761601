"""Makes a starter from a reference by cutting out its marked solutions."""

import ast
import re
import textwrap
from collections.abc import Mapping
from functools import lru_cache

from grader.course.layout import Course
from grader.course.manifest import Lesson, WrittenQuestion
from grader.course.markers import SOLUTION, Definition, with_markers
from grader.course.source_notebooks import TEXT_STUB, released_notebook, source_cells
from grader.course.text import read_text
from grader.errors import UserError


def starter_of(course: Course, lesson: Lesson) -> str:
    """Never the file in exercises/, which someone may have solved."""
    path = course.reference(lesson)
    if lesson.is_project:  # It has no file of its own: see `projects.starter_files`.
        return ""
    if lesson.is_notebook:
        return released_notebook(path).decode()
    try:
        return make_starter(read_text(path))
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}, is not valid Python: {error.msg}.") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def known_starter(course: Course, lesson: Lesson) -> str:
    """In either edition; empty if it has neither the reference nor a record, and for a project."""
    if course.reference(lesson).is_file():
        return starter_of(course, lesson)
    return read_text(path) if (path := course.recorded_starter(lesson)).is_file() else ""


@lru_cache(maxsize=256)
def make_starter(reference: str) -> str:
    reference = with_markers(reference)
    definitions = [node for node in ast.parse(reference).body if isinstance(node, Definition)]

    def stub(solution: re.Match[str]) -> str:
        if not solution[1]:
            return ""  # A helper that only the reference has.
        line = reference.count("\n", 0, solution.start()) + 1
        around = [node.name for node in definitions if node.lineno < line <= (node.end_lineno or 0) + 1]
        name = around[-1] if around else "your answer"
        return f'{solution[1]}raise NotImplementedError("{name}")  # Replace this line.\n'

    starter = SOLUTION.sub(stub, reference)
    if re.search(r"(BEGIN|END) SOLUTION", starter, re.IGNORECASE):
        raise UserError("A solution marker is misspelt or has no partner, so the starter would give answers away.")
    try:
        ast.parse(starter)
    except SyntaxError as error:
        raise UserError(
            f"Without its solutions it is not valid Python ({error.msg}). Put the markers around whole statements, "
            "indented as those are."
        ) from error
    return re.sub(r"\n{4,}", "\n\n\n", starter).rstrip() + "\n"


def answer_names(course: Course, lesson: Lesson) -> list[str]:
    """The top-level names that a student is asked to write."""
    if not (lesson.shared_points or lesson.is_notebook):
        return list(lesson.points)
    if not lesson.is_notebook:
        return list(dict.fromkeys([*lesson.points, *_names_in(known_starter(course, lesson))]))
    answers = [cell.source for cell in source_cells(course, lesson) if cell.role == "answer"]
    return list(dict.fromkeys(re.findall(r"(?m)^(?:def|class) +(\w+)", "\n".join(answers))))


@lru_cache(maxsize=256)
def _names_in(starter: str) -> list[str]:
    definitions = [node for node in ast.parse(starter).body if isinstance(node, Definition)]
    stubs = [node for node in definitions if "raise NotImplementedError" in ast.unparse(node)]
    return [node.name for node in stubs or definitions]


def question_text(question: WrittenQuestion, answer: str = TEXT_STUB) -> str:
    """Its part of an answer sheet, or its cell in a notebook."""
    ask = textwrap.indent(f"{question.ask.strip()} ({question.points:g} points)", "> ", lambda line: True)
    return f"## {question.id}\n\n{ask}\n\n{answer}\n"


def answer_sheet_of(lesson: Lesson, answers: Mapping[str, str] | None = None) -> str:
    """Return the sheet as it is handed out, or with some answers filled in, by their questions' ids."""
    parts = (question_text(each, (answers or {}).get(each.id, TEXT_STUB)) for each in lesson.asked)
    return "\n".join([f"# {lesson.heading}: written answers\n", *parts])
