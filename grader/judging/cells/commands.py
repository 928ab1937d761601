"""Decides which of IPython's commands can be left out of a notebook without changing a test's verdict."""

import re
from dataclasses import dataclass
from functools import lru_cache

from grader.source.ipython import cell_as_python, skipped_commands
from grader.source.names import bound_by
from grader.source.parsing import parse

_TIMING_OPTIONS = r"(?:[ \t]+-(?:[nrp][ \t]*\d+|[qtc]))*"
_TIMEIT = re.compile(rf"(?m)^([ \t]*)%timeit{_TIMING_OPTIONS}[ \t]+([^-\s].*)$")
# These change only what a notebook shows, or how it finds modules again.
_ONLY_SHOWS = re.compile(
    r"%(matplotlib|config|(re)?load_ext|autoreload|aimport|precision|pprint|xmode|p(info2?|doc|def|source)|"
    r"who(s|_ls)?|ls(magic)?|pwd|history)\b"
)
# In a student's cell, these too leave no name or file behind. A library that is not installed has its own flag.
_LEAVES_NOTHING = re.compile(
    r"%(timeit|time|prun|debug|pdb|pip|conda)\b|%%(html|HTML|latex|markdown|svg|javascript|js)\b|"
    r"!(system )?(pip3?|conda|jupyter|python3? (-m pip|--version)|ls|pwd|cat|head|tail|wc|echo|date)\b[^>]*$"
)


@dataclass(frozen=True)
class TestCode:
    __test__ = False

    source: str
    skipped: str = ""  # a command that is left out, and without which a wrong answer might pass
    gives_value: bool = True  # Its last expression may be partial credit.


@lru_cache(maxsize=1024)
def translate_test(text: str) -> TestCode:
    """Return a test cell as Python. A statement that it times is run once."""
    python = cell_as_python(_TIMEIT.sub(_run_once, text))
    if magic := python.magic:
        options = "".join(f" {word}" for word in magic.arguments)
        if magic.name != "timeit" or not re.fullmatch(_TIMING_OPTIONS, options):
            return TestCode("", f"%%{magic.name}{options}")
    needed = (command for command in skipped_commands(python.source) if not _ONLY_SHOWS.match(command))
    return TestCode(python.source, next(needed, ""), gives_value=not magic)


def _run_once(line: re.Match[str]) -> str:
    """The `if` keeps its value from being taken for partial credit. A name that it bound would outlive the timing."""
    parsed = parse(plain := f"if True: {line[2]}")
    return line[0] if parsed.faults or any(map(bound_by, parsed.statements)) else line[1] + plain


def commands_that_may_matter(source: str) -> list[str]:
    """List the commands that were left out of a student's code, and might have made a name or a file."""
    commands = (command for command in skipped_commands(source) if not command.startswith("%run"))
    return [command for command in commands if not (_ONLY_SHOWS.match(command) or _LEAVES_NOTHING.match(command))]
