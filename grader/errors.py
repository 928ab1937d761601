"""The ways in which a run goes wrong without any student being at fault."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the person at the keyboard can put right. Shown without a traceback."""


class GraderFault(Exception):
    """The grader's own machinery failed. This must never turn into a student's 0."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        # By their own names, since attnlab itself is in no package index.
        needs = [line.partition(";")[0] for line in requires("attnlab") or () if re.search(f"extra == .{extra}.", line)]
        command = shlex.join([sys.executable, "-m", "pip", "install", *(needs or [str(error.name)])])
        raise UserError(f"This needs {error.name}, from the {extra} extra. To install it, run: {command}") from error


class NoSandbox(UserError):
    """Submissions cannot be confined on this system."""


class Overtaken(UserError):
    """Somebody else changed a thing after this person had seen it, so their own change was not made."""
