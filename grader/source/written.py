"""Finds a student's answers to a lesson's written questions, in their Markdown file or their notebook."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import dropwhile, groupby, takewhile
from pathlib import PurePosixPath

from grader.course import Course, Lesson
from grader.course.lessons import without_dead_links
from grader.course.manifest import WrittenQuestion
from grader.course.source_notebooks import CODE_STUB, TEXT_STUB, SourceCell, is_from_otter, source_cells
from grader.course.starters import answer_sheet_of
from grader.course.text import decode, read_text
from grader.source.files import File, OverLimit, Unreadable, unpacked
from grader.source.handed_out import is_named_for
from grader.source.notebooks import read_cells
from grader.source.otter_answers import answers_by_question

_Cells = list[tuple[str, str]]  # each one's grade_id, if it has any, and its text
# As it was handed out, whatever its words and points were then.
_QUOTED_QUESTION = re.compile(r"\A\s*(?:>.*\n)*?>.*\([\d.]+ points?\)")
_UNREAD = {".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".tex", ".jpg", ".jpeg", ".png", ".heic"}
_BETWEEN = "\n\n---\n\n"
_AMONG_OTHERS = "This question's heading or cell was not found, so its answer may be among the others:"
_NOT_AS_TEXT = "No answer was found as text."
_NUMBERING = r"(?:(?:q|question|answer|part)[ \t]*+)?(?:\(?(?:\d{1,3}+|[a-z](?=[.)]))[.):]?)?[ \t:–—-]*+"  # noqa: RUF001
_MAX_NAMED = 5
_HEADING_ENDS = r"(?::[*` \t]*|[?*`. \t#]*$| (?=\())"
_MAX_COPIES = 10
_CODE_LINE = re.compile(r"(?m)^[ \t]*[^#\s]")  # An answer may be typed into a code cell, as comments.
_OUR_LINE = re.compile(r"\*\*Next: \[|Answer the written questions in|# Your code from |The labs below also use")


def written_answers(files: list[File], lesson: Lesson, course: Course) -> dict[str, str]:
    """By question id. One that was left as it was handed out is not among them; one answered twice has both texts.

    Where none is found but the student may have written one, a marker gets what there is, and not a blank.
    """
    search = _Search(files, lesson, course)
    answers = {name: search.found[name] or search.perhaps(name) for name in search.found}
    return {name: _BETWEEN.join(texts) for name, texts in answers.items() if texts}


def is_in_its_place(answer: str | None) -> bool:
    """Say whether one of `written_answers` is an answer, and not only a note on where one may be."""
    return bool(answer and _AMONG_OTHERS not in answer and _NOT_AS_TEXT not in answer)


class _Search:
    """All that one student's files say about one lesson's questions."""

    def __init__(self, files: list[File], lesson: Lesson, course: Course) -> None:
        self._lesson, self._course = lesson, course
        self.found: dict[str, dict[str, None]] = {each.id: {} for each in lesson.asked}  # each text once, in order
        self._placed: set[str] = set()  # the questions whose heading or cell is there, even with no answer
        self._loose: list[str] = []
        self._unread: list[str] = []
        for file in _documents(files, lesson, course) if self.found else ():
            self._take(file)

    def _take(self, file: File) -> None:
        lesson, (cells, stretches) = self._lesson, _read(file)
        if lesson.is_notebook:
            given = source_cells(self._course, lesson)
            if cells and is_from_otter(given):
                answers = list(answers_by_question([text for _, text in cells], given))
            else:
                answers = [*_in_own_cells(cells, given), *_under_headings(stretches, lesson)]
        else:
            own = _without_lesson(stretches, lesson, self._course) if cells else stretches
            answers = list(_under_headings(_joined(stretches, own, lesson), lesson))
            if is_named_for(file.path, lesson) and own and not (cells and answers):
                self._loose += _before_headings(own[-1], lesson)
        for name, text in answers:
            self._placed.add(name)
            if text and name in self.found:
                self.found[name][text] = None
        if file.path.suffix.casefold() in _UNREAD:
            self._unread.append(f"{file.path} ({file.size:,} bytes)")

    def perhaps(self, name: str) -> list[str]:
        """Return whatever may hold the answer to a question that has none in its place."""
        texts = list(self._loose)
        if name not in self._placed and (others := [text for each in self.found.values() for text in each]):
            texts += [_AMONG_OTHERS, *others]
        if self._unread:
            texts.append(f"{_NOT_AS_TEXT} It may be in {', '.join(self._unread[:_MAX_NAMED])}.")
        return texts


def unanswered(course: Course, lessons: Sequence[Lesson]) -> Iterator[str]:
    """Warnings for a student who works in the course's own folder."""
    for lesson in (each for each in lessons if each.asked):
        place = course.exercise(lesson) if lesson.is_notebook else course.answer_sheet(lesson)
        files = (
            [File(PurePosixPath(place.name), place.stat().st_size, partial(io.FileIO, place))]
            if place.is_file()
            else []
        )
        given = written_answers(files, lesson, course)
        if left := [each.id for each in lesson.asked if each.id not in given]:
            yield f"{lesson.id} asks {', '.join(left)}, and exercises/{place.name} has no answer to that yet."


def _documents(files: list[File], lesson: Lesson, course: Course) -> Iterator[File]:
    """Those that are named for this lesson, or for none."""
    with suppress(OverLimit):  # Reading the code flags that.
        for file in unpacked(files)[0]:
            named = [each for each in course.lessons if is_named_for(file.path, each)]
            meant = max(named, key=lambda each: len(each.stem), default=lesson)
            if meant == lesson and not _is_the_courses(file.path):
                yield file


def _is_the_courses(path: PurePosixPath) -> bool:
    return path.suffix == ".md" and path.parent.name in ("lessons", "docs")


