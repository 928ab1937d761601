"""Objects that stand for the other side's. Their classes mirror the real ones, so `isinstance` and `except` work."""

import builtins
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

from grader.runtime.live.operators import ARITHMETIC, OPERATORS

# Any other special name is answered here. `__array_interface__`, for one, would let NumPy read from any address.
_FORWARDED = {
    *("__name__", "__qualname__", "__module__", "__doc__", "__dict__", "__slots__", "__init__", "__wrapped__"),
    *("__annotations__", "__defaults__", "__kwdefaults__", "__code__", "__self__", "__func__", "__all__", "__file__"),
    *("__dataclass_fields__", "__members__", "__abstractmethods__", "__version__"),
}
_OF_EXCEPTIONS = {"with_traceback", "add_note"}
# Nothing of the student's may pass for one of the things that a test run is made of.
_NEVER_MIMICKED = {"_pytest", "pytest", "pluggy", "unittest", "doctest", "nose", "bdb", "grader"}
_BUILT_IN_TYPES = {each.__name__: each for each in vars(types).values() if isinstance(each, type)}


class Pullback:
    """From a tensor's gradient to those of the leaves that it came from."""

    def __init__(self, gradients: Callable[[Any], Any]) -> None:
        self._gradients = gradients

    def __call__(self, gradient: Any) -> Any:
        return self._gradients(gradient)


def pull(pullback: Any, gradient: Any) -> Any:
    return link_of(pullback).peer.forward_call(pullback, (gradient,), {})


class Forwarder(Protocol):
    """What a stand-in needs of its side's peer: to have things done to the real object."""

    def get(self, target: Any, name: str) -> Any: ...

    def set(self, target: Any, name: str, value: Any) -> None: ...

    def call(self, target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any: ...

    def forward_call(self, target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any: ...

    def operate(self, stand_in: Any, operator: str, operands: Sequence[Any]) -> Any: ...

    def cannot(self, why: str) -> NoReturn: ...


@dataclass
class Link:
    peer: Forwarder
    number: int
    has_data: bool = False  # its class extends a plain one, as a named tuple's does
    origins: set[str] = field(default_factory=set)  # how a test has come by it, such as "encode()" or ".left"
    other: Any = None  # another stand-in for the same object


@dataclass(frozen=True)
class Lineage:
    """What the other side says of a class."""

    module: str
    qualified_name: str
    is_library: bool
    special: frozenset[str]  # the special methods that it has, but for those of `object`

    def real(self) -> type | None:
        """The same class on this side, if it is a library's and is already imported."""
        if not self.is_library or self.module.partition(".")[0] in _NEVER_MIMICKED:
            return None
        found = vars(sys.modules.get(self.module, types)).get(self.qualified_name)
        found = found or (_BUILT_IN_TYPES.get(self.qualified_name) if self.module == "builtins" else None)
        return found if isinstance(found, type) and found.__module__ == self.module else None


def is_of_a_test_tool(cls: type) -> bool:
    """As SkipTest is."""
    return any(
        type(base) is Mirror and base.__module__.partition(".")[0] in _NEVER_MIMICKED - {"grader"}
        for base in cls.__mro__
    )


def is_stand_in(thing: object) -> bool:
    return type(thing) is Mirror or type(type(thing)) is Mirror


def link_of(stand_in: Any) -> Link:
    return stand_in.__link__  # type: ignore[no-any-return]


def lineage_of(stand_in: Any) -> Lineage:
    return stand_in.__lineage__  # type: ignore[no-any-return]


def _is_local(name: str) -> bool:
    return name.startswith("__") and name.endswith("__") and name not in _FORWARDED


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Any, *others: Any) -> Any:
        return link_of(self).peer.operate(self, name, (*others, self) if reflected else (self, *others))

    return method


class _Forwarding:
    def __getattr__(self, name: str) -> Any:
        if _is_local(name):
            raise AttributeError(name)
        return link_of(self).peer.get(self, name)

    def __delattr__(self, name: str) -> None:
        link_of(self).peer.operate(self, "delattr", (self, name))


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    return link_of(self).peer.call(self, args, kwargs)


class Mirror(_Forwarding, type):
    """The class of a stand-in, and itself the stand-in for the real class."""

    __call__ = _call
    # An Enum has these.
    __iter__, __len__, __getitem__, __contains__ = map(_operator, ("iter", "len", "getitem", "contains"))

    def __bool__(cls) -> bool:
        return True

    def __eq__(cls, other: object) -> bool:
        """For `type(model) == LinearRegression`. Nothing passes for a built-in kind of data."""
        if is_stand_in(other) or not isinstance(other, type):
            return cls is other or NotImplemented
        return other is lineage_of(cls).real() and other is not vars(builtins).get(other.__name__)

    __hash__ = type.__hash__

    def __getattribute__(cls, name: str) -> Any:
        if name.startswith("__") or name == "mro":
            return type.__getattribute__(cls, name)
        raise AttributeError(name)

    def __setattr__(cls, name: str, value: Any) -> None:
        link_of(cls).peer.set(cls, name, value)

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> "Mirror":
        if "__link__" not in namespace:
            mirror = next(base for base in bases if type(base) is Mirror)
            link_of(mirror).peer.cannot(f"{name} is a subclass of {mirror.__name__}, which is in another process")
        return super().__new__(mcs, name, bases, namespace)


class _StandIn(_Forwarding):
    __eq__, __bool__, __copy__, __dir__ = map(_operator, ("eq", "bool", "copy", "dir"))

    def __ne__(self, other: object) -> Any:
        """Never asked, or an object could be equal to everything and unequal too."""
        equal = _operator("eq")(self, other)
        return equal if equal is NotImplemented else not equal if type(equal) is bool else ~equal

    def __deepcopy__(self, memo: object) -> Any:
        return link_of(self).peer.operate(self, "deepcopy", (self,))

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return _seeming_class(type(self))
        if _is_local(name) or (name in _OF_EXCEPTIONS and issubclass(type(self), BaseException)):
            return object.__getattribute__(self, name)
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_local(name):
            object.__setattr__(self, name, value)
        else:
            link_of(self).peer.set(self, name, value)


def _seeming_class(mirror: type) -> type:
    """`isinstance` tries this after `type`. So the nearest library class answers, without being inherited from."""
    if not issubclass(mirror, BaseException):
        for base in mirror.__mro__:
            real = lineage_of(base).real() if type(base) is Mirror else None
            if real and not issubclass(real, type | BaseException) and real.__module__ not in ("abc", "typing"):
                return mirror if issubclass(mirror, real) else real
    return mirror


SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": _operator(name) for name in OPERATORS.keys() - {"eq", "bool", "delattr", "deepcopy", "data"}},
    **{f"__r{name}__": _operator(name, reflected=True) for name in (*ARITHMETIC, "divmod")},
    "__call__": _call,
    "__array__": lambda self, dtype=None, copy=None: _operator("array")(self),
    "__exit__": lambda self, kind, error, traceback: _operator("exit")(self, error),
}


