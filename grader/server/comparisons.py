"""Compares a class's code for unusual likeness in a worker, when staff ask to see that."""

from pathlib import Path

from grader.gradebook.book import Gradebook
from grader.gradebook.models import Class
from grader.reports import similar_code
from grader.server.background import BackgroundLoop
from grader.server.judges import Judges

_CPU_SECONDS = 1800


class Comparisons(BackgroundLoop):
    """It takes the classes that have asked, one at a time."""

    def __init__(self, folder: Path, judges: Judges) -> None:
        super().__init__()
        self._folder, self._judges = folder, judges
        self.asked: dict[str, None] = {}  # an ordered set of classes
        self.failed: set[str] = set()

    def ask(self, klass: str) -> None:
        self.asked[klass] = None
        self.wake()

    def step(self) -> float:
        for klass in list(self.asked):
            self.failed.add(klass)
            try:
                self._compare(Gradebook(self._folder, Class.objects.get(pk=klass)))
                self.failed.remove(klass)
            finally:
                del self.asked[klass]
        return 3600

    def _compare(self, book: Gradebook) -> None:
        work, arguments = similar_code.work_digest(book), (book.course_as_set, similar_code.answers_of(book))
        future = self._judges.submit(
            book.written,
            lambda service: service.call("similarity", similar_code.compare, *arguments, seconds=_CPU_SECONDS),
        )
        similar_code.save_pairs(book, work, future.result())
