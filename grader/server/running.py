"""Serves the application with Waitress, in one process with many threads."""

import gc
import ipaddress
import secrets
import signal
import socket
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.server import create_server

from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.course_versions import remove_unused_copies
from grader.gradebook.models import Setting
from grader.server.backlog import Backlog
from grader.server.comparisons import Comparisons
from grader.server.course_watcher import CourseWatcher
from grader.server.judges import Judges
from grader.server.keys import kept_secret
from grader.server.lti.passback import Passback
from grader.server.model_store import ModelStore
from grader.server.settings import MAX_REQUEST_MB, public_address
from grader.server.site import SITE, THREADS, Site
from grader.workers.interpreters import Capacity, Interpreters

_ADDRESS = "address"
KEY_FILE = "server-key"


def _signing_key(folder: Path) -> str:
    return kept_secret(folder / KEY_FILE, lambda: secrets.token_urlsafe(60))


class Port(NamedTuple):
    """Where to listen."""

    family: socket.AddressFamily
    host: str
    number: int


def find_port(host: str, number: int, url: str | None) -> Port:
    """Look a host up, and refuse a public one that has no `url`. Nothing listens yet."""
    try:
        family, *_, place = socket.getaddrinfo(host, number, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot find the --host {host}: {getattr(error, 'strerror', error)}.") from error
    if not (url or ipaddress.ip_address(place[0]).is_loopback):
        raise UserError("Other machines can reach that --host, so give the address that they will use with --url.")
    return Port(family, str(place[0]), number)


def _listen(port: Port) -> socket.socket:
    try:
        return socket.create_server((port.host, port.number), family=port.family, backlog=2048)
    except OSError as error:
        where = f"{port.host}, port {port.number}"
        raise UserError(f"Cannot listen on {where}: {error.strerror}. Choose another --port.") from error


def check_deployment(folder: Path) -> None:
    """Run Django's own check of the settings for a public server."""
    settings.SECRET_KEY = _signing_key(folder)
    try:
        call_command("check", deploy=True, fail_level="WARNING")
    except CommandError as error:
        raise UserError(f"{error}\nBehind TLS, give the address with --url https://…") from error


def last_address() -> str:
    """Return the address at which the gradebook was last served, for the links that commands print."""
    return Setting.objects.filter(name=_ADDRESS).values_list("value", flat=True).first() or "http://127.0.0.1:8000"


def _application(site: Site) -> WSGIApplication:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No directory at")  # Static files are served from where they lie.
        django_application = get_wsgi_application()

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ[SITE] = site
        return django_application(environ, start_response)

    return application


def serve(
    book: Gradebook, judges: Judges, models: ModelStore, port: Port, url: str | None, ready: Callable[[Site], None]
) -> None:
    """Serve every class until Ctrl-C or SIGTERM. The judge of `book` starts first, and the others when needed."""
    folder = book.folder
    settings.SECRET_KEY = _signing_key(folder)
    connection.settings_dict.update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
    if connection.vendor == "sqlite":  # So that pages can be read while a hand-in is being written.
        connection.cursor().execute("PRAGMA journal_mode = WAL")
    with ExitStack() as running:
        listener = running.enter_context(_listen(port))
        name, number = listener.getsockname()[:2]
        address = public_address(url or f"http://{f'[{name}]' if ':' in name else name}:{number}")
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, name]
        Setting(_ADDRESS, address.geturl()).save()
        remove_unused_copies(folder)
        running.enter_context(closing(judges)).wait_for(book.written)
        backlog = Backlog(folder, judges)
        loops = backlog, CourseWatcher(folder, judges, backlog), Passback(folder), Comparisons(folder, judges)
        for loop in loops:
            running.enter_context(closing(loop)).start()
        interpreters = running.enter_context(closing(Interpreters(Capacity.of_this_machine(judges.jobs))))
        site = Site(folder, address.geturl(), judges, *loops, interpreters, models)
        server = create_server(
            _application(site),
            sockets=[listener],
            threads=THREADS,
            connection_limit=2000,
            asyncore_use_poll=True,
            max_request_body_size=MAX_REQUEST_MB * 2**20,
            url_scheme=address.scheme,
            ident="",
        )
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        gc.collect()
        gc.freeze()  # A large page makes many objects, and each collection would look over every module again.
        ready(site)
        server.run()
