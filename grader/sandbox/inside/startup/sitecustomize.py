"""Keeps multiprocessing's semaphores in the scratch folder. Their usual place, /dev/shm, is shared by all students."""

import _multiprocessing  # type: ignore[import-not-found]
import os
from typing import Any

_SemLock: Any = _multiprocessing.SemLock
_SEMAPHORE_BYTES = 64  # more than any C library's sem_t


class _InScratch:
    """Stands for `_multiprocessing.SemLock`, and makes real ones."""

    SEM_VALUE_MAX = _SemLock.SEM_VALUE_MAX

    def __call__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        import ctypes

        address = _mapped(name, os.O_CREAT | os.O_EXCL)
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        if unlink:
            _unlink(name)
        return _Named(_SemLock._rebuild(address, kind, maxvalue, None), None if unlink else name)

    def _rebuild(self, handle: int, kind: int, maxvalue: int, name: str) -> Any:
        return _Named(_SemLock._rebuild(_mapped(name, 0), kind, maxvalue, None), name)


class _Named:
    """A semaphore with the name by which a spawned process finds it. The real one would look in /dev/shm."""

    def __init__(self, semaphore: Any, name: str | None) -> None:
        self._semaphore, self.name = semaphore, name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._semaphore, name)


def _path(name: str) -> str:
    return f"{os.environ['HOME']}/.semaphore-{name.lstrip('/')}"


def _mapped(name: str, flags: int) -> int:
    import ctypes

    descriptor = os.open(_path(name), os.O_RDWR | flags, 0o600)
    try:
        os.ftruncate(descriptor, _SEMAPHORE_BYTES)
        mmap = ctypes.CDLL(None).mmap  # Python's own would keep a descriptor open for each semaphore.
        mmap.restype, mmap.argtypes = (
            ctypes.c_void_p,
            [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long],
        )
        readable_and_writable, shared = 3, 1
        return int(mmap(None, _SEMAPHORE_BYTES, readable_and_writable, shared, descriptor, 0))
    finally:
        os.close(descriptor)


def _unlink(name: str) -> None:
    os.unlink(_path(name))  # noqa: PTH108 (Every Python that starts would have to import pathlib.)


vars(_multiprocessing).update(SemLock=_InScratch(), sem_unlink=_unlink)
