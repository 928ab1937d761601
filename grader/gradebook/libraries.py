"""Which libraries a result rests on, so that installing or upgrading one regrades the work that it affects."""

import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import invalidate_caches, metadata
from importlib.machinery import PathFinder
from pathlib import Path

Libraries = dict[str, str | None]  # by the name that is imported, its version; None if it is not installed


class Installed:
    """What is installed at this moment."""

    def __init__(self) -> None:
        invalidate_caches()
        self._path = [entry for entry in sys.path if entry and Path(entry).resolve() != Path.cwd()]
        self._version = cache(self._look_up)

    def behind(self, sources: Mapping[str, str], lacking: Iterable[str]) -> Libraries:
        """List the libraries that some code may import, with their versions, without parsing it."""
        named = {name for text in sources.values() for name in re.findall(r"\b(?:from|import) +([A-Za-z]\w*)", text)}
        others = named - sources.keys() - sys.stdlib_module_names
        return {name: self._version(name) for name in sorted({*sorted(others)[:100], *lacking})}

    def has(self, name: str) -> bool:
        """Say whether a top-level name is a module of Python's or of an installed library."""
        return name in sys.stdlib_module_names or self._version(name) is not None

    def still_has(self, libraries: Libraries) -> bool:
        return all(self._version(name) == version for name, version in libraries.items())

    def _look_up(self, name: str) -> str | None:
        if not name.isidentifier():  # A missing module's name comes from the student's process, and may be dotted.
            return None
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(name)
        return "installed" if PathFinder.find_spec(name, self._path) else None
