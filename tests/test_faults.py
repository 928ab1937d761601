"""Killed processes, full disks and busy cores, on this machine and on a real Dask cluster."""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
from clusters import dask_cluster, started
from helpers import COURSE, REFERENCE, attnlab, copy_course, reference_with, rows, write_class

from grader.authoring import samples
from grader.course import Course, Limits
from grader.judging.judge import Judge, Settings
from grader.source.records import Submission

GRADE = ["grade", "class", "--device", "cpu", "--lesson", "L5.2", "--lesson", "L5.3"]
STUDENTS = 12


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A class that takes long enough to be interrupted, and its undisturbed results."""
    folder = tmp_path_factory.mktemp("faults")
    students = {each.id: each.sources for each in samples.sample_class(COURSE, STUDENTS, seed=4)}
    for sources in students.values():
        sources["l5_3_qkv"] = sources.get("l5_3_qkv", "") + "\nimport time\ntime.sleep(0.1)\n"
    write_class(folder / "class", students)
    assert attnlab(*GRADE, "--out", "calm", cwd=folder).returncode == 0
    return folder


def saved(out):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{out}/gradebook.sqlite?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM gradebook_submission WHERE to_do = ''").fetchone()[0] // 2
    return 0


def wait_until_saved(run, out, count):
    while saved(out) < count:
        assert run.poll() is None
        time.sleep(0.01)


def assert_gone(processes):
    alive = psutil.wait_procs(processes, timeout=10)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_kills_at_random_moments_lose_nothing(home):
    rng, out = random.Random(8), home / "stormy"
    for ending in (signal.SIGKILL, signal.SIGINT):
        with started("grader", *GRADE, "--out", out, "--jobs", 1, cwd=home, stdout=subprocess.DEVNULL) as run:
            family = []
            for depth in [2 if ending == signal.SIGKILL else 1, 0]:  # the template or the judge; then the coordinator
                wait_until_saved(run, out, finished := saved(out) + 1)
                time.sleep(rng.uniform(0, 0.15))
                family += psutil.Process(run.pid).children(recursive=True)
                judge = next(each for each in psutil.Process(run.pid).children() if each.children())
                [lambda: run.send_signal(ending), judge.kill, judge.children()[0].kill][depth]()  # noqa: B023
            assert run.wait() != 0
        assert_gone(family)
        assert finished <= saved(out) < STUDENTS
    left = STUDENTS - saved(out)
    assert f"Graded {left} in" in attnlab(*GRADE, "--out", out, cwd=home).stdout
    assert rows(out) == rows(home / "calm")


def test_a_full_disk_gives_a_clear_error_and_leaves_the_gradebook_whole(home):
    out, whole = home / "full", home / "calm/gradebook.sqlite"
    with closing(sqlite3.connect(whole)) as db:
        (results,) = db.execute("SELECT sum(length(detail)) FROM gradebook_result").fetchone()
    room = whole.stat().st_size - results // 2  # For everyone's work, and about half of the results.

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    run = attnlab(*GRADE, "--out", out, cwd=home, preexec_fn=fill_the_disk)
    assert (run.returncode, "Is the disk full" in run.stderr, "Traceback" in run.stderr) == (2, True, False)
    with closing(sqlite3.connect(out / "gradebook.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert 0 < saved(out) < STUDENTS
    attnlab(*GRADE, "--out", out, cwd=home)
    assert rows(out) == rows(home / "calm")


def test_a_read_only_folder_gives_a_clear_error(home):
    def obey_file_modes():
        if os.geteuid() == 0:
            __import__("ctypes").CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE

    out = home / "calm"
    before = (out / "gradebook.sqlite").read_bytes()
    out.chmod(0o555)
    try:
        run = attnlab("grade", "class", "--out", out, cwd=home, preexec_fn=obey_file_modes)
    finally:
        out.chmod(0o755)
    assert (run.returncode, "read-only" in run.stderr, "Traceback" in run.stderr) == (2, True, False)
    assert (out / "gradebook.sqlite").read_bytes() == before


def test_a_starved_child_loses_no_marks():
    """It gets so little of its core that its call outlasts the wall-clock limit several times over."""
    manifest = COURSE.manifest.model_copy(update={"limits": Limits(cpu_seconds=0.5, wall_seconds=1)})
    slow = reference_with(
        "L5.3", "import time\nuntil = time.process_time() + 0.3\nwhile time.process_time() < until: pass"
    )
    core = [min(os.sched_getaffinity(0))]
    with closing(Judge(Settings(Course(COURSE.root, manifest), "cpu"))) as judge, ExitStack() as load:
        psutil.Process(judge.sandbox._launcher._process.pid).cpu_affinity(core)
        for _ in range(6):
            busy = load.enter_context(started("timeit", "while True: pass", cwd=".", start_new_session=True))
            psutil.Process(busy.pid).cpu_affinity(core)
        result = judge.grade(Submission("sample", slow), [COURSE.lesson("L5.3")]).lessons["L5.3"]
    assert (result.score, result.notes) == (5, [])


def test_a_cluster_gives_local_marks_when_a_worker_is_killed_and_another_refused(home, tmp_path):
    other = copy_course(tmp_path / "other")
    (other / "solutions/l5_3_qkv.py").write_text(REFERENCE["l5_3_qkv"] + "# An older copy.\n")
    with dask_cluster(tmp_path, tmp_path, other) as (address, (doomed, survivor, _)):
        out, pipes = home / "cluster", {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with started("grader", *GRADE, "--out", out, "--scheduler", address, "--json", cwd=home, **pipes) as run:
            wait_until_saved(run, out, 3)
            time.sleep(random.Random(8).uniform(0, 0.1))
            family = psutil.Process(doomed.pid).children(recursive=True)
            doomed.kill()
            printed, said = run.communicate()
        assert run.returncode == 0, said
        assert len(json.loads(printed)["students"]) == STUDENTS
        assert said.count("it differs in the grader or the checks of L5.3") == 1
        assert family
        assert_gone(family)
        assert_gone(psutil.Process(survivor.pid).children(recursive=True))  # Its judge was released.
    assert rows(out) == rows(home / "calm")
