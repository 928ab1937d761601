"""Finds the files in a project's handout that are copies of its answers or hidden tests, such as a backup."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch

from grader.course.files import Files
from grader.course.layout import Course
from grader.course.manifest import Lesson
from grader.course.projects import handout_of, is_test, repository_paths

_TELLING = 12  # characters in a line, without spaces
_FEWEST_LINES = 2
# The share of a file's secret lines that makes a copy. Hidden tests often repeat much of the public ones.
_OF_AN_ANSWER, _OF_A_TEST = 0.5, 0.9
_MARGIN = re.compile(r"^[-+>#|:.*\d]+")  # what a diff, a quotation, a comment or a listing puts before a line
_GIT_HISTORY = re.compile(rb"# v\d git bundle\n|PACK\0\0\0[\2\3]")  # It may hold anything, and is not opened.


def giveaways(handout: Files, private: Files) -> dict[str, str]:
    """Return each such file of the handout, with the private file that it gives away."""
    code = {x: re.sub(rb"(?m)^[ \t]*#.*", b"", data) for x, data in private.items() if x.endswith(".py")}
    secret = {x: _lines(x, data) - _lines(x, handout.get(x, b"")) for x, data in code.items()}
    holders = defaultdict(list)
    for name, lines in secret.items():
        for line in lines:
            holders[line].append(name)
    histories = {name: min(code) for name, data in handout.items() if code and _GIT_HISTORY.match(data)}
    return histories | {
        name: original
        for name, data in handout.items()
        for original, shared in Counter(x for line in _lines(name, data) for x in holders.get(line, ())).items()
        if shared >= max(_FEWEST_LINES, len(secret[original]) * (_OF_A_TEST if is_test(original) else _OF_AN_ANSWER))
    }


def giveaways_in(course: Course, lesson: Lesson) -> dict[str, str]:
    """Return the same for a course's project, but for the files that its author lists under `provides`."""
    private = {name: path.read_bytes() for name, path in repository_paths(course.reference(lesson)).items()}
    found = giveaways(handout_of(course, lesson), private).items()
    return {x: y for x, y in found if not any(fnmatch(lesson.file + x, each) for each in course.manifest.provides)}


def giveaway_problems(course: Course, lesson: Lesson) -> Iterator[str]:
    for name, original in giveaways_in(course, lesson).items():
        yield (
            f"exercises/{lesson.file}{name} gives away solutions/{lesson.file}{original}. Delete it, or if students "
            f'are meant to have it, put provides = ["{lesson.file}{name}"] at the top of course.toml.'
        )


def _lines(name: str, data: bytes) -> set[str]:
    text = data.decode(errors="ignore")
    if name.endswith(".ipynb"):
        with suppress(ValueError, KeyError, TypeError):
            text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    bare = (line.lstrip("+-> \t").partition("  #")[0] for line in text.splitlines())
    lines = (_MARGIN.sub("", "".join(line.split())).replace("'", '"') for line in bare)
    return {line for line in lines if len(line) >= _TELLING and not line.startswith(("import", "from"))}
