"""What a course handed out, so that it is not taken for a student's work when it comes back."""

import ast
import re
import unicodedata
from collections import deque
from contextlib import suppress
from pathlib import Path, PurePosixPath

from grader.course import Course, Lesson
from grader.course.files import paths_under
from grader.course.layout import MANIFEST
from grader.course.packing import SUBMISSION_MARKER
from grader.course.provided import provided_files, provided_modules
from grader.course.source_notebooks import source_cells
from grader.course.starters import answer_names, starter_of
from grader.course.text import decode, read_text
from grader.errors import UserError
from grader.source.attempted import below_raise_lines
from grader.source.course_cells import lab_definitions
from grader.source.files import File, Unreadable
from grader.source.otter_cells import assignment_of
from grader.source.parsing import parse_statements
from grader.source.projects import ProjectReader
from grader.source.stubs import functions_of, is_unwritten

_MAX_COPIES = 10
_OUR_FILES = {SUBMISSION_MARKER, MANIFEST, "self-check.tar.xz", "timestamp.txt"}
_TOOL = {"grader", "pyproject.toml", "README.md", "attnlab.egg-info"}
_ENVIRONMENT = {"pyvenv.cfg", "bin", "Scripts", "lib", "Lib", "lib64", "include", "Include", "share", "etc"}
_FOR_INSTRUCTORS = {"solutions", "tests", "docs", "benchmarks"}


class HandedOut:
    def __init__(self, course: Course) -> None:
        self.whole = course
        self.projects = [ProjectReader(course, lesson) for lesson in course.lessons if lesson.is_project]
        others = [lesson for lesson in course.lessons if not lesson.is_project]
        self.course = course = Course(course.root, course.manifest.model_copy(update={"lessons": others}))
        self.names = {lesson.id: answer_names(course, lesson) for lesson in course.lessons}
        self.assignments = {
            lesson.id: assignment_of(source_cells(course, lesson)) for lesson in course.lessons if lesson.is_notebook
        }
        self.lab_definitions = lab_definitions(course.lesson_folder)
        self._starters = {lesson.id: _fingerprints(course, lesson) for lesson in course.lessons}
        self._provided: dict[str, dict[str, Path]] = {}  # by file name, and then by path within exercises/
        for name, path in provided_files(self.whole).items():
            self._provided.setdefault(path.name, {})[name] = path
        self.provided_modules = provided_modules(self.whole).keys()
        self._file_names = set(_OUR_FILES)
        # A class can turn on questions that the course leaves off.
        self._file_names |= {course.answer_sheet(lesson).name for lesson in self.whole.lessons if lesson.questions}
        ours = paths_under(course.root, "lessons/**/*", "exercises/checks/**/*", "exercises/hints/*")
        self._ends = {PurePosixPath(name).parts[-2:] for name in ours if not name.endswith(".ipynb")}
        self._ends |= {("answers", course.recorded_mistakes(lesson).name) for lesson in course.lessons}

    def own_files(self, files: list[File]) -> list[File]:
        """In a copy of the course, or of a part of it, the checks and the tool are not the student's. Nor is a venv."""
        # Only the instructors' copy comes with a solutions folder. In any other, a student made it.
        whole = any(file.path.parts[-3:-1] == ("solutions", "checks") for file in files)
        beside = {MANIFEST: _TOOL | _FOR_INSTRUCTORS if whole else _TOOL, "pyvenv.cfg": _ENVIRONMENT}
        roots = [(file.path.parent.parts, beside[file.path.name]) for file in files if file.path.name in beside]

        def is_ours(parts: tuple[str, ...]) -> bool:
            if parts[-1] in self._file_names or parts[-2:] in self._ends or parts[-3:-1] == ("exercises", "checks"):
                return True
            return any(
                parts[: len(root)] == root and set(parts[len(root) :][:1]) & tops for root, tops in roots[:_MAX_COPIES]
            )

        copies = self._copies_of_provided(files)
        return [file for file in files if not (is_ours(file.path.parts) or file.path in copies)]

    def _copies_of_provided(self, files: list[File]) -> dict[PurePosixPath, bool]:
        """Find the files that stand for provided ones, and say of each whether it was edited.

        A name alone says nothing: `mine/utils.py` is no copy of `utils.py`, and `hw.py` is none of `kit/hw.py`.
        """
        if not (alike := [file for file in files if file.path.name in self._provided]):
            return {}
        code = [file.path for file in files if file.path.suffix in (".py", ".ipynb")]
        deep = tuple(f"/{name}" for paths in self._provided.values() for name in paths if "/" in name)
        answers = [path for path in code if any(is_named_for(path, lesson) for lesson in self.course.lessons)]
        tops = {path.parent for path in answers if not f"/{path}".endswith(deep)}
        tops = tops or {path.parent for path in code if path.name not in self._provided}
        copies = {}
        for file in alike:
            for name, ours in self._provided[file.path.name].items():
                is_in_place = file.path in {top / name for top in tops} or (not tops and file.path.match(name))
                is_same = file.path.name != "__init__.py" and _is_same(file, ours)
                if is_same or is_in_place or ("/" in name and f"/{file.path}".endswith(f"/{name}")):
                    copies[file.path] = not (is_same or file.path.name == "__init__.py")
        return copies

    def edited_copies(self, files: list[File]) -> list[PurePosixPath]:
        """Of the modules that the course provides, and uses in their place."""
        return [
            path for path, is_edited in self._copies_of_provided(files).items() if is_edited and path.suffix == ".py"
        ]

    def is_untouched(self, statement: ast.stmt, lesson: Lesson) -> bool:
        """A stub, or what the starter supplies: a constant, a helper, or a class with some of its methods."""
        given = self._starters[lesson.id]
        # Most written code has a name that the starter does not supply, and so needs no fingerprint.
        return all(
            _name(each) in given and _fingerprint(each) in given[_name(each)] for each in _written_parts(statement)
        )


