"""The server's queue, with real workers, templates and children. Nothing here is timed."""

import dataclasses
import os
import random
import subprocess
import sys
import time
from concurrent.futures import wait
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
from clusters import dask_cluster, started
from helpers import COURSE, REFERENCE, ROOT, edited, reference_with, small_course, write_files

from grader.course import Course, Limits
from grader.errors import GraderFault, UserError
from grader.judging.judge import Settings
from grader.source.records import Submission
from grader.workers import lanes
from grader.workers.pool import Cluster
from grader.workers.service import Busy, Service
from grader.workers.turns import Ticket, Turns

LESSON = COURSE.lesson("L5.2")
RIGHT = {LESSON.module: REFERENCE[LESSON.module]}
WRONG = edited("L5.2", "scores - scores.max(axis=axis, keepdims=True)", "scores")
SLEEPS = "import time\ntime.sleep(1000)"
PATIENCE = 200  # seconds, after which a test has hung


def course_of(folder, *lessons):
    course = Course.load(small_course(folder, *lessons))
    limits = Limits(cpu_seconds=0.5, wall_seconds=100, memory_mb=256)
    return dataclasses.replace(course, manifest=course.manifest.model_copy(update={"limits": limits}))


def numpy_course(folder):
    """It starts quickly, since nothing in it imports PyTorch."""
    small_course(folder, "L5.2")
    for path in [*folder.glob("solutions/**/*.py"), *folder.glob("exercises/checks/*.py")]:
        if "import torch" in path.read_text() or "from torch" in path.read_text():
            path.unlink()
    return Course.load(folder)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return course_of(tmp_path_factory.mktemp("course"), "L5.2")


@pytest.fixture(scope="module")
def service(course):
    with closing(Service(Settings(course, "cpu"), 1)) as service:
        yield service


@pytest.fixture(autouse=True)
def as_if_alone(monkeypatch):
    """So that a task becomes slow after the same time, whatever else the machine is doing."""
    monkeypatch.setattr(lanes, "_runnable", lambda: 0)


@pytest.fixture
def small(tmp_path):
    return Settings(numpy_course(tmp_path / "course"), "cpu")


def check(service, sources, student="ada"):
    return service.check(student, {f"{name}.py": text for name, text in sources.items()}, {}, LESSON, [])


def hand_in(service, sources, student="ada"):
    return service.grade(student, (Submission(student, sources), [LESSON]))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def family(service):
    """The warm judge first, then its templates, workers and children."""
    with suppress(psutil.Error):
        judge = psutil.Process(service._checks._forker._process.pid)
        return [judge, *judge.children(recursive=True)]
    return []


def are_gone(processes):
    with suppress(psutil.NoSuchProcess):
        return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)


def slow_tasks(service):
    return sum(seat.is_slow for seat in list(service._checks._busy))


def test_a_check_names_the_mistake_and_shows_the_call(service):
    assert check(service, RIGHT).result(PATIENCE).score == LESSON.max_score
    result = check(service, WRONG).result(PATIENCE)
    assert [mistake.function for mistake in result.mistakes] == ["softmax"]
    assert result.distinct_failures()[0].evidence.call.startswith("softmax(")


def test_a_hand_in_gets_the_result_that_grade_gives(service, judge):
    graded = hand_in(service, WRONG).result(PATIENCE)
    assert graded.complete
    assert graded.result == judge.grade(Submission("ada", WRONG), [LESSON])
    assert len(graded.result.lessons["L5.2"].checks) >= len(check(service, WRONG).result(PATIENCE).checks)


def test_an_endless_loop_loses_priority_and_a_slow_right_answer_its_marks_never(service):
    slow = reference_with("L5.2", "import time\ntime.sleep(2)")
    endless = reference_with("L5.2", "def blend(weights, values):\n    while True: pass")
    futures = check(service, slow, "slow"), check(service, endless, "endless")
    until(lambda: slow_tasks(service))
    assert futures[0].result(PATIENCE).score == LESSON.max_score
    assert [mistake.id for mistake in futures[1].result(PATIENCE).mistakes] == ["timeout"]


def test_others_are_served_while_sleepers_and_a_script_hold_on(small):
    with closing(Service(small, 1)) as service:
        stuck = [check(service, reference_with("L5.2", SLEEPS), f"sleeper {number}") for number in range(10)]
        stuck += [check(service, reference_with("L5.2", SLEEPS), "script") for _ in range(3)]
        with pytest.raises(Busy, match="earlier checks"):
            check(service, RIGHT, "script")
        stuck += [hand_in(service, reference_with("L5.2", SLEEPS), "script") for _ in range(20)]
        assert check(service, RIGHT).result(PATIENCE).score == LESSON.max_score
        assert hand_in(service, RIGHT).result(PATIENCE).result.score == LESSON.max_score
        assert not any(future.done() for future in (*stuck[:13], stuck[-1]))
        processes = family(service)
        until(lambda: sum(each.is_running() and each.nice() == 19 for each in processes) >= 3 * 12)
        assert processes[0].nice() > os.nice(0) or os.nice(0) == 19
    assert not wait(stuck, PATIENCE).not_done
    assert all(future.cancelled() for future in [*stuck, check(service, RIGHT)])
    until(lambda: are_gone(processes))


