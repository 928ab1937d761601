"""Lists and reads the files of a folder or a zip, within limits."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from grader.course.text import decode

MAX_FILE_MB = 100  # A notebook's saved outputs can be very large.
MAX_STUDENT_MB = 300
MAX_STUDENT_FILES = 5_000
MAX_NESTING = 3
_MAX_NAMED = 5
_FULL_FILES = 4  # of the largest size that the course allows, for all of a student's code
_MAX_ZIP_ENTRIES = 100_000  # with the clutter, such as a .git or a .venv
_ZIP_ENTRY = b"PK\x01\x02"
# Python's own parser takes memory by the square of an import's length: gigabytes, for 100 kB.
_ENDLESS_NAME = re.compile(r"(?:\.[\s\\]*+[\w\x80-\U0010ffff]++[\s\\]*+){200}")
# Python's compiler takes time by the number of a file's scopes times the number of its names.
_SCOPE = re.compile(r"\b(?:def|class|lambda|for)\b")
_MAX_SCOPES = 5_000
_STRUCTURE = "\n;,([{+-*/.=@|&^%<>~"
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "venv", "site-packages", "thumbs.db", "desktop.ini"}
# The server's zip of all of a student's files has these beside the present ones.
EARLIER_HAND_INS = "handed-in/receipt-"
_EARLIER_HAND_IN = re.compile(rf"(^|/){EARLIER_HAND_INS}\d+/")
_BROKEN = (OSError, EOFError, ValueError, RuntimeError, NotImplementedError, zipfile.BadZipFile, zlib.error)


class Unreadable(Exception):
    """One file cannot be read. The student's others still can."""


class OverLimit(Exception):
    """A student's submission is refused as a whole."""


class Allowance:
    """The characters of code that may still be read for one student."""

    def __init__(self, file_kb: int) -> None:
        self._file_kb = file_kb
        self._left = _FULL_FILES * 1024 * file_kb

    def admit(self, path: PurePosixPath, code: str) -> None:
        """A file's code, before anything is done with it."""
        # Each line and operator becomes kilobytes of syntax tree. Ordinary code has one in about ten characters.
        size = max(len(code), 10 * sum(map(code.count, _STRUCTURE)))
        if size > self._file_kb * 1024:
            raise Unreadable(
                f"The code in {path} is larger than {self._file_kb} kB, or as complex, so it was not read."
            )
        if _ENDLESS_NAME.search(code):
            raise Unreadable(f"{path} has a name with hundreds of dots in it, so it was not read.")
        if len(_SCOPE.findall(code)) > _MAX_SCOPES:
            raise Unreadable(f"{path} has more than {_MAX_SCOPES} functions, classes and loops, so it was not read.")
        self.spend(path, size)

    def spend(self, path: PurePosixPath, characters: int) -> None:
        if characters > self._left:
            raise Unreadable(f"The submission holds too much code, or too many % and ! lines, so {path} was not read.")
        self._left -= characters


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size: int
    opener: Callable[[], IO[bytes]] | None  # None for a link, which could lead to the answers or to a classmate
    archive: "File | None" = None  # the zip that it was unpacked from

    def renamed(self, path: PurePosixPath | str) -> "File":
        return replace(self, path=PurePosixPath(path))

    def below(self, depth: int) -> "File":
        return self.renamed(PurePosixPath(*self.path.parts[depth:]))

    def read(self) -> bytes:
        if self.opener is None:
            raise Unreadable(f"{self.path} is a link or a special file, so it was not read.")
        if self.size > MAX_FILE_MB * 2**20:
            raise Unreadable(f"{self.path} is larger than {MAX_FILE_MB} MB, so it was not read.")
        try:
            with self.opener() as stream:
                return stream.read(self.size)
        except _BROKEN as error:
            raise Unreadable(f"{self.path} is damaged, locked or encrypted, so it was not read.") from error


def listed(paths: Sequence[PurePosixPath | str]) -> str:
    """Name the first few of some files."""
    more = f" and {len(paths) - _MAX_NAMED} more" if paths[_MAX_NAMED:] else ""
    return ", ".join(map(str, paths[:_MAX_NAMED])) + more


def from_texts(texts: Mapping[str, str]) -> list[File]:
    """Make files of texts that are already in memory, given by path."""
    encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
    return [File(PurePosixPath(name), len(data), partial(io.BytesIO, data)) for name, data in encoded.items()]


def is_clutter(path: PurePosixPath) -> bool:
    # PyCharm puts a new file beside the environment's own folders, if that is what was selected.
    in_venv = path.parent.name == "venv" and path.suffix in (".py", ".ipynb")
    parts = (*path.parts[:-2], path.name) if in_venv else path.parts
    return any(part.startswith(".") or part.casefold() in _CLUTTER for part in parts)


