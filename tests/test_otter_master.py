"""Reading an otter master notebook, without running it."""

import json

import pytest
from otter_masters import case, code, notebook, question, raw, text

from grader.errors import UserError
from grader.platforms.otter.importing import import_master
from grader.platforms.otter.markers import without_ignored_lines, without_solutions
from grader.platforms.otter.master import Master


def master_of(folder, cells):
    (folder / "hw.ipynb").write_text(notebook(cells))
    return Master(folder / "hw.ipynb")


@pytest.mark.parametrize(
    ("total", "stated", "points"),
    [
        (None, [None, None], [0.5, 0.5]),
        (None, [0, None, None], [0, 0.5, 0.5]),
        (None, [2, None], [2, 0]),
        (None, [0, 0], [0, 0]),
        (6, [None, None, None], [2, 2, 2]),
        (6, [4, None, None], [4, 1, 1]),
        (6, [1, 2], [1, 2]),
        (0, [None], [0]),
        ([3, 1], [9, None], [3, 1]),
        ({"each": 2}, [3, None], [3, 1]),
    ],
)
def test_points_are_shared_by_otters_rules(tmp_path, total, stated, points):
    cells = question("q1", "Ask.", tests=[case("1", points=each) for each in stated], points=total)
    assert master_of(tmp_path, cells).questions[0].points == points


@pytest.mark.parametrize(
    ("source", "released"),
    [
        ("a, b[i == 1] = f(x=1) # SOLUTION", "a, b[i == 1] = ..."),
        ("def f():\n    return n == 3 # SOLUTION", "def f():\n    ..."),
        ("n == 3 #SOLUTION", "..."),
        ("if n:\n    # BEGIN SOLUTION\n    m = 1 # SOLUTION\n    # END SOLUTION", "if n:\n    ..."),
        ('# BEGIN SOLUTION NO PROMPT\nm = 1\n# END SOLUTION\n""" # BEGIN PROMPT\nm = ?\n""" # END PROMPT', "m = ?"),
        ("seed(1) # SEED\nm = 1 # SOLUTION NO PROMPT\nm", "m"),
        ("a # IGNORE\n# BEGIN IGNORE\nb\n# END IGNORE\nc", "c"),
    ],
)
def test_students_get_a_cell_without_its_solution(source, released):
    assert without_solutions(without_ignored_lines(source)) == released


def test_settings_and_markers_may_be_fenced_or_in_a_file(tmp_path):
    (tmp_path / "all.yml").write_text("generate: {seed: 1, seed_variable: s}\ninit_cell: false")
    fenced = text("Before.\n```otter\n# BEGIN QUESTION\nname: 1\n```\nAsk.\n```otter\n# END QUESTION\n```")
    settings = raw("# ASSIGNMENT CONFIG\nconfig_file: all.yml\ngenerate: {seed: 2}")
    master = master_of(tmp_path, [settings, code("## Ignore ##\nsecret"), fenced])
    assert (master.settings.seeding, master.settings.init_cell) == ("s = 2", False)
    assert ([cell.text for cell in master.cells], master.questions[0].settings.name) == (["Before.", "Ask."], "1")


ONE = question("q1", "Ask.", [code("x = 1 # SOLUTION")], [case("x", "1")])


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ([code("x = 1")], "not an otter master"),
        (ONE[:-1], "without # END QUESTION"),
        ([*ONE[:4], *ONE[5:]], "cell 5: # BEGIN TESTS comes before # END SOLUTION"),
        (ONE[2:], "outside a question"),
        ([*ONE, ONE[-1]], "has no # BEGIN QUESTION"),
        ([*ONE, *ONE], "called q1 too"),
        ([raw("# BEGIN QUESTION\npoints: 1")], "`name`"),
        ([raw("# BEGIN QUESTION\nname: [")], "not valid YAML"),
        (question("q1", "Ask.", points=-1), "`points`"),
        (question("q1", "Ask.", tests=[case("1", points=3)], points=2), "its cases have 3"),
        (question("q1", "Ask.", tests=[case("1")], points=[1, 2]), "for 2 cases, but has 1"),
        (question("q1", "Ask.", tests=[case("%timeit f()")]), "plain Python"),
        (question("q1", "Ask.", tests=[text("1")]), "only code cells"),
        (question("q1", "Ask.", [code("# BEGIN SOLUTION\nx = 1")]), "no # END SOLUTION"),
        (question("q1", "Ask."), "has tests with points"),
        ([raw("# ASSIGNMENT CONFIG\ntests: {ok_format: false}"), *ONE], "one function"),
        ([raw("# ASSIGNMENT CONFIG\nfiles: [absent.csv]"), *ONE], "absent.csv"),
        ([raw("# ASSIGNMENT CONFIG\nfiles: [.]"), *ONE], "students would get its solutions"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, cells, said):
    (tmp_path / "hw.ipynb").write_text(notebook(cells))
    with pytest.raises(UserError, match=said):
        import_master(tmp_path / "hw.ipynb", tmp_path / "course")
    assert not (tmp_path / "course").exists()


def test_a_notebook_that_otter_assign_wrote_is_told_from_the_master(tmp_path):
    handed_out = json.loads(notebook([code("x = ...")])) | {"metadata": {"otter": {"OK_FORMAT": True, "tests": {}}}}
    (tmp_path / "hw.ipynb").write_text(json.dumps(handed_out))
    with pytest.raises(UserError, match=r"otter assign wrote\. Give the master"):
        Master(tmp_path / "hw.ipynb")
