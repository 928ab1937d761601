"""A function is not charged in full for the mistakes of the student's own helper, and its own are still found."""

import ast
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import COURSE, REFERENCE, STARTERS, edited, grade, reference_with, share, told

from grader.diagnosis.diagnose import Diagnosis
from grader.judging.judge import Judge, Settings
from grader.judging.sound_helpers import SoundHelpers
from grader.protocol.messages import HelperCall
from grader.protocol.steps import Arguments
from grader.protocol.values import Array, Items, Supplied

ODD_SOFTMAX = "def softmax(x, dim=-1):\n    return x.sigmoid() ** 3 / 7"


@pytest.mark.parametrize(
    ("lesson", "helper", "caller"),
    [
        ("L5.2", "def softmax(x, axis=-1):\n    return np.tanh(x)", "attention_row"),
        ("L5.5", ODD_SOFTMAX, "scaled_dot_product_attention"),
        ("L5.5", "def softmax(x, dim=-1):\n    raise NotImplementedError('softmax')", "scaled_dot_product_attention"),
        ("L5.8", "def causal_mask(n, device=None):\n    return torch.ones(n, n).tril()", "causal_attention"),
        ("L5.8", "def masked_softmax(scores, mask):\n    return (scores * mask).softmax(0)", "causal_attention"),
        ("L5.9", "def merge_heads(x):\n    return x.flatten(2)", "MultiHeadAttention"),
    ],
)
def test_a_right_caller_keeps_most_of_its_marks_gradients_and_devices_included(judge, lesson, helper, caller):
    result = grade(judge, lesson, reference_with(lesson, helper))
    assert all(check.score >= 0.8 * check.max_score - 1e-6 for check in result.checks_of(caller))
    assert share(result, caller) < 1
    assert caller not in dict(told(result))
    assert any(note.startswith(f"{caller} was also tried with a right") for note in result.notes)


@pytest.mark.parametrize("imported", ["softmax", "softmax, attention_row", "*"])
def test_it_makes_no_difference_that_the_faulty_function_is_in_a_helper_file(judge, imported):
    ((module, source),) = reference_with("L5.2", "def softmax(x, axis=-1):\n    return np.tanh(x)").items()
    apart = {"mine": source, module: _without(source, imported)}
    assert grade(judge, "L5.2", apart).score == grade(judge, "L5.2", {module: source}).score


def _without(source, imported):
    """The file, with these functions imported from `mine` in place of their definitions."""
    kept = [x for x in ast.parse(source).body if not (hasattr(x, "name") and (x.name in imported or imported == "*"))]
    return f"from mine import {imported}\n" + "\n".join(map(ast.unparse, kept))


def test_a_faulty_module_is_not_charged_again_in_those_that_contain_it(judge):
    code = "LayerNorm.forward = lambda self, x: x.sin() * self.weight + self.bias"
    result = grade(judge, "capstone", reference_with("capstone", code))
    assert [share(result, name) >= 0.8 for name in ("LayerNorm", "TransformerBlock", "GPT")] == [False, True, True]
    assert {function for function, _ in told(result)} <= {"LayerNorm"}


def test_a_module_is_replaced_with_the_class_that_the_check_gave_it(judge):
    result = grade(judge, "capstone", edited("capstone", "feed_forward_norm(informed)", "feed_forward_norm(x)"))
    assert share(result, "TransformerBlock") < 0.4 < 0.8 <= share(result, "GPT") < 1


def test_an_argument_that_only_the_students_helper_has_is_no_mistake_of_the_caller(judge):
    (source,) = edited("L5.5", "softmax(scores, dim=-1)", "softmax(scores, dim=-1, heat=1)").values()
    result = grade(judge, "L5.5", {"l5_5_scaled_attention": source + ODD_SOFTMAX.replace("-1", "-1, heat=1")})
    assert "scaled_dot_product_attention" not in dict(told(result))


def test_a_syntax_error_in_a_helper_is_charged_to_it(judge):
    result = grade(judge, "L5.5", edited("L5.5", "torch.exp(shifted)", "torch.exp shifted"))
    assert (share(result, "scaled_dot_product_attention"), told(result)) == (0.8, [("softmax", "syntax-error")])


