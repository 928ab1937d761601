"""Looks for the reference, the hidden checks and the catalogue in what is about to be handed out."""

import ast
import base64
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from grader.course import Course
from grader.course.giveaways import giveaway_problems
from grader.course.projects import handout_of, repository_paths
from grader.course.source_notebooks import read_source_cells
from grader.course.starters import starter_of
from grader.course.text import decode, read_text
from grader.diagnosis.catalogue import Catalogue
from grader.errors import UserError
from grader.publish.tool import students_tool

# In characters, without spaces. A short line gives an answer away only where it stands alone, as in a listing.
_TELLING_ALONE = 7
_TELLING_ANYWHERE = 28
_MAX_SHOWN = 10


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _code_lines(source: str) -> dict[str, str]:
    """Each line as it is written and as Python would write it, by its squeezed form."""
    lines = [line.partition("  #")[0].strip() for line in (*source.splitlines(), *_unparsed(source))]
    return {_squeezed(line): line for line in lines if not line.startswith(("#", "import ", "from "))}


def _unparsed(source: str) -> list[str]:
    with suppress(SyntaxError):
        return ast.unparse(ast.parse(source)).splitlines()
    return []


class Secrets:
    def __init__(self, course: Course) -> None:
        self._lines: dict[str, str] = {}  # squeezed line -> what it is
        self._pairs: dict[tuple[str, str], str] = {}  # neighbouring lines of check files, which share single ones
        catalogue = Catalogue(course)
        scripts = [lesson for lesson in course.lessons if lesson.is_script]
        given = {line for lesson in scripts for line in _code_lines(starter_of(course, lesson))}
        for lesson in scripts:
            self._add(read_text(course.reference(lesson)), f"the reference of {lesson.id}", given)
        self._add_notebooks(course)
        self._add_projects(course)
        public = {
            _squeezed(line) for path in course.exercises.glob("checks/*.py") for line in read_text(path).split("\n")
        }
        for entry in catalogue.mistakes:
            # A wrong line alone may be quoted in a lesson; the right lines around it are looked for anyway.
            for old, new in entry.edit.items():
                self._add(f"{json.dumps(old)} = {json.dumps(new)}", f"the catalogue's {entry.id}", set())
        for path in sorted(course.solutions.glob("checks/*.py")):
            lines = [line for line in map(_squeezed, read_text(path).splitlines()) if line]
            for line in lines:
                if ".hidden(" in line or "public_subjects(" in line:
                    self._lines[line] = f"the hidden checks in {path.name}"
            # Hidden tests often repeat the public ones.
            own = [pair for pair in pairwise(lines) if not public.issuperset(pair)]
            self._pairs |= dict.fromkeys(own, f"the hidden checks in {path.name}")
        for folder in course.styles():
            for path in sorted(folder.glob("*.py")):
                lines = [line for line in map(_squeezed, read_text(path).splitlines()) if line and line not in given]
                self._pairs |= dict.fromkeys(pairwise(lines), f"the right answer in styles/{folder.name}/{path.name}")
        self._pairs = {pair: what for pair, what in self._pairs.items() if _is_telling(pair)}
        self._long = [line for line in self._lines if len(line) >= _TELLING_ANYWHERE]
        # Our own code knows no course, whatever lines it happens to share with one.
        self._seen: dict[bytes, list[str]] = {data: [] for data in students_tool().values()}

    def _add_notebooks(self, course: Course) -> None:
        """A line is no secret if the author's own text, in any of them, gives it."""
        cells = {each.id: read_source_cells(course.reference(each)) for each in course.lessons if each.is_notebook}
        given = _squeezed("".join(cell.released for each in cells.values() for cell in each))
        for lesson_id, each in cells.items():
            code = "\n".join(cell.source for cell in each if cell.is_code and cell.source != cell.released)
            self._add(
                code, f"the source notebook of {lesson_id}", {line for line in _code_lines(code) if line in given}
            )

    def _add_projects(self, course: Course) -> None:
        """A line is no secret if any repository's handout has it, since one project often builds on another."""
        projects = [each for each in course.lessons if each.is_project]
        _refuse([problem for each in projects for problem in giveaway_problems(course, each)])
        handouts = [decode(data) for each in projects for data in handout_of(course, each).values() if _is_text(data)]
        given = _squeezed("".join(handouts))
        for lesson in projects:
            for name, path in repository_paths(course.reference(lesson)).items():
                code = read_text(path) if name.endswith(".py") else ""
                known = {line for line in _code_lines(code) if line in given or len(line) < _TELLING_ANYWHERE}
                self._add(code, f"solutions/{lesson.file}{name}", known)

    def _add(self, source: str, what: str, given: set[str]) -> None:
        for line, written in _code_lines(source).items():
            # Short lines that only open a block, name a result or set a constant are in everybody's code.
            is_common = re.fullmatch(r".*:|return [\w, ]+|[\w.]+ = [\w.]+|[\w.]+ = \[\]", written)
            if len(line) >= (_TELLING_ANYWHERE if is_common else _TELLING_ALONE) and line not in given:
                self._lines.setdefault(line, f"a line of {what}: {written}")

    def found_in(self, name: str, data: bytes) -> list[str]:
        if data not in self._seen:  # Each Colab notebook carries the same tool.
            try:
                members = list(_members(data))
            except (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, RuntimeError):
                return [f"{name} holds an archive that cannot be opened, and so cannot be scanned"]
            found = [leak for member in members for leak in self.found_in(*member)]
            self._seen[data] = found if members and not _is_text(data) else found + self._in_text(data)
        return [f"{name} holds {leak}" if " holds " not in leak else f"{name} → {leak}" for leak in self._seen[data]]

    def _in_text(self, data: bytes) -> list[str]:
        # Inside binary data, text shows as runs of printable bytes.
        text = data.decode() if _is_text(data) else b"\n".join(re.findall(rb"[ -~\t\n]{12,}", data)).decode()
        found = []
        for version in dict.fromkeys([text, html.unescape(re.sub(r"</?[a-z][^<>]*>", "", text))]):
            pieces = [_squeezed(re.sub(r"^[\s>#]*|  #.*", "", piece)) for piece in re.split(r"[\n`]", version)]
            whole = _squeezed(version)
            found += [self._lines[piece] for piece in pieces if piece in self._lines]
            found += [self._lines[line] for line in self._long if line in whole]
            found += [self._pairs[pair] for pair in pairwise(filter(None, pieces)) if pair in self._pairs]
        return list(dict.fromkeys(found))


