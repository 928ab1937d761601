"""The self-check leads from the idea to the edges, and a starter opens with its task."""

import ast
import json
from functools import cache

import pytest
from helpers import COURSE, REFERENCE, STARTERS, edited, reference_with

from grader.feedback import terminal
from grader.feedback.stages import progress_of
from grader.publish.workbooks import exercise_pieces
from grader.server.verdicts import verdict_of
from grader.source.work import Work
from grader.student.selfcheck import SelfCheck


@cache
def self_check():
    return SelfCheck(COURSE)


def result_of(lesson, sources):
    return self_check().grading(Work(COURSE, sources)).result(COURSE.lesson(lesson))


def softmax(*lines):
    return reference_with("L5.2", "\n    ".join(["def softmax(x, axis=-1):", *lines]))


@pytest.mark.parametrize(
    ("sources", "line", "said", "unsaid"),
    [
        (softmax("return x / np.sum(x)"), "now the idea (0 of 1 pass), then batches, then the edges", "a single row", "1000"),
        (softmax("return np.exp(x) / np.exp(x).sum()"), "the idea done, now batches (0 of 3 pass), then the edges", "one grand total", "1000"),
        (softmax("return np.exp(x) / np.exp(x).sum(axis, keepdims=True)"), "the idea done, batches done, now the edges", "1000", "mixed"),
    ],
)  # fmt: skip
def test_a_softmax_is_led_one_stage_at_a_time(capsys, sources, line, said, unsaid):
    result = result_of("L5.2", sources)
    result.checks = result.checks_of("softmax")
    terminal.show_self_check(terminal.make_console(), COURSE, [(COURSE.lesson("L5.2"), result)])
    shown = capsys.readouterr().out
    assert f"FAIL  softmax: {line}" in shown
    assert (said in shown, unsaid in shown) == (True, False), shown
    assert [failure.title in shown for failure in verdict_of(result).parts[0].failures] in ([True], [True, True])


def test_options_come_before_the_edges():
    (source,) = edited("L5.9", "mask.tril()", "mask.triu()").values()
    result = result_of("L5.9", {"l5_9_multi_head": source.replace(", device=x.device", "")})
    progress = progress_of(result.checks_of("MultiHeadAttention"))
    assert (progress.done, progress.now, progress.later) == (["the idea"], "options", ["the edges"])
    assert "device" in {check.id for check in result.distinct_failures()} - {check.id for check in progress.failures}


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.id)
def test_a_starter_opens_with_its_task_and_ends_with_its_rules(lesson):
    starter = STARTERS[lesson.module]
    _, task, *rest = ast.get_docstring(ast.parse(starter)).split("\n\n")
    assert task.startswith(("Write ", "Build "))
    assert "\n- " not in "".join([task, *rest])
    assert "leaves its arguments unchanged" in starter.partition("\n# The fine print\n")[2]
    (_, rules), *cells = exercise_pieces(REFERENCE[lesson.module])
    assert ("leaves its arguments unchanged" in rules, "fine print" in json.dumps(cells)) == (True, False)