def test_a_helper_from_an_earlier_lesson_is_replaced_too(judge):
    code = "from l5_5_scaled_attention import softmax\n" + REFERENCE["l5_7_self_attention"].replace(
        "torch.softmax", "softmax"
    )
    result = grade(judge, "L5.7", reference_with("L5.5", ODD_SOFTMAX) | {"l5_7_self_attention": code})
    assert 0.8 <= share(result, "SelfAttention") < 1


def test_a_callers_own_mistake_is_found_behind_its_helpers(judge):
    (source,) = edited("L5.5", " / math.sqrt(q.shape[-1])", "").values()
    alone = grade(judge, "L5.5", {"l5_5_scaled_attention": source})
    both = grade(judge, "L5.5", {"l5_5_scaled_attention": f"{source}\n{ODD_SOFTMAX}"})
    assert told(alone)[0] in told(both)
    assert share(both, "scaled_dot_product_attention") == share(alone, "scaled_dot_product_attention") < 0.2
    assert both.distinct_failures()[-1].example == alone.distinct_failures()[-1].example


def test_a_caller_that_shares_its_helpers_convention_is_judged_with_it(judge):
    code = """
def causal_mask(n, device=None):
    return torch.full((n, n), -math.inf, device=device).triu(1)
def causal_attention(q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    weights = (scores + causal_mask(q.shape[-2]).to(q.dtype)).softmax(-1)
    return weights @ v, weights
"""
    result = grade(judge, "L5.8", reference_with("L5.8", code))
    assert [check.id for check in result.checks_of("causal_attention") if check.status != "passed"] == ["device"]
    assert not result.notes


@pytest.mark.parametrize(
    ("lesson", "code", "caller"),
    [
        (
            "L5.5",
            "import l5_2_scores\ndef softmax(x, dim=-1):\n    return torch.as_tensor(l5_2_scores.softmax(x.numpy(), dim))",
            "softmax",
        ),
        ("L5.5", "def softmax(x, dim=-1):\n    return x.softmax(dim)", "scaled_dot_product_attention"),
        (
            "L5.5",
            "def scaled_dot_product_attention(q, k, v):\n    return q + 1, k\n"
            "def softmax(x, dim=-1):\n    eye = torch.eye(x.shape[-1]).to(x)\n"
            "    return scaled_dot_product_attention(x[..., None, :] * len(eye) ** 0.5, eye, eye)[1][..., 0, :]",
            "softmax",
        ),
    ],
    ids=["the same task", "a banned call", "a later function"],
)
def test_work_that_was_left_to_the_reference_earns_nothing_by_it(judge, lesson, code, caller):
    assert share(grade(judge, lesson, STARTERS | reference_with(lesson, code)), caller) < 0.2


@pytest.mark.parametrize(
    "call",
    [
        HelperCall("l5_5_scaled_attention", "scaled_dot_product_attention", Arguments([Array.of(np.eye(2))] * 3)),
        HelperCall("l5_5_scaled_attention", "softmax", Arguments([Supplied("f", "def f(): pass", "", [])])),
        HelperCall("l5_5_scaled_attention", "softmax", Arguments([Items([Supplied("f", "def f(): pass", "", [])])])),
        HelperCall("l5_5_scaled_attention", "softmax", Arguments([], {"x": "solutions/l5_5_scaled_attention.py"})),
    ],
)
def test_a_child_can_ask_only_for_a_replaced_helper_on_numbers(judge, call):
    sound = SoundHelpers(judge.suite, [Diagnosis("L5.5", "softmax", {})], judge.suite.subjects("L5.5")["softmax"])
    assert "cannot stand in" in sound.answer(call).raised.message
    assert sound.fell_short


def test_a_retry_that_runs_out_of_time_is_flagged(judge, monkeypatch):
    monkeypatch.setattr("grader.judging.sound_helpers.time", SimpleNamespace(monotonic=count(0, 1000).__next__))
    result = grade(judge, "L5.5", reference_with("L5.5", ODD_SOFTMAX))
    assert "with right helpers took too long" in result.flags[0]


def test_a_course_can_turn_it_off():
    course = replace(COURSE, manifest=COURSE.manifest.model_copy(update={"follow_through": 0}))
    judge = Judge(Settings(course, "cpu"))
    try:
        result = grade(judge, "L5.5", reference_with("L5.5", ODD_SOFTMAX))
    finally:
        judge.close()
    assert share(result, "scaled_dot_product_attention") < 0.2
