"""What one cell has shown so far. It is bounded, and progress bars redraw in it as they would in a terminal."""

import re
from typing import Any

from msgspec import Struct

from grader.protocol.cells import Plotted, Tabled

_KEPT = 10_000  # characters at each end of a stretch of printing
_MAX_DISPLAYS = 30
_LEFT_OUT = "\n(… Some of what it printed is left out here. …)\n"
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class Printed(Struct, frozen=True):
    """A stretch of printing."""

    text: str


class Drawn(Struct, frozen=True):
    """One of the course's figures, with the student's data."""

    name: str
    props: dict[str, Any]


Output = Printed | Drawn | Plotted | Tabled


class Transcript:
    """Only its last output can still change."""

    def __init__(self) -> None:
        self._finished: list[Output] = []
        self._start = self._end = ""  # of the printing since the last figure. The start is set once that is too long.
        self._is_at_line_start = False  # A carriage return came last, so the next text replaces this line.
        self._displays = 0

    def write(self, text: str) -> None:
        for piece in re.split(r"(\r)", _TERMINAL_CODES.sub("", text)):
            if piece == "\r":
                self._is_at_line_start = True
            elif piece:
                if self._is_at_line_start and not piece.startswith("\n"):
                    self._end = self._end[: self._end.rfind("\n") + 1]
                self._end, self._is_at_line_start = self._end + piece, False
        if len(self._end) > (_KEPT if self._start else 2 * _KEPT):
            self._start, self._end = self._start or self._end[:_KEPT] + _LEFT_OUT, self._end[-_KEPT:]

    def add(self, output: Output) -> None:
        self._displays += 1
        if self._displays <= _MAX_DISPLAYS:
            self._finished, self._start, self._end = [*self.outputs(), output], "", ""
        elif self._displays == _MAX_DISPLAYS + 1:
            self.write(f"(Only the first {_MAX_DISPLAYS} figures and tables are shown.)\n")

    def outputs(self) -> list[Output]:
        text = self._start + self._end
        return [*self._finished, Printed(text)] if text else list(self._finished)
