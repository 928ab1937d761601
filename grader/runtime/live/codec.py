"""Turns one side's objects into values, and the other side's values into objects."""

import builtins
from collections.abc import Container
from typing import Any, Protocol

from grader.protocol import plain
from grader.protocol.plain import Kind, Malformed
from grader.protocol.values import Bytes, Handle, Items, Plain, Value
from grader.runtime.live import naming, standins
from grader.runtime.live.kinds import KIND_NAMED, kind_of
from grader.runtime.live.standins import Forwarder, Lineage, Link, Mirror
from grader.runtime.live.table import Table


def _instance(cls: type, *flat: Any) -> object:
    instance: object = object.__new__(cls)
    vars(instance).update(plain.paired(*flat))
    return instance


def _refill_instance(old: object, new: object) -> None:
    vars(old).clear()
    vars(old).update(vars(new))


# Of a class in a module that the course provides.
_INSTANCE = Kind(
    "instance", object, lambda each: [type(each), *plain.flat_pairs(vars(each))], _instance, _refill_instance
)
# These may contain themselves. So each is first made empty, from this many of its parts.
_MADE_EMPTY_FROM = {"list": 0, "dict": 0, "instance": 1}


class CrossingRules(Forwarder, Protocol):
    """What a codec asks its side's peer, which decides what may cross."""

    sends_names: bool
    shares_history: bool

    def shares(self, data: Any) -> bool: ...

    def offering(self, thing: Any, number: int) -> None: ...

    def arrived(self, stand_in: Any) -> Any: ...

    def expects_object(self) -> bool: ...

    def takes_name(self, module: str, name: str) -> bool: ...


