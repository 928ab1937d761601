"""Fetches the pretrained models that lessons name, once and outside the sandbox, for every interpreter to read."""

import logging
import re
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path

import platformdirs

from grader.course import Lesson
from grader.errors import GraderFault, UserError

_FILES = ["*.json", "*.jinja", "*.model", "*.safetensors", "*.txt"]  # None of these can hold a pickle.
_log = logging.getLogger(__name__)


class ModelStore:
    """Its folder is laid out as the Hugging Face cache is, so the usual libraries find the models there offline."""

    def __init__(self, folder: Path | None, private: Iterable[Path]) -> None:
        """The folder must hold none of the `private` paths, since students' code can read all of it."""
        folder = folder or platformdirs.user_cache_path("attnlab") / "models"
        if any(each.resolve().is_relative_to(folder.resolve()) for each in private):
            raise UserError(f"Students' code can read all of --models, and {folder} holds the gradebook or a course.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot make {folder}: {error.strerror}. Choose another folder with --models.") from error
        self.folder, self._lock = folder.resolve(), threading.Lock()
        self._fetches: dict[str, Future[None]] = {}

    def needed_by(self, code: str, lesson: Lesson) -> dict[str, Future[None]]:
        """Start to fetch those of a lesson's models whose names the code quotes, outside its comments."""
        named = [name for name in lesson.models if re.search(rf"""(?m)^[^#\n]*["']{re.escape(name)}["']""", code)]
        with self._lock:
            for name in named:
                known = self._fetches.get(name)
                if known is None or (known.done() and known.exception()):
                    self._fetches[name] = Future()
                    threading.Thread(target=self._fetch, args=[name, self._fetches[name]], daemon=True).start()
            return {name: self._fetches[name] for name in named}

    def _fetch(self, name: str, fetched: Future[None]) -> None:
        try:
            from huggingface_hub import snapshot_download

            snapshot_download(name, cache_dir=self.folder, allow_patterns=_FILES, ignore_patterns="*/*")
        except Exception as error:  # The client's versions raise different kinds for a network that fails.
            _log.error("Cannot fetch the model %s into %s: %r", name, self.folder, error)
            advice = "That is no fault of yours. Try again later, and tell your instructor if it goes on."
            fetched.set_exception(GraderFault(f"The server could not fetch {name}. {advice}"))
        else:
            fetched.set_result(None)
