"""Submissions as they really arrive. Each goes from a download to a result."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import REFERENCE, STARTERS, copy_course, edited, zipped

FILE, ANSWER, STARTER = "l5_3_qkv.py", REFERENCE["l5_3_qkv"], STARTERS["l5_3_qkv"]
(WRONG,) = edited("L5.3", "w_q\n    k = x @ w_k", "w_k\n    k = x @ w_q").values()
USES_L5_4 = (
    "from l5_4_similarity import dot_scores\ndef project_qkv(x, *ws):\n    return [dot_scores(x, w.mT) for w in ws]"
)


def notebook(*cells, **top):
    cells = [
        cell if isinstance(cell, dict) else {"cell_type": "code", "source": cell.splitlines(True)} for cell in cells
    ]
    return json.dumps({"nbformat": 4, "cells": cells, **top})


@pytest.fixture
def download(cli):
    def grade(files, *options, lesson="L5.3"):
        Path("download.zip").write_bytes(zipped(files))
        shown = cli("grade", "download.zip", "--json", "--lesson", lesson, *options)
        return {
            student["id"]: student | student["lessons"][lesson] | {"flags": student["flags"]}
            for student in json.loads(shown)["students"]
        }

    return grade


@pytest.fixture
def one(download):
    """One student's files, beside a classmate who must get full marks whatever they hold."""

    def grade(files, lesson="L5.3"):
        shutil.rmtree("results", ignore_errors=True)  # Or it would be a second attempt.
        classmate = {f"other/{module}.py": source for module, source in REFERENCE.items()}
        students = download({f"sample/{name}": content for name, content in files.items()} | classmate, lesson=lesson)
        assert (list(students), students["other"]["score"]) == (["other", "sample"], students["other"]["max_score"])
        return students["sample"]

    return grade


def assert_full_marks(result, note=""):
    assert (result["score"], result["status"], result["flags"]) == (result["max_score"], "graded", [])
    assert note in " ".join(result["notes"])


def assert_flagged(result, words):
    assert result["status"] == "flagged"
    assert words in " ".join(result["flags"])


@pytest.mark.parametrize(
    "name",
    [
        "l5_3_qkv-1.py",
        "l5_3_qkv (2).py",
        "l5_3_qkv-0f8fad5b-d9cb-469f-a165-70867728950e.py",
        "Copy of L5_3_QKV.ipynb",
        "l5_3_qkv.py.txt",
    ],
)
def test_01_a_renamed_file(one, name):
    assert_full_marks(one({name: notebook(ANSWER) if name.endswith("ipynb") else ANSWER}), name)


def test_01_a_renamed_file_beats_the_starter_and_two_versions_are_flagged(one):
    assert_full_marks(one({FILE: STARTER, "l5_3_qkv (1).py": ANSWER}))
    assert_flagged(one({FILE: WRONG, "l5_3_qkv (1).py": ANSWER}), "other versions")


@pytest.mark.parametrize(
    "files", [{"homework.py": ANSWER}, {"Untitled3.ipynb": notebook(ANSWER)}, {"l5_4_similarity.py": ANSWER}]
)
def test_02_a_file_is_matched_by_what_it_defines(one, files):
    assert_full_marks(one(files), "names that it defines")


def test_02_an_unclear_match_is_flagged(one):
    assert_flagged(one({"homework.py": "def softmax(x): return x"}, "L5.2"), "may be in homework.py")
    assert_flagged(
        one({"all.py": REFERENCE["l5_2_scores"] + REFERENCE["l5_5_scaled_attention"]}, "L5.2"), "own softmax"
    )


def test_03_a_canvas_name_with_late_and_digits(download):
    students = download(
        {"quillmara_LATE_4821_90417_5_3_l5_3_qkv.py": ANSWER, "ash_2nd_4822_90418_2031_03_l5_3_qkv.py": ANSWER}
    )
    assert list(students) == ["4821", "4822"]
    assert_full_marks(students["4821"], "marks this as late")


