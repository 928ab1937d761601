"""The frames that pass between a judge and its child: a length, then MessagePack."""

import struct
from typing import IO, TypeAlias

import msgspec
from msgspec import Struct

from grader.protocol.cells import Answer, CellEnded, Drew, Plotted, Question, RunCell, Tabled, Wrote
from grader.protocol.conversation import MAX_TURN_BYTES
from grader.protocol.messages import HelperCall, Load, Outcome, Skipped, Text
from grader.protocol.steps import Script

MAX_REPLY_BYTES = 16 * 2**20
_LENGTH = struct.Struct("!I")
NUMBER = struct.Struct("!i")  # all that a judge and its template say to each other


class Start(Struct, frozen=True):
    """A child's first request: how to confine itself."""

    scratch: str
    confined: bool
    readable: list[str]
    memory_mb: int
    cuda: bool
    as_nobody: bool  # even where Landlock would be enough
    helpers: str = ""  # the folder of the modules that the course provides
    processes: bool = False  # It may start others, under a keeper.


class Run(Struct, frozen=True, tag=True, array_like=True):
    scripts: list[Script]


class Talk(Struct, frozen=True, tag=True, array_like=True):
    """A turn in a conversation between a test and a child. The judge passes it on unread."""

    turn: bytes


class Converse(Struct, frozen=True, tag=True, array_like=True):
    """The turns that follow are a new conversation."""

    provided: list[str]  # the course's helper modules, which both sides have


class TryEscapes(Struct, frozen=True, tag=True, array_like=True):
    read: list[str]
    write: str


class Ready(Struct, frozen=True, tag=True, array_like=True):
    gpu: Text | None = None
    problem: Text | None = None


class Reached(Struct, frozen=True, tag=True, array_like=True):
    """Names the top-level statement that is running, so that it can be skipped if it never ends."""

    statement: tuple[Text, int] | None


class Loaded(Struct, frozen=True, tag=True, array_like=True):
    pass


class NeedsRestart(Struct, frozen=True, tag=True, array_like=True):
    """Earlier code has changed this process for good, so the judge must start another."""


class Escaped(Struct, frozen=True, tag=True, array_like=True):
    how: list[Text]


Request: TypeAlias = Load | Run | Converse | Talk | TryEscapes | RunCell | Answer
_OfCells: TypeAlias = Wrote | Drew | Plotted | Tabled | Question | CellEnded
Reply: TypeAlias = Ready | Reached | Skipped | Loaded | NeedsRestart | Outcome | HelperCall | Escaped | Talk | _OfCells


class Garbled(Exception):
    """The other side sent something that is not a valid frame."""


def send(stream: IO[bytes], message: Struct, at_once: bool = True) -> None:
    send_encoded(stream, msgspec.msgpack.encode(message), at_once)


def send_encoded(stream: IO[bytes], payload: bytes, at_once: bool = True) -> None:
    stream.write(_LENGTH.pack(len(payload)))
    stream.write(payload)
    if at_once:
        stream.flush()


def receive(stream: IO[bytes], max_bytes: int = 2**31) -> bytes:
    header = stream.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        raise EOFError
    (length,) = _LENGTH.unpack(header)
    if length > max_bytes:
        raise Garbled
    payload = stream.read(length)
    if len(payload) < length:
        raise EOFError
    return payload


_replies, _talk = msgspec.msgpack.Decoder(Reply), msgspec.msgpack.Decoder(Talk)


def receive_reply(stream: IO[bytes]) -> Reply:
    try:
        payload = receive(stream, MAX_TURN_BYTES + 100)
        reply: Reply = (_replies if len(payload) <= MAX_REPLY_BYTES else _talk).decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Garbled from error
    return reply
