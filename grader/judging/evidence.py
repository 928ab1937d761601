"""Writes out a failing call, the right answer and the student's, short enough to read."""

import math
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.cases import Case
from grader.checks.closeness import entries, floats, number, parts
from grader.checks.subject import Subject
from grader.checks.verdicts import Miss, Verdict
from grader.diagnosis.details import Quote
from grader.judging.lines import places, quote
from grader.judging.wording import MAX_SHOWN, shortened, written_out
from grader.protocol import plain
from grader.protocol.messages import Raised
from grader.protocol.values import (
    Array,
    Items,
    Layer,
    Other,
    Plain,
    Value,
)
from grader.results import Evidence, Place
from grader.source.imports import path_of
from grader.source.work import Work

_MAX_ROW = 8
_MAX_WHOLE = 300


def evidence(subject: Subject, verdict: Verdict, work: Work) -> Evidence:
    outcome, miss, answer = verdict.outcome, verdict.miss, verdict.answer
    if outcome.banned:
        expected, yours = "your own code does the work", f"calls {outcome.banned}"
    elif miss is None or miss.kind in ("stop", "raised", "not-raised"):
        raises = verdict.case.raises
        expected = f"raises {raises.__name__}" if raises else _summary(answer)
        yours = outcome.stop.reason if outcome.stop else f"raises {outcome.raised or 'nothing'}"
    elif miss.kind == "too-large":
        expected = f"no tensor of more than {verdict.case.largest_tensor:,} numbers"
        yours = f"your largest has {math.prod(outcome.largest):,}, in shape {tuple(outcome.largest)}"
    else:
        expected, yours = _whole(verdict) or _both(subject, miss, verdict.case)
    where, at = where_raised(outcome.raised, work) if outcome.raised else ("", None)
    call = written_out(subject, verdict.case, miss)
    return Evidence(call, expected, yours, where, outcome.printed.rstrip(), at, _picture(answer, verdict.result))


def _picture(answer: Value, value: Value) -> tuple[list[list[float | None]], list[list[float | None]]] | None:
    """The most wrong matrix of a result whose rows are shares, or which is a mask."""
    for expected, actual in zip(parts(answer), parts(value), strict=False):
        if not (isinstance(expected, Array) and isinstance(actual, Array)) or expected.shape != actual.shape:
            continue
        if (
            expected.sampled
            or actual.sampled
            or len(expected.shape) < 2
            or not 1 < max(expected.shape[-2:]) <= _MAX_ROW
        ):
            continue
        right, given = (floats(array).reshape(-1, *expected.shape[-2:]) for array in (expected, actual))
        is_shares = (right >= 0).all() and np.isin(right.sum(-1).round(3), (0, 1)).all()
        errors = np.nan_to_num(np.abs(right - given), nan=1, posinf=1).max((1, 2))
        if (is_shares or expected.dtype == "bool") and errors.max() > 0.01:
            first, second = (
                [
                    [round(cell, 3) if math.isfinite(cell) else None for cell in row]
                    for row in each[errors.argmax()].tolist()
                ]
                for each in (right, given)
            )
            return first, second
    return None


def _whole(verdict: Verdict) -> tuple[str, str] | None:
    """Short plain data reads best as Python writes it."""
    if not verdict.miss or verdict.miss.kind not in ("values", "type") or verdict.miss.stage == "gradient":
        return None
    right, given = _as_text(verdict.answer), _as_text(verdict.result)
    return (right, given) if right and given and max(len(right), len(given)) <= _MAX_WHOLE else None


def _as_text(value: Value) -> str | None:
    """None unless it is plain data throughout."""

    def single(part: Value) -> Any:
        if (found := number(part)) is None:
            raise plain.Malformed
        return found

    try:
        return repr(plain.decode(value, single))
    except (plain.Malformed, ValueError):  # The latter for an integer of thousands of digits.
        return None


