"""Reads the marks, times and text that people type, for the commands and the server alike."""

import math
import re
from datetime import datetime

from grader.course.dates import parse_time
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.results import as_mark

MAX_TEXT = 10_000
YEARS = range(1970, 3000)


def checked_text(text: str, what: str, may_be_empty: bool = False) -> str:
    """Return a comment or a reason without the spaces around it."""
    if len(text) > MAX_TEXT:
        raise UserError(f"The {what} is longer than {MAX_TEXT:,} characters.")
    if not (text.strip() or may_be_empty):
        raise UserError(f"The {what} is empty.")
    return text.strip().replace("\r\n", "\n")


def read_time(book: Gradebook, text: str) -> datetime:
    """Return a time as it was written. Without an offset, it is on the class's clock."""
    try:
        time = parse_time(text)
    except ValueError as error:
        raise UserError(f"{error}.") from error
    if time.year not in YEARS:
        raise UserError(f"The year of {text!r} cannot be right.")
    if time.tzinfo is None and book.zone_name is None:
        raise UserError(
            f"{text!r} has no time zone, and nor has the class. Set the class's, or add one such as +01:00."
        )
    return time


def read_mark(text: str, out_of: float | None = None) -> float:
    """Return a mark, or NaN for what is no number, which no range holds. With `out_of` 3, it may be written as 2/3."""
    if out_of is not None:
        text = re.sub(rf" */ *{re.escape(as_mark(out_of))}$", "", text.strip())
    if re.fullmatch(r"[+-] ?[\d.,]+", text.strip()):
        raise UserError(f"{text!r} could be a mark or a change to one. Give the new mark itself, with no sign.")
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+(,\d\d?|\.\d*)?|\.\d+|0,\d+", text.strip()) else math.nan


def read_signed_points(text: str) -> float:
    """Return points that may be negative. Nothing at all is 0."""
    text = text.strip().replace("−", "-")
    size = read_mark(text.lstrip("+-").strip() or "0")
    if math.isnan(size):
        raise UserError(f"{text!r} is not a number of points.")
    return -size if text.startswith("-") else size
