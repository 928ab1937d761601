"""Turns what IPython runs into plain Python, with IPython's own transformer. Lines keep their numbers."""

import ast
import marshal
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from grader.source.parsing import UNPARSABLE, parse

# The names that IPython adds to Python's own. A file that is checked from a notebook has them too.
_STAND_INS = {
    "display": "def display(*shown, **options): print(*shown)",
    "get_ipython": "def get_ipython(): return None",
}
STAND_INS = {name: marshal.dumps(compile(code, "<IPython>", "exec")) for name, code in _STAND_INS.items()}
_CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
_SHARE_NAMES = {"time", "capture", "prun"}  # with the notebook's other cells
_KEEP_NAMES = {"timeit", "python", "python3"}  # They run Python too, and what it defines is then gone.
_SHELL_CALL = re.compile(r"([ \t]*+)(?>([^#'\"\n]*?)(?=get_ipython\(\)\.))(get_ipython\(\)\.\w++\(.*\))[ \t]*+")
_MAY_BE_SPECIAL = re.compile(r"(?m)^[ \t]*+[%!?,;/]|=[ \t]*+[%!]|\?[ \t]*+$")
_MAY_HAVE_PROMPTS = re.compile(r"(?m)^[ \t]*+(>>>|In \[|\.\.\.+:)")
_INDENTED = re.compile(r"(?:[ \t]*+\n)*+[ \t]")
_SKIPPED = re.compile(r"(?m)^[ \t]*+(?:pass|from \w++ import \*)  # ((?:[^=\n]*+= ?)?[%!].*)")
_SLOWNESS = 4  # of IPython's tokenizer, against Python's parser
_AT_ONE_GO = 100_000  # characters to read
Spend = Callable[[int], None]  # is told how many characters are about to be read, and may refuse


@dataclass(frozen=True)
class CellMagic:
    name: str
    arguments: list[str]

    @property
    def writes(self) -> str | None:
        return self.arguments[-1].strip("'\"") if self.name in ("writefile", "file") and self.arguments else None

    @property
    def runs_python(self) -> bool:
        return self.name in _KEEP_NAMES


@dataclass(frozen=True)
class Translated:
    source: str
    commands: int = 0  # that were skipped, or replaced by the Python in them
    magic: CellMagic | None = None  # that keeps the source from running as an ordinary cell


def cell_as_python(text: str, spend: Spend = lambda _: None) -> Translated:
    commands, blanks, position = 0, "", 0
    while magic := _CELL_MAGIC.match(text, position):
        blanks, position = blanks + "\n" * magic[0].count("\n"), magic.end()
        commands += 1
        found = CellMagic(magic[1], magic[2].split())
        if found.name not in _SHARE_NAMES:
            if not found.runs_python:
                return Translated(text[position + 1 :], 0, found)
            body = _translated(blanks + text[position:], spend)
            return Translated(body.source, commands + body.commands, found)
    body = _translated(blanks + text[position:], spend)
    return Translated(body.source, commands + body.commands)


def script_as_python(text: str, spend: Spend) -> Translated:
    """A notebook's export, or code that was pasted from one. Only what Python rejects is touched."""
    if re.match(r"\s*+(>>>|In \[)|(\s*\n)?[ \t]+[^\s#]", text[:1000]):
        return _translated(text, spend)
    commands = 0
    if len(text) * len(_MAY_BE_SPECIAL.findall(text)) < _AT_ONE_GO:
        whole = _without_escapes(text, spend)
        text, commands = whole.source, whole.commands
    # In a long export, each statement is tried on its own. So is any that an earlier error hid from the transformer.
    lines = text.split("\n")
    for fault in parse(text).faults if _MAY_BE_SPECIAL.search(text) or _MAY_HAVE_PROMPTS.search(text) else ():
        span = slice(fault.span.start, fault.span.stop)
        piece = _translated("\n".join(lines[span]), spend)
        if piece.source.count("\n") + 1 == len(fault.span):
            lines[span], commands = piece.source.split("\n"), commands + piece.commands
    return _without_shell_calls(lines, spend, commands)


