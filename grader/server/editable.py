"""The names and texts that the editor can hold."""

import re
from collections.abc import Mapping

MAX_DRAFT_KB = 1024
LAB = "lab:"  # before the name of a lab's edited code, which is no file
_IN_PROJECT = r"\w[\w.-]*(/[\w][\w. +-]*)+"  # its folder, and a path there
DRAFT_NAME = re.compile(rf"(?a)(?=.{{1,200}}$)([A-Za-z_]\w*\.py|[^/\\\0]+\.(md|ipynb)|{LAB}[\w.:-]+|{_IN_PROJECT})")


def editable(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return those of a project's files that the editor can hold, as text."""
    small = {
        name: data for name, data in files.items() if len(data) <= MAX_DRAFT_KB * 512 and DRAFT_NAME.fullmatch(name)
    }
    texts = {name: data.decode(errors="replace") for name, data in small.items()}
    return {name: text for name, text in texts.items() if "\0" not in text and "\ufffd" not in text}
