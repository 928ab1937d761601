"""Students' live interpreters, with real workers and sandboxed children. Nothing here is timed."""

import socket
from contextlib import ExitStack, closing

import pytest
from helpers import COURSE, REFERENCE, edited, small_course
from interpreting import PATIENCE, Bench, printed
from serving import until

from grader.course import Course
from grader.course.lessons import Code, read_lesson
from grader.judging.judge import Settings
from grader.protocol.cells import Plotted, Tabled
from grader.workers.service import Service
from grader.workers.transcript import Drawn

LESSON, TORCH_LESSON = COURSE.lesson("L5.2"), COURSE.lesson("L5.5")
RIGHT = {LESSON.module: REFERENCE[LESSON.module]}
WRONG = edited("L5.2", "scores - scores.max(axis=axis, keepdims=True)", "scores")
LOOP, LARGE = "print('begun')\nwhile True: pass", "held = b'x' * 400 * 2**20\nimport time\ntime.sleep(0.5)"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    (home / "secret-key").write_text("not for students")
    (home / "models").mkdir()
    (home / "models/weights").write_text("shared")
    return home


@pytest.fixture(scope="module")
def service(home):
    course = Course.load(small_course(home / "course", "L5.2", "L5.5"))
    with closing(Service(Settings(course, "cpu", private=(home / "secret-key",)), 1)) as service:
        yield service


@pytest.fixture
def bench_with(service, home):
    with ExitStack() as benches:
        yield lambda **capacity: benches.enter_context(closing(Bench(service, LESSON, home / "models", **capacity)))


@pytest.fixture
def bench(bench_with):
    return bench_with()


@pytest.mark.parametrize("lesson", [LESSON, TORCH_LESSON], ids=lambda lesson: lesson.id)
def test_a_lessons_labs_run_as_written_in_any_order_and_draw_the_students_weights(bench, lesson):
    cells = [block.source for block in read_lesson(COURSE, lesson) if isinstance(block, Code)]
    runs = [bench.run(cells[n], above=cells[:n], files=REFERENCE, lesson=lesson) for n in reversed(range(len(cells)))]
    assert [run.error for run in runs] == [None] * len(cells)
    figure = next(each for run in runs for each in run.outputs if isinstance(each, Drawn))
    assert (figure.name, sum(figure.props["weights"][-1])) == ("map", pytest.approx(1))


def test_cells_keep_their_names_echo_a_last_value_and_show_only_the_students_lines(bench):
    failing = "from l5_2_scores import softmax\nsoftmax([1.0], axis=3)"
    runs = [bench.run(each, files=RIGHT) for each in ("x = 2", failing, "1 +", "x;", "print('a')\n%time x * 21")]
    assert list(map(printed, runs[:4])) == ["", "", "", ""]
    assert printed(runs[4]).endswith("Nothing is timed or installed.)\na\n42\n")
    files = [line.split('"')[1] for line in runs[1].error.splitlines() if line.startswith("  File")]
    assert (files, "AxisError" in runs[1].error, "SyntaxError" in runs[2].error) == (["lab 1", LESSON.file], True, True)


def test_only_the_labs_that_define_a_missing_name_are_run_first_and_only_once(bench):
    above = ["import math\nslow = 1 / 0", "base = 2\nprint('noise')", "base = base * 3", "other = 1 / 0"]
    first, second = (bench.run("math.floor(base)", above=above) for _ in range(2))
    assert (
        printed(first) == "(First running lab 3, which defines base.)\n(First running lab 2, which defines base.)\n6\n"
    )
    assert printed(second) == "6\n"


def test_names_from_the_students_file_follow_its_edits(bench):
    bench.run("import helper\nfrom helper import f, g", files={"helper": "def f(): return 1\ndef g(): pass"})
    edit = {"helper": "def f(): return 2"}
    assert printed(bench.run("f(), helper.f()", files=edit)) == "(2, 2)\n"
    assert "NameError" in bench.run("g()", files=edit).error


def test_the_notebooks_functions_answer_for_open_lessons_only(bench):
    cells = "from grader.notebook import *", "passes('L5.2')", "hint('5.2', 'blend')", "hint('L5.5'); check('L5.5')"
    _, passes, hint, closed = (printed(bench.run(each, files=WRONG)) for each in cells)
    assert ("FAIL  softmax" in passes, passes.endswith("False\n"), "1/3" in hint) == (True, True, True)
    assert closed == "There is no lesson 'L5.5'. The lessons are L5.2.\n" * 2
    assert printed(bench.run(cells[1], files=RIGHT)) == "True\n"


def test_a_progress_bar_redraws_and_a_flood_keeps_its_result(bench):
    bar = printed(bench.run("from tqdm import tqdm\nfor _ in tqdm(range(3000), mininterval=0, miniters=1): pass\n7"))
    assert (bar.count("\n"), "3000/3000" in bar, bar.endswith("\n7\n")) == (2, True, True)
    flood = printed(bench.run("print('first')\nfor _ in range(5000): print('x' * 99)\n'result'"))
    assert (len(flood) < 21_000, flood[:5], "left out" in flood, flood[-9:]) == (True, "first", True, "'result'\n")