def _both(subject: Subject, miss: Miss, case: Case) -> tuple[str, str]:
    names = dict(enumerate(subject.arguments))
    part = miss.part
    if part.isdecimal() and len(part) < 4:
        part = names.get(int(part), "") if case.begins_with_call else "an argument"
    label = f"gradient of {part}: " if miss.stage == "gradient" else f"{part}: " if part else ""
    expected, actual = miss.expected, miss.actual
    if miss.kind == "changed":
        return f"{part} is as it was", f"{part} has changed"
    if miss.kind == "dtype":
        return f"{label}{expected}", f"{label}{actual}"
    if miss.kind == "device":
        devices = ("cpu", "cuda") if case.device == "cpu" else ("cuda", "cpu")
        return f"{label}on {devices[0]}", f"{label}on {devices[1]}"
    if (
        miss.kind in ("values", "zeros")
        and isinstance(expected, Array)
        and isinstance(actual, Array)
        and expected.shape == actual.shape
    ):
        first, second = _numbers(expected, actual, miss.kind == "zeros")
        return _labelled(label, first), _labelled(label, second)
    right, given = _as_text(expected), _as_text(actual)
    if right and given:  # From a little before where they first differ.
        same = sum(1 for _ in takewhile(bool, map(eq, right, given)))
        return label + shortened(right, max(0, same - 40)), label + shortened(given, max(0, same - 40))
    return label + _summary(expected), label + _summary(actual)


def _labelled(label: str, text: str) -> str:
    return label + text.replace("\n", "\n" + " " * len(label))


def _summary(value: Value) -> str:
    if text := _as_text(value):
        return shortened(text)
    match value:
        case Array():
            return f"shape {value.shape}"
        case Items() if value.items and all(isinstance(item, Layer) for item in value.items):
            return "\n".join(map(str, value.items))
        case Items():
            return f"({', '.join(map(_summary, value.items[:4]))}{', ...' if value.items[4:] else ''})"
        case Plain() if (found := entries(value)) is not None:
            return shortened(f"a {value.kind} with the keys {list(found)}")
        case Other():
            return f"an object of type {value.type_name}"
    return repr(value)[:200]


def _numbers(expected: Array, actual: Array, zeros: bool) -> tuple[str, str]:
    """Small results whole; of large ones, the row that is most wrong."""
    right, given = np.atleast_1d(floats(expected), floats(actual))
    with np.errstate(all="ignore"):
        error = np.nan_to_num(np.abs(given - right) * (right == 0 if zeros else 1), nan=np.inf)
    sums = not expected.sampled and right.shape[-1] > 1 and (right >= 0).all() and np.allclose(right.sum(-1), 1)
    place = ""
    if right.size > MAX_SHOWN or right.ndim > 2:
        *row, column = np.unravel_index(error.argmax(), error.shape)
        start = column - column % _MAX_ROW
        whole = right.shape[-1] <= _MAX_ROW
        right, given = (numbers[tuple(row)][start : start + _MAX_ROW] for numbers in (right, given))
        index = ", ".join([*map(str, row), ":" if whole else f"{start}:{start + len(right)}"])
        place, sums = "among others " if expected.sampled else f"at [{index}] ", sums and whole
    decimals = int(np.clip(1 - np.log10(error.max() or 1), 2, 12))
    return (
        _labelled(place, _rows(right, expected.dtype, decimals, bool(sums))),
        _labelled(place, _rows(given, actual.dtype, decimals, bool(sums))),
    )


def _rows(numbers: NDArray[Any], dtype: str, decimals: int, sums: bool) -> str:
    def cell(number: float) -> str:
        if dtype == "bool":
            return str(bool(number))
        unreadable = abs(number) >= 1e6 or (decimals == 12 and 0 < abs(number) < 1e-12)
        return f"{number:.3g}" if unreadable else f"{number + 0.0:.{decimals}f}"

    rows = np.atleast_2d(numbers)
    width = max(len(cell(number)) for number in rows.flat)
    return "\n".join(
        f"[{', '.join(cell(number).rjust(width) for number in row)}]"
        + (f"   sum {cell(sum(row.tolist()))}" if sums and dtype != "bool" else "")
        for row in rows
    )


def where_raised(raised: Raised, work: Work) -> tuple[str, Place | None]:
    """The student's lines that led to it, quoted, and the last of them."""
    lines = [line for at in places(work, raised.frames) if (line := quote(work, at))]
    return "\n".join(map(_quoted, lines)), lines[-1].at if lines else None


def _quoted(line: Quote) -> str:
    return f"{path_of(line.at.module)}, {line.place}: {line.text}"
