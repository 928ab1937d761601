"""The claims that every function gets: shapes, sizes, dtypes, layouts, gradients, state and devices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from grader.checks import causes
from grader.checks.arguments import DEVICE, DEVICE_NAME, ResultOf, Shared
from grader.checks.cases import HALF_DTYPES, Case, Draw, Form
from grader.checks.claims import Claim, Kind
from grader.checks.specification import CustomClaim, Specification
from grader.checks.unsupported import refuse_unsupported
from grader.errors import UserError
from grader.results import Cause

_GRADIENT_TOLERANCE = 1e-3
_PLAIN_DRAWS = 8  # A wrong bool or string, unlike a wrong array, is often right by luck.
_MUTABLE = np.ndarray, list, dict, set, bytearray
# id: title, weight, kind, cause. A function's forms weigh about 50 together, so a wrong idea loses
# nearly everything (all else rests on the forms) and one missed edge loses a few per cent.
_STANDARD: dict[str, tuple[str, float, Kind, Cause | None]] = {
    "shapes": ("works out a result of the right shape", 14, "shapes", causes.EXTRA_DIMENSION),
    "equal-sizes": ("is right when all the sizes are equal", 3, "equal", causes.EQUAL_SIZES),
    "size-one": ("is right when a size is 1", 4, "edge", causes.SIZE_ONE),
    "long": ("has no length or width built in", 4, "edge", causes.BUILT_IN_SIZE),
    "float64": ("is accurate to float64's precision", 4, "edge", None),
    "float32": ("works in float32", 3, "edge", None),
    "half": ("works in float16 and bfloat16", 4, "edge", causes.HALF),
    "layout": ("accepts tensors that are not contiguous", 3, "edge", causes.CONTIGUOUS),
    "gradients": ("lets the right gradients flow back", 9, "edge", None),
    "repeat": ("remembers nothing from one call to the next", 4, "edge", causes.STATE),
    "training": ("is right in training mode too", 6, "edge", causes.DROPOUT),
    "device": ("works on a GPU", 6, "device", causes.WRONG_DEVICE),
    "dtype": ("returns the right dtype", 5, "dtype", causes.WRONG_DTYPE),
    "inputs": ("leaves its inputs unchanged", 6, "inputs", causes.CHANGES_INPUT),
}


def _with_a_repeated_input(case: Case) -> list[Case]:
    """The case with one array for all its floating inputs of a shape, if any two have the same."""
    firsts: dict[tuple[int, ...], Any] = {}
    args = tuple(
        firsts.setdefault(each.shape, each) if isinstance(each, np.ndarray) and each.dtype.kind == "f" else each
        for each in case.args
    )
    repeated = any(new is not old for new, old in zip(args, case.args, strict=True))
    return [case.but(args=args, relies_on=("equal-sizes",))] if repeated else []


def _can_reuse_arrays(case: Case) -> bool:
    """Only in one bare call, which leaves nothing else behind: a dict's contents, say, are not put back."""
    is_bare = not (case.further or case.observer or any(isinstance(e, Shared | ResultOf | dict) for e in case.given))
    return is_bare and any(isinstance(each, np.ndarray) for each in case.args)


def leading_dimensions(does: str) -> list[Form]:
    """The forms of a function whose inputs have any number of leading dimensions."""
    return [
        Form("single", does, 18, cause=causes.NEEDS_BATCH),
        Form("batch", "does the same for each item of a batch", 18, (2,), cause=causes.NO_BATCH),
        Form("two", "accepts two leading dimensions", 10, (2, 3), False, causes.FIXED_RANK, causes.ONE_RANK),
        Form("nested", "accepts any number of leading dimensions", 4, (3, 1, 2), False, causes.FIXED_RANK),
    ]


