"""Finds, in a student's files, the lines that a child's frames stand for."""

import ast
from collections.abc import Sequence
from pathlib import PurePath

from grader.diagnosis.details import Quote
from grader.protocol.messages import Frame
from grader.results import Place
from grader.source.work import Work

_MAX_LINE = 200


def places(work: Work, frames: Sequence[Frame]) -> list[Place]:
    """Outermost first. A frame that is no line of theirs is passed over."""
    found = []
    for frame in dict.fromkeys(frames):
        parts = PurePath(frame.filename.removesuffix(".py")).parts
        names = (between.join(parts[start:]) for start in range(len(parts)) for between in "./")
        module = next((name for name in names if name in work.sources), None)
        if module and work.program(module).line(frame.line):
            found.append(Place(module, frame.line))
    return found


def quote(work: Work, at: Place | None) -> Quote | None:
    if at is None:
        return None
    program = work.program(at.module)
    return Quote(at, program.place(at.line), program.line(at.line)[:_MAX_LINE])


def line_of(work: Work, frame: Frame) -> str:
    return "".join(work.program(at.module).line(at.line) for at in places(work, [frame]))


def first_call_line(work: Work, module: str, function: str) -> int:
    """Before this line, the function can have called none of the student's others. 0 if that cannot be told."""
    definition = work.program(module).definitions.get(function)
    if not isinstance(definition, ast.FunctionDef):
        return 0
    callees = {name for _, name in work.callees((module, function))}
    # By top-level statement, since in a loop an earlier line also runs after the call.
    for statement in definition.body:
        if any(
            getattr(node, "id", None) in callees or getattr(node, "attr", None) in callees
            for node in ast.walk(statement)
        ):
            return statement.lineno
    return 0
