"""Stores files' contents, each once, under a hash of the contents."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from grader.gradebook import models
from grader.gradebook.database import batches
from grader.gradebook.packing import compress


def content_digest(data: bytes) -> str:
    return blake2b(data, digest_size=20).hexdigest()


def store(contents: Mapping[str, bytes]) -> None:
    """Store those that are new. A whole class hands in the same data files, and compressing is slow."""
    stored = models.Blob.objects.values_list("digest", flat=True)
    known = {name for batch in batches(list(contents), 500) for name in stored.filter(digest__in=batch)}
    blobs = [models.Blob(name, compress(data)) for name, data in contents.items() if name not in known]
    models.Blob.objects.bulk_create(blobs, ignore_conflicts=True)


def load(digests: Iterable[str]) -> dict[str, bytes]:
    """Return the contents by digest, still compressed."""
    rows = models.Blob.objects.values_list("digest", "data")
    return {
        name: bytes(data) for batch in batches(list(set(digests)), 500) for name, data in rows.filter(digest__in=batch)
    }
