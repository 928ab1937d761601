"""Finds a project's repository among a student's files, and takes from it what the student wrote."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from grader.course import Course, Lesson
from grader.course.files import Files
from grader.course.packing import SUBMISSION_MARKER
from grader.course.projects import answers_in, given_paths, is_answer, is_same, is_test, starter_files, steers_tests
from grader.course.text import decode
from grader.protocol.messages import NEVER_REPLACED
from grader.source.data_files import hidden_file_caveats
from grader.source.files import Allowance, File, Unreadable, as_sent, is_archive, listed
from grader.source.records import Handed

_LEFT_BY_TOOLS = re.compile(r"(^|/)(build/(lib|bdist|temp)[^/]*|dist|[^/]*\.egg-info|[^/]*\.starter)/")
_COPY_MARK = re.compile(r"( ?\(\d+\)|-\d+)(?=\.\w+$)")  # A browser or an LMS adds one to a second upload.
_MAX_PATH = 250
# Students edit these without changing what their code does.
_PAPERWORK = re.compile(
    r"(?i)docs?/.*|(.*/)?([^/]*\.(md|rst|tex|pdf|ipynb|lock)|requirements[^/]*|readme[^/]*|makefile)"
)


def project_sources(course: Course, lesson: Lesson, files: Mapping[str, bytes]) -> dict[str, str]:
    """Return a project's entries among a student's sources: an empty one for the lesson, and each Python file's text.

    They are for people to read. What runs is `Handed.files`.
    """
    sources, allowance = {lesson.module: ""}, Allowance(course.manifest.limits.file_kb)
    for name in sorted(name for name in files if name.endswith(".py")):
        with suppress(Unreadable):
            allowance.admit(PurePosixPath(name), text := decode(files[name]))
            sources[lesson.file + name.removesuffix(".py")] = text
    return sources


class ProjectReader:
    """Reads any number of students' files for one project."""

    def __init__(self, course: Course, lesson: Lesson) -> None:
        self._course, self.lesson = course, lesson
        self._starter, self._given = starter_files(course, lesson), given_paths(course, lesson)
        self._answers = self._starter.keys() | answers_in(course.reference(lesson), lesson).keys()
        self._others = {each.stem for each in course.lessons if each.is_project and each.id != lesson.id}
        self._other_files = {name for each in course.lessons for name in (each.file, course.answer_sheet(each).name)}
        self._max_mb = course.manifest.limits_for(lesson).data_mb
        self._starter_code = _code_in(self._starter)

    def read(self, files: list[File]) -> tuple[Handed | None, set[PurePosixPath]]:
        """Return what was handed in, or None if none of the answers is there, and which files are the project's."""
        files = [each for each in files if not _LEFT_BY_TOOLS.search(str(each.path)) and self._may_be_its(each)]
        handed = Handed(notes=list(_commits(files)))
        copies = self._copies(files)
        root, placed = next(iter(copies.items()), (None, {}))
        ours = {file.path for each in copies.values() for file in each.values()}
        graded = self._work_in(placed)
        differing = {each: work for each in copies if each != root and (work := self._work_in(copies[each])) != graded}
        if rivals := [each for each, work in differing.items() if work]:
            handed.flags.append(f"{root}/ was graded, but there are other versions in {listed(rivals)}.")
        elif outer := [each for each in differing if root and each in root.parents]:
            handed.flags.append(f"{root}/ was graded, because the answers in {outer[0]}/ are still the starter's.")
        strays = [each for each in files if each.path not in ours or self._is_out_of_place(each, root)]
        moved = self._by_name(strays, placed)
        handed.notes += [f"{file.path} was graded as {name}." for name, file in moved.items()]
        placed = {name: file for name, file in placed.items() if file not in moved.values()} | moved
        if self._answers.isdisjoint(placed):
            return None, ours
        placed |= self._beside(moved, strays) if root is None else {}
        sent = (as_sent(PurePosixPath(name), file) for name, file in placed.items())
        self._take({str(name): file for name, file in sent}, handed)
        ours |= {file.path for file in placed.values()}
        unused = [each.path for each in files if each.path not in ours and self._may_hold_work(each.path)]
        if unused and not handed.begun:
            handed.flags.append(f"The answer files are still the starter's, but the work may be in {listed(unused)}.")
        elif unused and not self._course.lessons[1:]:
            handed.caveats.append(f"Not used, because they lie outside the repository: {listed(unused)}.")
        return handed, ours

    def _may_be_its(self, file: File) -> bool:
        """Two projects may have the same layout, and then the names of their folders tell them apart."""
        folders = file.path.parts[:-1]
        return (
            self.lesson.stem in folders or self._others.isdisjoint(folders) or not self._others.isdisjoint(self._tops)
        )

    @property
    def _tops(self) -> set[str]:
        return {name.partition("/")[0] for name in (*self._answers, *self._given)}

    def _may_hold_work(self, path: PurePosixPath) -> bool:
        return (path.suffix in (".py", ".ipynb") or is_archive(path)) and path.name not in self._other_files

    def _copies(self, files: list[File]) -> dict[PurePosixPath, dict[str, File]]:
        """Find each folder that holds an answer at its proper path, with all its files. The likeliest comes first."""
        answers, known = defaultdict[PurePosixPath, dict[str, File]](dict), Counter[PurePosixPath]()
        for file in files:
            parts = file.path.parts
            for depth, name in ((depth, "/".join(parts[depth:])) for depth in range(len(parts))):
                if name in self._answers or name in self._given:
                    known[root := PurePosixPath(*parts[:depth])] += 1
                    if name in self._answers:
                        answers[root][name] = file
                    break
        order = sorted(answers, key=lambda root: (not self._work_in(answers[root]), -known[root], len(root.parts)))
        inside = {root: [each for each in files if each.path.is_relative_to(root)] for root in order[:10]}
        return {root: {str(x.path.relative_to(root)): x for x in found} for root, found in inside.items()}

    def _work_in(self, placed: Mapping[str, File]) -> Files:
        work = {}
        for name in self._answers & placed.keys():
            with suppress(Unreadable):
                if not self._is_starter(name, data := placed[name].read()):
                    work[name] = data
        return work

    def _is_starter(self, name: str, data: bytes) -> bool:
        return name in self._starter and is_same(self._starter[name], data)

    def _is_out_of_place(self, file: File, root: PurePosixPath | None) -> bool:
        name = str(file.path.relative_to(root)) if root is not None and file.path.is_relative_to(root) else None
        return name is not None and name not in self._answers and name not in self._given and not is_test(name)

    def _by_name(self, strays: list[File], placed: Mapping[str, File]) -> dict[str, File]:
        """Place the answers that were uploaded without their folders, where only one file can be meant."""
        found = defaultdict(list)
        for file in (each for each in strays if each.path.name not in self._other_files):
            parts = (*file.path.parts[:-1], _COPY_MARK.sub("", file.path.name))
            for depth in range(len(parts)):
                if fits := [x for x in self._answers if f"/{x}".endswith("/".join(("", *parts[depth:])))]:
                    found[fits[0] if len(fits) == 1 else ""].append(file)
                    break
        return {name: each[0] for name, each in found.items() if name and len(each) == 1 and name not in placed}

    def _beside(self, moved: Mapping[str, File], strays: list[File]) -> dict[str, File]:
        """Keep the student's other files beside those answers, if that can mean only one place."""
        moves = {(file.path.parent, PurePosixPath(name).parent) for name, file in moved.items()}
        if len(moves) != 1:
            return {}
        ((origin, target),) = moves
        others = (each for each in strays if each not in moved.values() and each.path.is_relative_to(origin))
        return {name: each for each in others if (name := str(target / each.path.relative_to(origin))) not in moved}

    def _take(self, placed: Mapping[str, File], handed: Handed) -> None:
        room, too_large, ignored = self._max_mb * 2**20, [], []
        for name in sorted(placed, key=lambda x: (x not in self._answers, not x.endswith(".py"), placed[x].size, x)):
            file = placed[name]
            try:
                if name in self._given or not self._is_wanted(name):
                    ignored.append(name)
                elif file.size > room + len(self._starter.get(name, b"")):
                    too_large.append(name)
                elif not self._is_starter(name, data := file.read()):
                    handed.files[name], room = data, room - len(data)
            except Unreadable as error:
                (handed.flags if name in self._answers else handed.caveats).append(str(error))
        handed.begun = any(is_answer(self.lesson, name) for name in handed.files)
        absent = sorted(self._answers - placed.keys())
        handed.notes += [f"Not handed in, so as in the starter: {listed(absent)}."] if absent else []
        if too_large:
            said = f"Left out, because a student's files may have {self._max_mb} MB in all: {listed(too_large)}."
            (handed.caveats if self._answers.isdisjoint(too_large) else handed.flags).append(said)
        self._account_for({name: placed[name] for name in ignored}, handed)
        if not handed.begun:
            if own := [name for name in handed.files if self._may_hold_work(PurePosixPath(name))]:
                handed.flags.append(f"The answer files are still the starter's, but the work may be in {listed(own)}.")
            handed.files = {}

    def _account_for(self, ignored: Mapping[str, File], handed: Handed) -> None:
        """Say which of the files that grading goes without may matter to the student's code."""
        code = _code_in(handed.files)
        imports = set(re.findall(r"\w+", "\n".join(line for line in code.splitlines() if "import " in line)))

        def is_named(name: str) -> bool:
            path = PurePosixPath(name)
            return path.stem in imports if path.suffix == ".py" else path.name in code

        def may_be_read(name: str) -> bool:
            return is_named(name) or not (is_test(name) or steers_tests(name) or _PAPERWORK.fullmatch(name))

        given = [x for x in ignored if x in self._given and (x.endswith(".py") or may_be_read(x))]
        edited = [name for name in given if self._is_edited(name, ignored[name])]
        if tests := [name for name in edited if is_test(name) and not may_be_read(name)]:
            handed.notes.append(f"Grading uses the course's own tests, and not the edited {listed(tests)}.")
        if others := [name for name in edited if may_be_read(name)]:
            handed.caveats.append(f"Grading uses the course's own {listed(others)}, and not the student's edits.")
        own = [x for x in ignored if x not in self._given and (is_test(x) or steers_tests(x)) and is_named(x)]
        if own:
            why = "a student's file is left out if it is named like a test, or like pytest's configuration"
            handed.caveats.append(f"The code may need {listed(own)}, but {why}.")
        handed.caveats += hidden_file_caveats(code, self._starter_code)
        if taken := [x for x in handed.files if x not in self._answers and _top_module(x) in imports & NEVER_REPLACED]:
            handed.caveats.append(
                f"The code may import {listed(taken)}, but Python or the grader has a module by that name."
            )

    def _is_edited(self, name: str, file: File) -> bool:
        try:
            return not is_same(self._given[name].read_bytes(), file.read())
        except Unreadable:  # Of a very large file, only the size is kept.
            return file.size != self._given[name].stat().st_size

    def _is_wanted(self, name: str) -> bool:
        if len(name.encode(errors="replace")) > _MAX_PATH or name == SUBMISSION_MARKER:
            return False
        is_own_test = is_test(name) and name.endswith(".py")
        return is_answer(self.lesson, name) or not (is_own_test or steers_tests(name) or name in self._other_files)


def _top_module(name: str) -> str:
    return name.removeprefix("src/").partition("/")[0].removesuffix(".py") if name.endswith(".py") else ""


def _code_in(files: Files) -> str:
    return "\n".join(data.decode(errors="replace") for name, data in files.items() if name.endswith(".py"))


def _commits(files: list[File]) -> Iterator[str]:
    """Say which commit `attnlab submit` took the files from. It is the student's word, and says nothing of time."""
    for file in [each for each in files if each.path.name == SUBMISSION_MARKER and each.size < 2**20][:1]:
        with suppress(Unreadable, ValueError, TypeError, KeyError, RecursionError):
            about = json.loads(file.read())
            if re.fullmatch(r"[0-9a-f]{40,64}", about["commit"]):
                yield f"It is from the commit {about['commit']}{', with later changes' * bool(about['is_edited'])}."
