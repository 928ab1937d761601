"""Sends the server's hand-ins to a Dask cluster, and keeps them for as long as the cluster is away."""

import threading
from contextlib import closing
from itertools import count

from grader.judging.judge import Settings
from grader.workers.cluster import ClusterWorkers
from grader.workers.pool import Cluster
from grader.workers.tasks import HandIn
from grader.workers.turns import Ticket, Turns

_PAUSE_SECONDS = 2  # between tries to reach the scheduler


class RemoteLane:
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self._settings = settings
        self._cluster = cluster
        self._lock = threading.Lock()
        self._waiting = Turns()
        self._sent: dict[int, Ticket] = {}
        self._numbers = count()
        self._has_warned = False  # of the present outage
        self._refusals: set[str] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[self._connect()], name="attnlab-cluster", daemon=True)
        self._thread.start()

    def _connect(self) -> ClusterWorkers:
        return ClusterWorkers(self._settings, self._settings.course.lessons, self._cluster.url, self._warn_once)

    def _warn_once(self, refusal: str) -> None:
        """A worker with another version of the course is refused again at every try."""
        if refusal not in self._refusals:
            self._refusals.add(refusal)
            self._cluster.warn(refusal)

    def add(self, ticket: Ticket) -> None:
        with self._lock:
            self._waiting.add(ticket)
        if self._closed.is_set():
            ticket.cancel()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            tickets = [*self._waiting, *self._sent.values()]
        for ticket in tickets:
            ticket.cancel()
        self._thread.join(_PAUSE_SECONDS)

    def _run(self, workers: ClusterWorkers | None) -> None:
        while not self._closed.is_set():
            try:
                with closing(workers or self._connect()) as connected:
                    while not self._closed.is_set():
                        self._exchange(connected)
            except Exception as error:  # A client that has lost its scheduler raises many kinds.
                self._warn(error)
            with self._lock:
                while self._sent:
                    self._waiting.add(self._sent.popitem()[1], first=True)
            workers = None
            self._closed.wait(_PAUSE_SECONDS)

    def _warn(self, error: Exception) -> None:
        if not (self._has_warned or self._closed.is_set()):
            self._cluster.warn(f"Hand-ins are waiting for the cluster, and will go on by themselves. ({error})")
        self._has_warned = True

    def _exchange(self, workers: ClusterWorkers) -> None:
        while workers.has_room:
            with self._lock:
                if not (ticket := self._waiting.take()):
                    break
                self._sent[number := next(self._numbers)] = ticket
            assert isinstance(ticket.task, HandIn)
            workers.submit(number, ticket.task.job)
        for number, outcome in workers.finished():
            self._has_warned = False
            with self._lock:
                ticket = self._sent.pop(number)
                if isinstance(outcome, BaseException) and ticket.may_retry(outcome):
                    self._waiting.add(ticket, first=True)
                    continue
            ticket.finish(outcome)