def test_04_the_latest_attempt_by_time_and_not_by_name(download):
    attempts = {"Mar 4, 2031 907 PM": WRONG, "Mar 10, 2031 1015 AM": ANSWER, "Mar 4, 2031 1001 PM": WRONG}
    students = download({f"51234-880417 - Mara Quill - {time}/{FILE}": source for time, source in attempts.items()})
    assert_full_marks(students["51234"], "Other attempts: Mar 4, 2031 1001 PM; Mar 4, 2031 907 PM")


def test_04_a_lesson_that_the_latest_attempt_lacks_comes_from_an_earlier_one(download):
    files = {
        f"5-8 - A B - Mar 4, 2031 907 PM/{FILE}": ANSWER,
        "5-8 - A B - Mar 5, 2031 907 PM/l5_1_context.py": REFERENCE["l5_1_context"],
    }
    assert_full_marks(download(files)["5"], "The attempt of Mar 4")


def test_05_a_script_and_a_notebook(one):
    assert_full_marks(one({FILE: ANSWER, "l5_3_qkv.ipynb": notebook(WRONG)}), "Not graded: l5_3_qkv.ipynb")
    assert_full_marks(one({FILE: STARTER, "l5_3_qkv.ipynb": notebook(ANSWER)}), "Not graded: l5_3_qkv.py")


def test_06_a_zip_in_the_zip(one, tmp_path):
    assert_full_marks(one({"work.zip": zipped({"a/b/more.zip": zipped({f"../../../../{FILE}": ANSWER})})}))
    assert {path.name for path in tmp_path.iterdir()} == {"download.zip", "results"}


def test_07_clutter_is_ignored(download):
    names = [
        f"__MACOSX/a/._{FILE}",
        f"a/._{FILE}",
        f"a/.ipynb_checkpoints/{FILE}",
        f"a/.git/{FILE}",
        f"a/.venv/{FILE}",
        "a/__pycache__/x.py",
    ]
    students = download(
        {f"a/{FILE}": ANSWER, f"b/{FILE}": ANSWER, "index.html": "", ".DS_Store": ""} | dict.fromkeys(names, WRONG)
    )
    assert list(students) == ["a", "b"]
    assert_full_marks(students["a"])


def test_08_the_whole_course_with_edited_checks_and_a_stray_torch(one, tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("copy"))
    files = {str(path.relative_to(course)): path.read_bytes() for path in course.rglob("*") if path.is_file()}
    files |= {"exercises/checks/test_l5_3_qkv.py": "", "exercises/torch.py": "1 / 0", "torch.py": "1 / 0"}
    assert one(files)["status"] == "not_attempted"
    assert 0 < one(files | {f"exercises/{FILE}": WRONG})["score"] < 1
    assert_full_marks(one(files | {f"exercises/{FILE}": "from mine import *", "mine.py": ANSWER}))


@pytest.mark.parametrize("name", ["answers.pdf", "answers.docx", "answers.rar", "link.html"])
def test_09_no_code(one, name):
    assert_flagged(one({name: "https://colab.example/drive/1"}), f"No code found, only {name}")


def test_09_a_readme_beside_other_lessons_is_no_flag(one):
    result = one({"README.md": "Hello", "l5_1_context.py": REFERENCE["l5_1_context"]})
    assert (result["status"], result["flags"]) == ("missing", [])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (FILE, "", "is empty"),
        ("l5_3_qkv.ipynb", notebook(ANSWER)[:-30], "cut off"),
        (FILE, f"<<<<<<< HEAD\n{ANSWER}=======\n>>>>>>> main\n", "merge-conflict"),
        ("work.zip", zipped({FILE: ANSWER})[:-30], "cut off"),
    ],
    ids=["empty", "cut-off notebook", "conflict", "cut-off zip"],
)
def test_10_a_broken_file(one, name, content, words):
    result = one({name: content})
    assert_flagged(result, words)
    assert_flagged(result, name)


def test_11_content_counts_and_not_the_extension(one):
    assert_full_marks(one({FILE: notebook(ANSWER)}), "is a notebook")
    assert_full_marks(one({"l5_3_qkv.ipynb": ANSWER}), "plain Python")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "shift_jis"])
