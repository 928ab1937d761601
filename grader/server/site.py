"""What the requests of one running server share, and what one request knows about its class."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from django.http import HttpRequest
from django.urls import reverse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from grader.gradebook.book import Gradebook
from grader.gradebook.models import Enrolment, Person
from grader.server.marking_queue import Holds

if TYPE_CHECKING:
    from grader.server.backlog import Backlog
    from grader.server.comparisons import Comparisons
    from grader.server.course_watcher import CourseWatcher
    from grader.server.judges import Judges
    from grader.server.model_store import ModelStore
    from grader.workers.interpreters import Interpreters

THREADS = 64  # Each keeps a connection, and PostgreSQL allows 100 by default.
SITE = "attnlab.site"  # its key in the WSGI environment


class MarkSender(Protocol):
    """Sends released marks to an LMS."""

    def wake(self) -> None: ...

    def try_again_now(self, class_id: str) -> None: ...


@dataclass(frozen=True)
class Site:
    """One running server."""

    folder: Path
    address: str
    judges: "Judges"
    backlog: "Backlog"
    watcher: "CourseWatcher"
    passback: MarkSender
    comparisons: "Comparisons"
    interpreters: "Interpreters"
    models: "ModelStore"
    holds: Holds = field(default_factory=Holds)
    limiter: MovingWindowRateLimiter = field(default_factory=lambda: MovingWindowRateLimiter(MemoryStorage()))
    # Only so many threads may wait for a check. The others are kept for pages and hand-ins.
    waiting: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(THREADS * 3 // 4))


@dataclass(frozen=True)
class Visit:
    """One request to one class, by one of its members."""

    site: Site
    book: Gradebook
    member: Enrolment

    @property
    def author(self) -> str:
        """The name under which their decisions are recorded."""
        return str(self.member.username)

    @property
    def is_instructor(self) -> bool:
        return bool(self.member.role == Enrolment.INSTRUCTOR)

    def url(self, name: str, *arguments: object) -> str:
        """Return the address of one of this class's pages."""
        return reverse(name, args=[self.book.id, *arguments])


def site_of(request: HttpRequest) -> Site:
    return cast(Site, request.META[SITE])


def person_of(request: HttpRequest) -> Person:
    """Return who is signed in, on a route that strangers cannot reach."""
    return cast(Person, request.user)
