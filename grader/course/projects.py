"""A project is a lesson whose work is a set of files in a repository, and whose checks are that repository's tests.

exercises/ID/ is the repository as students get it. solutions/ID/ is laid over it: the answers, and any hidden tests.
"""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from grader.course.files import Files, paths_under
from grader.course.layout import Course
from grader.course.manifest import Lesson
from grader.course.text import read_text

_TEST = re.compile(r"(.*/)?(tests?/.*|testing/.*|test_[^/]*\.py|[^/]*_test\.py|conftest\.py)")
# Whoever writes one of these decides what pytest runs, or runs code before it does.
_STEERS_TESTS = re.compile(
    r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\b.*"
    r"|[^/]*\.pyc|[^/]*\.(dist|egg)-info/.*)"
)
_BUILT = "build/", "dist/"


def is_answer(lesson: Lesson, path: str) -> bool:
    """Say whether students write the file at this path in the repository."""
    return is_among_answers(lesson.files, path)


def is_among_answers(files: Sequence[str], path: str) -> bool:
    """Say the same, given a lesson's `files`."""
    if steers_tests(path):
        return False
    # A package's folder may hold its tests, which stay the course's unless `files` leads into them.
    return path in files or any(
        path.startswith(f"{folder}/") and not is_test(path.removeprefix(f"{folder}/")) for folder in files
    )


def is_test(path: str) -> bool:
    """Say whether a path is that of a test, or of something that lies with the tests."""
    return _TEST.fullmatch(path) is not None


def steers_tests(path: str) -> bool:
    return _STEERS_TESTS.fullmatch(path) is not None


def repository_paths(folder: Path) -> dict[str, Path]:
    """List a repository's files, without hidden ones, environments, or what installing it leaves behind."""
    skipped = (*_BUILT, *(f"{each.parent.name}/" for each in folder.glob("*/pyvenv.cfg")))
    tops = [each.name for each in folder.glob("[!.]*") if each.is_dir() and f"{each.name}/" not in skipped]
    found = paths_under(folder, "*") | {
        f"{top}/{name}": path for top in tops for name, path in paths_under(folder / top, "**/*").items()
    }
    return {name: path for name, path in sorted(found.items()) if ".egg-info/" not in name}


def given_paths(course: Course, lesson: Lesson, hidden: bool = False) -> dict[str, Path]:
    """List the files that are the course's. With `hidden`, the hidden tests are among them."""
    folders = [course.exercise(lesson), *[course.reference(lesson)] * hidden]
    found = {name: path for folder in folders for name, path in repository_paths(folder).items()}
    return {name: path for name, path in found.items() if not is_answer(lesson, name)}


def has_hidden_tests(course: Course, lesson: Lesson) -> bool:
    return given_paths(course, lesson, hidden=True) != given_paths(course, lesson)


def answers_in(folder: Path, lesson: Lesson) -> Files:
    return {name: path.read_bytes() for name, path in repository_paths(folder).items() if is_answer(lesson, name)}


def starter_files(course: Course, lesson: Lesson) -> Files:
    """Return the answer files as they are handed out. A student's copy keeps a record, since they edit theirs."""
    record = course.recorded_starter(lesson)
    return answers_in(record if record.is_dir() else course.exercise(lesson), lesson)


def answers_named(course: Course, lesson: Lesson) -> list[str]:
    """List the lesson's `files` that are no folders."""
    return [name for name in lesson.files if (course.reference(lesson) / name).is_file()]


def handout_of(course: Course, lesson: Lesson) -> Files:
    """Return the whole repository as students get it."""
    return {name: path.read_bytes() for name, path in given_paths(course, lesson).items()} | starter_files(
        course, lesson
    )


def is_same(ours: bytes, theirs: bytes) -> bool:
    """Git on Windows changes line ends, which is no edit."""
    return ours.replace(b"\r\n", b"\n") == theirs.replace(b"\r\n", b"\n")


def changed_answers(course: Course, lesson: Lesson, folder: Path) -> Files:
    """Return the answer files in a folder that differ from the starter's."""
    starter = starter_files(course, lesson)
    found = answers_in(folder, lesson).items()
    return {name: data for name, data in found if name not in starter or not is_same(starter[name], data)}


def python_files(course: Course, lesson: Lesson) -> list[Path]:
    """List the code of the tests and the reference, or of the student in a copy that has no reference."""
    found = repository_paths(course.exercise(lesson)) | repository_paths(course.reference(lesson))
    return [path for name, path in found.items() if name.endswith(".py") and (is_test(name) or is_answer(lesson, name))]


def import_roots(paths: Iterable[str]) -> list[str]:
    """List the folders that a repository's code is imported from, as `python -m pytest` and `pip install -e` would."""
    names = set(paths)
    has_src = any(name.startswith("src/") for name in names) and "src/__init__.py" not in names
    return ["", *["src"] * has_src]


def module_files(paths: Iterable[str], roots: Iterable[str]) -> dict[str, str]:
    """Return the path of each module that can be imported from these roots, by its dotted name."""
    found: dict[str, str] = {}
    sources = [PurePosixPath(name) for name in paths if name.endswith(".py")]
    for root in roots:
        for path in (each for each in sources if each.is_relative_to(root)):
            parts = path.relative_to(root).with_suffix("").parts
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            if parts and all(part.isidentifier() for part in parts):
                found.setdefault(".".join(parts), str(path))
    return found


def installed_metadata(given: Mapping[str, Path]) -> Files:
    """Return the record that installing the repository would leave, since a package may ask for its own version."""
    with suppress(KeyError, TypeError, tomllib.TOMLDecodeError):
        about = tomllib.loads(read_text(given["pyproject.toml"]))["project"]
        name, version = re.sub(r"\W+", "_", about["name"]), re.sub(r"[^\w.+]", "", about.get("version", "0"))
        record = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        return {f"{name}-{version}.dist-info/METADATA": record.encode()}
    return {}
