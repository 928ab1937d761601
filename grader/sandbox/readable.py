"""Chooses what a confined child may read: Python and its libraries, and none of the secrets among them."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/dev/urandom"),
    *("/proc/cpuinfo", "/sys/devices/system/cpu", "/usr/share/zoneinfo"),
)
_GPU = (
    *("/usr/local/nvidia", "/usr/local/cuda", "/proc/driver/nvidia", "/proc/devices", "/proc/modules"),
    *("/proc/sys/vm", "/sys/devices", "/sys/bus/pci", "/sys/module"),
)
STARTUP = Path(__file__).with_name("inside") / "startup"
_PROGRAMS = (
    *("/bin", "/usr/bin", "/usr/local/bin", "/usr/libexec", "/usr/include", "/usr/local/include", "/usr/share"),
    *("/etc/alternatives", "/etc/localtime", "/etc/mime.types", "/etc/passwd", "/etc/group", "/etc/ssl/certs"),
    *("/dev/zero", "/dev/random", "/proc/stat", "/proc/meminfo"),
    *(f"{prefix}/{name}" for prefix in (sys.prefix, sys.base_prefix) for name in ("bin", "include", "pyvenv.cfg")),
    str(STARTUP),
)


def readable_paths(secrets: Iterable[Path], cuda: bool, programs: bool = False) -> list[str]:
    """With `programs`, the system's compilers and tools are among them."""
    # Not all of sys.path: an editable install or PYTHONPATH puts whole projects there.
    sites = {Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
    sites |= {Path(entry) for entry in sys.path if entry.endswith("-packages")}
    for library in ("torch", "numpy", "scipy"):
        if (spec := find_spec(library)) and spec.origin:
            sites.add(Path(spec.origin).parents[1])
    prefixes = {Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)}
    roots = {Path(name) for name in (*_SYSTEM, *_GPU * cuda, *_PROGRAMS * programs)} | sites | prefixes
    resolved = {root.resolve() for root in roots if os.access(root, os.F_OK)}
    hidden = [secret.resolve() for secret in secrets]
    linked = {target for site in sites for entry in _entries(site) for target in _linked_from(entry)}
    linked |= {Path(entry).resolve() for lib in prefixes for entry in _entries(lib) if ".so" in entry.name}
    resolved |= {path for path in linked if path.exists() and not any(map(path.is_relative_to, hidden))}
    outermost = [root for root in resolved if not any(parent in resolved for parent in root.parents)]
    return sorted(str(path) for root in outermost for path in without(root, hidden))


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if entry.name not in ("__pycache__", "site-packages")]
    except OSError:
        return []


def _linked_from(package: os.DirEntry[str]) -> set[Path]:
    """uv, nix and conda can make a package of links into their stores, and Landlock goes by where a link leads."""
    found: set[Path] = set()
    known: tuple[str, ...] = ()
    entries = [package]
    for entry in entries:
        if not entry.is_symlink():
            inside = _entries(entry.path) if entry.is_dir() else []
            if any(each.is_symlink() for each in inside) or not any(each.is_file() for each in inside):
                entries += inside
        elif not os.readlink(entry).startswith(known):  # noqa: PTH115 (there may be 100,000)
            target, within = os.path.realpath(entry), entry.path.removeprefix(package.path)
            # One rule for the store's copy of the whole package, where there is one.
            target = target.removesuffix(within) if target.endswith(f"/{package.name}{within}") else target
            found.add(Path(target))
            known += (f"{target}/",)
    return found


def without(path: Path, secrets: list[Path]) -> Iterator[Path]:
    """Landlock can only allow whole trees, so a tree with a secret in it is allowed branch by branch."""
    inside = [secret for secret in secrets if secret.is_relative_to(path)]
    if not inside:
        yield path
    elif path not in inside:
        for entry in path.iterdir():
            if not entry.is_symlink():  # A rule on a link would allow its target.
                yield from without(entry, inside)
