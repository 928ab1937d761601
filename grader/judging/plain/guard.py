"""Keeps a test's verdict out of the child's hands.

An object that stays in the child answers `==`, `-`, `in` and calls as it pleases. So each such use is recorded when
the reference runs, and a student's object is put only to the uses that the reference's was, in the same test.
Uses that merely fetch data, such as iterating, are always safe.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import numpy as np

from grader.judging.plain.lending import Lender
from grader.judging.plain.records import OUTSIDE_TESTS, Doubt, Fault, Job, TestEnded, TestReport
from grader.protocol import plain
from grader.protocol.messages import Raised
from grader.runtime.live import naming
from grader.runtime.live.kinds import kind_of
from grader.runtime.live.operators import ARITHMETIC, COMPARISONS, OPERATORS
from grader.runtime.live.standins import (
    Link,
    Mirror,
    is_of_a_test_tool,
    is_stand_in,
    lineage_of,
    link_of,
    make_stand_in,
)

_WITH_ANOTHER = {*COMPARISONS, *ARITHMETIC, *(f"i{name}" for name in ARITHMETIC), "divmod"}
# What these give is known as its container is, since a student may return a list where the reference has a generator.
_UNPACKING = {"iter", "next", "reversed", "getitem", "copy", "deepcopy", "enter", "data"}
_VALUE_TYPES = {int, float, bool, str, bytes, type(None), object, list, tuple, dict, set, frozenset, complex}
_ENDINGS = SystemExit, KeyboardInterrupt, GeneratorExit
_MAX_ERROR_KINDS = 2
_STRANGER = "something that no test has mentioned"


class Guarded(Lender):
    def __init__(self, job: Job, provided: Container[str]) -> None:
        super().__init__(provided)
        self._job = job
        self.ended: Fault | None = None  # once the child is gone, a driver should return
        self._origins: set[str] = set()
        self._last_equal: Any = None
        self._last_error: tuple[BaseException, Raised] | None = None
        self.begin(OUTSIDE_TESTS)

    def begin(self, key: str, title: str = "") -> TestReport:
        self.report, self._comparisons = TestReport(key, title), 0
        self.lend(False)
        known = self._job.known
        self._known = None if known is None else known.get(key, set())
        if known and self._job.done:  # Fixtures that an earlier test had made are now made again.
            self._known = known.get(key, set()) | {
                use for each in known.values() for use in each if use.endswith((" call", " object"))
            }
        return self.report

    def fail(self, fault: Fault) -> NoReturn:
        self.report.fault = self.report.fault or fault
        raise TestEnded(fault.detail or fault.kind)

    def cannot(self, why: str) -> NoReturn:
        self.fail(Fault("unsupported", why))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """To describe a failure, pytest uses objects in ways that the reference never met. Those are no faults."""
        fault = self.report.fault
        with suppress(TestEnded):
            yield
        self.report.fault = fault or self.ended

    def raised_by_student(self, error: BaseException) -> Raised | None:
        return self._last_error[1] if self._last_error and self._last_error[0] is error else None

    def as_the_reference(self, *uses: str) -> bool:
        """Whether the reference, in this test, did one of these. The reference itself is noted as doing them all."""
        if self._known is None:
            self.report.uses.update(uses)
        return self._known is None or not self._known.isdisjoint(uses)

    def _noted(self, use: str) -> bool:
        return use in (self.report.uses if self._known is None else self._known)

    def _may(self, stand_in: Any, use: str) -> bool:
        return self.as_the_reference(*(f"{origin} {use}" for origin in link_of(stand_in).origins))

    def _refuse(self, stand_in: Any, use: str, kind: Doubt = "undecidable") -> NoReturn:
        origin, name = min(link_of(stand_in).origins, default="the code"), lineage_of(stand_in).qualified_name[:60]
        self.fail(
            Fault(kind, f"{origin} gave an object ({name}) unlike the reference's, whose {use} would decide the test")
        )

    @contextmanager
    def coming_from(self, origins: set[str]) -> Iterator[None]:
        with self._turn:
            outer, self._origins = self._origins, origins
            try:
                yield
            finally:
                self._origins = outer

    # The student's objects, as a test uses them.

    def arrived(self, stand_in: Any) -> Any:
        real = lineage_of(stand_in).real() if type(stand_in) is Mirror else None
        if real and (real in _VALUE_TYPES or issubclass(real, Exception | np.generic)):
            return real
        if lineage_of(stand_in).qualified_name != "Pullback" and not self.expects_object():
            stand_in = _without_its_past(stand_in)
        link_of(stand_in).origins |= self._origins
        return stand_in

    def expects_object(self) -> bool:
        return self.as_the_reference(*(f"{origin} object" for origin in self._origins))

    def takes_name(self, module: str, name: str) -> bool:
        """Only what a provided module itself defines: through its imports, `helper.os.system` could be named."""
        return module in self._provided and naming.name_of(naming.named(module, name), self._provided) == (module, name)

    def get(self, target: Any, name: str) -> Any:
        with self.coming_from({f".{name}"}):
            return super().get(target, name)

    def call(self, target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if not self._may(target, "call"):
            self._refuse(target, "answer to a call")
        with self.coming_from({f"{origin.removesuffix('()()')}()" for origin in link_of(target).origins}):
            result = self.forward_call(target, args, kwargs)
            is_data = not is_stand_in(result) or link_of(result).has_data
            if self._known is not None and is_data and self.expects_object():
                data = self._forward(result, "data", [result]) if is_stand_in(result) else result
                self.report.in_place_of_objects.add(hash(repr(data)))
            return result

    def operate(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> Any:
        if operator == "bool":
            return self._truth(stand_in)
        if operator in _WITH_ANOTHER:
            return self._with_another(stand_in, operator, operands)
        return self._forward(stand_in, operator, operands)

    def _forward(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> Any:
        with self.coming_from(set(link_of(stand_in).origins) if operator in _UNPACKING else {operator}):
            return super().operate(stand_in, operator, operands)

    def _truth(self, stand_in: Any) -> bool:
        lineage = lineage_of(stand_in)
        # A library's object, such as a match, can say no more than `return True` could.
        if not (
            self._may(stand_in, "bool")
            or lineage.is_library
            or link_of(stand_in).has_data
            or issubclass(type(stand_in), BaseException)
        ):
            self._refuse(stand_in, "truth")
        return (
            lineage.special.isdisjoint(["__bool__", "__len__"]) or self._forward(stand_in, "bool", [stand_in]) is True
        )

    def _with_another(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> Any:
        if operator != "contains" and not (self._lends or all(map(_can_cross, operands))):
            return NotImplemented  # It may be `approx`, which then has its turn.
        theirs = [each for each in operands if is_stand_in(each)]
        if operator in COMPARISONS and all(link_of(each).has_data for each in theirs):
            decided = self._by_data(stand_in, operator, operands)
            if decided is not None:
                return decided
        if operator == "eq" and self._goes_by_identity(stand_in, theirs):
            return operands[0] is operands[1] or NotImplemented
        if self._may(stand_in, f"{operator} {len(theirs)}"):
            self.report.compared_by_child |= operator in COMPARISONS
            result = self._forward(stand_in, operator, operands)
            if operator in ("eq", "contains") and type(result) is bool:
                (self.report.said_yes if result else self.report.said_no).add(operator)
            if operator == "eq" and result is True:
                self._see_it_say_no(stand_in, operands)
            elif operator in ("lt", "gt") and result is True:
                self._require_no(stand_in, operator, operands[::-1])
            return result
        if operator == "contains" and "__iter__" in lineage_of(stand_in).special:
            return any(each is operands[1] or each == operands[1] for each in stand_in)
        if operator == "eq" and self._forward(stand_in, operator, operands) is False:
            return False  # as any wrong answer would be
        return self._refuse(stand_in, f"own `{operator}`")

    def _by_data(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> bool | None:
        """Named tuples and the like are compared here, unless the reference's compare in a way of their own."""
        decided = None
        with suppress(TypeError):
            data = [self._forward(each, "data", [each]) if is_stand_in(each) else each for each in operands]
            decided = None if any(map(is_stand_in, data)) else OPERATORS[operator](*data)
        if self._known is None and decided is not self._forward(stand_in, operator, operands):
            self.report.uses.add(f"overrides {operator}")
        return decided if type(decided) is bool and not self._noted(f"overrides {operator}") else None

    def _goes_by_identity(self, stand_in: Any, theirs: list[Any]) -> bool:
        if all("__eq__" not in lineage_of(each).special for each in theirs):
            self._may(stand_in, "is")
            return True
        return self._known is not None and self._may(stand_in, "is") and not self._may(stand_in, f"eq {len(theirs)}")

    def _see_it_say_no(self, stand_in: Any, operands: Sequence[Any]) -> None:
        """Compares it with a stranger, and with what last equalled something, wherever the reference's says no."""
        self._comparisons += 1
        other = operands[1] if operands[0] is stand_in else operands[0]
        earlier, self._last_equal = self._last_equal, (self.report.key, self._comparisons, other)
        if self._comparisons > 3:
            return
        self._require_no(stand_in, "eq", [stand_in, _STRANGER])
        if earlier:
            use = f"comparison {self._comparisons} differs from {earlier[:2]}"
            if self._known is None and not self._says_yes(stand_in, "eq", [stand_in, earlier[2]]):
                self.report.uses.add(use)
                self.report.controls.append(False)
            elif self._known is not None and use in self._known:
                self.report.controls.append(self._says_yes(stand_in, "eq", [stand_in, earlier[2]]))

    def _require_no(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> None:
        if self._says_yes(stand_in, operator, operands) and not self._may(stand_in, f"{operator} says yes to anything"):
            self.fail(Fault("always-equal"))

    def _says_yes(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> bool:
        try:
            return self._forward(stand_in, operator, operands) is True
        except Exception:
            return False

    def _raise(self, error: Any, raised: Raised) -> NoReturn:
        number = self._table.number_of(error)
        if number is not None and self._table.is_ours(number) and issubclass(type(error), BaseException):
            raise error  # from a callback
        cls = type(error)
        if raised.ours:
            self.cannot(raised.message)
        if not issubclass(cls, Exception) or issubclass(cls, _ENDINGS) or is_of_a_test_tool(cls):
            if cls is SystemExit and self.as_the_reference("exits"):
                raise error
            self.fail(Fault("crash", f"it raised {raised.kinds[0]}"))
        self.report.raised = raised
        if issubclass(cls, NotImplementedError) and not self.as_the_reference("is not implemented"):
            self.fail(Fault("unwritten"))
        if issubclass(cls, MemoryError):
            self.fail(Fault("memory", "it asked for more memory than is allowed"))
        if sum(type(base) is type and Exception in base.__bases__ for base in cls.__mro__) > _MAX_ERROR_KINDS:
            self._refuse(error, "many base classes")
        self.report.raised, self._last_error = None, (error, raised)
        raise error

    # The test's data, as the student's code changes it.

    def shares(self, data: Any) -> bool:
        return not self._job.protect or self._noted("changes its arguments") or getattr(data, "requires_grad", False)

    def _change(self, number: int, new: Any) -> None:
        if self._table.is_ours(number) and not self.as_the_reference("changes its arguments"):
            self.report.changed_arguments = True
            if self._job.protect:
                return
        super()._change(number, new)


def _without_its_past(stand_in: Any) -> Any:
    """A second stand-in, for where the reference gives data. Else `return self` would bring the uses of `self`."""
    link = link_of(stand_in)
    if link.other is None:
        mirror = stand_in if type(stand_in) is Mirror else type(stand_in)
        link.other = make_stand_in(Link(link.peer, link.number, link.has_data, other=stand_in), mirror)
    return link.other


def _can_cross(thing: Any) -> bool:
    """As itself or by value."""
    return (
        is_stand_in(thing) or type(thing) is bytes or plain.travels_as_it_is(thing) or kind_of(type(thing)) is not None
    )
