"""Finished episodes on disk, so that a job which fails does not play them again.

A line holds a whole batch, so a job that is killed keeps all of one or none.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from winnow.records import Episode, Record
from winnow.worlds import Outcome

Finished = tuple[Episode, Outcome]


class _Entry(Record):
    finished: list[Finished]
    seconds: float  # that the job had spent so far


class Journal:
    """One job's finished episodes and time spent, including those in the files of its `shards`."""

    def __init__(self, file: Path, shards: Sequence[Path] = ()) -> None:
        self.file = file
        self._entries: dict[tuple[str, str | None], Finished] = {}
        self._finished_at: dict[str, float] = {}
        self._shard_seconds = sum(map(self._read, shards))
        self._earlier_seconds, self._started = self._read(file), time.monotonic()

    def __len__(self) -> int:
        """Count the episodes that shards, or earlier tries of the job, finished."""
        return len(self._entries)

    @property
    def seconds(self) -> float:
        return self._shard_seconds + self._earlier_seconds + time.monotonic() - self._started

    def seconds_until(self, episodes: Iterable[Episode]) -> float:
        """The time spent when the last of some episodes finished. For a new one, that is now."""
        now = self.seconds
        return max((self._finished_at.get(episode.id, now) for episode in episodes), default=now)

    def find(self, name: str, state_id: str) -> Finished | None:
        return self._entries.get((name, state_id))

    def add(self, finished: Iterable[Finished]) -> None:
        """Append a batch. An infrastructure error is left out, and so gets another try."""
        counted = [(episode, outcome) for episode, outcome in finished if episode.counts]
        entry = _Entry(finished=counted, seconds=self.seconds - self._shard_seconds)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a", encoding="utf-8") as file:
            file.write(f"\n{entry.model_dump_json()}")

    def _read(self, file: Path) -> float:
        seconds = 0.0
        with suppress(FileNotFoundError), file.open("rb") as lines:
            for line in lines:
                with suppress(ValidationError):  # the job died while it wrote this one
                    entry = _Entry.model_validate_json(line)
                    self._entries |= {(e.id, e.state_id): (e, o) for e, o in entry.finished}
                    seconds = entry.seconds
                    self._finished_at |= {episode.id: seconds for episode, _ in entry.finished}
        return seconds