def build_claims(subject: Specification) -> list[Claim]:
    """In an order in which a claim rests only on earlier ones."""
    if unknown := set(subject.weights) - set(_STANDARD):
        raise UserError(f"{subject.name} has a weight for {min(unknown)!r}, which is not a standard claim.")
    build = _Builder(subject)
    claims = [build.form_claim(form) for form in subject.forms]
    has_arrays = subject.runs_on != "python"
    claims += build.standard("shapes") if has_arrays else []
    for name, cases in build.edges():
        claims += build.standard(name, list(cases))
    claims += [build.custom_claim(custom) for custom in subject.custom]
    if subject.runs_on == "torch":
        claims += build.standard("device", list(build.on_device(claims)))
    claims += build.standard("dtype") if has_arrays else []
    claims += build.standard("inputs") if any(isinstance(each, _MUTABLE) for each in build.passed) else []
    if len({claim.id for claim in claims}) < len(claims):
        raise UserError(f"{subject.name} has two claims with the same id.")
    return claims


class _Builder:
    def __init__(self, subject: Specification) -> None:
        self._subject = subject
        self._usual = subject.sizes[0]
        self._thorough = [form for form in subject.forms if form.thorough]
        self._reserve = [form for form in subject.forms if form.alone and not form.thorough]
        self._fine = self._thorough + self._reserve  # the forms that finer claims are tried in
        if not self._thorough:
            raise UserError(f"{subject.name} needs a form that is thorough, for its finer claims to be tried in.")
        self._sample = self._settled(self._draw("", self._thorough[0]).ordinary(), [])
        last = self._draw("", self._thorough[-1]).ordinary()
        self._usual_arguments = len(last.args), last.keywords.keys()
        self.passed = [each for action in self._sample.actions for each in (*action.args, *action.keywords.values())]

    def standard(self, name: str, cases: list[Case] | None = None) -> list[Claim]:
        title, weight, kind, cause = _STANDARD[name]
        weight = self._subject.weights.get(name, weight)
        return [Claim(name, title, weight, kind, cases or [], cause)] if weight and cases != [] else []

    def form_claim(self, form: Form) -> Claim:
        draw = self._draw("form", form)
        draws = self._subject.draws or (_PLAIN_DRAWS if self._subject.runs_on == "python" else 1)
        examples = self._subject.examples if form is self._subject.forms[0] else ()
        cases = [draw.ordinary(**sizes) for sizes in self._subject.sizes for _ in range(draws)]
        # The finer claims have the usual sizes, and one array is seldom right by luck.
        is_variation = draws == 1 and len(cases) > 1 and bool(self._sample.floating_arrays)
        cases = [*examples, cases[0].but(is_variation=is_variation), *cases[1:]]
        return Claim(form.id, form.title, form.weight, "form", [self._settled(case, []) for case in cases], form.cause)

    def custom_claim(self, custom: CustomClaim) -> Claim:
        forms = [form for form in self._subject.forms if form.id in custom.forms] or self._fine
        cases = [
            self._settled(
                case.but(tolerance=case.tolerance or custom.tolerance), [] if case.construct_only else [form.id]
            )
            for form in forms
            for case in custom.cases(self._draw(custom.id, form))
        ]
        if not cases:
            raise UserError(f"The claim {custom.id!r} of {self._subject.name} has no cases, so it could never fail.")
        return Claim(custom.id, custom.title, custom.weight, "edge", cases, custom.cause, custom=True)

    def edges(self) -> Iterator[tuple[str, Iterable[Case]]]:
        yield "equal-sizes", self._equal_sizes() if len(self._usual) > 1 else []
        yield "size-one", self._size_one()
        yield "long", self._long()
        library = self._subject.runs_on
        if library != "python" and self._sample.floating_arrays:
            yield "float64", (case.but(precise=True) for case in self._varied("float64", dtype=["float64"]))
            narrow, dtypes = ("half", HALF_DTYPES) if library == "torch" else ("float32", ("float32",))
            yield narrow, self._varied(narrow, dtype=dtypes)
        if library == "torch" and any(isinstance(each, np.ndarray) for each in self.passed):
            yield "layout", self._varied("layout", layout=["reversed", "strided"])
            # An object that keeps state often rewrites it in place, so its gradients are checked only on request.
            if self._sample.floating_arrays and (not self._sample.further or "gradients" in self._subject.weights):
                yield "gradients", self._gradients()
        yield "repeat", self._repeats()
        if library == "torch" and self._sample.constructor is not None and not self._sample.further:
            yield "training", self._training()

    def on_device(self, claims: Sequence[Claim]) -> Iterator[Case]:
        """A call from each claim that may take its own path through the code, in each form."""
        for claim in claims:
            if claim.kind == "form" or claim.custom or claim.id in ("gradients", "half"):
                cases = claim.cases[: len(self._fine)] if claim.id == "gradients" else claim.cases
                movable = [case for case in cases if not (case.construct_only or case.cpu_only)]
                firsts = {case.relies_on: case for case in reversed(movable)}
                for case in reversed(firsts.values()):
                    yield from self._moved(case, claim)

    def _moved(self, case: Case, claim: Claim) -> Iterator[Case]:
        keyword = self._subject.device_keyword
        # Other values take the same path through code that has no branch. Other arguments may not.
        has_usual_arguments = (len(case.args), case.keywords.keys()) == self._usual_arguments
        is_variation = has_usual_arguments if claim.custom else claim.kind != "form" or self._is_deeper(claim.id)
        if keyword and claim.kind != "form":
            return
        for each in [case.with_keywords(**{keyword: d}) for d in (DEVICE, DEVICE_NAME)] if keyword else [case]:
            yield self._settled(each.but(device="simulated", is_variation=is_variation), [claim.id])

    def _is_deeper(self, form_id: str) -> bool:
        """It is a side form that only adds leading dimensions."""
        return any(form.id == form_id and form.lead and not form.thorough for form in self._subject.forms)

    def _varied(self, name: str, **options: Sequence[Any]) -> Iterator[Case]:
        ((option, values),) = options.items()
        # Only several leading dimensions can lie so that they cannot be viewed as one.
        for form in [each for each in self._subject.forms if each in self._fine or (option == "layout" and each.lead)]:
            draw = self._draw(name, form)
            for value in values:
                yield self._settled(draw.ordinary().but(**{option: value}), [form.id], name)

    def _gradients(self) -> Iterator[Case]:
        yield from self._varied("gradients", gradients=[True])
        # Special sizes and other dtypes often have branches of their own.
        form = self._thorough[-1]
        draw = self._draw("more gradients", form)
        cases = [draw.ordinary(**{name: 1}).but(relies_on=("size-one",)) for name in self._usual]
        cases += [draw.ordinary().but(dtype="float64"), draw.ordinary().but(dtype="float16", tolerance=0.1)]
        cases = [case.but(is_variation=True) for case in cases]
        cases += _with_a_repeated_input(draw.ordinary(**dict.fromkeys(self._usual, 3)))
        cases += [draw.ordinary(**dict.fromkeys(self._usual, 1)).but(relies_on=("size-one",))] if self._usual else []
        yield from (self._settled(case.but(gradients=True), [form.id], "gradients") for case in cases)

    def _equal_sizes(self) -> Iterator[Case]:
        for form in self._fine:
            draw = self._draw("equal", replace(form, lead=(3,) * len(form.lead)))
            yield self._settled(draw.ordinary(**dict.fromkeys(self._usual, 3)), [form.id])

    def _size_one(self) -> Iterator[Case]:
        names = tuple(self._usual)
        for form in self._fine if names else ():
            # A shortcut for one size of 1 can go wrong only when another is 1 as well.
            singles = [(name,) for name in names]
            groups = dict.fromkeys([*singles, *combinations(names, 2), names])
            draw = self._draw("one", form)
            cases = [
                draw.ordinary(**dict.fromkeys(each, 1)).but(is_variation=1 < len(each) < len(names)) for each in groups
            ]
            if form.lead:
                draw = self._draw("one", replace(form, lead=(1,) * len(form.lead)))
                groups = dict.fromkeys([(), *singles, names])
                cases += [
                    draw.ordinary(**dict.fromkeys(each, 1)).but(is_variation=0 < len(each) < len(names))
                    for each in groups
                ]
            yield from (self._settled(case, [form.id]) for case in cases)

    def _long(self) -> Iterator[Case]:
        # The last thorough form has the most options switched on, and so the most places for a limit.
        first, last = self._thorough[0], self._thorough[-1]
        for form in dict.fromkeys([first, last, *self._reserve]):
            draw = self._draw("long", replace(form, lead=(1,) * len(form.lead)))
            for sizes in self._subject.long if form is first or not form.thorough else self._subject.long[:1]:
                is_variation = form is last and form.lead != first.lead
                yield self._settled(draw.ordinary(**sizes).but(large=True, is_variation=is_variation), [form.id])
            for sizes in self._subject.costly if form is last or not form.thorough else ():
                yield self._settled(draw.ordinary(**sizes).but(large=True, costly=True), [form.id])

    def _repeats(self) -> Iterator[Case]:
        free = {name: size for name, size in self._usual.items() if name not in self._subject.constructor_sizes}
        for form in self._fine:
            draw = self._draw("repeat", form)
            first = draw.ordinary()
            others = [draw.ordinary(), draw.ordinary(**{name: size + 1 for name, size in free.items()})]
            relies_on = [form.id]
            if free:  # By itself first, so that a fault at these sizes is not taken for a memory.
                yield self._settled(others[-1].but(is_variation=True), [form.id])
            if (
                first.constructor is not None and form.thorough and not first.further
            ):  # One instance, used another way in between.
                others.insert(0, self._draw("between", self._thorough[0]).ordinary())
                relies_on.append(self._thorough[0].id)
            yield self._settled(first.but(later=(*others, first)), relies_on)
            if _can_reuse_arrays(first):
                yield self._settled(draw.ordinary().but(reuses_arrays=True), [form.id])

    def _training(self) -> Iterator[Case]:
        for form in self._fine:
            draw = self._draw("training", form)
            first = draw.ordinary().but(training=True)
            yield self._settled(first, [form.id])
            if form is self._thorough[-1]:
                yield self._settled(first.but(later=(draw.ordinary(), first), relies_on=("repeat",)), [form.id])
                if first.floating_arrays and self._subject.weights.get("gradients", 1):
                    yield self._settled(first.but(gradients=True), [form.id])

    def _draw(self, purpose: str, form: Form) -> Draw:
        subject = self._subject
        return Draw(
            f"{subject.seed} {subject.name} {purpose} {form.id}", form, subject.inputs, self._usual, subject.decimals
        )

    def _settled(self, case: Case, relies_on: list[str], claim: str = "") -> Case:
        """The case with its dtype, its tolerance, and all the claims that it relies on."""
        library = self._subject.runs_on
        refuse_unsupported(self._subject, case)
        dtype = case.dtype or ("float32" if library == "torch" else "float64")
        needs = {"half"} if dtype in HALF_DTYPES else {"float64"} if (library, dtype) == ("torch", "float64") else set()
        case = case.but(tolerance=case.tolerance or self._subject.tolerances.get(dtype))
        if case.gradients:
            needs.add("gradients")
            case = case.but(tolerance=case.tolerance or _GRADIENT_TOLERANCE)
        needs = {each for each in needs if self._subject.weights.get(each, 1)}
        needs = {*relies_on, *needs, *case.relies_on} - {claim}
        in_reserve = any(form.id in needs for form in self._reserve)
        return case.but(dtype=dtype, relies_on=tuple(sorted(needs)), in_reserve=in_reserve)
