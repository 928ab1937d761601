"""Lets confined code start processes, and sees to it that they are few and that none outlives its run.

The keeper runs none of that code. It adopts every orphan, so the whole tree stays below it, whatever a process does
with its session. The kernel asks it about each system call that Landlock cannot hold to the tree and its folder.
"""

import ctypes
import errno
import fcntl
import os
import select
import signal
import socket
import stat
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import psutil
import pyseccomp

MAX_PROCESSES = 64  # at once
_MAX_STARTS = 10_000  # in all
_STARTING_SECONDS = 1  # for which a process that was allowed may not have appeared yet

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# From linux/seccomp.h and linux/fcntl.h.
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_QUESTION, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX, _TIMES_BYTES = -100, 0x100, 4096, 32


def fork_under_keeper(scratch: str, streams: Sequence[int]) -> Callable[[int], None]:
    """Return in a new process, with the function that hands its seccomp listener to the keeper.

    This process becomes the keeper. It closes `streams`, and ends after the new one, or at a SIGTERM.
    """
    ours, theirs = socket.socketpair()
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until the keeper can act on it
    if pid := os.fork():
        theirs.close()
        for stream in streams:
            os.close(stream)
        _Keeper(scratch, pid).keep(ours)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    ours.close()

    def hand_over(listener: int) -> None:
        with theirs:
            socket.send_fds(theirs, [b"."], [listener])
        os.close(listener)

    return hand_over


class _Keeper:
    def __init__(self, scratch: str, first: int) -> None:
        self._scratch, self._first, self._code = scratch, first, 1
        self._starts = 0
        self._starting: dict[int, float] = {}  # by thread, when it was last allowed to start a process
        self._is_ending = False

    def keep(self, channel: socket.socket) -> NoReturn:
        try:
            woken, wake = os.pipe2(os.O_NONBLOCK)
            signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
            signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_ending", True))
            signal.signal(signal.SIGCHLD, lambda *_: None)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            listeners, waiting = socket.recv_fds(channel, 1, 1)[1], select.poll()
            for each in (woken, *listeners):
                waiting.register(each, select.POLLIN)
            while self._reap() and not self._is_ending:
                for each, events in waiting.poll():
                    if each == woken:
                        os.read(woken, 2**16)
                    elif events & select.POLLIN:
                        self._answer(each)
        finally:
            while self._reap():  # Nothing is answered any more, so no process can start another.
                for process in _tree():
                    with suppress(psutil.Error):
                        process.kill()
                time.sleep(0.001)
            os._exit(self._code)

    def _reap(self) -> bool:
        """Say whether any process is left."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._first:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._code, self._is_ending = code if code >= 0 else 128 - code, True
            return True
        return False

    def _answer(self, listener: int) -> None:
        with suppress(OSError):  # The caller may have been interrupted or killed meanwhile.
            fcntl.ioctl(listener, _RECEIVE, question := bytearray(_QUESTION.size))
            id, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
            name = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, number).decode()
            try:
                error, flags = 0, _CONTINUE * self._decide(name, thread, arguments)
            except (OSError, OverflowError) as refusal:
                error, flags = getattr(refusal, "errno", None) or errno.EFAULT, 0
            fcntl.ioctl(listener, _SEND, bytearray(_ANSWER.pack(id, 0, -error, flags)))

    def _decide(self, name: str, thread: int, arguments: list[int]) -> bool:
        """Return True to let the call go on, or False if it has been done here. Raise an error to refuse it."""
        first, second, third, fourth, *_ = arguments
        match name:
            case "clone" | "fork" | "vfork":
                self._count_start(thread)
            case "kill" | "tgkill":
                # A group has the id of the process that made it. Group 0 is the caller's, which the grader shares.
                if abs(_signed(first)) not in {each.pid for each in _tree()}:
                    raise OSError(errno.ESRCH, "")
            case "chmod" | "fchmod" | "fchmodat":
                where, mode = {
                    "chmod": ((_AT_FDCWD, first), second),
                    "fchmod": ((first, 0), second),
                    "fchmodat": ((first, second), third),
                }[name]
                mode &= stat.S_IRWXU | stat.S_IRWXG | stat.S_IRWXO
                self._on_own_file(thread, *where, 0, lambda path: os.chmod(path, mode))  # noqa: PTH101
                return False
            case _:
                times = _read(thread, third, _TIMES_BYTES) if third else None
                self._on_own_file(thread, first, second, fourth, lambda path: _set_times(path, times))
                return False
        return True

    def _count_start(self, thread: int) -> None:
        now = time.monotonic()
        self._starting = {x: at for x, at in self._starting.items() if x != thread and now - at < _STARTING_SECONDS}
        self._starts += 1
        if self._starts > _MAX_STARTS or len(_tree()) + len(self._starting) >= MAX_PROCESSES:
            raise OSError(errno.EAGAIN, "")
        self._starting[thread] = now

    def _on_own_file(self, thread: int, folder: int, address: int, flags: int, act: Callable[[str], None]) -> None:
        """Act on the file here. If the caller did, it could swap the path after this had looked at it."""
        start = f"/proc/{thread}/{'cwd' if _signed(folder) == _AT_FDCWD else f'fd/{_signed(folder)}'}"
        name = os.fsdecode(_read(thread, address, _PATH_MAX).partition(b"\0")[0]) if address else ""
        path = os.path.join(start, name) if name else start  # noqa: PTH118
        descriptor = os.open(path, os.O_PATH | (os.O_NOFOLLOW if name and flags & _AT_SYMLINK_NOFOLLOW else 0))
        try:
            held = f"/proc/self/fd/{descriptor}"
            if not f"{os.readlink(held)}/".startswith(f"{self._scratch}/"):  # noqa: PTH115
                raise OSError(errno.EPERM, "")
            act(held)
        finally:
            os.close(descriptor)


def _tree() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def _read(thread: int, address: int, size: int) -> bytes:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:  # noqa: PTH123
        return os.pread(memory.fileno(), size, address)


def _set_times(path: str, times: bytes | None) -> None:
    if times is not None and len(times) < _TIMES_BYTES:
        raise OSError(errno.EFAULT, "")
    if _libc.utimensat(_AT_FDCWD, os.fsencode(path), times, 0):
        raise OSError(ctypes.get_errno(), "")
