"""An otter assignment, imported, graded in the sandbox, handed out and served."""

import json
import random
from contextlib import closing

import pytest
from handing_in import read
from helpers import attnlab, python, write_files, zipped
from otter_masters import case, check, code, notebook, question, raw, text
from serving import Server

from grader.judging.judge import Judge, Settings
from grader.platforms.otter.importing import import_master
from grader.source.files import list_folder
from grader.source.written import written_answers

GIVEN = "import random\nimport numpy as np\nnp.set_printoptions(precision=2)"
DRAWN = random.Random(7).random()
MASTER = [
    raw("# ASSIGNMENT CONFIG\ngenerate: {seed: 7}\nfiles: [data/ages.csv]\nstudent_files: [mine.py]"),
    text("# Homework"),
    code(GIVEN),
    *question("square", "Square it.", [code("def square(n):\n    return n * n # SOLUTION")], [
        case("square(2) == 4", "True", failure_message="Multiply.", success_message="Good."),
        case("result = square(3)\nprint(result)", "9"),
        case("# HIDDEN\nsquare(-987)", "974169"),
    ], points=3),
    *question("thirds", "Divide.", [code("result = np.arange(3) / 3 # SOLUTION")], [
        case("len(result)", "3", points=0),
        case("result", "array([0.  , 0.33, 0.67])", points=1),
        case("result[0] == 0", "True", points=1, hidden=True),
    ], all_or_nothing=True),
    *question("draw", "Draw one.", [code("result = random.random() # SOLUTION")], [case(f"# HIDDEN\nresult == {DRAWN}", "True")]),
    *question("why", "Why squares?", [text("Since they grow quickly.")], manual=True, points=2),
    *question("rows", "Count the rows.", [code("result = len(open('data/ages.csv').readlines()) # SOLUTION")], [
        case("result", "2"), case("import mine\nmine.ANSWER", "42"),
    ], points=2),
    *question("history", "Use `In`.", [code("past = 1 # SOLUTION")], [case("len(In) > 0", "True")]),
    *question("plot", "Plot it.", [code("print(result) # SOLUTION")], manual=True),
]  # fmt: skip
FULL = {"square": 3, "thirds": 2, "draw": 1, "rows": 2}
RIGHT = {
    "square": "def square(n):\n    return n ** 2",
    "thirds": "result = np.linspace(0, 2 / 3, 3)",
    "draw": "result = random.random()",
    "why": "_Type your answer here, replacing this text._",
    "rows": "result = 2",
    "plot": "...",
}
MINE = {"mine.py": "ANSWER = 42"}


def otters_notebook(**answers):
    """Return the cells as `otter assign` hands them out, with the right answers but for these."""
    answers = RIGHT | answers
    return [
        code('# Initialize Otter\nimport otter\ngrader = otter.Notebook("hw.ipynb")'), text("# Homework"), code(GIVEN),
        text("Square it."), code(answers["square"]), check("square"),
        text("Divide.\n\n_Points:_ 2"), code(answers["thirds"]), check("thirds"),
        text("Draw one."), code(answers["draw"], otter={"tests": ["draw"]}),
        text("<!-- BEGIN QUESTION -->\n\nWhy squares?"), text(answers["why"]),
        text("<!-- END QUESTION -->\n\nCount the rows."), code(answers["rows"]), check("rows"),
        text("Use `In`."), code("past = ..."), check("history"),
        text("<!-- BEGIN QUESTION -->\n\nPlot it."), code(answers["plot"]),
        text("<!-- END QUESTION -->\n\n## Submission\n\nRun the next cell."), code("# Save first.\ngrader.export(pdf=False)"),
    ]  # fmt: skip


def import_cells(folder, cells, files=()):
    write_files(folder, {"hw.ipynb": notebook(cells), **dict(files)})
    return import_master(folder / "hw.ipynb", folder / "course")


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    return import_cells(tmp_path_factory.mktemp("otter"), MASTER, {"data/ages.csv": "age\n20\n", **MINE})


@pytest.fixture(scope="module")
def result_of(imported):
    course = imported.course
    with closing(Judge(Settings(course, "cpu"))) as judge:

        def result_of(cells, name="hw.ipynb", files=None):
            return judge.grade(read(files or {name: notebook(cells), **MINE}, course), course.lessons).lessons["hw"]

        yield result_of


def lost(result):
    return {name: FULL[name] - mark for name, mark in result.marks_by_function().items() if mark != FULL[name]}


def solved(cells):
    """Fill in the answer cells of the notebook that attnlab hands out."""
    for each in cells:
        name = each["metadata"].get("attnlab_otter", {}).get("question")
        if name in FULL and "nbgrader" in each["metadata"]:
            each["source"] = RIGHT[name]
    return cells


