"""Decides which of a student's files is their work on each lesson, and which are its helpers."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from grader.course import Course, Lesson
from grader.course.packing import SUBMISSION_MARKER
from grader.source.answers import Contents, Version, versions
from grader.source.data_files import take_data
from grader.source.documents import Document, read_documents
from grader.source.files import Allowance, File, OverLimit, Unreadable, listed, may_hold_code, unpacked
from grader.source.handed_out import HandedOut, handed_out, is_named_for
from grader.source.helpers import Helpers, is_called, words_of
from grader.source.imports import imports_of, modules_reached
from grader.source.leftovers import Leftovers
from grader.source.orders import effect
from grader.source.parsing import UNPARSABLE
from grader.source.projects import project_sources
from grader.source.records import Handed, Reading, Submission
from grader.source.self_checks import passes_packed

__all__ = ["is_named_for", "read_work"]
_MAX_DOCUMENTS = 200
# What odd code can bring about, which must not stop the rest of the class. A broken course or store raises others.
_FAULTS = *UNPARSABLE, ArithmeticError, AssertionError, AttributeError, LookupError, TypeError
_MAX_RIVALS = 3  # other files that are graded, to see whether they would earn more
_TWO_ORDERS = "The cells of {} did not run in the page's order. It was read in both orders, and the better counts."
_LOOKALIKES = (
    "{} has characters that only look like Python's, such as no-break spaces or curly quotes, and cannot run as it "
    "is. It was graded with plain ones in their place."
)


def read_work(student: str, files: list[File], course: Course) -> Submission:
    """Turn one student's files into source by module. If they cannot be read at all, every lesson is flagged."""
    handed = handed_out(course)
    try:
        return _read_work(student, files, handed)
    except OverLimit as error:
        flag = str(error)
    except _FAULTS as error:
        flag = f"The submission could not be read, because the grader failed on it ({type(error).__name__})."
    return Submission(student, lessons={lesson.id: Handed(flags=[flag]) for lesson in course.lessons})


def _read_work(student: str, files: list[File], handed: HandedOut) -> Submission:
    submission = Submission(student)
    files, problems = unpacked(files)
    absent, taken = [], set[PurePosixPath]()
    for reader in handed.projects:
        found, used = reader.read(files)
        taken |= used
        if found:
            submission.lessons[reader.lesson.id] = found
            submission.sources |= project_sources(handed.whole, reader.lesson, found.files)
            found.caveats += problems
        else:
            absent.append(reader.lesson)
    files = [each for each in files if each.path not in taken or each.path.name == SUBMISSION_MARKER]
    if handed.course.lessons:
        _read_lessons(submission, files, problems, handed)
    others = [each.path for each in files if each.path.name != SUBMISSION_MARKER and each.path.suffix != ".md"]
    if (others or problems) and not any(each.begun for each in submission.lessons.values()):
        for lesson in absent:
            doubt = f"None of the files of {lesson.id} was found ({listed(lesson.files)}), only {listed(others)}."
            submission.about(lesson.id).flags += problems or [doubt]
    return submission


def _read_lessons(submission: Submission, files: list[File], problems: list[str], handed: HandedOut) -> None:
    """Read the lessons that are one script or notebook each."""
    course = handed.course
    left = Leftovers(handed, [(PurePosixPath(), problem) for problem in problems], handed.edited_copies(files))
    contents = _read(own := handed.own_files(files), handed, left)
    _Chooser(submission, handed, contents, left).choose()
    for lesson in (each for each in course.lessons if submission.about(each.id).begun):
        folder, code = (
            left.candidates[lesson.id][0].document.file.path.parent,
            modules_reached(lesson.module, submission.sources),
        )
        data = [each for each in own if each.path not in left.used]
        left.used |= take_data(
            submission.about(lesson.id), data, folder, code, course.manifest.limits_for(lesson).data_mb
        )
    left.not_code = [path for path in left.not_code if path not in left.used]
    passes = [each.document.passed for each in contents]
    passes += [passes_packed(file) for file in files if file.path.name == SUBMISSION_MARKER]
    for lesson in course.lessons:
        passed = {name for each in passes for name in each.get(lesson.id, ())}
        submission.about(lesson.id).passed = [name for name in lesson.parts if name in passed]
    left.point_out(submission, contents)


