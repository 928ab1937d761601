"""Fits tests that use Hypothesis for marking: everyone meets the same examples, and a busy machine fails nobody."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from itertools import count
from typing import Any

import pytest


class _Enough(BaseException):
    """Hypothesis lets this through, where it would take an Exception for a failure."""


def make_steady(items: Iterable[pytest.Item]) -> None:
    for function in (getattr(item, "function", None) for item in items):
        if own := getattr(function, "_hypothesis_internal_use_settings", None):
            hypothesis = sys.modules["hypothesis"]
            checks = [*own.suppress_health_check, hypothesis.HealthCheck.too_slow]
            vars(function)["_hypothesis_internal_use_settings"] = hypothesis.settings(
                own, derandomize=True, database=None, deadline=None, suppress_health_check=checks
            )
    # It mixes the constants of all imported code into its examples, and that includes the student's.
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_local_constants"):
        providers._get_local_constants = lambda: providers._local_constants


@contextmanager
def first_examples(item: pytest.Item, wanted: int) -> Iterator[None]:
    """Within this, a test passes once its first examples have. Lowering `max_examples` would draw different ones."""
    handle: Any = getattr(getattr(item, "function", None), "hypothesis", None)
    if not hasattr(handle, "inner_test"):
        yield
        return
    test, tried = handle.inner_test, count()

    @wraps(test)
    def limited(*args: Any, **kwargs: Any) -> Any:
        if next(tried) >= wanted:
            raise _Enough
        try:
            return test(*args, **kwargs)
        except BaseException as error:
            failures.append(error)
            raise

    failures: list[BaseException] = []
    handle.inner_test = limited
    try:
        with suppress(_Enough):
            yield
    finally:
        handle.inner_test = test
    if real := [each for each in failures if not type(each).__module__.startswith("hypothesis")]:
        raise real[0]  # Hypothesis was still shrinking it.
