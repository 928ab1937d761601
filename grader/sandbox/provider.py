"""A judge's source of children, and the probe that shows them to be confined."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, lru_cache, partial
from pathlib import Path

from grader.course import Course, Limits
from grader.course.provided import provided_files
from grader.errors import NoSandbox
from grader.sandbox.connection import CannotStart, Connection
from grader.sandbox.launch import Launcher, Spawner, Template
from grader.sandbox.libraries import course_libraries
from grader.sandbox.protocol import Escaped, Start, TryEscapes
from grader.sandbox.readable import readable_paths, without
from grader.sandbox.scratch import Provided, Scratch

_CHILD = "grader.sandbox.inside.child"
_ROOM_FOR_A_REPOSITORY = 4
_WAY_OUT = (
    "Grade on Linux 5.13 or newer, with libseccomp installed (on Windows use WSL 2; on macOS, the "
    "project's Dockerfile). If you trust every submission as you would your own code, "
    "--trust-submissions runs them unconfined."
)


class Sandbox:
    def __init__(
        self,
        limits: Limits,
        secrets: Sequence[Path],
        confined: bool = True,
        as_nobody: bool = False,
        libraries: Sequence[str] = (),
        files: Mapping[str, Path] | None = None,
        own_limits: Mapping[str, Limits] | None = None,
    ) -> None:
        """No child may read `secrets`. Each starts with `libraries` imported, and with `files` in its folder.

        `own_limits` are those of the lessons that have any, by id.
        """
        if confined and sys.platform != "linux":
            raise NoSandbox(f"Refusing to grade: this system cannot confine a submission.\n{_WAY_OUT}")
        self._limits = limits
        self.own_limits = own_limits or {}
        self._trees: dict[str, Provided] = {}
        self._secrets = secrets
        self.confined = confined
        self._as_nobody = as_nobody
        self._home = Path(tempfile.mkdtemp(prefix="attnlab-")).resolve()
        self._home.chmod(0o711)  # A throwaway user must reach its own folder in there.
        self._launchers: list[Launcher] = []
        self._ready: Connection | None = None
        self._ready_withheld: frozenset[str] = frozenset()
        self._kept: Connection | None = None  # the last that was kept ready, even once it is in use
        self._released: list[Connection] = []
        self.libraries = list(libraries)
        self._launcher = self.launcher_of(_CHILD)
        self.provided = Provided(files or {}, self._home / "provided")
        self._libraries_paths = cache(partial(readable_paths, secrets))
        self._provided_paths = lru_cache(maxsize=32)(self._find_provided_paths)

    @classmethod
    def of(cls, course: Course, secrets: Sequence[Path], confined: bool = True, as_nobody: bool = False) -> "Sandbox":
        manifest = course.manifest
        own = {lesson.id: manifest.limits_for(lesson) for lesson in course.lessons if lesson.limits}
        return cls(manifest.limits, secrets, confined, as_nobody, course_libraries(course), provided_files(course), own)

    def tree(self, name: str, files: Mapping[str, Path]) -> Provided:
        """Return a copy of some files, for children to start with in place of the provided ones. It is made once."""
        if name not in self._trees:
            self._trees[name] = Provided(files, Path(tempfile.mkdtemp(dir=self._home)))
            self._trees[name].folder.chmod(0o711)
        return self._trees[name]

    def libraries_paths(self, cuda: bool = False, programs: bool = False) -> list[str]:
        """List the folders of Python and its libraries, without the secrets among them."""
        return self._libraries_paths(cuda, programs)

    def launcher_of(self, program: str, libraries: Sequence[str] | None = None) -> Launcher:
        """A source of processes that run `program`, by default with the course's libraries. It closes with this."""
        libraries = self.libraries if libraries is None else libraries
        self._launchers.append((Template if sys.platform == "linux" else Spawner)(program, libraries, self._home))
        return self._launchers[-1]

    def add_library(self, library: str) -> None:
        """For children that start from now on."""
        if library not in self.libraries:
            self.libraries.append(library)
            self._launcher = self.launcher_of(_CHILD)
            self.close_ready_child()

    @property
    def templates(self) -> list[Template]:
        return [launcher for launcher in self._launchers if isinstance(launcher, Template)]

    def after_fork(self) -> None:
        """In a fork of the judge, which was made while no child ran: it gets templates and a folder of its own."""
        self._home /= str(os.getpid())
        self._home.mkdir(exist_ok=True)
        self._home.chmod(0o711)
        for template in self.templates:
            template.after_fork()

    def keep_child_ready(self, withheld: frozenset[str] = frozenset()) -> None:
        """Starts the child that the next `connect` with this `withheld` will give, so that nobody waits for it."""
        while self._released:
            self._released.pop().close()
        if withheld != self._ready_withheld:
            self.close_ready_child()
        self._ready = self._kept = self.connect(withheld=withheld)
        self._ready_withheld = withheld

    def release(self, child: Connection) -> None:
        """Ends a child. Nobody waits for the end of one that was kept ready, either."""
        if child is self._kept:
            child.kill()
            self._released.append(child)
        else:
            child.close()

    def close_ready_child(self) -> None:
        if ready := self._ready:
            self._ready = None
            ready.close()

    def connect(
        self, cuda: bool = False, withheld: frozenset[str] = frozenset(), shared: Sequence[str] = (), lesson: str = ""
    ) -> Connection:
        """Start a child. It may not read the provided files named in `withheld`, and may read the `shared` folders."""
        is_usual = not (cuda or shared or lesson in self.own_limits)
        if (ready := self._ready) and is_usual and withheld == self._ready_withheld:
            self._ready = None
            return ready
        scratch, limits = Scratch(self._home, self.provided, self.confined, withheld), self.limits_of(lesson)
        # Importing lists a folder, which a child may not do where some files are withheld. So it uses its own copies.
        folder = scratch.path if withheld else self.provided.folder
        helpers = str(folder) if self.provided.modules else ""
        readable = [*self.libraries_paths(cuda), *self._provided_paths(withheld), *shared] if self.confined else []
        start = Start("", self.confined, readable, limits.memory_mb, cuda, self._as_nobody, helpers)
        return Connection(self._launcher, start, limits, scratch)

    def connect_in(
        self, tree: Provided, lesson: str, shared: Sequence[str] = (), with_processes: Launcher | None = None
    ) -> Connection:
        """Start a child whose folder is a copy of a tree. One from `with_processes` may start other processes."""
        scratch, limits = Scratch(self._home, tree, self.confined), self.limits_of(lesson)
        scratch.roominess = _ROOM_FOR_A_REPOSITORY
        processes, linked = with_processes is not None, [str(tree.folder / name) for name in tree.large]
        readable = [*self.libraries_paths(programs=processes), *linked, *shared] if self.confined else []
        start = Start("", self.confined, readable, limits.memory_mb, False, self._as_nobody, processes=processes)
        return Connection(with_processes or self._launcher, start, limits, scratch)

    def limits_of(self, lesson: str) -> Limits:
        return self.own_limits.get(lesson, self._limits)

    def _find_provided_paths(self, withheld: frozenset[str]) -> list[str]:
        """A test may pass the student's code a path into the shared folder, and large files are links into it."""
        folder = self.provided.folder
        paths = without(folder, [folder / name for name in withheld]) if self.provided.names else ()
        return list(map(str, paths))

    def escapes(self, cuda: bool = False) -> list[str]:
        """What a child managed to do that it must not."""
        with tempfile.TemporaryDirectory() as outside, closing(self.connect(cuda)) as child:
            Path(outside).chmod(0o777)  # Only confinement, and no file mode, may stop the write.
            child.send(TryEscapes([str(secret) for secret in self._secrets], str(Path(outside, "probe"))))
            reply = child.receive()
        assert isinstance(reply, Escaped)
        return reply.how

    def require_confinement(self, cuda: bool = False) -> None:
        try:
            escapes = self.escapes(cuda)
        except CannotStart as error:
            raise NoSandbox(f"Refusing to grade: the sandbox did not start ({error}).\n{_WAY_OUT}") from error
        if escapes:
            could = "".join(f"\n  - {escape}" for escape in escapes)
            raise NoSandbox(f"Refusing to grade: in a trial, a submission could{could}\n{_WAY_OUT}")

    def close(self) -> None:
        for launcher in self._launchers:
            launcher.close()
        shutil.rmtree(self._home, ignore_errors=True)