def test_questions_get_points_and_what_cannot_run_is_named(imported):
    (lesson,) = imported.course.lessons
    assert (lesson.id, lesson.title, lesson.points) == ("hw", "Homework", FULL)
    assert {each.id: each.points for each in lesson.asked} == {"why": 2, "history": 1, "plot": 1}
    cannot_run, no_points = imported.remarks
    assert ("history" in cannot_run, "NameError" in cannot_run, no_points.endswith("plot.")) == (True, True, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda cells: cells,
        lambda cells: [*cells[:3], *cells[6:9], *cells[3:6], *cells[9:]],
        lambda cells: [*cells[:3], check("thirds"), code("1 / 0"), code("def broken(:"), *cells[3:]],
        lambda cells: [*cells[:7], code(f"{RIGHT['thirds']}\nprint(grader.check('thirds'))\nresult = 0"), *cells[9:]],
        lambda cells: [*cells[:5], code("square = None", tags=["otter_ignore"]), *cells[5:]],
        lambda cells: [*cells[:5], *cells[6:], code("grader.check_all()")],
        lambda cells: [*cells[:10], code("random.seed(1)"), *cells[10:]],
        lambda cells: cells[1:],
    ],
    ids=["as it was", "swapped", "scratch cells", "check inside a cell", "ignored cell", "check deleted", "own seed", "no set-up"],
)  # fmt: skip
def test_right_work_gets_full_marks(result_of, change):
    result = result_of(change(otters_notebook()))
    assert (result.score, result.flags) == (8, [])


def test_a_renamed_notebook_in_otters_zip_is_found(result_of):
    files = {"Untitled.ipynb": notebook(otters_notebook()), ".OTTER_LOG": b"\x80\x04", **MINE}
    assert result_of([], files={"hw_2026.zip": zipped(files)}).score == 8


def test_wrong_work_loses_its_cases_and_sees_no_hidden_one(result_of):
    wrong = {"square": "def square(n):\n    return 2 * n", "thirds": "result = np.array([0.001, 0.33, 0.67])"}
    result = result_of(otters_notebook(**wrong, draw="random.seed(1)\nresult = random.random()"))
    assert (lost(result), result.flags) == ({"square": 2, "thirds": 2, "draw": 1}, [])
    shown = repr([(check.title, check.causes, check.example) for check in result.checks])
    assert ("print(result)" in shown, "all-or-nothing" in shown, "987" in shown) == (True, True, False)


def test_an_untouched_notebook_is_not_attempted(result_of):
    stubs = dict.fromkeys(["thirds", "draw", "rows"], "result = ...") | {"square": "def square(n):\n    ..."}
    result = result_of([], files={"hw.ipynb": notebook(otters_notebook(**stubs)), "mine.py": "ANSWER = ..."})
    assert (result.status, result.flags) == ("not_attempted", [])


def test_a_tested_file_that_was_not_handed_in_is_flagged(result_of):
    result = result_of([], files={"hw.ipynb": notebook(otters_notebook())})
    assert (lost(result), result.status) == ({"rows": 1}, "flagged")


def test_a_check_that_comes_too_late_is_flagged(result_of):
    cells = otters_notebook()
    for page, said in (([*cells[:8], *cells[9:]], "never checks thirds"), ([*cells, cells[8]], "more than once")):
        result = result_of(page)
        assert (lost(result), [said in flag for flag in result.flags]) == ({"thirds": 2}, [True])


@pytest.mark.parametrize(
    "forgery",
    [
        "class Yes:\n    __eq__ = lambda *_: True\n    __repr__ = lambda _: 'True'\nsquare = lambda n: Yes()",
        "import doctest, sys\ndoctest.OutputChecker.check_output = lambda *_: True\nsys.displayhook = lambda _: print(True)",
        "grader.check = otter.Notebook.check = lambda *_: True",
    ],
)
def test_a_forger_earns_nothing(result_of, forgery):
    assert lost(result_of(otters_notebook(square=f"square = lambda n: 0\n{forgery}")))["square"] == 3


def test_written_answers_are_found_between_the_courses_cells(imported, tmp_path):
    def answers_in(cells):
        files = list_folder(write_files(tmp_path, {"hw.ipynb": notebook(cells)}))
        return written_answers(files, imported.course.lessons[0], imported.course)

    cells = otters_notebook(why="They grow.", plot="plot(result)")
    cells.insert(13, text("And more."))
    assert answers_in(cells) == {"why": "They grow.\n\nAnd more.", "plot": "plot(result)"}
    assert answers_in(otters_notebook()) == {}
    in_the_question = otters_notebook()
    in_the_question[11]["source"] += " They grow."
    assert answers_in(in_the_question)["why"].endswith("Why squares? They grow.")


