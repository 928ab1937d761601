"""Files that a browser saves, or sends."""

import io
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from django.http import FileResponse, HttpRequest

from grader.errors import Overtaken, UserError
from grader.server.site import Visit

_UPLOADS = ".uploads"
_KEPT_SECONDS = 86_400


def as_download(name: str, data: bytes) -> FileResponse:
    return FileResponse(io.BytesIO(data), as_attachment=True, filename=name, content_type="application/octet-stream")


def as_zip(name: str, files: Mapping[str, str | bytes]) -> FileResponse:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return as_download(name, data.getvalue())


class KeptUpload:
    """A file that staff have sent, kept on disk for a day, so that it can be previewed or a refused form sent again."""

    def __init__(self, here: Visit, token: str) -> None:
        self.token, self._folder = token, here.site.folder / _UPLOADS / here.book.id / token
        if not (token.isalnum() and (paths := list(self._folder.glob("*")))):
            raise Overtaken("That file has been applied already, or was sent over a day ago. Choose it again.")
        self.path = paths[0]

    @classmethod
    def of(cls, request: HttpRequest, here: Visit, field: str) -> "KeptUpload":
        """Keep the file that a form has just sent."""
        if not (uploads := request.FILES.getlist(field)):
            raise UserError("No file was chosen.")
        root, token = here.site.folder / _UPLOADS, secrets.token_hex(12)
        for old in root.glob("*/*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(old)
        root.mkdir(mode=0o700, exist_ok=True)
        (folder := root / here.book.id / token).mkdir(parents=True)
        with (folder / str(uploads[0].name)[-60:]).open("wb") as file:
            file.writelines(uploads[0].chunks())
        return cls(here, token)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """An error about the file shows only its own name, and not where it is kept."""
        try:
            yield self.path
        except UserError as error:
            raise type(error)(self.without_folder(str(error))) from error

    def without_folder(self, text: str) -> str:
        return text.replace(f"{self._folder}/", "")

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