def test_large_tasks_that_leave_no_memory_are_put_off_and_not_lost(service, monkeypatch):
    monkeypatch.setattr(lanes, "_RESERVE_BYTES", 2**60)
    large = "import time\nheld = b'x' * 150 * 2**20\ntime.sleep(1.5)\ndel held"
    futures = [check(service, reference_with("L5.2", large), name) for name in "abc"]
    until(lambda: any(ticket.was_put_off for ticket in list(service._checks._waiting)))
    assert [future.result(PATIENCE).score for future in futures] == [LESSON.max_score] * 3


def test_students_take_turns():
    turns = Turns()
    for student in "aaabbc":
        turns.add(Ticket(student, None))
    assert "".join(turns.take().student for _ in range(6)) == "abcaba"


def test_killing_any_process_at_any_moment_changes_no_verdict(small):
    rng = random.Random(0)
    with closing(Service(small, 2)) as service:
        expected = check(service, WRONG).result(PATIENCE), hand_in(service, WRONG).result(PATIENCE)
        for round_ in range(10):
            futures = check(service, WRONG), hand_in(service, WRONG)
            time.sleep(rng.uniform(0, 0.02))
            judge, template, *others = until(lambda: len(found := family(service)) > 4 and found)
            for victim in {3: [judge], 6: [template]}.get(round_) or rng.sample(others, len(others) // 2):
                with suppress(psutil.Error):
                    victim.kill()
            assert tuple(future.result(PATIENCE) for future in futures) == expected


def test_a_grader_that_keeps_failing_gives_no_mark(service):
    broken = Submission("ada", {LESSON.module: None})
    graded = service.grade("ada", (broken, [LESSON])).result(PATIENCE)
    assert (graded.complete, graded.result.lessons["L5.2"].has_mark) == (False, False)
    assert isinstance(check(service, broken.sources).exception(PATIENCE), GraderFault)


def test_two_versions_of_a_course_give_their_own_verdicts_side_by_side(small, tmp_path):
    other = numpy_course(tmp_path / "other")
    doubled = edited("L5.2", "weights @ values", "2 * weights @ values")
    other.reference(LESSON).write_text(doubled[LESSON.module])
    with closing(Service(small, 1)) as first, closing(Service(Settings(other, "cpu"), 1)) as second:
        scores = [check(each, RIGHT).result(PATIENCE).score for each in (first, second, first)]
    assert scores[0] == scores[2] == LESSON.max_score > scores[1]


def test_a_check_takes_the_saved_files_that_it_imports(service):
    saved = {"middle.py": "from last import *", "last.py": RIGHT[LESSON.module], LESSON.file: "an older draft"}
    files = {LESSON.file: "from middle import softmax, attention_row, blend"}
    assert service.check("ada", files, saved, LESSON, []).result(PATIENCE).score == LESSON.max_score
    assert service.check("ada", files, {}, LESSON, []).result(PATIENCE).score == 0


def test_code_that_is_too_large_is_refused_with_the_reason(service):
    large = f"import helper\nx = [{'1,' * 950_000}]"
    result = service.check("ada", {LESSON.file: large}, {"helper.py": "y = 1"}, LESSON, []).result(PATIENCE)
    assert "larger than 1024 kB" in " ".join(result.notes)


def test_a_call_gives_its_result_from_another_process(service):
    assert service.call("ada", divmod, 7, 2).result(PATIENCE) == (3, 1)
    assert service.call("ada", os.getpid).result(PATIENCE) != os.getpid()


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ((int, "seven"), "ValueError"),
        ((exec, "while True: pass", {}), "after 1 s of CPU time"),
        ((sum, range(10**15)), "process ended"),
        ((bytearray, 2**33), "GB of memory"),
        ((os._exit, 3), "process ended"),
        ((open, os.devnull), "process ended"),
    ],
)
def test_a_call_that_fails_gives_a_fault_and_spoils_no_other(service, call, reason):
    with pytest.raises(GraderFault, match=reason):
        service.call("ada", *call, seconds=1).result(PATIENCE)
    assert service.call("ada", abs, -1).result(PATIENCE) == 1