def special_methods(cls: type) -> list[str]:
    names = *SPECIAL_METHODS, "__eq__", "__bool__"
    nearest = {name: value for base in reversed(cls.__mro__[:-1]) for name, value in vars(base).items()}
    if "__array_interface__" in nearest:  # as an image has
        nearest.setdefault("__array__", True)
    return [name if nearest[name] is not None else f"no{name}" for name in names if name in nearest]


def make_mirror(link: Link, lineage: Lineage, bases: Sequence[type]) -> type:
    namespace: dict[str, Any] = {name: SPECIAL_METHODS[name] for name in lineage.special & SPECIAL_METHODS.keys()}
    namespace |= {name: None for name in SPECIAL_METHODS if f"no{name}" in lineage.special}  # as in __hash__ = None
    namespace.setdefault("__hash__", object.__hash__)
    namespace |= {"__link__": link, "__lineage__": lineage}
    namespace |= {"__module__": lineage.module, "__qualname__": lineage.qualified_name}
    name, parents, real = lineage.qualified_name.rpartition(".")[2], tuple(bases) or (_StandIn,), lineage.real()
    if real and _is_safe_to_extend(real):
        with suppress(TypeError):
            return Mirror(name, (*parents, real), namespace)
    return Mirror(name, parents, namespace)


def _is_safe_to_extend(real: type) -> bool:
    """`except` and `issubclass` go by inheritance alone. Most classes could run code on what a stand-in tells them."""
    if type(real) is not type or hasattr(real, "__del__") or issubclass(real, BaseExceptionGroup):
        return False
    return issubclass(real, BaseException) or real.__module__.startswith(("torch.nn.modules", "torch.optim"))


def make_stand_in(link: Link, mirror: Any) -> Any:
    builtin: Any = next(base for base in mirror.__mro__ if type(base) is type and base.__module__ == "builtins")
    stand_in = builtin.__new__(mirror)
    stand_in.__link__ = link
    return stand_in
