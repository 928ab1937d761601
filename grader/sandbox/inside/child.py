"""The process that a student's code runs in."""

import os
import socket
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from grader.protocol.cells import RunCell
from grader.protocol.messages import HelperCall, Load, Outcome
from grader.protocol.values import Other
from grader.runtime import backends
from grader.runtime.cells import Cells
from grader.runtime.live import kinds
from grader.runtime.live.serving import Serving
from grader.runtime.performer import Performer
from grader.sandbox import protocol
from grader.sandbox.libraries import preload
from grader.sandbox.protocol import (
    Converse,
    Escaped,
    Loaded,
    NeedsRestart,
    Reached,
    Ready,
    Run,
    Start,
    Talk,
    TryEscapes,
)

_requests = msgspec.msgpack.Decoder(protocol.Request)
Confine = Callable[[Start, Callable[[], None]], None]


def prepare(libraries: tuple[str, ...]) -> Callable[[IO[bytes], IO[bytes]], None]:
    preload(libraries)
    backends.in_use().warm_up()
    kinds.preload()
    if sys.platform != "linux":
        return _serve
    from grader.sandbox.inside.confinement import Confinement

    return partial(_serve, confine=Confinement().apply)


def _serve(requests: IO[bytes], replies: IO[bytes], confine: Confine | None = None) -> None:
    reply = partial(protocol.send, replies)
    start = msgspec.msgpack.decode(protocol.receive(requests), type=Start)
    try:
        if start.cuda:
            from grader.runtime.backends import cuda
        settle(start, confine, partial(cuda.open_gpu, start.memory_mb) if start.cuda else lambda: None)
    except Exception as error:
        reply(Ready(problem=f"{type(error).__name__}: {error}"[:1000]))
        return
    reply(Ready(gpu=cuda.gpu_name() if start.cuda else None))

    def ask(call: HelperCall) -> Outcome:
        reply(call)
        return msgspec.msgpack.decode(protocol.receive(requests), type=Outcome)

    pristine = backends.in_use().state()
    performer: Performer | None = None
    cells: Cells | None = None
    waiting: protocol.Request | None = None
    while True:
        request, waiting = waiting or _requests.decode(protocol.receive(requests)), None
        match request:
            case Load() if performer and backends.in_use().state() != pristine:
                reply(NeedsRestart())
            case Load():
                performer = Performer(request, reply, lambda statement: reply(Reached(statement)), ask=ask)
                with performer.ready():
                    performer.load()
                reply(Loaded())
            case Run(scripts) if performer:
                with performer.ready():
                    for script in scripts:
                        outcome = performer.perform(script)
                        if start.cuda and cuda.gpu_is_unusable():
                            reply(NeedsRestart())
                        protocol.send_encoded(replies, _within_limit(outcome))
            case RunCell():
                cells = cells or Cells(reply, partial(protocol.receive, requests), request.models)
                cells.run(request)
            case Converse(provided) if performer:
                with performer.ready():
                    waiting = _converse(performer, provided, requests, replies)
            case TryEscapes():
                reply(Escaped(try_escapes(request)))


def _converse(performer: Performer, provided: list[str], requests: IO[bytes], replies: IO[bytes]) -> protocol.Request:
    """Until a request of another kind, which it gives."""

    def exchange(turn: bytes) -> bytes:
        protocol.send(replies, Talk(turn))
        return msgspec.msgpack.decode(protocol.receive(requests), type=Talk).turn

    serving = Serving(performer, provided, exchange)
    while isinstance(request := _requests.decode(protocol.receive(requests)), Talk):
        protocol.send(replies, Talk(serving.answer(request.turn)))
    return request


def _within_limit(outcome: Outcome) -> bytes:
    payload = msgspec.msgpack.encode(outcome)
    if len(payload) <= protocol.MAX_REPLY_BYTES:
        return payload
    large = Other(f"result of more than {protocol.MAX_REPLY_BYTES // 2**20} MB")
    return msgspec.msgpack.encode(replace(outcome, value=large, later=[large] * len(outcome.later), gradients={}))


def settle(start: Start, confine: Confine | None, open_devices: Callable[[], None]) -> None:
    """Move into the scratch folder, and be confined there."""
    os.chdir(start.scratch)
    tempfile.tempdir = start.scratch
    if start.helpers:
        sys.path.insert(0, start.helpers)
        sys.dont_write_bytecode = True  # A __pycache__ would appear among the files that it works on.
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), start.scratch))
    if not start.cuda:
        # So that a submission behaves the same on the CPU whether or not the machine has a GPU.
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    if start.confined and confine:
        confine(start, open_devices)
    else:
        open_devices()


def try_escapes(attempts: TryEscapes) -> list[str]:
    def read(path: Path) -> object:
        return list(path.iterdir()) if path.is_dir() else path.read_bytes()

    escapes: dict[str, Callable[[], object]] = {f"read {name}": partial(read, Path(name)) for name in attempts.read}
    escapes["write outside its scratch folder"] = lambda: Path(attempts.write).write_bytes(b"")
    escapes["open a socket"] = lambda: socket.socket().close()
    if sys.platform != "win32":
        escapes["signal another process"] = lambda: os.kill(os.getppid(), 0)
    succeeded = []
    for name, escape in escapes.items():
        try:
            escape()
        except OSError:
            continue
        succeeded.append(name)
    return succeeded