def _translated(text: str, spend: Spend) -> Translated:
    """A cell's indent and prompts are removed only if that helps: versions of IPython differ on them."""
    if not (_MAY_BE_SPECIAL.search(text) or _MAY_HAVE_PROMPTS.search(text) or _INDENTED.match(text)):
        return _without_shell_calls(text.split("\n"), spend)
    # Python would take `In [4]: x = 1` for an assignment with a type.
    tried = [] if re.match(r"\s*+In \[\d++\]: ", text) else [_without_escapes(text, spend)]
    if not tried or parse(tried[0].source).faults:
        tried += [
            _without_escapes(each, spend) for each in dict.fromkeys(_tidied(text, spend)) if each != text or not tried
        ]
    return min(tried, key=lambda each: sum(len(fault.span) for fault in parse(each.source).faults))


def _tidied(text: str, spend: Spend) -> list[str]:
    body = re.sub(r"\A\s*\n", "", text)
    blanks = "\n" * (text.count("\n") - body.count("\n"))
    indent = body[: len(body) - len(body.lstrip(" \t"))]
    # Colab's IPython takes the first line's indent from every line that has it.
    versions = ["\n".join(line.removeprefix(indent) for line in body.split("\n"))]
    if indent or _MAY_HAVE_PROMPTS.search(body):
        from IPython.core.inputtransformer2 import TransformerManager

        spend(len(body))
        lines = [f"{line}\n" for line in body.split("\n")]
        transforms: list[Any] = TransformerManager().cleanup_transforms
        for transform in transforms:
            lines = transform(lines)
        versions.insert(0, "".join(lines).removesuffix("\n"))
    return [blanks + each for each in versions]


def _without_escapes(text: str, spend: Spend) -> Translated:
    if not (_MAY_BE_SPECIAL.search(text) and parse(text).faults):
        return _without_shell_calls(text.split("\n"), spend)
    from IPython.core.inputtransformer2 import TransformerManager  # Slow to import, and most work needs none of it.

    manager, lines = TransformerManager(), [f"{line}\n" for line in text.split("\n")]
    for _ in range(len(lines) + 1):
        spend(_SLOWNESS * len(text))  # It reads the whole cell again for each command.
        try:
            with warnings.catch_warnings(action="ignore"):
                changed, new = manager.do_one_token_transform(lines)
        except (*UNPARSABLE, IndexError, AssertionError, SystemError):  # IPython cannot run this cell either.
            break
        if not changed or new == lines:
            break
        if joined := len(lines) - len(new):  # by backslashes
            after = next(number for number, line in enumerate(new) if line != lines[number]) + 1
            new[after:after] = ["\n"] * joined
        lines = new
    return _without_shell_calls([line.removesuffix("\n") for line in lines], spend)


def _without_shell_calls(lines: list[str], spend: Spend, commands: int = 0) -> Translated:
    """The transformer writes each command as a call of get_ipython(), and so does nbconvert's export."""
    for number, line in enumerate(lines):
        if "get_ipython()." in line and (call := _SHELL_CALL.fullmatch(line)):
            spend(len(line))
            if (plain := _as_plain(call[1], call[2], call[3], spend)) is not None:
                lines[number], commands = plain, commands + 1
    return Translated("\n".join(lines), commands)


def _as_plain(indent: str, target: str, call: str, spend: Spend) -> str | None:
    match parse(call).statements:
        case [ast.Expr(ast.Call(ast.Attribute(attr=method), arguments))] if target.rstrip()[-1:] in ("", "="):
            words = [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
        case _:
            return None
    match method, words:
        case "run_line_magic", ["time" | "prun", code] if code.strip() and not code.startswith("-"):
            if not parse(timed := target + code.strip()).faults:
                return indent + timed
        case "run_line_magic", ["run", options] if script := re.search(
            r"[^\s'\"]++(?<=\.py)|\S++(?<=\.ipynb)", options[:300]
        ):
            if (module := PurePosixPath(script[0]).stem).isidentifier():
                return f"{indent}from {module} import *  # %run"
        case "run_cell_magic", [name, options, body] if not indent:
            cell = cell_as_python(f"%%{name} {options}\n{body}", spend)
            return as_skipped(f"%%{name}") + f"\n{body}".replace("\n", "\n# ") if cell.magic else cell.source
    shown = ("%" if method == "run_line_magic" else "!") + " ".join(words)
    return indent + as_skipped(target + shown)


def as_skipped(command: str) -> str:
    """Return the statement that stands in for a command which is not run."""
    return f"pass  # {' '.join(command.split())}"


def skipped_commands(source: str) -> list[str]:
    """List the commands that translation left out of this Python, or replaced by something like them."""
    return _SKIPPED.findall(source)
