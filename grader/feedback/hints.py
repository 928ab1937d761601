"""A lesson's hints, up to a chosen step."""

import textwrap

from grader.course import Course, Lesson
from grader.course.hints import read_hints
from grader.course.manifest import TESTS
from grader.errors import UserError


def hint_command(lesson: Lesson, function: str, step: int, in_notebook: bool) -> str:
    if function == TESTS:
        return f'hint("{lesson.id}")' if in_notebook else f"attnlab hint {lesson.id}"
    if in_notebook:
        return f'hint("{lesson.id}", "{function}"' + (f", step={step})" if step > 1 else ")")
    return f"attnlab hint {lesson.id} {function}{f' --step {step}' if step > 1 else ''}"


def describe_hints(course: Course, lesson: Lesson, function: str | None, step: int, in_notebook: bool = False) -> str:
    hints = read_hints(course, lesson)
    if not hints:
        return f"{lesson.id} has no hints."
    chosen = {name: steps for name, steps in hints.items() if not function or name.casefold() == function.casefold()}
    if not chosen:
        raise UserError(f"{lesson.id} has no {function}. It has {', '.join(hints)}.")
    if step < 1:
        return f"{lesson.id} has hints for {', '.join(chosen)}. Ask for step 1 to see the first."
    lines = []
    for name, steps in chosen.items():
        lines.append(name)
        for number, text in enumerate(steps[:step], 1):
            lines.append(
                textwrap.fill(text, 100, initial_indent=f"  {number}/{len(steps)}  ", subsequent_indent=" " * 7)
            )
        if step < len(steps):
            lines.append(f"  More: {hint_command(lesson, name, step + 1, in_notebook)}")
        lines.append("")
    return "\n".join(lines).rstrip()