def test_12_encodings_and_line_ends(one, encoding):
    comment = "# 注意機構\n" if encoding == "shift_jis" else "# Zoë “was” here\n"
    assert_full_marks(one({FILE: (comment + ANSWER).replace("\n", "\r\n").encode(encoding)}))


def test_13_stubs(one):
    assert one({FILE: STARTER})["status"] == "not_attempted"
    partly = STARTERS["l5_4_similarity"].replace('raise NotImplementedError("dot_scores")', "return q @ k.mT")
    result = one({"l5_4_similarity.py": partly}, "L5.4")
    assert (result["score"], result["mistakes"], result["checks"][-1]["status"]) == (4, [], "not_attempted")


def test_14_an_invalid_notebook_with_huge_outputs(one):
    cell = {
        "cell_type": "code",
        "id": "same",
        "source": "x = 1",
        "outputs": [{"data": {"image/png": "A" * 25 * 2**20}}],
    }
    metadata = {
        "widgets": {"application/vnd.jupyter.widget-state+json": {}},
        "kernelspec": {"name": "conda-env-lab-py"},
    }
    assert_full_marks(one({"l5_3_qkv.ipynb": notebook(cell, cell, ANSWER, metadata=metadata)}))
    version_3 = json.dumps({"worksheets": [{"cells": [{"cell_type": "code", "input": ANSWER}]}]})
    assert_full_marks(one({"l5_3_qkv.ipynb": version_3}))


@pytest.mark.parametrize("as_notebook", [True, False])
def test_15_magics_are_skipped_and_operators_are_not(one, as_notebook):
    start = "!pip install torch\n%matplotlib inline\nfiles = !ls\nprint?\nfrom google.colab import drive\ndrive.mount('/x')\n"
    body = ANSWER.replace("    q = x", "    !echo hello\n    assert (5\n% 2\n!= 0)\n    q = x")
    assert_full_marks(
        one({"l5_3_qkv.ipynb": notebook(start, body)} if as_notebook else {FILE: start + body}), "skipped: 5"
    )


def test_16_cell_magics(one):
    assert_full_marks(one({"a.ipynb": notebook(f"%%time\n{ANSWER}")}))
    assert_full_marks(one({"a.ipynb": notebook(f"%%writefile {FILE}\n{ANSWER}")}), "writes l5_3_qkv.py")
    exported = "import torch\n# Commented out IPython magic\n# %%time\n" + "".join(
        f"# {line}\n" for line in ANSWER.splitlines()
    )
    assert_flagged(one({FILE: exported}), "hand in the notebook")


def test_17_the_last_definition_counts(one):
    assert_full_marks(one({"a.ipynb": notebook(WRONG, ANSWER)}), "more than once")
    assert_full_marks(one({"a.ipynb": notebook(ANSWER, STARTER)}), "The starter's project_qkv comes after your own")


@pytest.mark.parametrize(
    "scratch", ["1 / 0", "import matplotlib.pyplot as plt; plt.nonsense()", "input()", "exit()", "while True: pass"]
)
def test_18_a_scratch_cell(one, scratch):
    assert_full_marks(one({"a.ipynb": notebook("import torch", f"x = 1\n{scratch}", ANSWER)}), "cell 2, line 2")


@pytest.mark.parametrize(
    "cell",
    [
        {"cell_type": "markdown", "source": ANSWER},
        {"cell_type": "raw", "source": ANSWER},
        {"cell_type": "code", "source": "", "outputs": [{"text": ANSWER}]},
    ],
    ids=["markdown", "raw", "output"],
)
def test_19_an_answer_that_does_not_run(one, cell):
    result = one({"l5_3_qkv.ipynb": notebook(STARTER, cell)})
    assert result["score"] == 0
    assert_flagged(result, "cell 2")


def test_20_a_syntax_error(one):
    assert_full_marks(one({"a.ipynb": notebook("def f(:\n    pass", '"""open', ANSWER)}), "cannot read cell 1, line 1")
    broken = ANSWER.replace("q = x @ w_q", "q = x @@ w_q")
    result = one({FILE: broken})
    assert result["score"] == 0
    assert f"cannot read line {broken.splitlines().index('    q = x @@ w_q') + 1}" in result["mistakes"][0]["message"]
    assert "Python 3." in result["mistakes"][0]["message"]


