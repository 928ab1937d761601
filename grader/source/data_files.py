"""Finds the data files that a student's own code reads, such as a configuration or a vocabulary."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from grader.source.files import File, Unreadable, as_sent, listed
from grader.source.records import Handed

_CODE = ".py", ".ipynb", ".pyc"
MAX_DATA_FILES = 200
# A name that starts with a dot, where a path is built or opened. Elsewhere it is more likely a suffix.
_HIDDEN_FILE = re.compile(
    r"""(?:\b(?:open|Path|with_name|joinpath|path\.join)\((?:[^\n'"]{0,200},)? *['"]|/ *['"]|['"][\w./-]{1,200}/)"""
    r"""(\.[A-Za-z][\w.-]*)[/'"]|\b(load_dotenv)\("""
)


def is_named_in(path: PurePosixPath, code: str) -> bool:
    """Say whether code may open a file at this relative path: it quotes its name, or that of its folder."""
    words = path.name, f"{path.stem}'", f'{path.stem}"', *(f"{each}{end}" for each in path.parts[:-1] for end in "/'\"")
    return path.suffix not in _CODE and any(f"{start}{word}" in code for word in words for start in "/'\"")


def hidden_file_caveats(code: str, given: str = "") -> list[str]:
    """Hidden files are never taken in, since they often hold a student's keys. `given` is the course's own code."""
    names = sorted({found[1] or ".env" for found in _HIDDEN_FILE.finditer(code) if found[0] not in given})
    said = f"The code may read {listed(names)}, but a file or folder whose name starts with a dot is not taken in."
    return [said] if names else []


def take_data(
    handed: Handed, files: Iterable[File], folder: PurePosixPath, sources: Mapping[str, str], max_mb: int
) -> set[PurePosixPath]:
    """Add to `handed` those of the files below `folder` that the sources name, and return their paths."""
    code, room, left_out = "\n".join(sources.values()), max_mb * 2**20, []
    sent = {x.path: as_sent(x.path.relative_to(folder), x) for x in files if x.path.is_relative_to(folder)}
    below = dict(sent.values())
    named = sorted((path for path in below if is_named_in(path, code)), key=lambda path: below[path].size)
    for path in named:
        try:
            if below[path].size > room or len(handed.files) == MAX_DATA_FILES or len(str(path).encode()) > 250:
                left_out.append(path)
            else:
                handed.files[str(path)], room = below[path].read(), room - below[path].size
        except Unreadable as error:
            handed.caveats.append(str(error))
    if left_out:
        limit = f"{MAX_DATA_FILES} data files with {max_mb} MB in all"
        handed.caveats.append(f"Left out, because a student may have {limit}: {listed(left_out)}.")
    handed.caveats += hidden_file_caveats(code)
    taken = set(named)
    return {path for path, (name, _) in sent.items() if name in taken}