def _is_telling(pair: tuple[str, str]) -> bool:
    return all(len(line) >= _TELLING_ANYWHERE and not line.startswith(("import", "from", "def")) for line in pair)


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data and b"\0" not in data


def _members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Whatever is packed inside: an archive's files, compressed or Base64 data, and the strings of JSON."""
    if data.startswith(b"\xfd7zXZ"):
        yield "xz", lzma.decompress(data)
    elif data.startswith(b"\x1f\x8b"):
        yield "gzip", gzip.decompress(data)
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from ((name, archive.read(name)) for name in archive.namelist())
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as bundle:
            yield from ((each.name, file.read()) for each in bundle if (file := bundle.extractfile(each)))
    elif data.startswith((b"\xff\xfe", b"\xfe\xff")):
        yield "UTF-16", data.decode("utf-16", "replace").encode()
    elif _is_text(data):
        with suppress(ValueError):
            if isinstance(document := json.loads(data), dict | list):
                yield "its text", "\n".join(_strings(document)).encode(errors="replace")
                return
        for blob in re.findall(rb"[A-Za-z0-9+/]{200,}", data):
            yield "Base64", base64.b64decode(blob[: len(blob) - (len(blob) % 4 == 1)] + b"==")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removesuffix("\n")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def refuse_leaks(secrets: Secrets, files: Mapping[str, bytes]) -> None:
    _refuse([leak for name, data in files.items() for leak in secrets.found_in(name, data)])


def _refuse(leaks: list[str]) -> None:
    if leaks:
        shown = sorted(leaks, key=lambda leak: "→" in leak)[:_MAX_SHOWN]
        raise UserError("\n  ".join(["Refusing to hand out answers. Nothing was written.", *shown]))