def _read(files: list[File], handed: HandedOut, left: Leftovers) -> list[Contents]:
    """The lessons' own files first, so that a limit never falls on them because of others."""
    course, contents = handed.course, list[Contents]()
    allowance = Allowance(course.manifest.limits.file_kb)
    proper = {lesson.file for lesson in course.lessons}
    for file in sorted(files, key=lambda file: (file.path.name not in proper, len(file.path.parts), file.path)):
        if file.path.name == "__init__.py" and not file.size:
            continue
        try:
            documents = read_documents(file, course, allowance) if may_hold_code(file.path) else []
        except Unreadable as error:
            left.unreadable.append((file.path, str(error)))
            continue
        if len(contents) + len(documents) > _MAX_DOCUMENTS:
            raise OverLimit(f"The submission has more than {_MAX_DOCUMENTS} files of code, so it was not read.")
        contents += [Contents.of(document, handed) for document in documents]
        left.not_code += [] if documents else [file.path]
    return contents


class _Chooser:
    def __init__(self, submission: Submission, handed: HandedOut, contents: list[Contents], left: Leftovers) -> None:
        self._submission = submission
        self._handed = handed
        self._lessons = handed.course.lessons
        self._contents = contents
        self._left = left
        self._ranked = {lesson.id: self._candidates(lesson) for lesson in self._lessons}
        self._exercises: dict[str, str] = {}  # the source that counts, by module
        # Only files that are no lesson's own by their very name can be helpers.
        proper = {lesson.stem for lesson in self._lessons}
        documents = [each.document for each in contents]
        self._helpers = Helpers(documents if any(each.path.stem not in proper for each in documents) else [])

    def choose(self) -> None:
        found = {
            lesson.id: versions(ranked[0], lesson, self._handed)
            for lesson in self._lessons
            if (ranked := self._ranked[lesson.id])
        }
        lessons = [lesson for lesson in self._lessons if lesson.id in found]
        self._exercises = {lesson.module: found[lesson.id][0].source for lesson in lessons}
        self._submission.sources |= self._exercises
        for lesson in lessons:
            self._take(lesson, *found[lesson.id])

    def _candidates(self, lesson: Lesson) -> list[Contents]:
        """The best first."""
        found = [each for each in self._contents if lesson in each.named_for or self._is_about(each, lesson)]
        return sorted(found, key=lambda each: self._rank(each, lesson))

    def _rank(self, contents: Contents, lesson: Lesson) -> tuple[bool, bool, bool]:
        other_kind = contents.document.is_notebook != lesson.is_notebook
        return lesson.id not in contents.begun, lesson not in contents.named_for, other_kind

    def _is_about(self, contents: Contents, lesson: Lesson) -> bool:
        """By content: it defines a name that only this lesson has, and is not another lesson's own file."""
        names = self._handed.names
        if not (own := contents.defined.keys() & names[lesson.id]):
            return False
        if any(contents.defined.keys() & names[other.id] for other in contents.named_for):
            return False
        return bool(own.difference(*(names[other.id] for other in self._lessons if other is not lesson)))

    def _take(self, lesson: Lesson, first: Version, *reordered: Version) -> None:
        about, (best, *others) = self._submission.about(lesson.id), self._ranked[lesson.id]
        document, names = best.document, self._handed.names[lesson.id]
        self._left.candidates[lesson.id] = [best, *others]
        self._left.used |= {each.document.file.path for each in (best, *others)}
        about.begun = lesson.id in best.begun
        about.notes += document.notes + first.notes
        if lesson not in best.named_for:
            about.notes.append(f"{document.path} was graded, because of the names that it defines.")
        elif document.path.name != lesson.file or (others and str(document.path) != lesson.file):
            about.notes.append(f"{document.path} was graded as {lesson.file}.")
        if document.as_typed and effect(document.as_typed, names) != effect(document.source, names):
            about.flags.append(_LOOKALIKES.format(document.path))
        self._flag_shared_names(lesson, best)
        helpers = self._take_helpers(lesson, document, first.source)
        for version in reordered:
            about.notes.append(_TWO_ORDERS.format(document.file.path))
            about.readings.append(self._reading(lesson, document, version, counts=True))
        others = [each for each in others if each.document not in helpers and each.document.source != document.source]
        self._take_rivals(lesson, best, first, others)

    def _take_rivals(self, lesson: Lesson, best: Contents, first: Version, others: list[Contents]) -> None:
        about, names = self._submission.about(lesson.id), self._handed.names[lesson.id]
        begun = [each for each in others if lesson.id in each.begun]
        unclear = [each for each in begun if self._rank(each, lesson) == self._rank(best, lesson)]
        lesser = [each for each in begun if each not in unclear]
        if unclear := unclear + lesser[_MAX_RIVALS:]:
            about.flags.append(f"{best.document.path} was graded, but there are other versions: {_paths(unclear)}.")
        if named := [each for each in others if each not in unclear]:
            about.notes.append(f"Not graded: {_paths(named)}.")
        for rival in lesser[:_MAX_RIVALS]:
            about.readings += [
                self._reading(lesson, rival.document, version, counts=False)
                for version in versions(rival, lesson, self._handed)
                if effect(version.source, names) != effect(first.source, names)
            ]

    def _flag_shared_names(self, lesson: Lesson, best: Contents) -> None:
        names = self._handed.names
        for other in self._lessons:
            shared = best.defined.keys() & names[lesson.id] & set(names[other.id])
            if shared and other is not lesson and self._is_about(best, other):
                self._submission.about(lesson.id).flags.append(
                    f"{best.document.path} also answers {other.id}, which has its own {min(shared)}. "
                    "The last one was graded."
                )

    def _reading(self, lesson: Lesson, document: Document, version: Version, counts: bool) -> Reading:
        sources, helpers = self._reach(lesson, document, version.source)
        self._left.used |= {files[0].file.path for files in helpers.values()}
        return Reading(sources, version.label, counts)

    def _reach(self, lesson: Lesson, start: Document, source: str) -> tuple[dict[str, str], dict[str, list[Document]]]:
        """The modules that this source reaches, and the files that each helper among them may be."""
        exercises = {each.module for each in self._lessons} | self._handed.provided_modules
        helpers = {name: files for name, files in self._helpers.seen_from(start).items() if name not in exercises}
        sources = {name: files[0].source for name, files in helpers.items()} | self._exercises | {lesson.module: source}
        reached = modules_reached(lesson.module, sources)
        return reached, {name: helpers[name] for name in reached if name in helpers}

    def _take_helpers(self, lesson: Lesson, start: Document, source: str) -> list[Document]:
        about = self._submission.about(lesson.id)
        reached, helpers = self._reach(lesson, start, source)
        for name, (helper, *others) in helpers.items():
            self._left.used.add(helper.file.path)
            if not is_called(helper.path, name):
                about.notes.append(f"{helper.path} was imported as {name}.")
            if helper.as_typed:
                about.flags.append(_LOOKALIKES.format(helper.path))
            if self._submission.sources.setdefault(name, helper.source) != helper.source:
                about.flags.append(
                    f"{helper.path} differs from another {helper.path.name}, which was used in its place."
                )
            beside = [each for each in others if each.path.parent == helper.path.parent and not each.is_notebook]
            if differing := [each.path for each in beside if each.source != helper.source]:
                about.flags.append(f"{helper.path} was imported, but there are other versions: {listed(differing)}.")
        if self._left.unreadable:
            imported = {name for module, text in reached.items() for name in imports_of(module, text)} - reached.keys()
            words = {name.rpartition(".")[2].casefold() for name in imported}
            about.flags += [problem for path, problem in self._left.unreadable if words_of(path) & words]
        return [files[0] for files in helpers.values()]


def _paths(contents: Iterable[Contents]) -> str:
    return listed([each.document.path for each in contents])
