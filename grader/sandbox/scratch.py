"""The one folder in which a child may write. It starts with the files that the course provides."""

import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

_MAX_COPIED_BYTES = 32 * 2**20  # in all. A file that is linked cannot be opened for writing, as databases are.
_MAX_BYTES = 128 * 2**20
_MAX_ENTRIES = 500


class Provided:
    """A copy of the course's files that every child may read, since their own folder is a secret."""

    def __init__(self, files: Mapping[str, Path], folder: Path) -> None:
        self.folder = folder
        self.names = list(files)
        paths = (name.removesuffix(".py").removesuffix("/__init__") for name in files if name.endswith(".py"))
        self.modules = [path.replace("/", ".") for path in paths]
        folder.mkdir(exist_ok=True)
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            _copy(path, folder / name)
        sizes = sorted((path.stat().st_size, name) for name, path in files.items())
        totals = accumulate(size for size, _ in sizes)
        self.large = {name for (_, name), total in zip(sizes, totals, strict=True) if total > _MAX_COPIED_BYTES}


class Scratch:
    def __init__(self, home: Path, provided: Provided, may_link: bool, withheld: Collection[str] = ()) -> None:
        """It starts with all the provided files but those that are `withheld`."""
        self.path = Path(tempfile.mkdtemp(prefix="attnlab-", dir=home))
        self.roominess = 1  # times the usual limit on size; its square, on the number of files
        self._provided = provided
        self._may_link = may_link  # only where no child can write through a link
        self._fill([name for name in provided.names if name not in withheld])

    def _fill(self, names: list[str]) -> None:
        self.stamps: dict[str, int] = {}
        for folder in {name.rpartition("/")[0] for name in names}:
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        for name in names:
            original, own = self._provided.folder / name, self.path / name
            if self._may_link and name in self._provided.large:
                own.symlink_to(original)
            else:
                _copy(original, own)
            self.stamps[name] = stamp(own)
        self._given = _usage(self.path, float("inf"), float("inf")) if names else (0, 0)

    def add(self, files: Mapping[str, bytes]) -> None:
        """Put in a student's files, before any of their code has run here. None takes the place of a provided one."""
        for name, data in files.items():
            if name not in self.stamps:
                with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    (self.path / name).write_bytes(data)
                    _let_it_run(self.path / name)
        self._given = self._given[0] + sum(map(len, files.values())), self._given[1] + 2 * len(files)

    def is_full(self) -> bool:
        most = self._given[0] + _MAX_BYTES * self.roominess, self._given[1] + _MAX_ENTRIES * self.roominess**2
        size, count = _usage(self.path, *most)
        return size > most[0] or count > most[1]

    def close(self) -> None:
        with suppress(RecursionError):
            shutil.rmtree(self.path, ignore_errors=True)


def _copy(original: Path, target: Path) -> None:
    shutil.copyfile(original, target)
    _let_it_run(target)


def _let_it_run(target: Path) -> None:
    with target.open("rb") as copy:
        if copy.read(2) == b"#!":  # A test may run a script, and a stored course keeps no file modes.
            target.chmod(0o755)


def stamp(path: Path) -> int:
    """Differs once the file has been written to, moved or replaced."""
    try:
        status = path.lstat()
    except OSError:
        return 0
    return hash((status.st_ino, status.st_ctime_ns, status.st_size))


def _usage(path: Path, most_bytes: float, most_entries: float) -> tuple[int, int]:
    """Stops counting past either limit."""
    size = count = 0
    folders = [str(path)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                size, count = size + entry.stat(follow_symlinks=False).st_size, count + 1
                if size > most_bytes or count > most_entries:
                    return size, count
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return size, count