def test_figures_and_tables_come_in_order_and_are_bounded(bench):
    plots = (
        "import matplotlib.pyplot as plt, pandas as pd\nplt.plot([1, 2])\nplt.show()\nprint('between')\nplt.plot([3])\n"
    )
    run = bench.run(plots + "pd.DataFrame({'<b>': range(100)})")
    assert (run.error, [type(each).__name__ for each in run.outputs]) == (
        None,
        ["Plotted", "Printed", "Tabled", "Plotted"],
    )
    (table,) = (each for each in run.outputs if isinstance(each, Tabled))
    assert (table.header, table.rows[-1], len(table.rows)) == (["", "<b>"], ["99", "99"], 41)
    assert next(each for each in run.outputs if isinstance(each, Plotted)).png.startswith(b"\x89PNG")
    bench.run("from grader.notebook import draw\ndeep = []\nfor _ in range(50): deep = [deep]")
    assert printed(bench.run("draw('map', words=['x' * 2**22]); draw('map', words=deep)")).count("too large") == 2
    many = bench.run("for _ in range(100): draw('map', weights=[float('nan')])")
    assert many.outputs[:-1] == [Drawn("map", {"weights": [None]})] * 30


def test_code_that_is_too_large_is_refused_with_the_reason(bench):
    large = f"x = [{'1,' * 950_000}]"
    assert "large.py is larger than 1024 kB" in printed(bench.run("import large", files={"large": large}))
    assert "this cell is larger than 1024 kB" in bench.run(large).error


@pytest.mark.parametrize("code", [LOOP, "while True: print('begun')", "import time\nprint('begun')\ntime.sleep(999)"])
def test_output_comes_while_a_cell_runs_and_stopping_it_keeps_the_variables(bench, code):
    bench.run("kept = 7")
    run, behind = bench.start(code), bench.start("kept = 0")
    until(lambda: "begun" in printed(run))
    assert behind.waits_for == "earlier cell"
    bench.interrupt(run)
    assert (run.error, behind.error[:7], printed(bench.run("kept"))) == ("You stopped it.", "Not run", "7\n")


def test_a_cell_that_ends_its_process_or_will_not_stop_says_that_the_variables_are_gone(bench):
    crashed = bench.run("import os\nprint('so far')\nos._exit(3)")
    assert (printed(crashed), "exit code 3" in crashed.error, "are gone" in crashed.error) == ("so far\n", True, True)
    stubborn = bench.start("kept = print('begun')\nsum(range(10**15))")
    until(lambda: printed(stubborn))
    bench.interrupt(stubborn)
    assert ("are gone" in stubborn.error, "NameError" in bench.run("kept").error) == (True, True)


def test_a_cell_reaches_the_models_but_no_secret_no_network_and_nothing_of_another_students(bench, home):
    bench.run("import math\nmath.left = 1\nopen('left.txt', 'w').write('x')", student="bo")
    course = Course.load(home / "course")
    paths = home / "secret-key", course.reference(LESSON), course.hidden_checks(LESSON), "left.txt", "record.py"
    cells = f"open({str(home / 'models/weights')!r}, 'a')", *(f"open({str(path)!r})" for path in paths)
    errors = [bench.run(each).error.splitlines()[-1].split(":")[0] for each in (*cells, "import math\nmath.left")]
    assert errors == [*["PermissionError"] * 4, *["FileNotFoundError"] * 2, "AttributeError"]
    assert printed(bench.run(f"open({str(home / 'models/weights')!r}).read()")) == "'shared'\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        download = f"import urllib.request\nurllib.request.urlopen('http://127.0.0.1:{server.getsockname()[1]}')"
        assert "needs the network" in bench.run(download).error


def test_long_cells_queue_with_their_places_while_a_quick_one_goes_ahead(bench_with):
    bench = bench_with(quick_seconds=0.2, turn_seconds=PATIENCE)
    runs = []
    for place, student in enumerate("abc"):
        runs.append(bench.start(LOOP, student))
        until(lambda: runs[-1].place == place if place else runs[-1].turn_began)  # noqa: B023
    assert [run.waits_for for run in runs] == ["", "turn", "turn"]
    assert printed(bench.run("6 * 7")) == "42\n"
    bench.interrupt(runs[0])
    until(lambda: (runs[1].waits_for, runs[2].place) == ("", 1))
    bench.interrupt(runs[2])
    assert runs[2].error == "You stopped it."


def test_an_endless_cell_does_not_keep_its_turn(bench_with):
    bench = bench_with(quick_seconds=0.1, turn_seconds=0.3)
    endless = bench.start(LOOP, "bo")
    until(lambda: endless.turn_began)
    assert (
        bench.run("import time\nend = time.process_time() + 0.5\nwhile time.process_time() < end: pass").error is None
    )


def test_a_large_interpreter_waits_for_memory_until_another_is_closed(bench_with):
    bench = bench_with(large=1, crowded_idle_seconds=PATIENCE)
    bench.run(LARGE, student="bo")
    waiting = bench.start(LARGE)
    until(lambda: (waiting.waits_for, waiting.place) == ("memory", 1))
    bench.restart("bo", LESSON.id)
    assert (waiting.ended.wait(PATIENCE), waiting.error) == (True, None)


@pytest.mark.parametrize(
    ("capacity", "code", "why"),
    [
        ({"large": 1, "crowded_idle_seconds": 0}, LARGE, "make room"),
        ({"interpreters": 1}, "held = 1", "make room"),
        ({"idle_seconds": 0}, "held = 1", "idle for a long time"),
    ],
)
def test_an_idle_interpreter_is_closed_and_its_student_is_told(bench_with, capacity, code, why):
    bench = bench_with(**capacity)
    assert [bench.run(code, student=student).error for student in ("ada", "bo")] == [None, None]
    again = bench.run("held")
    assert (why in again.notice, "NameError" in again.error) == (True, True)
