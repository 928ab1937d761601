"""What passes between a judge and a child that runs a lesson's labs, or lines that a student typed."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.protocol.messages import Load, Text

MAX_ROWS, MAX_COLUMNS, MAX_CELL_TEXT = 40, 30, 200  # of a table
_Row = Annotated[list[Annotated[str, Meta(max_length=MAX_CELL_TEXT)]], Meta(max_length=MAX_COLUMNS + 1)]


class Source(Struct, frozen=True, array_like=True):
    """The code of one cell, and what tracebacks call it."""

    name: str
    text: str


class RunCell(Struct, frozen=True, tag=True, array_like=True):
    """Run one cell in the namespace that earlier cells have left."""

    files: Load
    notes: dict[str, str]  # by module, what to print when it is imported
    cell: Source
    above: list[Source]  # These are run only if the cell needs a name that one of them defines.
    preamble: str  # This is run first, every time.
    models: str  # the folder that holds the models which the server has fetched


class Wrote(Struct, frozen=True, tag=True, array_like=True):
    """Sent at once, so that it outlives a cell that has to be stopped."""

    text: Text


class Drew(Struct, frozen=True, tag=True, array_like=True):
    figure: Text
    props: bytes  # JSON


class Plotted(Struct, frozen=True, tag=True, array_like=True):
    """A matplotlib figure."""

    png: bytes


class Tabled(Struct, frozen=True, tag=True, array_like=True):
    """The first and last rows of a data frame, as text. Each row starts with its label."""

    header: _Row
    rows: Annotated[list[_Row], Meta(max_length=MAX_ROWS + 1)]
    size: Text


class Question(Struct, frozen=True, tag=True, array_like=True):
    """A call of `grader.notebook` that only the judge can answer."""

    function: Literal["check", "passes", "hint", "my_work"]
    lesson: Text
    name: Text | None = None  # of the function to hint at
    step: int = 1


class Answer(Struct, frozen=True, tag=True, array_like=True):
    text: str = ""  # to print
    passes: bool = False
    module: str | None = None


class CellEnded(Struct, frozen=True, tag=True, array_like=True):
    error: Text | None = None
