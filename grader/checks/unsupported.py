"""Tells an author of a case that asks for what its subject cannot give."""

from grader.checks.cases import HALF_DTYPES, Case
from grader.checks.specification import Specification
from grader.errors import UserError


def refuse_unsupported(subject: Specification, case: Case) -> None:
    problems = {
        "gradients need PyTorch's tensors": case.gradients and subject.runs_on != "torch",
        "largest_tensor needs PyTorch's tensors": case.largest_tensor is not None and subject.runs_on != "torch",
        "only PyTorch has half precision": case.dtype in HALF_DTYPES and subject.runs_on != "torch",
        f"{case.dtype!r} is no floating dtype": case.dtype not in (None, "float32", "float64", *HALF_DTYPES),
        "construct_only needs a constructor": case.construct_only and case.constructor is None,
        "only an nn.Module has layers to compare; use new(...).read(...)": case.construct_only
        and not (case.raises or subject.runs_on == "torch"),
        "nothing is compared: go on with then, read or look": not (case.compared or case.construct_only or case.raises),
        "`expected` is for one result, and it compares several": case.expected is not None and len(case.compared) > 1,
    }
    if problem := next((problem for problem, applies in problems.items() if applies), None):
        raise UserError(f"{subject.name} has a case that cannot be tried: {problem}.")
