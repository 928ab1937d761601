"""Finds the files that a student's imports mean, though an LMS may have renamed them or flattened their folders."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from grader.protocol.messages import PACKAGE
from grader.source.documents import Document
from grader.source.imports import MAX_DEPTH, is_installed, module_name, names_imported


class Helpers:
    def __init__(self, documents: list[Document]) -> None:
        self._documents = documents

    def seen_from(self, start: Document) -> dict[str, list[Document]]:
        """By module name, the files that may be meant. The first is the likeliest."""

        def rank(name: str, each: Document) -> tuple[bool, ...]:
            same_copy = _copy_mark(each.path) == _copy_mark(start.path)
            return (
                each.path.parent != start.path.parent,
                each.is_notebook,
                not same_copy,
                not is_called(each.path, name),
            )

        found = {name: [each for each in files if each is not start] for name, files in self._by_name.items()}
        return {name: sorted(files, key=lambda each: rank(name, each)) for name, files in found.items() if files}

    @cached_property
    def _by_name(self) -> dict[str, list[Document]]:
        found: dict[str, list[Document]] = defaultdict(list)
        by_word: dict[str, list[Document]] = defaultdict(list)
        for document in self._documents:
            for name in _proper_names(document.path):
                found[name].append(document)
            for word in words_of(document.path):
                by_word[word].append(document)
        for name in sorted({name for each in self._documents for name in names_imported(each.source)}):
            parts = name.lstrip(".").removeprefix(f"{PACKAGE}.").split(".")[:MAX_DEPTH]
            for depth, part in enumerate(parts, 1):
                if (alike := by_word.get(part.casefold())) and not is_installed(parts[0]):
                    module = ".".join(parts[:depth])
                    if depth == 1 or module not in found:
                        found[module] = [*dict.fromkeys([*found[module], *alike])]
                    break
        return found


def is_called(path: PurePosixPath, module: str) -> bool:
    return module in _proper_names(path)


def words_of(path: PurePosixPath) -> set[str]:
    """One of which is its proper name: "Copy of utils (2).py.txt" has utils, and "my_utils.py" has not."""
    return set(re.findall(r"[^\W\d]\w*", path.name.casefold().partition(".")[0]))


def _proper_names(path: PurePosixPath) -> Iterator[str]:
    parts = module_name(path).split(".")[-MAX_DEPTH:] if path.suffix == ".py" else []
    return (".".join(parts[first:]) for first in range(len(parts)) if parts[first].isidentifier())


def _copy_mark(path: PurePosixPath) -> str:
    """Files that were handed in together again tend to share one: -1, or (2)."""
    return re.sub(r"^\w+", "", path.name.partition(".")[0])
