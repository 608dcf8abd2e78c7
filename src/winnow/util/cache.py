"""An on-disk cache of what was costly to compute from a text. Losing it costs only time."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("WINNOW_CACHE") or shared / "winnow")


class Cache:
    """A SQLite table of one model's results. Texts are hashed, since they are a user's logs."""

    def __init__(self, file: Path, model: str) -> None:
        self._file, self._model = file, model

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT value FROM cached WHERE key = ?"
        try:
            with self._open() as store:
                rows = {text: store.execute(query, [self._key(text)]).fetchone() for text in texts}
        except (OSError, sqlite3.Error):
            return {}  # `put` comes next, and says why
        return {text: row[0] for text, row in rows.items() if row}

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = ((self._key(text), value) for text, value in values.items())
        try:
            with self._open() as store:
                store.executemany("INSERT OR REPLACE INTO cached VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            cure = "Delete it, or set WINNOW_CACHE to another folder"
            log.warning("%s cannot be used as a cache: %s. %s.", self._file, error, cure)

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._model}\n{text}".encode()).digest()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._file, timeout=30)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS cached (key PRIMARY KEY, value)")
            yield store
