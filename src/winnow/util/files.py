"""Writing files whole, and hashing them."""

import hashlib
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_DOCUMENTS = ("readme", "license", "licence", "notice", "notes", "changelog", "citation")
_DOCUMENT_SUFFIXES = (".md", ".rst", ".pdf", ".html", ".png", ".jpg", ".svg")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft for a file or folder, which takes the place of `path` only if all went well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")  # two may write at once
    try:
        yield draft
        if draft.is_dir():
            _remove(path)
        draft.replace(path)
    finally:
        _remove(draft)


def remove_drafts(path: Path) -> None:
    """Delete what a killed process left of its drafts for a file or folder."""
    for draft in path.parent.glob(f".draft-*{path.name}"):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def content_hash(path: Path, ignore: Callable[[Path], bool] | None = None) -> str:
    """The SHA-256 of a file, or of the names and hashes of a folder's visible files."""
    if path.is_dir():
        children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        counted = (child for child in children if not (ignore and ignore(child)))
        hashes = {
            it.name: content_hash(it, ignore) if it.is_dir() else known_hash(it) for it in counted
        }
        listing = "".join(f"{value} {name}\n" for name, value in hashes.items())
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_documentation(path: Path) -> bool:
    """Whether a file of a model's folder is for people, and so changes no result."""
    name = path.name.lower()
    return name.startswith(_DOCUMENTS) or name.endswith(_DOCUMENT_SUFFIXES)


def known_hash(path: Path) -> str:
    """As `content_hash`, but a file that has not changed is read once in a process."""
    return content_hash(path) if path.is_dir() else _hash_as_of(path.absolute(), stamp(path))


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns


@cache
def _hash_as_of(path: Path, _: tuple[int, int]) -> str:
    return content_hash(path)
