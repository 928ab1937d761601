"""A student's work when it is in the running notebook's cells, which are no file on disk."""

import ast
import inspect
import linecache
import re
import sys
from types import CodeType, FunctionType

from grader.course import Course
from grader.course.starters import answer_names
from grader.course.text import read_text
from grader.notebook.history import replay_of
from grader.source.imports import is_installed
from grader.source.parsing import parse_statements
from grader.source.work import Work

_OUR_NAMES = {"check", "hint", "require"}
_LIVE_NAMES = 'globals().update({k: v for k, v in vars(__import__("__main__")).items() if not k.startswith("__")})'


def work_in_cells(course: Course) -> Work:
    """Everything as it is now. Where a definition's own text is known, a diagnosis can also point to a line of it."""
    live = dict(vars(sys.modules["__main__"]))
    texts = [text for name, value in live.items() if (text := _text_of(name, value))]
    sources = {}
    for lesson in course.lessons:
        if lesson.shared_points and (checks := course.public_checks(lesson)).is_file():
            names = {*answer_names(course, lesson), *re.findall(r"\w+", read_text(checks))} - _OUR_NAMES
            sources[lesson.module] = replay_of(names, live.get("_ih", []))
            continue
        # These imports do nothing. They are there for the self-check to warn of.
        imports = [f"import {name}" for name in _libraries_behind(answer_names(course, lesson), live, course)]
        sources[lesson.module] = "\n\n".join([*imports, _LIVE_NAMES, *texts])
    return Work(course, sources)


def _libraries_behind(names: list[str], live: dict[str, object], course: Course) -> list[str]:
    """The libraries, and the helpers of the course's labs, that these functions and classes use."""
    pending: list[object] = [live[name] for name in names if name in live]
    seen, modules = set(names), set()
    for value in pending:
        if isinstance(value, CodeType):
            pending += [each for each in value.co_consts if isinstance(each, CodeType)]
            pending += [live[name] for name in set(value.co_names) - seen if name in live]
            seen |= set(value.co_names)
        elif inspect.ismodule(value):
            modules.add(value.__name__.partition(".")[0])
        elif callable(value) and (home := getattr(value, "__module__", None)) != "__main__":
            modules.add(str(home).partition(".")[0])
        elif callable(value):
            functions = [*vars(value).values()] if inspect.isclass(value) else [value, inspect.unwrap(value)]
            pending += [each.__code__ for each in functions if isinstance(each, FunctionType)]
    loaded = modules & sys.modules.keys()
    return sorted(name for name in loaded if is_installed(name) or (course.lesson_folder / f"{name}.py").is_file())


def _text_of(name: str, value: object) -> str | None:
    """From the very cell that made it. There is none under %%time, an `if` or a decorator."""
    members = list(vars(value).values()) if inspect.isclass(value) else [value]
    functions = [each for each in members if isinstance(each, FunctionType) and each.__module__ == "__main__"]
    if len({each.__code__.co_filename for each in functions}) != 1:
        return None
    code = functions[0].__code__
    cell = "".join(linecache.getlines(code.co_filename))
    for node in parse_statements(cell):
        made_it = node.lineno <= code.co_firstlineno <= (node.end_lineno or 0)
        if (
            made_it
            and isinstance(node, ast.FunctionDef | ast.ClassDef)
            and node.name == name
            and not node.decorator_list
        ):
            return ast.get_source_segment(cell, node)
    return None
