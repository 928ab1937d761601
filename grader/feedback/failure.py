"""One failed check as a student reads it: the call, both answers, the likely cause, a next step."""

import re
import textwrap

from grader.course.manifest import TESTS
from grader.results import NOT_ATTEMPTED, CheckResult

_INDENT = " " * 6
_WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # all control characters but the newline


def printable(text: str) -> str:
    """Students' text must not carry escape sequences to a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def describe_failure(lesson_id: str, file: str, check: CheckResult) -> str:
    if check.status == "not_attempted":
        return f"TODO  {lesson_id}  {check.function}: not attempted\n{_field('file', file)}\n" + _prose(
            f"Next: {_lowered(NOT_ATTEMPTED.next)}"
        )
    lines = [f"FAIL  {lesson_id}  {check.title}", *[_field("file", file)] * bool(file)]
    if seen := check.evidence:
        fields = {"call": seen.call, "expected": seen.expected, "yours": seen.yours, "at": seen.where}
        if check.function == TESTS:
            fields = {"test": seen.call, "gives": seen.yours, "at": seen.where}
        fields["printed"] = "\n".join(seen.printed.splitlines()[:12])
        lines += [_field(name, text) for name, text in fields.items() if text]
    for cause in check.causes:
        lines += [_prose(cause.message), _prose(f"Next: {_lowered(cause.next)}")]
    if not check.causes and check.function != TESTS:
        step = f"make that call yourself and print each step, or try: attnlab hint {lesson_id} {check.function}"
        lines.append(_prose(f"Next: {step}"))
    return printable("\n".join(lines))


def _field(name: str, text: str) -> str:
    return f"{_INDENT}{name:<10}" + text.replace("\n", f"\n{_INDENT}{'':<10}")


def _prose(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False)


def _lowered(sentence: str) -> str:
    first, space, rest = sentence.partition(" ")
    return (first.lower() if first.istitle() and first != "Python" else first) + space + rest
