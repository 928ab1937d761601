"""Runs one submission's calls in a child, and replaces the child whenever the code ruins it."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grader.protocol.messages import HelperCall, Load, Outcome, Skipped, Statement, Stop
from grader.protocol.runner import SHORT_SHARE
from grader.protocol.steps import Script
from grader.sandbox.connection import Connection, Stopped
from grader.sandbox.protocol import Converse, Loaded, NeedsRestart, Reached, Reply, Run, Talk
from grader.sandbox.provider import Sandbox
from grader.sandbox.scratch import Provided, Scratch

# After this many top-level statements had to be stopped, only definitions and imports are run.
_MAX_STOPPED = 4
_MAX_SKIPPED = 50


class SandboxRunner:
    def __init__(self, sandbox: Sandbox, cuda: bool = False, withheld: frozenset[str] = frozenset()) -> None:
        """`withheld` names those of the provided files that its children may not read."""
        self.withheld = withheld
        self._sandbox = sandbox
        self._cuda = cuda
        self._child: Connection | None = None
        self.request: Load | None = None
        self.skipped: list[Skipped] = []

    def load(
        self,
        request: Load,
        answer: Callable[[HelperCall], Outcome] | None = None,
        tree: Provided | None = None,
        shared: Sequence[str] = (),
    ) -> None:
        """`answer` is for the request's sound helpers. A project has its `tree`, and may read the `shared` paths."""
        if any(map(self._needs_its_own_child, filter(None, [self.request, request]))):
            self.close()
        self.request, self._tree, self._shared = request, tree, shared
        self._answer = answer
        self._loaded = False
        self._statement: tuple[str, int] | None = None
        self._stopped_statements: set[tuple[str, int]] = set()
        self.skipped = []

    def _needs_its_own_child(self, request: Load) -> bool:
        return bool(request.roots or request.files or request.lesson in self._sandbox.own_limits)

    def run(self, scripts: Sequence[Script], share: float = 1) -> list[Outcome]:
        if "torch" not in self._sandbox.libraries and any(script.library == "torch" for script in scripts):
            self._sandbox.add_library("torch")  # A reference can work on tensors without importing it.
            self.close()
        outcomes: list[Outcome] = []
        while len(outcomes) < len(scripts):
            try:
                self._collect(self._loaded_child(), scripts[len(outcomes) :], share, outcomes)
            except Stopped as stopped:
                self.close()
                if not self._skip_running_statement(stopped.stop):
                    return [*outcomes, Outcome(stop=stopped.stop)]
            if outcomes and self._is_costly(outcomes[-1]):
                break
        return outcomes

    def converse(self) -> Scratch:
        """Begins a conversation about the loaded files, and gives the child's folder. Raises Stopped."""
        while True:
            try:
                child = self._loaded_child()
                child.send(Converse([] if self._tree else self._sandbox.provided.modules))
                return child.scratch
            except Stopped as stopped:
                self.close()
                if not self._skip_running_statement(stopped.stop):
                    raise

    def allow(self, share: float | None) -> None:
        """The turns from now on have this share of the time limits between them."""
        if self._child:
            self._child.watchdog.start(share)
            self._child.watchdog.is_idle = share is not None

    def talk(self, turn: bytes) -> bytes:
        """Raises Stopped, which ends the conversation."""
        child = self._child
        assert child
        try:
            child.watchdog.is_idle = False
            child.send(Talk(turn))
            if not isinstance(reply := self._receive(child), Talk):
                raise child.interference()
        except Stopped:
            self._statement = None
            self.close()
            raise
        child.watchdog.is_idle = True
        return reply.turn

    def _is_costly(self, outcome: Outcome) -> bool:
        """Filling the memory takes seconds, so the caller should think again about the remaining calls."""
        return outcome.exhausted and not self._cuda

    def get_ready(self) -> None:
        """Starts the child now, and not when it is first needed."""
        self._child = self._child or self._sandbox.connect(self._cuda, self.withheld)

    def interrupt(self) -> None:
        """From another thread. The run in progress then ends with a GraderFault."""
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child, self._loaded = self._child, None, False
        if child:
            self._sandbox.release(child)

    def _loaded_child(self) -> Connection:
        if self._child and not (self._loaded or self._cuda) and self._child.has_grown():
            self.close()
        if self._child and not self._loaded:
            try:
                self._load_into(self._child)
            except Stopped:
                if self._statement:
                    raise
                self.close()  # An earlier lesson left it unusable, which this one must not pay for.
        if not self._child:
            self._child = self._connect()
            self._load_into(self._child)
        return self._child

    def _connect(self) -> Connection:
        assert self.request
        if self._tree:
            child = self._sandbox.connect_in(self._tree, self.request.lesson, self._shared)
        else:
            child = self._sandbox.connect(self._cuda, self.withheld, lesson=self.request.lesson)
        child.scratch.add(self.request.files)
        return child

    def _load_into(self, child: Connection) -> None:
        assert self.request
        modules = [
            replace(module, statements=[s for s in module.statements if self._should_run(module.name, s)])
            for module in self.request.modules
        ]
        with child.watchdog.timing(SHORT_SHARE if self._stopped_statements else 1):
            child.send(replace(self.request, modules=modules))
            if not isinstance(self._receive(child), Loaded):
                raise child.interference()
        self._loaded = True

    def _collect(self, child: Connection, scripts: Sequence[Script], share: float, outcomes: list[Outcome]) -> None:
        with child.watchdog.timing(share):
            child.send(Run(list(scripts)))
            for _ in scripts:
                reply = self._receive(child)
                must_restart = isinstance(reply, NeedsRestart) and self._cuda
                reply = self._receive(child) if must_restart else reply
                if not isinstance(reply, Outcome) or reply.stop:
                    raise child.interference()
                outcomes.append(reply)
                child.watchdog.next_step()
                if must_restart or self._is_costly(reply):
                    self.close()
                    return

    def _receive(self, child: Connection) -> Reply:
        while True:
            reply = child.receive()
            if isinstance(reply, Reached):
                self._statement = reply.statement
                child.watchdog.next_step()
            elif isinstance(reply, Skipped):
                self._note(replace(reply, stop=None))
            elif isinstance(reply, HelperCall) and self._answer:
                child.watchdog.is_idle = True
                answer = self._answer(reply)
                child.watchdog.is_idle = False
                child.send(answer)
            else:
                return reply

    def _should_run(self, module: str, statement: Statement) -> bool:
        if (module, statement.line) in self._stopped_statements:
            return False
        return statement.is_definition or len(self._stopped_statements) < _MAX_STOPPED

    def _skip_running_statement(self, stop: Stop) -> bool:
        statement, self._statement = self._statement, None
        if (
            statement is None
            or statement in self._stopped_statements
            or len(self._stopped_statements) > 2 * _MAX_STOPPED
        ):
            return False
        self._stopped_statements.add(statement)
        self._note(Skipped(*statement, stop=stop))
        return True

    def _note(self, skipped: Skipped) -> None:
        if skipped not in self.skipped and len(self.skipped) < _MAX_SKIPPED:
            self.skipped.append(skipped)