class Codec:
    def __init__(self, peer: CrossingRules, table: Table, provided: Container[str]) -> None:
        self._peer = peer
        self._table = table
        self._provided = provided
        self.new: list[int] = []  # numbers given out since this was last emptied

    def encode(self, thing: Any) -> Value:
        if plain.travels_as_it_is(thing):
            return thing  # type: ignore[no-any-return]
        cls = type(thing)
        if cls is bytes:
            return Bytes(thing)
        number = self._table.number_of(thing)
        if number is not None and (number in self._table.twins or not self._table.is_ours(number)):
            return Handle(number)
        kind = None if standins.is_stand_in(thing) else kind_of(cls) or (_INSTANCE if self._is_provided(cls) else None)
        if kind is None:
            return self._encode_object(thing)
        if kind.refill is None or not self._peer.shares(thing):
            return plain.value_of(kind, [self.encode(part) for part in kind.parts(thing)])
        number = self._add(thing)
        return Handle(number, self.describe_twin(number, kind, is_new=True))

    def describe_twin(self, number: int, kind: Kind, is_new: bool = False) -> Plain:
        thing = self._table.things[number]
        parts = list(kind.parts(thing))
        self._table.watch(number, kind, parts)
        history = kind.history(thing) if kind.history and is_new and self._peer.shares_history else []
        return Plain(kind.name, [self.encode(part) for part in (*parts, *history)])

    def _is_provided(self, cls: type) -> bool:
        ordinary = (base.__module__ in self._provided and "__slots__" not in vars(base) for base in cls.__mro__[:-1])
        return cls is not object and all(ordinary) and naming.name_of(cls, self._provided) is not None

    def _add(self, thing: object) -> int:
        self.new.append(self._table.add(thing))
        return self.new[-1]

    def _encode_object(self, thing: Any) -> Value:
        if standins.is_stand_in(thing):
            return Handle(standins.link_of(thing).number)
        name = naming.name_of(thing, self._provided)
        if name and (name[0] in self._provided or self._peer.sends_names):
            return Plain("named", [*name])
        if isinstance(thing, type):
            handle = self._class(thing)
        elif (number := self._table.number_of(thing)) is not None:
            handle = Handle(number)
        elif isinstance(thing, BaseException) and type(thing).__module__ == "builtins":
            number = self._add(thing)
            parts = type(thing).__name__, thing.__reduce__()[1], tuple(vars(thing).items()), thing.__cause__
            handle = Handle(number, Plain("exception", [self.encode(part) for part in parts]))
        else:
            number, data = self._add(thing), plain.as_base(thing)
            content = [] if data is thing else [self.encode(data)]
            handle = Handle(number, Plain("object", [self._class(type(thing)), *content]))
        self._peer.offering(thing, handle.number)
        return handle

    def _class(self, cls: type) -> Handle:
        if (number := self._table.number_of(cls)) is not None:
            return Handle(number)
        module = str(cls.__module__)
        is_library = naming.is_library(module) or module in self._provided
        about: list[Value] = [module, cls.__qualname__, is_library, " ".join(standins.special_methods(cls))]
        number = self._add(cls)
        return Handle(
            number, Plain("class", [*about, *(self._class(base) for base in cls.__bases__ if base is not object)])
        )

    def decode(self, value: Value) -> Any:
        """Raises Malformed."""
        if value is None or type(value) in (int, float, str, bool):
            return value
        match value:
            case Handle():
                thing = self._known(value)
                return self._peer.arrived(thing) if standins.is_stand_in(thing) else thing
            case Items():
                items = [self.decode(item) for item in value.items]
                return items if value.kind == "list" else tuple(items)
            case Bytes():
                return value.data
            case Plain("named", [str(module), str(name)]) if self._peer.takes_name(module, name):
                return naming.named(module, name)
            case Plain():
                return self.whole(value)
        raise Malformed(type(value).__name__)

    def whole(self, value: Plain) -> Any:
        parts = [self.decode(part) for part in value.parts]
        if (
            value.kind == _INSTANCE.name
            and parts
            and type(parts[0]) is not Mirror
            and isinstance(parts[0], type)
            and self._is_provided(parts[0])
        ):
            return plain.put_together({_INSTANCE.name: _INSTANCE}, value.kind, parts)
        return plain.put_together(KIND_NAMED, value.kind, parts)

    def _known(self, handle: Value) -> Any:
        if not isinstance(handle, Handle):
            raise Malformed("no handle")
        if handle.described is None:
            if handle.number not in self._table.things:
                raise Malformed("an unknown handle")
            return self._table.things[handle.number]
        if self._table.is_ours(handle.number) or handle.number in self._table.things:
            raise Malformed("a handle that is taken")
        self._make(handle.number, handle.described)
        return self._table.things[handle.number]

    def _make(self, number: int, described: Plain) -> None:
        table = self._table
        match described:
            case Plain("class", [str(module), str(name), bool(is_library), str(special), *bases]):
                lineage = Lineage(module, name, is_library, frozenset(special.split()))
                mirrors = [self._mirror(base) for base in bases]
                table.add(standins.make_mirror(Link(self._peer, number), lineage, mirrors), number)
            case Plain("object", [cls, *content]):
                link = Link(self._peer, number, has_data=bool(content))
                table.add(standins.make_stand_in(link, self._mirror(cls)), number)
                if content:
                    data = self.decode(content[0])
                    if not self._peer.expects_object():
                        table.remove(number)
                        table.things[number] = data
            case Plain("exception", [str(name), arguments, attributes, cause]):
                built_in = vars(builtins).get(name)
                if not (isinstance(built_in, type) and issubclass(built_in, BaseException)):
                    raise Malformed("no exception")
                table.add(error := built_in(*self.decode(arguments)), number)
                vars(error).update(pair for pair in self.decode(attributes) if not pair[0].startswith("_"))
                error.__cause__ = each if isinstance(each := self.decode(cause), Exception) else None
            case Plain(name, parts):
                kind = _INSTANCE if name == _INSTANCE.name else KIND_NAMED[name]
                if kind.refill is None:
                    raise Malformed("no twin")
                if name in _MADE_EMPTY_FROM:
                    table.add(empty := self.whole(Plain(name, parts[: _MADE_EMPTY_FROM[name]])), number)
                    kind.refill(empty, self.whole(described))
                else:
                    table.add(self.whole(described), number)
                table.watch(number, kind)

    def _mirror(self, handle: Value) -> type:
        found = self._known(handle)
        if type(found) is not Mirror:
            raise Malformed("no class")
        return found
