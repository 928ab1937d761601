"""Gets Python source out of a file, whatever it is called: a script, a notebook, or a notebook's export."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath

from grader.course import Course
from grader.course.text import decode
from grader.source.course_cells import without_labs, without_regions
from grader.source.files import Allowance, File, Unreadable
from grader.source.ipython import Spend, Translated, cell_as_python, script_as_python
from grader.source.names import defined_by
from grader.source.notebooks import Cell, OtterHints, looks_like_notebook, read_cells
from grader.source.orders import Run, as_main
from grader.source.parsing import CELL_MARKER, is_main_block, parse
from grader.source.self_checks import passes_shown

# What mail, web pages and word processors put in place of spaces, quotes and minus signs.
_LOOKALIKES = str.maketrans(
    dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")
    | dict.fromkeys([0xAD, *range(0x200B, 0x2010), 0x2060, 0xFEFF], "")
    | {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0x2013: "-", 0x2212: "-"}
)


@dataclass(eq=False)
class Document:
    file: File
    path: PurePosixPath  # for what a notebook writes, a path below the notebook's
    source: str  # a notebook's is in page order
    is_notebook: bool = False
    notes: list[str] = field(default_factory=list)
    runs: list[Run] = field(
        default_factory=list
    )  # a notebook's cells, in the order in which they ran, unless that is the page's
    last_written: str | None = None  # of a file that several cells write, if their order makes a difference
    as_typed: str | None = None  # if characters that only look like Python's were replaced
    # Names that are defined only in text that does not run, and where that is: a Markdown cell, say.
    inert: dict[str, str] = field(default_factory=dict)
    passed: dict[str, set[str]] = field(default_factory=dict)  # by lesson, in a self-check's saved output
    ids: dict[int, tuple[str, str]] = field(default_factory=dict)  # by cell number: nbgrader's id, and the text
    cell_texts: list[str] = field(default_factory=list)  # of all a notebook's cells, as they were typed
    otter_hints: dict[int, OtterHints] = field(default_factory=dict)  # by cell number
    other_languages: dict[int, str] = field(default_factory=dict)  # by cell number: its command, such as %%bash

    def set_aside(self, text: str, where: str) -> None:
        for name in re.findall(r"(?:def|class) (\w++)", text):
            self.inert.setdefault(name, where)


def read_documents(file: File, course: Course, allowance: Allowance) -> list[Document]:
    """One document, and one more for each file that %%writefile cells write. None for text that is not code."""
    text = decode(file.read())
    meant_as_code = any(suffix.casefold() in (".py", ".ipynb") for suffix in file.path.suffixes)
    if not (meant_as_code or '"cell_type"' in text or re.search(r"(?m)^[ \t>]*+(def|class) \w++ ?[(:]", text)):
        return []
    if not text.strip():
        raise Unreadable(f"{file.path} is empty.")
    if all(re.search(rf'(?m)(^|^ *+"){mark}{{7}} ', text) for mark in "<>"):  # nbdime's are inside the cells.
        raise Unreadable(f"{file.path} has merge-conflict markers in it.")
    if "\0" in text:
        raise Unreadable(f"{file.path} is not a text file.")
    if re.match(r"(?i)\s*+(\{\\rtf|<!doctype|<html|<\?xml|%PDF|version https://git-lfs|https?://\S++\s*+$)", text):
        raise Unreadable(f"{file.path} is not Python, but a formatted document or a link.")
    read = _from_notebook if looks_like_notebook(text) else _from_script
    try:
        documents = read(file, text, course, allowance)
    except RecursionError:
        raise Unreadable(f"{file.path} has notebook commands nested too deeply, so it was not read.") from None
    for document in documents:
        if (repaired := _without_lookalikes(document.source)) != document.source:
            document.as_typed, document.source = without_labs(document.source, course.lesson_folder), repaired
        document.source = without_labs(document.source, course.lesson_folder)
    return documents


def _without_lookalikes(source: str) -> str:
    """Only in statements that Python cannot read, and can read afterwards."""
    if source.isascii() or source.translate(_LOOKALIKES) == source:
        return source
    lines = source.split("\n")
    for fault in parse(source).faults:
        span = slice(fault.span.start, fault.span.stop)
        lines[span] = [line.translate(_LOOKALIKES) for line in lines[span]]
    repaired = "\n".join(lines)
    return repaired if len(parse(repaired).faults) < len(parse(source).faults) else source


def _from_script(file: File, text: str, course: Course, allowance: Allowance) -> list[Document]:
    text = without_regions(text)
    allowance.admit(file.path, text)
    script = script_as_python(text, partial(allowance.spend, file.path))
    document = Document(file, file.path, script.source, notes=_commands_note(file.path, script.commands))
    if file.path.suffix.casefold() == ".ipynb":
        document.notes.append(f"{file.path} is plain Python, not a notebook.")
    # Colab's .py download turns a whole %% cell into comments.
    line, position = 1, 0
    for block in re.finditer(r"(?m)^# %%[a-z].*+\n(?:#.*+\n?)++", script.source):
        line, position = line + script.source.count("\n", position, block.start()), block.start()
        where = f"line {line}, which an export turned into comments (please hand in the notebook itself)"
        document.set_aside(block[0], where)
    return [document]


def _from_notebook(file: File, text: str, course: Course, allowance: Allowance) -> list[Document]:
    path, cells = file.path, read_cells(file.path, text)
    texts = {cell.number: without_regions(cell.text) for cell in cells if cell.is_python}
    allowance.admit(path, "".join(texts.values()))
    spend: Spend = partial(allowance.spend, path)
    main = Document(file, path, "", is_notebook=True)
    main.ids = {cell.number: (cell.grade_id, cell.text) for cell in cells if cell.grade_id}
    main.cell_texts = [cell.text for cell in cells]
    main.otter_hints = {cell.number: cell.otter_hints for cell in cells if cell.otter_hints}
    if path.suffix.casefold() != ".ipynb":
        main.notes.append(f"{path} is a notebook, whatever its name.")
    code: list[tuple[Cell, Translated]] = []
    writes: dict[str, list[tuple[Cell, Translated]]] = defaultdict(list)
    for cell in cells:
        if "def " in cell.output and '"traceback"' not in cell.output:
            main.set_aside(cell.output, f"the saved output of cell {cell.number}")
        if not cell.is_python:
            main.set_aside(cell.text, f"cell {cell.number}, which is not a Python code cell")
            continue
        for lesson_id, function in passes_shown(cell.output, course):
            main.passed.setdefault(lesson_id, set()).add(function)
        python = cell_as_python(texts[cell.number].replace(CELL_MARKER, "# ---- Cell "), spend)
        if python.magic is None and _defines_in_main_block(python.source):
            python = replace(python, source=as_main(python.source))
        if python.magic is None or python.magic.runs_python:
            code.append((cell, python))
        elif name := python.magic.writes:
            writes[PurePosixPath(name).name].append((cell, python))
        else:
            main.other_languages[cell.number] = f"%%{python.magic.name}"
            main.set_aside(cell.text, f"cell {cell.number}, which %%{python.magic.name} keeps from running as Python")
    main.source = "".join(f"{CELL_MARKER}{cell.number}\n{python.source}\n" for cell, python in code)
    main.notes += _commands_note(path, sum(python.commands for _, python in code))
    positions = {cell.number: position for position, (cell, _) in enumerate(code)}
    if not _ran_from_the_top(code):
        main.runs = [Run(positions[cell.number], cell.failed_at) for cell, python in _as_run(code) if not python.magic]
    return [main, *(_written(file, name, cells) for name, cells in writes.items())]


def _defines_in_main_block(source: str) -> bool:
    """Then the block is more than a demonstration, which could be left out."""
    blocks = filter(is_main_block, parse(source).statements) if "__main__" in source else ()
    return any(defined_by(each) for block in blocks for each in getattr(block, "body", ()))


def _ran_from_the_top(cells: list[tuple[Cell, Translated]]) -> bool:
    """In a fresh kernel, each cell once and to its end, just as an imported file runs."""
    return all(
        cell.count == count and not (python.magic or '"traceback"' in cell.output or "__main__" in cell.text)
        for count, (cell, python) in enumerate((each for each in cells if each[0].text.strip()), 1)
    )


def _as_run(cells: list[tuple[Cell, Translated]]) -> list[tuple[Cell, Translated]]:
    """With no counts at all, the outputs were cleared, and the page is all that there is to go by."""
    return sorted((each for each in cells if each[0].count), key=lambda each: each[0].count or 0) or cells


def _written(notebook: File, name: str, cells: list[tuple[Cell, Translated]]) -> Document:
    def content(writes: Iterable[tuple[Cell, Translated]]) -> str:
        bodies: list[str] = []
        for _, each in writes:
            if not (each.magic and {"-a", "--append"} & set(each.magic.arguments)):
                bodies.clear()
            bodies.append(each.source)
        return "\n".join(bodies)

    note = f"Cell {cells[-1][0].number} of {notebook.path} writes {name}; its body was taken as that file."
    on_page, as_run = content(cells), content(_as_run(cells))
    return Document(
        notebook, notebook.path / name, on_page, notes=[note], last_written=as_run if as_run != on_page else None
    )


def _commands_note(path: PurePosixPath, count: int) -> list[str]:
    return [f"Notebook commands (% or !) in {path} were skipped: {count}."] if count else []