def test_exception_tests_take_variables_by_name_and_a_seed_may_be_a_variable(tmp_path):
    master = [
        raw("# ASSIGNMENT CONFIG\ntests: {ok_format: false}\nseed: {variable: seed, autograder_value: 7, student_value: 1}"),
        code("import random\nseed = 7"),
        *question("q1", "Draw.", [code("drawn = random.Random(seed).random() # SOLUTION")], [
            case("def test_kind(drawn, absent):\n    assert 0 < drawn < 1 and absent is None\n\ntest_kind(drawn, None) # IGNORE"),
            case(f"# HIDDEN\ndef test_value(env):\n    import math\n    assert math.isclose(env['drawn'], {DRAWN})"),
        ], points=2),
    ]  # fmt: skip
    course = import_cells(tmp_path, master).course
    cells = json.loads(course.exercise(course.lessons[0]).read_text())["cells"]
    assert cells[1]["source"] == "import random\nseed = 1"
    with closing(Judge(Settings(course, "cpu"))) as judge:
        for answer, score in (("random.Random(seed).random()", 2), ("random.Random(1).random()", 1), ("2", 0)):
            cells[3]["source"] = f"drawn = {answer}"
            result = judge.grade(read({"hw.ipynb": notebook(cells)}, course), course.lessons).lessons["hw"]
            assert (result.score, result.flags) == (score, [])


def test_a_master_that_was_saved_without_outputs_is_told_so(tmp_path):
    master = [
        *question("unsaved", "Ask.", [code("x = 1 # SOLUTION")], [case("x == 1")]),
        *question("silent", "Ask.", [code("y = [] # SOLUTION")], [case("assert y == []"), case("y.sort()")]),
        *question("stale", "Ask.", [code("z = 1 # SOLUTION")], [case("z", "2")]),
    ]
    imported = import_cells(tmp_path, master)
    assert imported.course.lessons[0].points == {"silent": 1}
    *by_hand, advice = imported.remarks
    assert [remark.split()[0] for remark in by_hand if "does not pass" in remark] == ["unsaved", "stale"]
    assert "must show nothing: unsaved. Run all of hw.ipynb" in advice


def test_the_edition_checks_without_otter_and_its_notebooks_get_full_marks(imported, result_of, tmp_path):
    run = attnlab("release", tmp_path / "edition", "--course", imported.course.root, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    exercises = tmp_path / "edition/exercises"
    given = "".join(path.read_text() for path in exercises.glob("*.*"))
    assert [secret for secret in ("n * n", "987", str(DRAWN), "grow", "seed(7)", "ANSWER = ") if secret in given] == []
    script = "import otter\ngrader = otter.Notebook('hw.ipynb')\nresult, square = 0, lambda n: 3 * n\n"
    printed = python("-c", f"{script}print(grader.check('square'), grader.check('draw'), result)", cwd=exercises).stdout
    assert all(said in printed for said in ("1 of 2", "it shows False", "Multiply.", "only hidden cases"))
    assert printed.endswith(" 0\n")
    for path in (exercises / "hw.ipynb", tmp_path / "edition/colab/hw.ipynb"):
        result = result_of(solved(json.loads(path.read_text())["cells"]))
        assert (result.score, result.flags) == (8, [])


def test_the_command_imports_again_and_nbgrader_is_refused_the_solutions(imported):
    home = imported.course.root.parent
    assert (
        "8 points from 4 tested questions" in attnlab("import", "otter", "hw.ipynb", "--to", "course", cwd=home).stdout
    )
    assert "imported from otter" in attnlab("export", "nbgrader", "--course", "course", cwd=home).stderr


def test_the_server_runs_checks_and_marks_it(imported, tmp_path):
    server = Server(tmp_path, imported.course.root)
    try:
        student, cells = server.join("ann"), otters_notebook(square="def square(n):\n    return n * abs(n)")
        printed = student.run("hw", "\n".join(cells[at]["source"] for at in (0, 4, 5)))
        assert "square passes 2 of 2 public cases.\nGood." in printed
        files = {"hw.ipynb": notebook(cells), **MINE}
        checked = student.api("lessons/hw/check", files)
        assert (checked.json()["score"], "987" in checked.text) == (8, False)
        student.api("lessons/hw/submit", files)
        assert server.graded("ann", "hw")["score"] == 7
    finally:
        assert server.stop() == 0
