"""Carries over format 2's attempts, their files, what was read from them, their results and their releases."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.gradebook import models
from grader.gradebook.attempt_files import ListedFile
from grader.gradebook.findings import findings_in
from grader.gradebook.libraries import Libraries
from grader.gradebook.models.fields import storable
from grader.gradebook.packing import Damaged, decompress, pack, unpack
from grader.gradebook.reading import Contents, questions_digest
from grader.gradebook.rules.answers import answer_digest
from grader.gradebook.rules.records import SavedResult
from grader.intake.records import SERVER, STRAY
from grader.judging.digests import digest
from grader.storage.upgrades.format_2 import records
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.old_tables import OldTables
from grader.storage.upgrades.format_2.people import People

OLD_ENGINE = "format 2"  # in place of a hash, so that nothing is taken to rest on today's code
STRAY_FLAG = (
    "This is not named as the rest of the download is, so whose it is must be checked. "
    "If it is someone else's, say whose. Then accept it."
)
# In the order of the attempts, since releasing goes by the numbers that submissions get.
_VERSIONS = """SELECT attempt_id, account_id, lesson, record, result FROM gradebook_version AS version
    JOIN gradebook_authorship AS authorship ON authorship.id = authorship_id ORDER BY attempt_id, version.id"""


@dataclass
class Downloads:
    """The downloads that the old gradebook took in, each of which is now an import."""

    imports: dict[int, int] = field(default_factory=dict)  # by arrival
    lessons: set[tuple[int, int]] = field(default_factory=set)  # an import, and an assignment that it was for
    assignments: set[int] = field(default_factory=set)  # that any was for
    # By account, the imports that brought its work, as an ordered set. None stands for the server.
    authors: dict[int, dict[int | None, None]] = field(default_factory=lambda: defaultdict(dict))


def carry_work(old: OldTables, new: NewRows, people: People, released_through: Mapping[str, int]) -> Downloads:
    """Add all the work, and bring the lessons that were downloaded into the total."""
    downloads = Downloads()
    attempts, results = _carry_attempts(old, new, downloads), _carry_results(old, new)
    questions = {id: questions_digest(lesson) for id, lesson in new.book.lessons.items()}
    added = set()
    for attempt, account, lesson, record, result in old.database.execute(_VERSIONS):
        (origin, source), enrolment = attempts[attempt], people.enrolment_of(account)
        downloads.authors[account][source] = None
        if (attempt, enrolment, lesson) in added:  # Two members of a group may have turned out to be one person.
            continue
        added.add((attempt, enrolment, lesson))
        row = models.Submission(attempt_id=attempt, enrolment_id=enrolment, assignment_id=new.assignment(lesson))
        row.group, row.authors, row.flags = origin.group, origin.authors, origin.flags
        if origin.system == STRAY and people.holder_of(account) not in people.identified:
            row.flags = [STRAY_FLAG, *origin.flags]
        contents = None if record is None else unpack(record, records.Contents)
        if contents and (contents.source is None or result in results):
            row.evaluation_id = _add_evaluation(new, contents, results.get(result), questions.get(lesson, ""))
            row.to_do = models.Submission.DONE
        number = new.add_numbered(row)
        if attempt <= released_through.get(lesson, 0):
            new.add(models.Release(submission_id=number, author=""))
        if source:
            new.add(models.Submission.sources.through(submission_id=number, import_id=source))
            downloads.lessons.add((source, row.assignment_id))
    _count_downloaded_lessons(new, downloads)
    return downloads


def _carry_attempts(old: OldTables, new: NewRows, downloads: Downloads) -> dict[int, tuple[records.Origin, int | None]]:
    """Return each attempt's origin, and the import that brought it unless it was handed in on the server."""
    blobs, attempts = set(models.Blob.objects.values_list("digest", flat=True)), {}  # The course's are there already.
    for name, data in old.rows("blob"):
        if name not in blobs:
            decompress(data)  # This checks it.
            blobs.add(name)
            new.add(models.Blob(name, data), len(data))
    for number, fingerprint, arrival, saved, record, files in old.rows("attempt"):
        origin = unpack(record, records.Origin)
        row = models.Attempt(id=number, klass_id=new.book.id, fingerprint=fingerprint, arrival=arrival, saved=saved)
        row.system, row.label, row.received, row.sent_as = origin.system, origin.label, origin.taken_in, origin.sent_as
        row.sequence, row.marked_late = origin.sequence, origin.marked_late
        if stamp := origin.stamp:
            row.written_time, row.time, row.zone = stamp.written, stamp.time, stamp.zone
        new.add(row)
        for file in unpack(files, list[ListedFile]):
            if file.digest and file.digest not in blobs:
                raise Damaged(f"it has lost the handed-in file {file.path}")
            about = {"path": file.path, "size": file.size, "blob_id": file.digest or None, "is_link": file.is_link}
            new.add(models.AttemptFile(attempt_id=number, **about))
        # Format 1 did not record its downloads, so all its work is one import.
        download = 0 if fingerprint.startswith(records.FROM_FORMAT_1) else arrival
        if origin.system != SERVER and download not in downloads.imports:
            downloads.imports[download] = _add_import(new, origin, download)
        source = None if origin.system == SERVER else downloads.imports[download]
        attempts[number] = replace(origin, stamp=None, sent_as=[]), source
    return attempts


def _add_import(new: NewRows, first: records.Origin, arrival: int) -> int:
    """Only the label of an attempt that had no time holds its download's name."""
    named = re.fullmatch(r"download \d+ \((.+)\)", first.label)
    name = f"download {arrival} ({first.system})" if arrival else "the downloads in format 1"
    row = models.Import(klass_id=new.book.id, kind=models.Import.DOWNLOAD, name=named[1] if named else name)
    row.summary, row.author, row.made = "taken in before the upgrade", "", first.taken_in
    return new.add_numbered(row)


def _carry_results(old: OldTables, new: NewRows) -> dict[str, int]:
    """Return the number of each result, by its old key."""
    numbers = {}
    for key, libraries, record in old.rows("result"):
        saved = unpack(record, SavedResult)
        row = models.Result(key=key, libraries=unpack(libraries, Libraries), score=saved.result.score, gpu=saved.gpu)
        row.detail = record
        numbers[key] = new.add_numbered(row, len(record))
        for finding in findings_in(saved.result, numbers[key]):
            new.add(finding)
    return numbers


def _add_evaluation(new: NewRows, old: records.Contents, result: int | None, questions: str) -> int:
    code = pack(Contents(old.source, old.helpers, old.handed))
    row = models.Evaluation(
        basis=OLD_ENGINE,
        questions=questions,
        has_code=old.source is not None,
        begun=old.handed.begun,
        notes=old.handed.notes,
        flags=old.handed.flags,
        code_digest=digest(old.source, old.helpers),
        code=code,
        result_id=result,
    )
    number = new.add_numbered(row, len(code))
    for question, written in old.answers.items():
        text = storable(written)
        new.add(models.WrittenAnswer(evaluation_id=number, question=question, digest=answer_digest(text), text=text))
    return number


def _count_downloaded_lessons(new: NewRows, downloads: Downloads) -> None:
    for source, assignment in sorted(downloads.lessons):
        new.add(models.Import.assignments.through(import_id=source, assignment_id=assignment))
        if assignment not in downloads.assignments:
            downloads.assignments.add(assignment)
            new.add(models.Import.counted.through(import_id=source, assignment_id=assignment))
    models.Assignment.objects.filter(id__in=downloads.assignments).update(counts_now=True)
