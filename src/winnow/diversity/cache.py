"""Embeddings on disk, so that no text is embedded twice. Losing them costs only time."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from winnow.diversity.strategies import Array

log = logging.getLogger(__name__)
_FILE = "embeddings-1.sqlite"  # the number is the version of its format


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("WINNOW_CACHE") or shared / "winnow")


class VectorCache:
    """Texts are stored as hashes, since they come from a user's logs."""

    def __init__(self, folder: Path, model: str) -> None:
        self._file, self._model = folder / _FILE, model

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        query = "SELECT vector FROM vectors WHERE key = ?"
        try:
            with self._open() as store:
                rows = {text: store.execute(query, [self._key(text)]).fetchone() for text in texts}
        except (OSError, sqlite3.Error):
            return {}  # `put` comes next, and says why
        return {text: np.frombuffer(row[0], "<f4") for text, row in rows.items() if row}

    def put(self, vectors: Mapping[str, Array]) -> None:
        rows = ((self._key(text), v.astype("<f4").tobytes()) for text, v in vectors.items())
        try:
            with self._open() as store:
                store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            cure = "Delete it, or set WINNOW_CACHE to another folder"
            log.warning("%s cannot be used as a cache: %s. %s.", self._file, error, cure)

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._model}\n{text}".encode()).digest()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._file, timeout=30)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
            yield store