def _read(file: File) -> tuple[_Cells, list[str]]:
    """Its cells; and its stretches of text, which in a notebook run on until a cell of code."""
    with suppress(Unreadable):
        if file.path.suffix.casefold() in (".md", ".markdown", ".txt"):
            return [], [] if {".py", ".ipynb"} & set(file.path.suffixes) else [decode(file.read())]
        if file.path.suffix.casefold() == ".ipynb":
            cells = read_cells(file.path, decode(file.read()))
            runs = groupby(cells, lambda cell: cell.is_python and _CODE_LINE.search(cell.text) is not None)
            stretches = ["\n\n".join(cell.text for cell in run) for is_code, run in runs if not is_code]
            return [(cell.grade_id, cell.text) for cell in cells], stretches
    return [], []


def _headings(text: str, lesson: Lesson) -> list[tuple[re.Match[str], WrittenQuestion]]:
    """Such as `## why-scale`, `## 2. why-scale`, `**Why scale:**` or `## why-scale: It grows.`"""
    found: dict[int, tuple[re.Match[str], WrittenQuestion]] = {}
    for question in sorted(lesson.asked, key=lambda each: len(each.id)):
        words = "[-_ ]".join(map(re.escape, re.split(r"[-_]", question.id)))
        pattern = rf"(?im)^ {{0,3}}(?:#{{1,6}}[ \t]*[*`]*|\*\*)(?:{_NUMBERING})??{words}[*`]*+{_HEADING_ENDS}"
        found |= {each.start(): (each, question) for each in re.finditer(pattern, text)}
    return [found[start] for start in sorted(found)]


def _under_headings(stretches: list[str], lesson: Lesson) -> Iterator[tuple[str, str]]:
    """An answer ends at the next question. It may have headings of its own."""
    ours = _lines_of_sheet(lesson)
    for text in stretches:
        headings = _headings(text, lesson)
        ends = [*(each.start() for each, _ in headings[1:]), len(text)]
        for (heading, question), end in zip(headings, ends, strict=False):
            yield question.id, _without_ours(text[heading.end() : end], ours)


def _joined(stretches: list[str], own: list[str], lesson: Lesson) -> list[str]:
    """Let an answer go on after a cell of code. `own` is each stretch without the lesson's prose."""
    parts = [whole if _headings(whole, lesson) else theirs for whole, theirs in zip(stretches, own, strict=True)]
    return ["\n\n".join(parts)]


def _lines_of_sheet(lesson: Lesson) -> set[str]:
    return {line.strip() for line in answer_sheet_of(lesson).splitlines()} - {"", ">"}


def _without_ours(text: str, ours: set[str]) -> str:
    lines = _QUOTED_QUESTION.sub("", text).splitlines()
    return "\n".join(line for line in lines if line.strip() not in ours).strip()


def _without_lesson(stretches: list[str], lesson: Lesson, course: Course) -> list[str]:
    """Take the lesson's own prose out of its notebook."""
    page = read_text(path) if (path := course.lesson_text(lesson)).is_file() else ""
    lines = {line.strip() for line in (page + without_dead_links(course, page)).splitlines()}
    ours = lines - {""}
    return [
        "\n".join(line for line in text.splitlines() if line.strip() not in ours and not _OUR_LINE.match(line))
        for text in stretches
    ]


def _before_headings(text: str, lesson: Lesson) -> list[str]:
    """In the answer sheet, or at the end of the notebook, where a question's heading has been typed over."""
    before = text[: min((each.start() for each, _ in _headings(text, lesson)), default=len(text))]
    own = _without_ours(re.sub(r"(?m)\A\s*# .*: written answers$", "", before), _lines_of_sheet(lesson))
    return [own] if own else []


def _in_own_cells(cells: _Cells, given: Sequence[SourceCell]) -> Iterator[tuple[str, str]]:
    by_id = {cell.id: cell for cell in given if cell.id}
    untouched = {"", CODE_STUB, TEXT_STUB, *(cell.released.strip() for cell in given)}

    def new_in(stretch: _Cells) -> list[str]:
        up_to_points = takewhile(lambda cell: cell[0] not in by_id or not by_id[cell[0]].points, stretch)
        return [text.strip() for _, text in up_to_points if text.strip() not in untouched]

    def is_added(cell: tuple[str, str]) -> bool:
        return cell[0] not in by_id and cell[1].strip() not in untouched - {""}

    def is_written(cell: tuple[str, str]) -> bool:
        return cell[0] in by_id and by_id[cell[0]].role == "written"

    copies = Counter[str]()
    for position, (name, text) in enumerate(cells):
        copies[name] += 1
        # Each copy of a task or a test cell has the rest of the notebook searched for its answer.
        if name in by_id and (copies[name] <= _MAX_COPIES or by_id[name].role not in ("task", "test")):
            # A task has no cell for its answer, and nor has a test cell that must be marked by hand.
            match by_id[name].role:
                case "task":
                    texts = new_in(cells[position + 1 :])
                case "test":
                    earlier = dropwhile(lambda cell: cell[0] in by_id and by_id[cell[0]].points, cells[position::-1])
                    texts = new_in(list(earlier))[::-1]
                case "written":  # They may have added cells for it, before or after its own.
                    before = list(takewhile(is_added, (cells[at] for at in range(position - 1, -1, -1))))[::-1]
                    is_shared = position > len(before) and is_written(cells[position - len(before) - 1])
                    after = takewhile(is_added, (cells[at] for at in range(position + 1, len(cells))))
                    texts = new_in([*([] if is_shared else before), ("", text), *after])
                case _:
                    texts = new_in([("", text)])
            yield by_id[name].question_id, "\n\n".join(texts)
