"""Reads what an attempt's files hold for each lesson. It parses students' code, so the server runs it in a worker."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from grader.course import Course, Lesson
from grader.course.starters import answer_names
from grader.course.text import decode
from grader.gradebook.attempt_files import AttemptFiles
from grader.gradebook.course_versions import CourseAsSet
from grader.gradebook.packing import Damaged
from grader.judging.digests import content_digest, digest
from grader.source.choosing import read_work
from grader.source.files import Unreadable
from grader.source.imports import bounded_imports
from grader.source.records import Handed
from grader.source.written import written_answers


class Contents(Struct, frozen=True, omit_defaults=True):
    """The code that one attempt holds for one lesson."""

    source: str | None
    helpers: dict[str, str]  # the student's other modules that it reaches
    handed: Handed
    imports: dict[str, list[str]] = {}  # for each of those modules, the names that it may import
    borrowed: dict[str, str] = {}  # the modules that it takes from the student's earlier attempts at other lessons

    def own_sources(self, lesson: Lesson) -> dict[str, str]:
        """Return the attempt's modules by name, the lesson's own first."""
        return {} if self.source is None else {lesson.module: self.source} | self.helpers

    def sources(self, lesson: Lesson) -> dict[str, str]:
        """Return all the modules that the mark rests on."""
        return self.own_sources(lesson) | self.borrowed


class Reading(Struct, frozen=True):
    """All that one attempt holds for one lesson."""

    contents: Contents
    answers: dict[str, str] = {}  # to written questions


Readings = dict[str, Reading]  # by lesson


def read_attempt(files: AttemptFiles, spec: CourseAsSet, lesson_ids: Sequence[str]) -> Readings:
    """Read one attempt. Whatever goes wrong with it becomes a flag, so that it never stops the rest of the class."""
    course = spec.course()
    try:
        return _read(files, course, [lesson for lesson in course.lessons if lesson.id in lesson_ids])
    except Damaged:
        raise
    except Exception as error:
        return unreadable(lesson_ids, type(error).__name__)


def unreadable(lesson_ids: Sequence[str], cause: str) -> Readings:
    """Return what stands for an attempt that could not be read: no code, and a flag."""
    flag = f"The grader could not read these files ({cause}), so a person must look at them."
    return dict.fromkeys(lesson_ids, Reading(Contents(None, {}, Handed(flags=[flag]))))


def _read(files: AttemptFiles, course: Course, lessons: Sequence[Lesson]) -> Readings:
    submission, saved, found = read_work("", files.handed_in, course), {}, {}
    for file in files.saved:
        with suppress(Unreadable):
            saved[file.path.stem] = decode(file.read())
    sources, imports = saved | submission.sources, dict[str, list[str]]()
    for lesson in lessons:
        reached = [lesson.module] if lesson.module in submission.sources else []
        if lesson.is_project:  # Its files are all its own, and it imports no others.
            reached += [name for name in submission.sources if name.startswith(lesson.file)]
            imports |= {name: [] for name in reached}
        for module in reached:
            if module not in imports:
                imports[module] = sorted(bounded_imports(sources[module], module, course))
            reached += [name for name in imports[module] if name in sources and name not in reached]
        helpers, graph = {name: sources[name] for name in reached[1:]}, {name: imports[name] for name in reached}
        contents = Contents(submission.sources.get(lesson.module), helpers, submission.about(lesson.id), graph)
        found[lesson.id] = Reading(contents, written_answers(files.handed_in, lesson, course))
    return found


def borrowed_modules(lesson: Lesson, contents: Contents, lenders: Sequence[tuple[Lesson, Contents]]) -> dict[str, str]:
    """Follow an attempt's imports into the student's attempts at other lessons. A later lender comes first."""
    sources: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    for other, theirs in lenders:
        sources |= theirs.own_sources(other)
        imports |= theirs.imports
    for other, theirs in lenders:  # A lesson's own attempt comes before a copy that another took along.
        sources[other.module] = theirs.source or ""
        imports[other.module] = theirs.imports.get(other.module, list(theirs.helpers))
    own = contents.own_sources(lesson)
    imports |= contents.imports
    reached = list(own)
    for module in reached:
        reached += [name for name in imports.get(module, ()) if name in sources and name not in reached]
    return {name: sources[name] for name in reached if name not in own}


def questions_digest(lesson: Lesson) -> str:
    """Return a hash of the questions whose answers are looked for, or "" if the lesson asks none."""
    return digest(sorted(question.id for question in lesson.asked)) if lesson.asked else ""


def reader_digest(course: Course, lesson: Lesson, names: Mapping[str, object]) -> str:
    """Return a hash of the parts of a course that decide what is read for a lesson. `names` is from `names_in`."""
    notebook = course.reference(lesson).read_bytes() if lesson.is_notebook else b""
    return digest(names, content_digest(course, lesson) if lesson.is_project else notebook)


def names_in(course: Course) -> dict[str, object]:
    """Return each lesson's file and the names that it defines, by which a renamed file is matched to a lesson."""
    return {each.file: (each.optional, sorted(answer_names(course, each))) for each in course.lessons}
