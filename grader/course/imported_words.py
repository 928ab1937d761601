"""Finds the modules that a course's own code imports, without parsing it."""

import re

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import|%run)[ \t]+(.*)")


def imported_words(code: str) -> set[str]:
    """The words of its import lines, which a notebook's cell has even where it is not valid Python."""
    lines = (re.sub(r"#.*|\bas +\w+", "", line) for line in _IMPORT.findall(code))
    # What follows `import` is a module only if it is taken from the exercises' own folder.
    modules = (re.sub(r"^(?!\.+ |exercises )(\S+) import .*", r"\1", line) for line in lines)
    return {
        name.strip().lstrip(".").removeprefix("exercises.").partition(".")[0]
        for line in modules
        for name in re.split(r",| import ", line)
    }
