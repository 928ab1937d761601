"""What `make` installs, with stand-ins for the package managers."""

import shutil
import subprocess

import pytest
from helpers import ROOT


def prepared(folder, **programs):
    """Runs the script on a system that has only these programs, each a line of shell."""
    for name in ("bash", "env"):
        (folder / name).symlink_to(shutil.which(name))
    for name, line in (
        {"initdb": "", "firefox": "", "ldconfig": "echo libc.so.6", "id": "echo 1000"} | programs
    ).items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    run = subprocess.run([ROOT / ".ci" / "system-packages"], env={"PATH": folder}, capture_output=True, text=True)
    return run.returncode, run.stderr


APT = {"apt-get": 'echo "apt-get $*" >&2'}
SUDO = {"sudo": 'printf "sudo " >&2; "$@"'}
INSTALL = "apt-get install -y -qq"


@pytest.mark.parametrize(
    ("programs", "status", "ending"),
    [
        (APT | SUDO, 0, f"sudo {INSTALL} chromium npm libseccomp2\n"),
        (APT | SUDO | {"id": "echo 0", "google-chrome": ""}, 0, f"\n{INSTALL} npm libseccomp2\n"),
        (APT, 1, "As root, run: apt-get install chromium npm libseccomp2\n"),
        ({"apt-get": "exit 100"} | SUDO, 1, "apt-get could not install them.\n"),
        ({}, 1, "your system's package manager, and run this again.\n"),
    ],
)
def test_missing_system_packages_are_installed_or_named(tmp_path, programs, status, ending):
    exited, said = prepared(tmp_path, **programs)
    assert (exited, said[-len(ending) :]) == (status, ending)


def test_nothing_is_installed_when_nothing_is_missing(tmp_path):
    assert prepared(tmp_path, **APT, **SUDO, chromium="", npm="", ldconfig="echo libseccomp.so.2") == (0, "")


def test_the_demo_installs_no_development_tool():
    plan = subprocess.check_output(["make", "--dry-run", "--always-make", "demo"], cwd=ROOT, text=True)
    assert [line.split()[-1] for line in plan.splitlines() if "pip install" in line] == ["."]
