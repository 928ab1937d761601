"""Makes a repository's code importable from the working folder, as `python -m pytest` would."""

import pkgutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from grader.protocol.messages import NEVER_REPLACED


def import_from(roots: Sequence[str], modules: Iterable[str] = ()) -> None:
    """Put these folders first on the path. An installed package of the same name is forgotten, if it was imported.

    `modules` are any more that belong to the repository, but do not lie in those folders.
    """
    folders = [str(Path(root).absolute()) for root in roots]
    sys.path[:0] = folders
    sys.dont_write_bytecode = True
    names = [*(module.name for module in pkgutil.iter_modules(folders)), *modules]
    own = {name.partition(".")[0] for name in names} - NEVER_REPLACED
    for name in [name for name in sys.modules if name.partition(".")[0] in own]:
        del sys.modules[name]
