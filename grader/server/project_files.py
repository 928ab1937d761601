"""Keeps the files that the editor cannot show in a project's next hand-in."""

from grader.course import Lesson
from grader.course.files import Files
from grader.gradebook.attempt_files import files_of
from grader.server import drafts
from grader.server.editable import editable
from grader.server.receipts import receipts
from grader.server.site import Visit
from grader.server.uploads import own_files
from grader.server.work import result_of


def beyond_the_editor(here: Visit, lesson: Lesson) -> Files:
    """Return the files of a project's latest hand-in that the editor could not take in, such as a model's weights."""
    latest = next((each for each in receipts(here, lesson) if not each.is_empty), None)
    if latest is None:
        return {}
    about = own_files, files_of([latest.number])[latest.number].handed_in, here.book.course_as_set, lesson.id
    found = result_of(here, lambda service: service.read(str(here.member.pk), *about))
    in_editor = editable(found).keys() & drafts.names_of(here.member)
    return {name: data for name, data in found.items() if name not in in_editor}
