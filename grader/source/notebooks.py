"""Reads the cells of a notebook as plain JSON, whatever state its metadata and outputs are in."""

import json
import re
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import PurePosixPath

import msgspec

from grader.source.files import Unreadable

MAX_CELLS = 5_000
_MAX_VALUES = 1_000_000  # that are built in memory at once
_MAX_OUTPUT = 2**20  # bytes of a cell's saved output that are looked at
_MAX_METADATA = 10_000  # bytes of a cell's metadata that are decoded
_cells_seen = ContextVar("cells_seen", default=0)


class _TooLarge(Exception):
    pass


class _Counted(msgspec.Struct):
    """Stops the decoding of a file that is millions of empty cells."""

    def __post_init__(self) -> None:
        _cells_seen.set(_cells_seen.get() + 1)
        if _cells_seen.get() > MAX_CELLS:
            raise _TooLarge


class _Cell(_Counted):
    cell_type: str = "code"
    source: msgspec.Raw = msgspec.Raw(b"null")
    input: msgspec.Raw = msgspec.Raw(b"null")  # version 3's name for it
    execution_count: msgspec.Raw = msgspec.Raw()
    prompt_number: msgspec.Raw = msgspec.Raw()  # and for that
    metadata: msgspec.Raw = msgspec.Raw()
    outputs: msgspec.Raw = msgspec.Raw()


class _Sheet(_Counted):
    cells: list[_Cell] | None = None
    worksheets: "list[_Sheet]" = []


class _OtterKeys(msgspec.Struct):
    tests: list[str] = []
    ignore: bool = False


class _OtterMetadata(msgspec.Struct):
    otter: _OtterKeys = msgspec.field(default_factory=_OtterKeys)
    tags: list[str] = []


@dataclass(frozen=True)
class OtterHints:
    """What otter goes by when it runs a cell, besides the cell's Python."""

    checks: tuple[str, ...] = ()  # the questions to check after it
    is_ignored: bool = False
    has_cell_magic: bool = False


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, among all cells
    text: str
    is_python: bool
    count: int | None  # its execution count
    output: str  # as JSON
    grade_id: str = ""  # nbgrader's
    otter_hints: OtterHints | None = None

    @property
    def failed_at(self) -> int | None:
        """The line, from 1, at which its saved traceback says that it stopped."""
        traceback = re.sub(r"\\u001b\[[\d;]{0,30}m", "", self.output.partition('"traceback"')[2])
        arrow = re.search(r'(?:\\n|")-{1,6}> {0,6}(\d{1,6}) (.{0,12})', traceback)
        if arrow and arrow[2].startswith("get_ipython"):  # Under %%time, the lines are counted from the next one.
            timed = re.search(r"<timed (?:exec|eval)>:(\d{1,6})", traceback)
            return self._blank_lines + int(timed[1]) + 1 if timed else None
        return self._blank_lines + int(arrow[1]) if arrow else None

    @property
    def _blank_lines(self) -> int:
        """At its start, which IPython does not count."""
        return self.text[: len(self.text) - len(self.text.lstrip())].count("\n")


def looks_like_notebook(text: str) -> bool:
    return bool(re.match(r'\s*+\{\s*+"', text))


def read_cells(path: PurePosixPath, text: str) -> list[Cell]:
    try:
        notebook = _decoded(text)
        cells = [cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells or ()]
        if sum(bytes(raw).count(b'"') for cell in cells for raw in (cell.source, cell.input)) > _MAX_VALUES:
            raise _TooLarge
        return [_cell(number, cell) for number, cell in enumerate(cells, 1)]
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"{path} is a notebook that is cut off or damaged.") from error
    except _TooLarge:
        raise Unreadable(f"{path} is a notebook with too many cells or lines, so it was not read.") from None


def _decoded(text: str) -> _Sheet:
    """msgspec passes over outputs without building them. But Jupyter reads and writes NaN, which is not JSON."""
    try:
        _cells_seen.set(0)
        return msgspec.json.decode(text, type=_Sheet)
    except msgspec.DecodeError:
        if sum(map(text.count, ",[{")) > _MAX_VALUES:
            raise _TooLarge from None
        _cells_seen.set(0)
        lenient = json.loads(text, parse_constant=lambda _: None, parse_float=lambda _: None, strict=False)
        return msgspec.json.decode(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"), type=_Sheet)


def _cell(number: int, cell: _Cell) -> Cell:
    lines = next(
        filter(None, (msgspec.json.decode(raw, type=str | list[str] | None) for raw in (cell.source, cell.input))), ""
    )
    language = re.search(rb'"languageId":\s*+"(\w++)"', bytes(cell.metadata))
    grade_id = re.search(rb'"grade_id":\s*+("(?:[^"\\]|\\.){1,500}+")', bytes(cell.metadata))
    count = re.fullmatch(rb'"?(\d{1,9})"?', bytes(cell.execution_count or cell.prompt_number))
    return Cell(
        number,
        re.sub(r"\r\n?", "\n", "".join(lines)),
        cell.cell_type == "code" and (not language or language[1] == b"python"),
        int(count[1]) or None if count else None,
        bytes(memoryview(cell.outputs)[:_MAX_OUTPUT]).decode(errors="replace"),
        json.loads(grade_id[1]) if grade_id else "",
        _otter_hints(bytes(cell.metadata), "".join(lines[:2])),
    )


def _otter_hints(metadata: bytes, start: str) -> OtterHints | None:
    about = _OtterMetadata()
    if b'"otter' in metadata and len(metadata) < _MAX_METADATA:
        with suppress(msgspec.DecodeError):
            about = msgspec.json.decode(metadata, type=_OtterMetadata)
    is_ignored = about.otter.ignore or "otter_ignore" in about.tags
    hints = OtterHints(tuple(about.otter.tests), is_ignored, start.startswith("%%"))
    return None if hints == OtterHints() else hints
