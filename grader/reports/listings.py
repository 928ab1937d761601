"""A student's code as pages show it, with line numbers, the lines at fault, and comments by staff."""

from collections.abc import Iterable, Iterator
from itertools import count

from markupsafe import Markup, escape
from msgspec import Struct

from grader.gradebook.models import LineComment
from grader.results import Place
from grader.source.parsing import CELL_MARKER


class Listing(Struct, frozen=True):
    """One file. Lines are counted from 1 through the whole file, even where it came from a notebook's cells."""

    source: str
    faults: frozenset[int] = frozenset()
    comments: tuple[tuple[int, str], ...] = ()  # each with its line

    @classmethod
    def of(cls, module: str, source: str, faults: Iterable[Place], comments: Iterable[LineComment]) -> "Listing":
        """Keep those of the faults and comments that are about this module."""
        lines = frozenset(place.line for place in faults if place.module == module)
        return cls(source, lines, tuple((each.line, each.text) for each in comments if each.module == module))

    @property
    def lines(self) -> list[str]:
        return self.source.rstrip().split("\n")

    def __html__(self) -> Markup:
        """This is not a template, since a large class's feedback has millions of lines."""
        lines = str(escape(self.source.rstrip())).split("\n")
        for number in self.faults:
            if 0 < number <= len(lines):
                lines[number - 1] = f"<mark>{lines[number - 1]}</mark>"
        rows = [f'<i data-line="{label}"></i>{line}\n' for line, label in zip(lines, self._labels(), strict=False)]
        for number, text in self.comments:
            from grader.reports.prose import as_inline_html  # It is slow to import, and most code has no comment.

            rows[min(number, len(rows)) - 1] += f'<span class="card">From staff: {as_inline_html(text)}</span>'
        return Markup(f'<pre class="code" tabindex="0">{"".join(rows)}</pre>')

    def numbered_lines(self) -> Iterator[tuple[int | str, str]]:
        return zip(self._labels(), self.lines, strict=False)

    def _labels(self) -> Iterator[int | str]:
        """In a notebook, each cell's lines are numbered from 1, and the line that names the cell has no number."""
        if CELL_MARKER not in self.source:
            yield from count(1)
        number = 0
        for line in self.lines:
            number = 0 if line.startswith(CELL_MARKER) else number + 1
            yield number or ""