def test_nobody_waits_behind_slow_calls(small):
    with closing(Service(small, 1)) as service:
        stuck = [service.call(name, time.sleep, 1000) for name in "abc"]
        assert hand_in(service, RIGHT).result(PATIENCE).result.score == LESSON.max_score
        assert not any(future.done() for future in stuck)
        processes = family(service)
    until(lambda: are_gone(processes))


def test_a_broken_course_is_refused_at_the_start(small):
    small.course.reference(LESSON).write_text(reference_with("L5.2", "blend = lambda *_: 1 / 0")[LESSON.module])
    with pytest.raises(UserError, match="fails on one of its own checks"):
        Service(small, 1)


def test_plain_tests_are_public_in_a_check_and_hidden_in_a_hand_in(tmp_path):
    lessons = 'lessons = [{ id = "one", title = "One", file = "twice.py", points = 2 }]'
    files = {
        "course.toml": f'id = "sample"\ntitle = "Sample"\n{lessons}\n',
        "solutions/twice.py": "def twice(x):\n    return 2 * x\n",
        "exercises/checks/test_twice.py": "from twice import twice\ndef test_two():\n    assert twice(2) == 4\n",
        "solutions/checks/test_twice_hidden.py": "from twice import twice\ndef test_9():\n    assert twice(9) == 18\n",
    }
    write_files(tmp_path, files)
    course = Course.load(tmp_path)
    squares = Submission("ada", {"twice": "def twice(x):\n    return x * x\n"})
    with closing(Service(Settings(course, "cpu"), 1)) as service:
        for _ in range(2):
            assert (
                service.check("ada", {"twice.py": squares.sources["twice"]}, {}, course.lessons[0], [])
                .result(PATIENCE)
                .score
                == 2
            )
            graded = service.grade("ada", (squares, course.lessons)).result(PATIENCE)
            assert graded.complete
            assert graded.result.score < 2


def test_a_scheduler_that_restarts_loses_no_hand_in(small):
    root, warnings = small.course.root, []
    quiet = {"cwd": root, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as parts:
        with dask_cluster(root) as (address, _):
            service = parts.enter_context(closing(Service(small, Cluster(address, warnings.append))))
            assert hand_in(service, RIGHT).result(PATIENCE).complete
            futures = [hand_in(service, reference_with("L5.2", "import time\ntime.sleep(1)"), name) for name in "ab"]
            until(lambda: len(service._add_hand_in.__self__._sent) == 2)
        futures.append(hand_in(service, RIGHT))
        assert check(service, RIGHT).result(PATIENCE).score == LESSON.max_score
        parts.enter_context(started("dask", "scheduler", "--host", address, *local, **quiet))
        worker = "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny"
        parts.enter_context(started(*worker, *local, **quiet))
        assert [future.result(PATIENCE).result.score for future in futures] == [LESSON.max_score] * 3
        assert warnings[0].startswith("Hand-ins are waiting for the cluster")
        service.close()


def test_a_cluster_with_another_version_keeps_only_that_versions_hand_ins_waiting(small, tmp_path):
    other, warnings = Settings(numpy_course(tmp_path / "other"), "cpu"), []
    with other.course.hidden_checks(LESSON).open("a") as checks:
        checks.write("CHANGED = True\n")
    with ExitStack() as parts:
        address, _ = parts.enter_context(dask_cluster(small.course.root))
        same = parts.enter_context(closing(Service(small, Cluster(address, warnings.append))))
        differing = parts.enter_context(closing(Service(other, Cluster(address, warnings.append))))
        waiting = hand_in(differing, RIGHT)
        until(lambda: any(each.startswith("Hand-ins are waiting") for each in warnings))
        assert hand_in(same, RIGHT).result(PATIENCE).result.score == LESSON.max_score
        assert check(differing, RIGHT).result(PATIENCE).score == LESSON.max_score
        assert differing.call("ada", os.getcwd).result(PATIENCE) == str(Path.cwd())
        assert not waiting.done()


def test_killing_the_owner_leaves_no_process_and_no_folder(small, tmp_path):
    script = f"""if True:
        import sys, time
        from pathlib import Path
        from grader.course import Course
        from grader.judging.judge import Settings
        from grader.workers.service import Service
        course = Course.load(Path(sys.argv[1]))
        service = Service(Settings(course, "cpu"), 1)
        files = {{{LESSON.file!r}: "open('begun', 'w')\\n" + {SLEEPS!r} + "\\ndef softmax(x, axis=-1): return x"}}
        service.check("ada", files, {{}}, course.lessons[0], []).result()
    """
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", script, small.course.root]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(temporary)}) as owner:
        try:
            until(lambda: any("begun" in files for _, _, files in os.walk(temporary)))
            processes = psutil.Process(owner.pid).children(recursive=True)
        finally:
            owner.kill()
    until(lambda: are_gone(processes))
    assert list(temporary.iterdir()) == []
