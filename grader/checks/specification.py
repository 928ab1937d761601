"""What an author says about one function or class, from which its claims are made."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property

import numpy as np

from grader.checks.cases import Case, Draw, Form, Sizes
from grader.protocol.values import CallDevice, Library, Seeded, Supplied
from grader.results import Cause

Cases = Callable[[Draw], Iterable[Case]]


@dataclass(frozen=True)
class CustomClaim:
    id: str
    title: str
    weight: float
    cause: Cause | None
    forms: Sequence[str]
    cases: Cases
    tolerance: float | None


@dataclass(frozen=True, eq=False)
class Specification:
    name: str
    arguments: Sequence[str]  # the positional ones' names, for messages
    inputs: Callable[..., Case]  # given a Draw and the sizes by name
    forms: Sequence[Form] = (Form("values", "gives the right result"),)
    sizes: Sequence[Sizes] = ({},)  # the first is the usual one; keep its sizes distinct
    long: Sequence[Sizes] = ()  # changes to the usual sizes; keep them thin
    # Long inputs that cannot be thin. An honest loop may run out of time or memory on them, at no cost.
    costly: Sequence[Sizes] = ()
    examples: Sequence[Case] = ()  # worked by hand, and tried first
    library: Library = "torch"  # what its arrays arrive as
    returns: Sequence[str] = ()  # the parts' names, if a tuple is returned; one like "_cache" is not compared
    constructor_sizes: Sequence[str] = ()  # sizes that cannot change between calls of one module
    device_keyword: str | None = None  # for a function that makes a tensor from nothing
    weights: Mapping[str, float] = field(default_factory=dict)  # of standard claims; 0 drops one
    # By dtype, for a function of so many steps that the course's own are too tight. A case's own comes first.
    tolerances: Mapping[str, float] = field(default_factory=dict)
    extra_layer: Cause | None = None  # said when a module has all its parameters, and another besides
    seed: str = "public"
    decimals: int | None = 2
    custom: list[CustomClaim] = field(default_factory=list)
    draws: int | None = None  # of each size in each form: by default 1, or 8 where there are no arrays
    always: Sequence[str] = ()  # claims that are tried in full even on a function that passes the screen
    square: InitVar[Sequence[Sizes] | None] = None  # another name for `costly`

    def __post_init__(self, square: Sequence[Sizes] | None) -> None:
        if square is not None:
            object.__setattr__(self, "costly", square)

    @cached_property
    def runs_on(self) -> Library:
        """Its library, unless it has no use for one."""
        given = Draw("", self.forms[0], self.inputs, self.sizes[0], self.decimals).ordinary().given
        needs_one = any(isinstance(each, np.ndarray | CallDevice | Seeded | Supplied) for each in given)
        return self.library if needs_one or self.device_keyword or self.library != "torch" else "python"
