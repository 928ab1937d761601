"""Records the work that a student hands in on the server."""

from collections.abc import Sequence
from datetime import datetime
from uuid import uuid4

from grader.gradebook import attempt_files, blobs, grade_cache, models
from grader.gradebook.book import Gradebook
from grader.intake.records import SERVER
from grader.source.files import File


def record_hand_in(
    book: Gradebook,
    enrolment: int,
    lesson: str,
    files: Sequence[File],
    saved: Sequence[File],
    at: datetime,
    is_late: bool,
) -> int:
    """Store an attempt, and return its number. `saved` are the student's other files, which it may import."""
    (own, contents), (others, more) = (attempt_files.listed(list(each), book.course) for each in (files, saved))
    with book.writing():
        blobs.store(contents | more)
        attempt = models.Attempt.objects.create(
            klass_id=book.id,
            fingerprint=uuid4().hex,
            system=SERVER,
            label=f"{at.astimezone(book.zone):%Y-%m-%d %H:%M:%S %Z}",
            written_time=at.isoformat(),
            time=at,
            marked_late=is_late,
            arrival=book.row.revision,
            saved=at.timestamp(),
            received=at,
        )
        attempt_files.attach(attempt.pk, own)
        attempt_files.attach(attempt.pk, others, are_saved_copies=True)
        models.Submission.objects.create(attempt=attempt, enrolment_id=enrolment, assignment=book.assignments[lesson])
        grade_cache.refresh(book, [enrolment], [lesson])
    return int(attempt.pk)
