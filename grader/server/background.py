"""A thread that repeats one step of the server's own work, and outlasts a database that is full or restarting."""

import logging
import threading
from abc import ABC, abstractmethod

from django import db

_PAUSE_AFTER_AN_ERROR = 5
_log = logging.getLogger(__name__)


class BackgroundLoop(ABC):
    """What it has to do is in the database, so a restart loses nothing."""

    def __init__(self) -> None:
        self.woken, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"attnlab-{type(self).__name__}", daemon=True)

    @abstractmethod
    def step(self) -> float:
        """Do some of the work, and return the seconds to wait before the next step unless the loop is woken."""

    def pause(self) -> float:
        """Return the least time between two steps, which is left to the requests that share this interpreter."""
        return 0.02

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self.woken.set()

    def close(self) -> None:
        self._closed.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        while not self._closed.is_set():
            self.woken.clear()
            try:
                self.woken.wait(self.step())
                self._closed.wait(self.pause())
            except Exception:
                if not self._closed.is_set():
                    _log.exception("%s was interrupted, and will try again", type(self).__name__)
                db.connection.close()
                self._closed.wait(_PAUSE_AFTER_AN_ERROR)
        db.connection.close()
