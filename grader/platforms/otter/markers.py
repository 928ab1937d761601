"""Acts on the comments by which an otter author marks lines of a cell, such as `# SOLUTION` and `# IGNORE`."""

import re
from collections.abc import Iterator

_TARGET = r"[\w.]+(?:\[.*?\])*"
_ASSIGNMENT = re.compile(rf"\s*{_TARGET}(?:,\s*{_TARGET})*,?\s*=(?!=)")
_SOLUTION_LINE = re.compile(r"# ?SOLUTION")
_BEGIN_SOLUTION = re.compile(r"(\s*)# BEGIN SOLUTION( NO PROMPT)?")
_NOT_FOR_STUDENTS = "# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED"
_BEGIN_IGNORED = re.compile(r"(?i:\s*#\s*BEGIN\s*IGNORE)|.*# BEGIN PLUGIN( EXPORT)?\s*$")


def has_solution(text: str) -> bool:
    return bool(_SOLUTION_LINE.search(text) or _BEGIN_SOLUTION.search(text))


def without_solutions(text: str) -> str:
    """Return a code cell as students get it. Raise ValueError if its markers do not pair up."""
    return "\n".join(_students_lines(text))


def _students_lines(text: str) -> Iterator[str]:
    is_inside = False
    for line in text.split("\n"):
        if line.rstrip().endswith("# END SOLUTION"):
            if not is_inside:
                raise ValueError("it has # END SOLUTION, but no # BEGIN SOLUTION above that")
            is_inside = False
        elif is_inside or line.rstrip().endswith(_NOT_FOR_STUDENTS):
            continue
        elif begin := _BEGIN_SOLUTION.match(line):
            is_inside = True
            if not begin[2]:
                yield f"{begin[1]}..."
        elif _SOLUTION_LINE.search(line):
            assignment = _ASSIGNMENT.match(line)
            yield f"{assignment[0]} ..." if assignment else line.removesuffix(line.lstrip()) + "..."
        else:
            yield line
    if is_inside:
        raise ValueError("it has # BEGIN SOLUTION, but no # END SOLUTION")


def without_ignored_lines(text: str) -> str:
    """Leave out the lines that are for the author alone, and the calls of plugins."""
    kept, is_inside = [], False
    for line in text.split("\n"):
        if is_inside:
            is_inside = not line.rstrip().endswith(("# END IGNORE", "# END PLUGIN"))
        elif _BEGIN_IGNORED.match(line):
            is_inside = True
        elif not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
    if is_inside:
        raise ValueError("its # BEGIN IGNORE or # BEGIN PLUGIN has no end")
    return "\n".join(kept)


def with_seed(text: str, variable: str, value: int | None) -> str:
    """Put this value in each assignment to the seed's variable."""
    return re.sub(rf"(?m)^([ \t]*{re.escape(variable)})[ \t]*=(?!=).*", rf"\1 = {value}", text)
