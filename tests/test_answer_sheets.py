"""A written answer is found however it was typed in, and what was handed out is no answer."""

import json

import pytest
from helpers import COURSE, ROOT

from grader.course import Course
from grader.course.manifest import Manifest
from grader.course.starters import answer_sheet_of
from grader.course.text import parse_toml
from grader.publish.notebooks.lessons import make_notebook
from grader.publish.workbooks import colab_notebook
from grader.source.files import from_texts
from grader.source.written import written_answers

TURNED_ON = (ROOT / "course.toml").read_text().replace("# ask_all_questions", "ask_all_questions")
ASKING = Course(ROOT, parse_toml(TURNED_ON, Manifest, ""))
LESSON, STUB, MINE = ASKING.lesson("5.3"), "YOUR ANSWER HERE", "It is $s_{ij} = s_{ji}$."
SHEET = answer_sheet_of(LESSON)


class NoTool:
    def for_notebooks(self, lessons):
        return {}


def found(files, lesson=LESSON):
    return list(written_answers(from_texts(files), lesson, ASKING).values())


def test_one_line_asks_a_question_in_each_lesson_of_the_hundred_points():
    counted = [each for each in COURSE.lessons if not each.optional]
    assert sum(each.max_score for each in counted) == 100
    for (question,) in (ASKING.lesson(each.id).asked for each in counted):
        assert sum(line.points for line in question.rubric) == question.points


@pytest.mark.parametrize("lesson", [each for each in ASKING.lessons if each.asked], ids=lambda each: each.id)
def test_what_was_handed_out_holds_no_answer(lesson):
    files = {
        f"exercises/{lesson.stem}.md": answer_sheet_of(lesson).replace("(3 points)", "(2 points)"),
        f"lessons/{lesson.stem}.ipynb": make_notebook(ASKING, lesson).decode(),
        f"colab/{lesson.stem}.ipynb": colab_notebook(ASKING, lesson, NoTool()).decode(),
    }
    assert found(files, lesson) == []


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET.replace(STUB, MINE),
        f"{SHEET}\n{MINE}".replace("\n", "\r\n"),
        SHEET.replace(STUB, MINE).replace("Suppose", "As it was asked then, suppose"),
        f"**One matrix:** {MINE}",
        f"# ONE_MATRIX\n{MINE}",
        MINE,
    ],
    ids=range(6),
)
def test_in_a_file(sheet):
    assert found({"Copy of l5_3_qkv-1.md": sheet}) == [MINE]


@pytest.mark.parametrize("way", ["in the cell", "in a new cell", "over the cell", "as a comment", "in the lesson"])
def test_in_a_notebook(way):
    made = make_notebook(ASKING, LESSON) if way == "in the lesson" else colab_notebook(ASKING, LESSON, NoTool())
    cells = json.loads(made)["cells"]
    if way in ("in the cell", "over the cell"):
        cells[-1]["source"] = "".join(cells[-1]["source"]).replace(STUB, MINE) if way == "in the cell" else MINE
    else:
        is_code = way == "as a comment"
        cells.append({"cell_type": "code" if is_code else "markdown", "source": "# " * is_code + MINE})
    assert [text.removeprefix("# ") for text in found({"l5_3_qkv.ipynb": json.dumps({"cells": cells})})] == [MINE]


def test_an_answer_that_may_be_in_a_document_is_not_marked_with_the_blank_ones():
    assert found({"l5_3_qkv.md": SHEET, "answers.pdf": "%PDF"}) == [
        "No answer was found as text. It may be in answers.pdf (4 bytes)."
    ]
    assert found({"l5_3_qkv.md": SHEET + MINE, "figure.png": ""}) == [MINE]
