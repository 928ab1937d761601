"""Makes a course of a solved repository that has a pytest suite."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from math import ceil
from pathlib import Path
from typing import Any

import tomlkit

from grader.course import Course, Limits
from grader.course.files import Files, update_folder, within
from grader.course.giveaways import giveaways
from grader.course.layout import MANIFEST
from grader.course.projects import is_among_answers, is_test, repository_paths, steers_tests
from grader.course.starters import make_starter
from grader.course.text import decode
from grader.errors import NoSandbox, UserError
from grader.judging.judge import Judge, Settings
from grader.judging.plain import marking
from grader.judging.plain.records import Reports
from grader.source.files import listed

_LESSON = "project"
_RECORD = ".import.json"
_TRIAL_SECONDS = 120  # for each test, while it is not yet known how long they take
_SLOWER_THAN_REFERENCE = 10
_USUAL_TESTS = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_UNUSUAL_TESTS = "test.py", "tests.py"  # pytest runs these only when they are named.
_MAX_MB = 500


def import_repository(
    solved: Path, answers: Sequence[Path], starter: Path | None, tests: Sequence[Path], together: bool, target: Path
) -> list[str]:
    """Return what to tell the author. Importing again updates the course, but for any file that was edited there."""
    if target.exists() and (not target.is_dir() or (any(target.glob("[!.]*")) and not (target / _RECORD).exists())):
        raise UserError(f"{target} is neither empty nor an earlier import. Choose another folder with --to.")
    ours = _files_of(solved, target)
    paths = [_within(solved, each, ours) for each in answers]
    handout = _files_of(starter, target) if starter else _with_stubs(ours, paths)
    held_back = _unused_copies(handout, _private(ours, paths, handout), paths)
    handout = {name: data for name, data in handout.items() if name not in held_back}
    private = _private(ours, paths, handout)
    files = within(f"exercises/{_LESSON}", handout) | within(f"solutions/{_LESSON}", private)
    title = solved.resolve().name
    lesson: dict[str, Any] = {"id": _LESSON, "title": title, "files": paths, "points": 1}
    lesson |= (
        {"tests": named} if (named := [_tests_within(solved, each) for each in tests] or _tests_to_name(ours)) else {}
    )

    def manifest(**keys: Any) -> Files:
        table = {"id": re.sub(r"\W+", "-", title.casefold()), "title": title, "lessons": [lesson | keys]}
        return {MANIFEST: tomlkit.dumps(table).encode()}

    reports = _on_reference(files | manifest(run="together", limits=_limits(_TRIAL_SECONDS)))
    counted = marking.counted(reports)
    if not (passed := [each for each in counted if each.passed]):
        why = marking.unsupported_tests(reports, is_together=True) or ["pytest finds no test there."]
        raise UserError("\n  ".join([f"No test in {solved} passes, so nothing was written.", *why[:5]]))
    lesson |= {"points": len(passed), "run": "together" if together else "isolated"}
    lesson |= {"left_out": failed} if (failed := [each.key for each in counted if not each.passed]) else {}
    if (needed := ceil(_SLOWER_THAN_REFERENCE * max(each.seconds for each in passed))) > Limits().cpu_seconds:
        lesson["limits"] = _limits(needed)
    remarks = [f"Left out: {each}" for each in marking.unsupported_tests(reports, is_together=True)]
    if skipped := len(reports) - 1 - len(counted):
        remarks.append(f"Tests that are skipped or expected to fail, and so earn nothing: {skipped}.")
    if theirs := [x for x in private if is_among_answers(paths, x) and _USUAL_TESTS.search(x)]:
        remarks.append(
            f"Students write {listed(theirs)}, so the tests there earn nothing. To mark with your own version of "
            "those tests, leave them out of --answers."
        )
    remarks += _about_the_handout(ours, handout, private, paths, has_starter=starter is not None)
    remarks += [f"{name} gives away {original}, so students do not get it." for name, original in held_back.items()]
    kept = update_folder(target, files | manifest(), _RECORD)
    remarks += [f"{name} was edited in {target}, so it was kept." for name in kept]
    if MANIFEST not in kept:
        return [f"{_LESSON}: {len(passed)} points, one for each test.", *remarks]
    wanted = tomlkit.dumps({key: value for key, value in lesson.items() if key not in ("id", "title")}).rstrip()
    advice = f"So the points and settings in {MANIFEST} are unchanged. This import would have written these:\n{wanted}"
    return [f"{_LESSON}: {len(passed)} tests pass.", *remarks, advice]


def _private(solved: Files, answers: list[str], handout: Files) -> Files:
    return {x: data for x, data in solved.items() if is_among_answers(answers, x) or _is_hidden(x, data, handout)}


def _unused_copies(handout: Files, private: Files, answers: list[str]) -> dict[str, str]:
    """Find the giveaways that the assignment can do without. `verify` asks the author about any other."""
    code = "\n".join(decode(data) for name, data in (handout | private).items() if name.endswith(".py"))
    imports = "\n".join(line for line in code.splitlines() if "import" in line)
    return {
        name: original
        for name, original in giveaways(handout, private).items()
        if not (name.endswith(".py") and re.search(rf"\b{re.escape(Path(name).stem)}\b", imports))
        if not (name in answers or name.endswith("__init__.py"))
    }


def _limits(cpu_seconds: float) -> dict[str, float]:
    return {"cpu_seconds": cpu_seconds, "wall_seconds": max(Limits().wall_seconds, 2 * cpu_seconds)}


def _files_of(folder: Path, target: Path) -> Files:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give a clone of the repository.")
    paths = {
        x: path for x, path in repository_paths(folder).items() if not path.resolve().is_relative_to(target.resolve())
    }
    # A course has no hidden files, and pytest reads its configuration under either name.
    paths = {x: folder / f".{x}" for x in ("pytest.ini", "pytest.toml") if (folder / f".{x}").is_file()} | paths
    if sum(path.stat().st_size for path in paths.values()) > _MAX_MB * 2**20:
        raise UserError(f"{folder} holds more than {_MAX_MB} MB. Move out the data that its tests do not need.")
    return {name: path.read_bytes() for name, path in paths.items()}


def _within(repository: Path, answer: Path, files: Files) -> str:
    """The path may be written from the repository, or from the working folder."""
    for path in (repository / answer, answer):
        with suppress(ValueError):
            name = path.resolve().relative_to(repository.resolve()).as_posix()
            if name != "." and any(is_among_answers([name], each) for each in files):
                return name
    raise UserError(
        f"--answers {answer} must be a file or folder within {repository}, such as its package. It cannot be the "
        "whole repository, a conftest.py or pytest's configuration."
    )


def _tests_within(repository: Path, tests: Path) -> str:
    for path in (repository / tests, tests):
        if path.exists() and path.resolve().is_relative_to(repository.resolve()):
            return path.resolve().relative_to(repository.resolve()).as_posix()
    raise UserError(f"--tests {tests} must be a file or folder within {repository}.")


def _with_stubs(files: Files, answers: list[str]) -> Files:
    """A package keeps its data files. A data file that is named as an answer is left out."""
    handout = {name: data for name, data in files.items() if name.endswith(".py") or name not in answers}
    for name in [each for each in handout if each.endswith(".py") and is_among_answers(answers, each)]:
        try:
            handout[name] = make_starter(decode(files[name])).encode()
        except (SyntaxError, UserError) as error:
            raise UserError(f"No starter can be made of {name}: {error} Or give your own, with --starter.") from error
    return handout


def _is_hidden(name: str, data: bytes, handout: Files) -> bool:
    return (is_test(name) or steers_tests(name)) and handout.get(name) != data


def _tests_to_name(files: Files) -> list[str]:
    has_usual = any(map(_USUAL_TESTS.search, files))
    return [] if has_usual else [name for name in files if name.rpartition("/")[2] in _UNUSUAL_TESTS]


def _on_reference(files: Files) -> Reports:
    with tempfile.TemporaryDirectory() as name:
        update_folder(Path(name), files, _RECORD)
        course = Course.load(Path(name))
        try:
            judge = Judge(Settings(course, "cpu"))
        except NoSandbox:  # All that runs here is the author's own code.
            judge = Judge(Settings(course, "cpu", trusted=True))
        with closing(judge):
            return judge.suite.tests.reference(course.lessons[0])


def _about_the_handout(
    solved: Files, handout: Files, private: Files, answers: list[str], has_starter: bool
) -> list[str]:
    if not has_starter:
        return [
            f"The starter in exercises/{_LESSON} has the answers' signatures and docstrings, and all the other files. "
            "Read it before you hand it out, or give your own with --starter."
        ]
    remarks, theirs = [], {name for name in private if is_among_answers(answers, name)}
    if hidden := [name for name in private if name.endswith(".py") and is_test(name) and name not in theirs]:
        remarks.append(f"The starter lacks these, or has another version, so they are hidden tests: {listed(hidden)}.")
    if others := [x for x, data in solved.items() if x.endswith(".py") and x not in private and handout.get(x) != data]:
        remarks.append(
            f"These differ from the starter's, but are not among --answers, so are not used: {listed(others)}."
        )
    return remarks
