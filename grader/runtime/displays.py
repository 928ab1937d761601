"""Shows a cell's values as a notebook would: a data frame as a table, and a matplotlib figure as a picture."""

import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from msgspec import Struct

from grader.protocol.cells import MAX_CELL_TEXT, MAX_COLUMNS, MAX_ROWS, Plotted, Tabled
from grader.runtime.surroundings import sendable

_BACKEND = "attnlab_inline"
_GAP = "…"


class Displays:
    """It imports neither library, since most cells need none."""

    def __init__(self, send: Callable[[Struct], None]) -> None:
        self._send = send
        backend = sys.modules[_BACKEND] = ModuleType(_BACKEND)
        vars(backend).update(show=self.show_figures, __getattr__=_from_agg)
        os.environ["MPLBACKEND"] = f"module://{_BACKEND}"
        if matplotlib := sys.modules.get("matplotlib"):
            matplotlib.use(os.environ["MPLBACKEND"])

    def display(self, *values: Any) -> None:
        """Show each value in the best way that there is for its type."""
        for value in values:
            if _is_a(value, "pandas", "DataFrame"):
                self._send(_table(value))
            elif _is_a(value, "matplotlib.figure", "Figure"):
                self._plot(value)
            else:
                print(repr(value))

    def show_figures(self, *_: object, **__: object) -> None:
        """Show and close the open figures, as `plt.show()` and the end of a cell do."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                self._plot(pyplot.figure(number))

    def _plot(self, figure: Any) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)  # First, so that one which cannot be drawn does not spoil every later cell.
        figure.savefig(png := io.BytesIO(), format="png", bbox_inches="tight")
        self._send(Plotted(png.getvalue()))


def _from_agg(name: str) -> Any:
    """Give the back end its canvas when pyplot first asks for that."""
    if name != "FigureCanvas":
        raise AttributeError(name)
    canvas = vars(sys.modules[_BACKEND])[name] = import_module("matplotlib.backends.backend_agg").FigureCanvas
    return canvas


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _table(frame: Any) -> Tabled:
    height, width = frame.shape
    half, part = MAX_ROWS // 2, frame.iloc[:, :MAX_COLUMNS]
    if height <= MAX_ROWS:
        rows = _rows(part)
    else:
        rows = [*_rows(part.head(half)), [_GAP] * (1 + part.shape[1]), *_rows(part.tail(half))]
    size = f"{height:,} rows × {width:,} columns" + (f", of which {MAX_COLUMNS} show" if width > MAX_COLUMNS else "")
    return Tabled([_text(frame.index.name or ""), *map(_text, part.columns)], rows, size)


def _rows(frame: Any) -> list[list[str]]:
    return [list(map(_text, row)) for row in frame.itertuples(name=None)]


def _text(value: object) -> str:
    return sendable(str(round(value, 6) if isinstance(value, float) and abs(value) > 1e-3 else value), MAX_CELL_TEXT)
