"""Takes from a Linux process everything that a student's code has no need of."""

import ctypes
import os
import resource
import signal
import stat
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import psutil
from py_landlock import AccessFs, Landlock, LandlockError, get_abi_version

from grader.sandbox.protocol import Start

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION_3 = 0x20080522
_NOBODY = 65534
_MAX_FILE_BYTES = 32 * 2**20

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_DEVICE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.IOCTL_DEV
_SCRATCH = (
    _READ
    | AccessFs.WRITE_FILE
    | AccessFs.TRUNCATE
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
)
_FOR_PROGRAMS = AccessFs.EXECUTE | AccessFs.MAKE_SYM | AccessFs.REFER


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def has_landlock() -> bool:
    try:
        get_abi_version()
    except LandlockError:
        return False
    return True


class Confinement:
    """Prepared once in the template, and applied in each child."""

    def __init__(self, processes: bool = False) -> None:
        """`processes` is as it will be in each child's `Start`."""
        self._landlock = has_landlock()
        self._problem: Exception | None = None
        try:
            from grader.sandbox.inside.syscalls import make_filter

            if processes:
                import_module("grader.sandbox.inside.keeper")  # once, and not in each child
            self._filters = {cuda: make_filter(self._landlock, cuda, processes) for cuda in (False, True)}
        except (RuntimeError, OSError) as error:  # No libseccomp. Children that are trusted still run.
            self._problem = error

    def apply(self, start: Start, open_devices: Callable[[], None]) -> None:
        if self._problem:
            raise self._problem
        _limit_resources(start)
        if self._landlock:
            _restrict_files(start)
        if os.geteuid() == 0 and (start.as_nobody or not self._landlock):
            _become_nobody(start)
        _drop_capabilities()
        die_with_parent()  # A change of identity clears this.
        # After Landlock, which binds only threads started later; before seccomp, which a driver's start breaks.
        open_devices()
        self._filters[start.cuda].load()

    def apply_under_keeper(self, streams: Sequence[int], start: Start, open_devices: Callable[[], None]) -> None:
        """Return in a confined fork that may start processes. This process closes `streams`, and keeps that tree."""
        if self._problem:
            raise self._problem
        from grader.sandbox.inside import keeper, syscalls

        hand_over = keeper.fork_under_keeper(start.scratch, streams)
        self.apply(start, open_devices)
        hand_over(syscalls.listener(self._filters[start.cuda]))

    def apply_to_tests(self, start: Start) -> None:
        """Confine a process that runs tests. It keeps its identity, since the checks may be readable by that alone."""
        if self._landlock and not self._problem:
            _restrict_files(start)
            self._filters[False].load()


def _limit_resources(start: Start) -> None:
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: _MAX_FILE_BYTES, resource.RLIMIT_NOFILE: 256}
    if start.processes:
        limits |= {resource.RLIMIT_FSIZE: 4 * _MAX_FILE_BYTES, resource.RLIMIT_NOFILE: 1024}
    # CUDA reserves terabytes of addresses, and a test may set a limit of its own. There the watchdog bounds memory.
    if not (start.cuda or start.processes):
        limits[resource.RLIMIT_AS] = psutil.Process().memory_info().vms + start.memory_mb * 2**20
    for name, value in limits.items():
        ceiling = resource.getrlimit(name)[1]
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(name, (value, value))


def _restrict_files(start: Start) -> None:
    rules = Landlock(strict=False)
    for name in (*start.readable, "/proc/self"):
        access = _READ if Path(name).is_dir() else AccessFs.READ_FILE
        rules.add_path_rule(name, access=access | AccessFs.EXECUTE if start.processes else access)
    rules.add_path_rule(start.scratch, access=_SCRATCH | _FOR_PROGRAMS if start.processes else _SCRATCH)
    rules.add_path_rule(os.devnull, access=_DEVICE | AccessFs.TRUNCATE)
    if start.cuda:
        rules.add_path_rule(*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg"), access=_DEVICE)
        # The driver names its threads.
        rules.add_path_rule("/proc/self/task", access=AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    rules.apply()


def _become_nobody(start: Start) -> None:
    """Without Landlock, file modes are all that guards the answers, and root ignores them."""
    _keep_python_in_reach(start.readable)
    for path in (start.scratch, *(Path(start.scratch).rglob("*") if start.processes else ())):
        os.lchown(path, _NOBODY, _NOBODY)
    os.setgroups([])
    os.setgid(_NOBODY)
    os.setuid(_NOBODY)


def _keep_python_in_reach(readable: list[str]) -> None:
    """Python may lie under a folder that only root can enter. An import that failed there would cost marks."""
    for entry in [Path(each).absolute() for each in sys.path if Path(each).is_dir()]:
        place = entry.resolve()
        is_behind_a_door = any(not parent.stat().st_mode & stat.S_IXOTH for parent in (*entry.parents, *place.parents))
        if is_behind_a_door and any(place.is_relative_to(root) or Path(root).parent == place for root in readable):
            old, new = f"{entry}/", f"/proc/self/fd/{os.open(place, os.O_PATH)}/"
            sys.path.append(new)
            for paths in (getattr(module, "__dict__", {}).get("__path__") for module in list(sys.modules.values())):
                if isinstance(paths, list):
                    paths += [new + path.removeprefix(old) for path in paths if path.startswith(old)]


def _drop_capabilities() -> None:
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    if _libc.capset(header, (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "cannot give up root's rights")
