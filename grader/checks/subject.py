"""One function or class under test: an author's specification, with the claims and cases that follow from it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from grader.checks.cases import Case, Sizes
from grader.checks.claims import Claim
from grader.checks.screen import screen_of
from grader.checks.specification import Cases, CustomClaim, Specification
from grader.checks.standard import build_claims
from grader.results import Cause, Stage


@dataclass(frozen=True, eq=False)
class Subject(Specification):
    def stage_of(self, claim: Claim) -> Stage:
        form = next((form for form in self.forms if form.id == claim.id), None)
        if form is None:
            return "the edges"
        return form.stage or ("the idea" if form is self.forms[0] else "batches" if form.lead else "options")

    def claim(
        self,
        id: str,
        weight: float,
        cause: Cause | None = None,
        forms: Sequence[str] = (),
        tolerance: float | None = None,
    ) -> Callable[[Cases], Cases]:
        """Adds a claim of the course's own. The docstring is its title; it is tried in each thorough form."""

        def register(cases: Cases) -> Cases:
            self.custom.append(CustomClaim(id, (cases.__doc__ or id).strip(), weight, cause, forms, cases, tolerance))
            return cases

        return register

    def hidden(self, seed: str, sizes: Sequence[Sizes] = (), **changes: Any) -> "Subject":
        """The same claims on other inputs, with no worked examples. More claims may be added to it."""
        return dataclasses.replace(
            self, seed=seed, sizes=sizes or self.sizes, examples=(), decimals=None, custom=list(self.custom), **changes
        )

    def with_secret(self, seed: str) -> "Subject":
        """For a lesson with no hidden claims of its own."""
        return dataclasses.replace(self, seed=seed, decimals=None)

    @cached_property
    def claims(self) -> list[Claim]:
        return build_claims(self)

    @cached_property
    def cases(self) -> list[Case]:
        return [case for claim in self.claims for case in claim.cases]

    @cached_property
    def form_cases(self) -> list[Case]:
        return [case for claim in self.claims if claim.kind == "form" for case in claim.cases]

    @cached_property
    def screen(self) -> list[Case]:
        return screen_of(self, self.claims)

    @cached_property
    def standard_cases(self) -> set[Case]:
        """Those that only vary what the forms try."""
        return {case for claim in self.claims if claim.kind != "form" and not claim.custom for case in claim.cases}

    @cached_property
    def positions(self) -> dict[Case, int]:
        return {case: position for position, case in enumerate(self.cases)}
