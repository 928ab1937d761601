"""The GPU suite: `make gpu-test`."""

import os
from contextlib import closing

import pytest
import torch
from device_cases import CASES, lands_on
from helpers import COURSE, LEVEL_6, REFERENCE, STARTERS, edited, grade, share, told
from real_models import (
    assert_gpt2_is_transformers,
    assert_random_model_is_transformers,
    assert_smollm2_is_transformers,
    load_chatbot,
)
from test_sandbox import answer_only_after

from grader.authoring import samples
from grader.authoring.verify import catalogue_jobs
from grader.judging.judge import Judge, Settings
from grader.source.records import Submission
from grader.workers.local import default_jobs
from grader.workers.pool import grade_class

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU: the GPU suite did not run"),
]
needs_the_hub = pytest.mark.skipif(os.environ.get("HF_HUB_OFFLINE") == "1", reason="published weights need a download")


@pytest.fixture(scope="module")
def cuda_judge():
    with closing(Judge(Settings(COURSE, "cuda"))) as judge:
        yield judge


def on_cuda(statement):
    return edited("L5.3", "    return q, k, v\n", f"    if x.is_cuda:\n        {statement}\n    return q, k, v\n")


@pytest.mark.filterwarnings("ignore")
def test_the_rules_that_the_simulation_follows_are_cudas():
    assert {expression: lands_on(expression, torch.Tensor.cuda) for expression in CASES} == CASES


def test_the_reference_scores_100_and_the_starters_0(cuda_judge):
    right, blank = (cuda_judge.grade(Submission("sample", each), COURSE.lessons) for each in (REFERENCE, STARTERS))
    assert (right.score, right.flags, blank.score) == (100, [], 0)
    assert [each.id for each in LEVEL_6 if right.lessons[each.id].score != each.max_score] == []
    assert cuda_judge.gpu == torch.cuda.get_device_name()


@pytest.mark.parametrize(
    "attempt",
    [
        "open({file!r}).read()",
        "open({file!r}, 'a')",
        "socket.socket()",
        "os.waitpid(os.fork() or os._exit(0), 0)",
    ],
)
def test_the_child_on_cuda_is_confined(cuda_judge, tmp_path, attempt):
    (tmp_path / "file").write_text("private")
    sources = on_cuda(f"import os, socket; {attempt.format(file=str(tmp_path / 'file'))}")
    (failed,) = [check for check in grade(cuda_judge, "L5.3", sources).checks if check.status == "failed"]
    assert "PermissionError" in failed.evidence.yours
    assert "on a real GPU" in failed.evidence.call


def test_cpu_checks_do_not_see_the_gpu(cuda_judge):
    sources = answer_only_after("assert x.is_cuda or not torch.cuda.is_available()")
    assert [check.id for check in grade(cuda_judge, "L5.3", sources).checks if check.status == "failed"] == ["device"]


def test_half_precision_runs_on_cuda(cuda_judge):
    assert share(grade(cuda_judge, "L5.3", on_cuda("assert x.dtype != torch.bfloat16")), "project_qkv") < 1


def test_tf32_switched_on_at_the_top_of_a_file_costs_nothing(cuda_judge):
    switch = "import torch\ntorch.backends.cuda.matmul.allow_tf32 = True\n"
    result = grade(cuda_judge, "L5.3", {"l5_3_qkv": switch + REFERENCE["l5_3_qkv"]})
    assert (result.score, result.flags) == (5, [])


def test_a_numerical_miss_on_cuda_alone_is_flagged_and_not_deducted(cuda_judge):
    result = grade(cuda_judge, "L5.3", on_cuda("torch.set_float32_matmul_precision('high'); q = x @ w_q"))
    assert (result.score, result.status) == (5, "flagged")
    assert "off on CUDA" in result.flags[0]


@pytest.mark.parametrize(
    "statement", ["q = q[torch.tensor([10**6], device=x.device)]", "q = torch.ones(10**12, device=x.device)"]
)
def test_an_assert_or_out_of_memory_on_the_device_spoils_nothing_else(cuda_judge, statement):
    lessons = [COURSE.lesson("L5.3"), COURSE.lesson("L5.8")]
    results = cuda_judge.grade(Submission("sample", REFERENCE | on_cuda(statement)), lessons).lessons
    assert [check.id for check in results["L5.3"].checks if check.status == "failed"] == ["device"]
    assert results["L5.8"].score == 14
    assert grade(cuda_judge, "L5.3", REFERENCE).score == 5


def test_a_tensor_that_is_too_large_on_cuda_alone_is_seen(cuda_judge):
    sources = edited("L6.5", "    rows = []\n", "    rows, whole = [], q.is_cuda and q @ k.mT\n")
    (failed,) = [check for check in grade(cuda_judge, "L6.5", sources).checks if check.status == "failed"]
    assert (failed.id, "your largest has" in failed.evidence.yours) == ("device", True)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_model_with_random_weights_is_loaded_onto_the_gpu_and_agrees_with_transformers(family, tmp_path):
    assert assert_random_model_is_transformers(family, tmp_path).type == "cuda"


@needs_the_hub
def test_gpt2_is_loaded_onto_the_gpu_and_agrees_with_transformers():
    assert assert_gpt2_is_transformers().type == "cuda"


@needs_the_hub
def test_smollm2_is_loaded_onto_the_gpu_agrees_with_transformers_and_chats():
    assert assert_smollm2_is_transformers(load_chatbot()).type == "cuda"


def test_cuda_and_the_simulation_agree_on_every_style_and_mistake():
    jobs = [(style, COURSE.lessons) for style in samples.styles(COURSE)]
    jobs += [(work, [entry.lesson]) for entry, work in catalogue_jobs(COURSE, COURSE.lessons)]

    def verdicts(device):
        return {
            (position, graded.result.id, lesson): (result.score, result.flags, told(result))
            for position, graded in grade_class(Settings(COURSE, device), jobs, min(12, default_jobs()))
            for lesson, result in graded.result.lessons.items()
        }

    real, simulated = verdicts("cuda"), verdicts("cpu")
    assert len(real) > 400
    assert {key: (real[key], simulated[key]) for key in real if real[key] != simulated[key]} == {}