def test_21_a_hang_that_prints(one):
    result = one(
        {"l5_4_similarity.py": REFERENCE["l5_4_similarity"] + "def cosine_scores(q, k):\n    while True: print(q)"},
        "L5.4",
    )
    assert (result["score"], result["mistakes"][0]["id"]) == (4, "timeout")


def test_22_an_earlier_file(one):
    assert "l5_4_similarity.py is imported, but was not handed in" in one({FILE: USES_L5_4})["mistakes"][0]["message"]
    assert_full_marks(one({FILE: USES_L5_4, "Copy of l5_4_similarity-1.py": REFERENCE["l5_4_similarity"]}))


def test_22_helpers_in_a_package_or_beside_the_file(one):
    assert_full_marks(one({FILE: "from lib.ops import project_qkv", "lib/__init__.py": "", "lib/ops.py": ANSWER}))
    assert_full_marks(one({f"b/{FILE}": "from utils import *", "a/utils.py": "x = 1", "b/utils.py": ANSWER}))


def test_23_a_missing_package_and_a_hard_coded_device(one):
    assert_full_marks(one({FILE: f"import not_installed\n{ANSWER}"}))
    (mistake,) = one({FILE: ANSWER.replace("q = x @", "q = x.cuda() @")})["mistakes"]
    assert "follow the input's device" in mistake["next"]


def test_24_namesakes_accents_and_leading_zeros(download):
    Path("roster.csv").write_text("ID,Name\n007,Zoë O'Quill-Tarn\n07,Zoë O'Quill-Tarn\n", encoding="utf-8")
    download({f"007/{FILE}": ANSWER, f"07/{FILE}": WRONG}, "--roster", "roster.csv")
    lines = Path("results/grades.csv").read_text(encoding="utf-8").splitlines()
    assert [line.split(",")[:3] for line in lines[1:]] == [
        ["007", "Zoë O'Quill-Tarn", "5"],
        ["07", "Zoë O'Quill-Tarn", "0.6"],
    ]
    moodle = download(
        {f"Zoë O'Quill-Tarn_7_assignsubmission_file/{FILE}": ANSWER}, "--roster", "roster.csv", "--out", "moodle"
    )
    assert "Several students have this name" in moodle["7"]["flags"][0]


def test_25_a_group(download):
    metadata = "submission_1:\n  :submitters:\n  - :name: A\n    :sid: '01'\n  - :name: B\n    :sid: '02'\n"
    listed = download({"submission_metadata.yml": metadata, f"submission_1/{FILE}": ANSWER}, "--out", "gradescope")
    assert {id: student["score"] for id, student in listed.items()} == {"01": 5, "02": 5}
    canvas = {f"group3_4821_90417_{FILE}": ANSWER}
    assert_flagged(download(canvas)["4821"], "does not list its members")
    Path("roster.csv").write_text("ID,Name,Group\n4821,A,Group 3\n4822,B,Group 3\n")
    members = download(canvas, "--roster", "roster.csv")
    assert list(members) == ["4821", "4822"]
    for member in members.values():
        assert_full_marks(member, "the group Group 3")


def test_26_absent_or_not_on_the_roster(download, cli):
    Path("roster.csv").write_text("ID,Name\n4821,Mara Quill\n4822,Absent Ash\n")
    download({f"quillmara_4821_90417_{FILE}": ANSWER, f"stranger_4823_90418_{FILE}": ANSWER}, "--roster", "roster.csv")
    shown = cli("export", "canvas")
    assert "4822 Absent Ash: no submission" in shown
    assert "4823 stranger: flagged, so waiting for you: No roster lists them" in shown
    assert Path("results/canvas-upload.csv").read_text().splitlines()[2:] == ["Mara Quill,4821,,5"]
    cli("export", "canvas", "--zeros")
    assert Path("results/canvas-upload.csv").read_text().splitlines()[2:] == [
        "Mara Quill,4821,,5",
        "Absent Ash,4822,,0",
    ]