_latest = deque[HandedOut](maxlen=8)  # A server's worker reads for several classes by turns.


def handed_out(course: Course) -> HandedOut:
    """Worked out once for a class, and shared by the copies of a course that differ in their due dates."""
    same = (x for x in list(_latest) if x.whole.root is course.root and x.whole.lessons is course.lessons)
    if not (known := next(same, None)):
        _latest.append(known := HandedOut(course))
    return known


def _is_same(file: File, ours: Path) -> bool:
    """Code is compared by its words, and data only by its size."""
    if file.path.suffix != ".py":
        return file.size == ours.stat().st_size
    with suppress(Unreadable):
        return file.size <= 4 * ours.stat().st_size + 4 and decode(file.read()).split() == read_text(ours).split()
    return False


def is_named_for(path: PurePosixPath, lesson: Lesson) -> bool:
    is_its_test = path.name in (f"test_{lesson.file}", f"{lesson.stem}_test.py")
    return not is_its_test and words(lesson.stem) in words(path.name)


def words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^_\W]+", unicodedata.normalize("NFC", text).casefold()), ""])


def _fingerprints(course: Course, lesson: Lesson) -> dict[str, set[str]]:
    """Of what its starter supplies, by name; a statement that is no definition has the empty name."""
    found: dict[str, set[str]] = {}
    with suppress(UserError):  # Grading names a reference that is missing or broken.
        for statement in [] if lesson.is_notebook else parse_statements(starter_of(course, lesson)):
            for each in _written_parts(statement):
                found.setdefault(_name(each), set()).add(_fingerprint(each))
    return found


def _written_parts(statement: ast.stmt) -> list[ast.stmt]:
    functions = functions_of(statement)
    return (
        [each for each in functions if not is_unwritten(each) or any(below_raise_lines(each))]
        if functions
        else [statement]
    )


def _name(statement: ast.stmt) -> str:
    return getattr(statement, "name", "")


def _fingerprint(statement: ast.stmt) -> str:
    try:
        if isinstance(statement, ast.FunctionDef):  # A docstring is no part of the work.
            return "".join(map(ast.dump, statement.body[ast.get_docstring(statement) is not None :]))
        return ast.dump(statement)
    except (RecursionError, ValueError):
        return ""
