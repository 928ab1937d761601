"""Notices when a class's course is edited, or attnlab is upgraded, and gets a proposal ready for staff to adopt.

The class is served from its own copy of the course all the while.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

from grader.course import Course
from grader.course.files import course_paths
from grader.errors import UserError
from grader.gradebook import adoption, classes
from grader.gradebook.basis import engine_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.course_versions import save_version, snapshot
from grader.gradebook.models import Class, Proposal
from grader.server.background import BackgroundLoop
from grader.server.backlog import Backlog, for_one_class
from grader.server.judges import Judges
from grader.server.verifying import Verification

_POLL_SECONDS = 5
_ADOPTED = (
    "On this restart, the class %s adopted a new version of its course or of attnlab. Unreleased marks that moved: %d."
)
_log = logging.getLogger(__name__)


@dataclass
class _Watch:
    """What is known about one class."""

    seen: object = None  # the state of its folder and its version, when they were last compared
    is_from_start_up: bool = False  # Its proposal was found when the server started.
    verification: Verification | None = None


class CourseWatcher(BackgroundLoop):
    """Restarting the server adopts an edit that moves no released mark and loses no work. Any other waits for staff."""

    def __init__(self, folder: Path, judges: Judges, backlog: Backlog) -> None:
        super().__init__()
        self._folder, self._judges, self._backlog = folder, judges, backlog
        self._watches: dict[str, _Watch] = {}
        self._is_starting = True
        self.errors: dict[str, str] = {}  # by class, why the course in its folder cannot be read

    def close(self) -> None:
        super().close()
        for watch in self._watches.values():
            self._stop_verifying(watch)

    def step(self) -> float:
        states: dict[Path | None, object] = {}
        for row in Class.objects.order_by("made"):
            with for_one_class(row.pk):
                book, watch = Gradebook(self._folder, row), self._watches.setdefault(row.pk, _Watch())
                if (source := classes.source_of(book)) not in states:
                    states[source] = _state_of(source)
                if watch.seen != (now := (source, states[source], row.version_id, row.engine)):
                    self._compare(book, source, watch)
                    watch.seen = now
        self._is_starting = False
        checking = list(Proposal.objects.filter(state=Proposal.CHECKING).select_related("klass"))
        for proposal in checking:
            with for_one_class(proposal.klass.pk):
                self._check(Gradebook(self._folder, proposal.klass), proposal)
        wanted = {
            *Class.objects.values_list("version", flat=True),
            *(each.version_id for each in Proposal.objects.all()),
        }
        self._judges.close_idle(wanted)
        return 1 if checking else _POLL_SECONDS

    def _compare(self, book: Gradebook, source: Path | None, watch: _Watch) -> None:
        """Make, replace or delete the class's proposal, to agree with its folder."""
        version = book.row.version_id
        try:
            if source:
                course = Course.load(source)
                if course.manifest.id != book.written.manifest.id:
                    raise UserError(
                        f"Its id is now {course.manifest.id!r}, and this class is for {book.written.manifest.id!r}."
                    )
                edited = save_version(self._folder, snapshot(course)).digest
                self._read_whole(adoption.on_version(book, edited))
                version = edited
            self.errors.pop(book.id, None)
        except UserError as error:
            self.errors[book.id] = str(error)
        proposed = adoption.on_version(book, version)
        basis = self._judges.basis(proposed.written)
        is_new = (version, engine_digest()) != (book.row.version_id, book.row.engine)
        present = Proposal.objects.filter(klass=book.id)
        if not is_new and (self._is_starting or present.exists()):
            is_new = basis.outdated(book).exists()  # as after a library's upgrade
        if is_new and not self._is_starting and present.filter(version=version, engine=engine_digest()).exists():
            return
        self._stop_verifying(watch)
        watch.is_from_start_up = self._is_starting
        if is_new or present.exists():
            with book.writing():
                present.delete()
                adoption.discard_other_trials(proposed, basis)
                if is_new:
                    Proposal.objects.create(klass_id=book.id, version_id=version, engine=engine_digest())
            self._backlog.wake()

    def _read_whole(self, proposed: Gradebook) -> None:
        """Read a version's references and checks, and name a faulty one by its path within the course."""
        try:
            self._judges.basis(proposed.written)
        except UserError as error:
            raise UserError(str(error).replace(f"{proposed.written.root}/", "")) from error

    def _stop_verifying(self, watch: _Watch) -> None:
        if watch.verification:
            watch.verification.stop()
        watch.verification = None

    def _check(self, book: Gradebook, proposal: Proposal) -> None:
        """Make a proposal ready, once it has been verified and all the work that it affects has been tried under it."""
        watch, proposed = self._watches.setdefault(book.id, _Watch()), adoption.on_version(book, proposal.version_id)
        watch.verification = watch.verification or self._verification(book, proposed)
        found, is_ready = watch.verification.problems(), self._judges.is_ready(proposed.written, trial=True)
        problems = [*filter(None, [self._judges.problem(proposed.written)]), *(found or ())]
        own = Proposal.objects.filter(klass=book.id, version=proposal.version_id)
        if problems != proposal.problems:
            own.update(problems=problems)
        basis = self._judges.basis(proposed.written)
        if found is None or not is_ready or adoption.untried(proposed, basis).exists():
            return
        moves = adoption.preview(book, proposed)
        with book.writing():
            if not own.update(state=Proposal.READY):
                return
            adoption.save_preview(proposal, moves)
            needs_staff = problems or any(each.released for each in moves) or adoption.lessons_lost(book, proposed)
            if watch.is_from_start_up and not needs_staff:
                try:
                    seen = adoption.released_state(moves)
                    if (moved := adopt_as_previewed(book, self._judges, seen, "the server was restarted")) is not None:
                        _log.warning(_ADOPTED, book.id, moved)
                except UserError as error:
                    _log.warning("The class %s waits for an instructor to adopt its course: %s", book.id, error)

    def _verification(self, book: Gradebook, proposed: Gradebook) -> Verification:
        old, new = (self._judges.basis(each.written).checks for each in (book, proposed))
        changed = [each for each in proposed.written.lessons if old.get(each.id) != new[each.id]]
        for other in self._watches.values():  # Several classes may take one course.
            if other.verification and other.verification.covers(proposed.written, changed):
                return other.verification.shared()
        return Verification(proposed.written, changed)


def _state_of(source: Path | None) -> object:
    """Return something that changes whenever one of a course's files does, without reading them."""
    try:
        statuses = {name: path.stat() for name, path in course_paths(source).items()} if source else {}
    except OSError:  # A file was being replaced.
        return object()
    return [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in statuses.items()]


def adopt_as_previewed(book: Gradebook, judges: Judges, seen: str, cause: str) -> int | None:
    """Adopt a class's proposal, and return how many marks moved, counted as its preview counts them.

    If the released marks that would move are no longer those that were `seen`, nothing is adopted: the preview is
    made again, and the result is None.
    """
    with book.writing():
        if not (proposal := Proposal.objects.filter(klass=book.id, state=Proposal.READY).first()):
            raise UserError("There is no version that is ready to be adopted.")
        proposed = adoption.on_version(book, proposal.version_id)
        basis = judges.basis(proposed.written)
        is_untried = adoption.released_among(adoption.untried(proposed, basis)).exists()
        has_releases = any(each.released for each in book.assignments.values())
        moves = adoption.preview(book, proposed)
        if is_untried or (has_releases and adoption.released_state(moves) != seen):
            Proposal.objects.filter(klass=book.id).update(state=Proposal.CHECKING)
            return None
        adoption.adopt(book, proposal.version_id, basis, cause)
        return len(moves)
