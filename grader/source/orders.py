"""A notebook's code in the order in which it ran, and whether two versions of some code can differ in effect."""

import ast
import builtins
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from grader.source.names import ANY_NAME, Use
from grader.source.parsing import cell_spans, lines_of, parse

_MAIN_BLOCK = re.compile(r"""(?m)^if __name__ *== *(['"])__main__\1 *:""")
_MAX_BROUGHT_FORWARD = 100


@dataclass(frozen=True)
class Run:
    """One cell's last execution."""

    cell: int  # its position among the cells of the source
    failed_at: int | None = None  # a line of the cell, from 1


def as_main(source: str) -> str:
    """A notebook runs the block that an imported file skips."""
    return _MAIN_BLOCK.sub("if True:", source)


def effect(source: str, names: Collection[str]) -> dict[str, int]:
    """Equal for two sources, within one process, if these names come out of both the same. With none: all names."""
    versions: dict[str, int] = {}
    everything = 0
    uses = _behind(_uses(source), names)
    has_code = {name for use in uses if use.reads_later for name in use.binds}
    for use in uses:
        seen = [versions.get(name) for name in sorted(use.reads_now | use.changes)]
        # A statement that calls the student's own code may read any name through it.
        version = hash((use.text, *seen, everything if use.reads_now & has_code else 0))
        if ANY_NAME in use.binds:
            version = hash((version, everything))
        for name in use.binds | use.changes:
            everything ^= hash((name, version)) ^ (hash((name, versions[name])) if name in versions else 0)
            versions[name] = version
    return versions


def in_run_order(source: str, runs: list[Run], names: Collection[str]) -> str:
    """Each cell that ran, as far as it got. Only a cell's last run is recorded, so a statement whose names are needed
    sooner is taken to have run then too."""
    source = as_main(source)
    lines, uses = source.split("\n"), _uses(source)
    cells, starts = cell_spans(lines), [use.statement.lineno - 1 for use in uses]
    unreadable = {
        bisect_left(cells, fault.span.start + 1, key=lambda cell: cell.start) - 1 for fault in parse(source).faults
    }
    ran: list[tuple[range, list[Use]]] = []
    for run in runs:
        cell = cells[run.cell]
        end = cell.start + run.failed_at if run.failed_at else cell.stop
        done = [
            use
            for use in uses[bisect_left(starts, cell.start) : bisect_left(starts, cell.stop)]
            if lines_of(use.statement).stop <= end
        ]
        if done and run.cell not in unreadable:  # IPython runs nothing of a cell that it cannot read.
            ran.append((range(cell.start, lines_of(done[-1].statement).stop), done))

    providers = {name: use for use in uses for name in use.binds if not hasattr(builtins, name)}
    providers |= {name: use for _, done in reversed(ran) for use in reversed(done) for name in use.binds}
    relevant, bound, pieces = set(_behind(uses, names)), set[str](), []
    brought: set[Use] = set()
    followed: set[Use] = set()

    def bring_forward(needed: set[str]) -> None:
        for name in sorted(needed):
            use = providers.get(name)
            if use and name not in bound and use not in brought and len(brought) < _MAX_BROUGHT_FORWARD:
                brought.add(use)
                bring_forward(_needs(use, providers, set()))
                first = lines_of(use.statement).start
                marker = cells[bisect_left(cells, first + 1, key=lambda cell: cell.start) - 1].start
                pieces.append(lines[marker] + "\n" * (first - marker) + use.text)
                bound.update(use.binds)

    for span, done in ran:
        own: set[str] = set()
        for use in done:
            if use in relevant:
                bring_forward(_needs(use, providers, followed) - own)
            own |= use.binds
        bound |= own
        pieces.append("\n".join(lines[span.start : span.stop]))
    bring_forward({*names, *(name for use in relevant for name in use.reads_later)})
    return "\n\n".join(pieces) + "\n"


def _needs(use: Use, providers: dict[str, Use], followed: set[Use]) -> set[str]:
    """With what the functions that it calls read, but for those in `followed`, to which it adds the others."""
    needed = use.reads_now | use.changes
    called = {providers[name] for name in needed if name in providers} - followed
    followed |= called
    return needed.union(*(each.reads_later for each in called))


@lru_cache(maxsize=2)
def _uses(source: str) -> list[Use]:
    lines = source.split("\n")
    uses = [Use.of(statement, lines) for statement in parse(source).statements]
    # A call such as np.random.seed(0) or plt.show() leaves a library as it was, for all that grading can see.
    libraries = {name for use in uses if isinstance(use.statement, ast.Import) for name in use.binds}
    return [
        replace(use, changes=use.changes - libraries) if isinstance(use.statement, ast.Expr) else use for use in uses
    ]


def _behind(uses: list[Use], names: Collection[str]) -> list[Use]:
    """The statements on which these names may depend."""
    if not names:
        return [use for use in uses if use.binds or use.changes]
    affecting: dict[str, list[Use]] = defaultdict(list)
    for use in uses:
        for name in use.binds | use.changes:
            affecting[name].append(use)
    pending, found = [*names, ANY_NAME], set[Use]()
    for name in pending:
        for use in affecting.pop(name, ()):
            if use not in found:
                found.add(use)
                pending += use.reads_now | use.reads_later | use.changes
    return [use for use in uses if use in found]