def list_folder(folder: Path, ignored: Path | None = None) -> Iterator[File]:
    """An empty or unreadable folder at the top is listed as a file inside it, so that its student is not lost."""
    for entry in sorted(folder.iterdir()):
        name = PurePosixPath(_as_text(entry.name))
        if is_clutter(name) or (ignored and _holds_only(entry, ignored.resolve())):
            continue
        if entry.is_symlink() or not entry.is_dir():
            yield _on_disk(entry, name)
            continue
        found = list(_walk(entry, name, ignored))
        yield from found or [File(name / ".empty", 0, io.BytesIO)]


def _holds_only(entry: Path, ignored: Path) -> bool:
    entry = entry.resolve()
    if entry == ignored or not ignored.is_relative_to(entry):
        return entry == ignored
    return all(_holds_only(child, ignored) for child in entry.iterdir())


def _walk(folder: Path, name: PurePosixPath, ignored: Path | None) -> Iterator[File]:
    pending = [(folder, name)]
    while pending:
        folder, name = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield File(name / "unreadable folder.py", 0, partial(io.FileIO, folder))
            continue
        for entry in entries:
            own = _as_text(entry.name)
            if own != "venv" and is_clutter(PurePosixPath(name.name, own)):
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield _on_disk(Path(entry.path), name / own)
            elif ignored is None or Path(entry.path).resolve() != ignored.resolve():
                pending.append((Path(entry.path), name / own))


def _on_disk(path: Path, name: PurePosixPath) -> File:
    status = path.lstat()
    return File(name, status.st_size, partial(io.FileIO, path) if stat.S_ISREG(status.st_mode) else None)


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def list_zip(source: Path | IO[bytes], name: str) -> list[File]:
    try:
        archive = zipfile.ZipFile(source)
    except _BROKEN as error:
        raise Unreadable(f"{name} is not a zip that can be opened; it may be cut off.") from error
    files = []
    for member in archive.infolist():
        # Names are only ever labels, so one that climbs out of its folder is simply cut short.
        parts = _member_name(member).replace("\\", "/").split("/")
        path = PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))
        if parts[-1] and path.parts and not is_clutter(path):
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            files.append(File(path, member.file_size, None if is_link else partial(_open_member, archive, member)))
    return files


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile bounds what it unpacks at one go for these alone: a kilobyte of bzip2 can be a gigabyte.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable(f"{member.filename} is compressed in an unusual way, so it was not read. Zip it again.")
    return archive.open(member)


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS and some LMSs write UTF-8 names without setting the flag that says so."""
    return (
        member.filename
        if member.flag_bits & 0x800 or member.filename.isascii()
        else decode(member.filename.encode("cp437"))
    )


def unpacked(files: list[File]) -> tuple[list[File], list[str]]:
    """One student's files with every zip opened, and what could not be."""
    flat: list[File] = []
    problems: list[str] = []
    pending = [(file, 0) for file in files]
    size = entries = 0
    for file, depth in pending:
        if len(pending) > MAX_STUDENT_FILES:
            raise OverLimit(f"The submission has more than {MAX_STUDENT_FILES} files, so it was not read.")
        size += file.size if may_hold_code(file.path) else 0
        if size > MAX_STUDENT_MB * 2**20:
            raise OverLimit(f"The submission unpacks to more than {MAX_STUDENT_MB} MB, so it was not read.")
        if file.path.suffix.casefold() != ".zip":
            flat.append(file)
        elif depth == MAX_NESTING:
            raise OverLimit(f"The submission has zips more than {MAX_NESTING} deep, so it was not read.")
        else:
            try:
                data = file.read()
                if (entries := entries + data.count(_ZIP_ENTRY)) > _MAX_ZIP_ENTRIES:  # Listing them is the cost.
                    raise OverLimit(f"The submission has more than {MAX_STUDENT_FILES} files, so it was not read.")
                if not (inside := list_zip(io.BytesIO(data), str(file.path))):
                    raise Unreadable(f"{file.path} is empty, or holds only hidden files.")
                pending += [(replace(each, path=file.path / each.path, archive=file), depth + 1) for each in inside]
            except Unreadable as error:
                problems.append(str(error))
    flat = [file for file in flat if not is_clutter(file.path)]
    return [file for file in flat if not _EARLIER_HAND_IN.search(str(file.path))] or flat, problems


def as_sent(name: PurePosixPath, file: File) -> tuple[PurePosixPath, File]:
    """If the path `name` of an unpacked file leads through a zip, return that zip and its path instead."""
    while (archive := file.archive) and (inner := len(file.path.parts) - len(archive.path.parts)) < len(name.parts):
        if inner < 1 or name.parts[-inner - 1] != archive.path.name:
            break
        name, file = name.parents[inner - 1], archive
    return name, file


def may_hold_code(path: PurePosixPath) -> bool:
    return path.suffix.casefold() in ("", ".py", ".ipynb", ".txt", ".json", ".zip")


def is_archive(path: PurePosixPath) -> bool:
    """Of a kind that is not opened, and so may hold anything."""
    return path.suffix.casefold() in (".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".zipx")
