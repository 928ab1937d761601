"""The system calls that a confined child may make. Whatever is not listed fails, new kernels' calls included."""

import ctypes
import errno
import fcntl
import os
import socket
import termios
from functools import partial
from typing import Any

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NOTIFY, Arg

_HARMLESS = """
    read readv pread64 preadv write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 eventfd2 fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir umask
    brk mmap munmap mremap mprotect madvise get_mempolicy membarrier
    futex set_robust_list rseq set_tid_address sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall pause
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid getppid gettid getuid geteuid getgid getegid getrlimit getrandom uname sysinfo
"""
# Landlock holds these to the scratch folder.
_CHANGING_FILES = "mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate"
_WITH_PROCESSES = """
    execve wait4 waitid setsid setpgid getpgid getpgrp getsid getgroups getresuid getresgid getpriority close_range
    arch_prctl setrlimit alarm getitimer setitimer rt_sigsuspend rt_sigtimedwait rt_sigpending pidfd_open
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt setsockopt
    sendfile copy_file_range fadvise64 msync mincore memfd_create
"""
_LINKING = "symlink symlinkat link linkat truncate"  # Landlock holds these to the scratch folder too.
_ASKING_THE_KEEPER = "fork vfork kill tgkill chmod fchmod fchmodat utimensat"
_EXTENDED_ATTRIBUTES = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr"
_CLONE_THREAD, _CLONE_NAMESPACES, _SOCKET_KIND = 0x10000, 0x7E020000, 0xF
_INT = 0xFFFFFFFF
_FILE_CONTROLS = (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL)
# The high byte of an ioctl's number: NVIDIA's driver, its memory manager, and WSL's GPU device.
_GPU_IOCTL_KINDS = (ord("F"), 0, ord("G"))


def make_filter(landlock: bool, cuda: bool, processes: bool) -> Any:
    rules = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    rules.set_attr(pyseccomp.Attr.CTL_TSYNC, 1)

    allow = partial(_add_rule, rules, ALLOW)
    if processes:
        _allow_processes(rules, landlock)
    for name in _HARMLESS.split() + (_CHANGING_FILES.split() if landlock else []):
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # O_TRUNC on a read-only open empties the file, and Landlock before Linux 6.2 does not see it.
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC | os.O_CREAT, os.O_RDONLY))
        if landlock:
            allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
            allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
    # Threads. A filter cannot read clone3's flags; on ENOSYS the C library uses clone.
    allow("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")
    allow("prlimit64", Arg(0, EQ, 0), *[Arg(2, EQ, 0)] * (not processes))
    # Other controls can aim signals at another process, or change a file's attributes.
    for control in _FILE_CONTROLS:
        allow("fcntl", Arg(1, MASKED_EQ, _INT, control))
    # Databases insist on locks. These only seem to succeed: a real one on a shared file would reach other children.
    rules.add_rule(ERRNO(0), "flock")
    for control in (fcntl.F_SETLK, fcntl.F_SETLKW):
        rules.add_rule(ERRNO(0), "fcntl", Arg(1, MASKED_EQ, _INT, control))
    for control in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", Arg(1, MASKED_EQ, _INT, control))
    for kind in _GPU_IOCTL_KINDS if cuda else ():
        allow("ioctl", Arg(1, MASKED_EQ, 0xFF00, kind << 8))
    return rules


def _allow_processes(rules: Any, landlock: bool) -> None:
    for name in _WITH_PROCESSES.split() + (_LINKING.split() if landlock else []):
        _add_rule(rules, ALLOW, name)
    for name in _ASKING_THE_KEEPER.split():
        _add_rule(rules, NOTIFY, name)
    _add_rule(rules, NOTIFY, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, 0))
    # A pair of another kind could send to any socket on the machine.
    _add_rule(rules, ALLOW, "socketpair", Arg(1, MASKED_EQ, _SOCKET_KIND, socket.SOCK_STREAM))
    for control in (termios.FIONBIO, termios.FIONREAD, termios.TIOCGWINSZ):
        _add_rule(rules, ALLOW, "ioctl", Arg(1, MASKED_EQ, _INT, control))
    for name in _EXTENDED_ATTRIBUTES.split():  # Copying a file goes on without them.
        _add_rule(rules, ERRNO(errno.ENOTSUP), name)
    _add_rule(rules, ERRNO(errno.ENOSYS), "fchmodat2")


def _add_rule(rules: Any, action: int, name: str, *conditions: Arg) -> None:
    if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) >= 0:  # Not every processor has them all.
        rules.add_rule(action, name, *conditions)


def listener(rules: Any) -> int:
    """Return the descriptor on which the kernel asks about the calls of a filter that has been loaded."""
    return int(ctypes.CDLL("libseccomp.so.2").seccomp_notify_fd(ctypes.c_void_p(rules._filter)))
