"""Finished episodes on disk, so that a job which fails does not play them again."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from winnow.records import Episode, Record
from winnow.worlds import Outcome

Finished = tuple[Episode, Outcome]


class _Entry(Record):
    episode: Episode
    outcome: Outcome
    seconds: float  # that the job had spent so far


class Journal:
    def __init__(self, file: Path) -> None:
        self._file, self._started = file, time.monotonic()
        self._entries: dict[tuple[str, str | None], Finished] = {}
        self._earlier_seconds = 0.0
        with suppress(FileNotFoundError), file.open("rb") as lines:
            for line in lines:
                with suppress(ValidationError):  # the job died while it wrote this one
                    entry = _Entry.model_validate_json(line)
                    key = (entry.episode.id, entry.episode.state_id)
                    self._entries[key] = (entry.episode, entry.outcome)
                    self._earlier_seconds = entry.seconds

    def __len__(self) -> int:
        """The episodes that earlier tries of the job finished."""
        return len(self._entries)

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._started

    def find(self, name: str, state_id: str) -> Finished | None:
        return self._entries.get((name, state_id))

    def add(self, finished: Iterable[Finished]) -> None:
        """An infrastructure error is left out, and so gets another try."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a", encoding="utf-8") as file:
            for episode, outcome in finished:
                if episode.counts:
                    entry = _Entry(episode=episode, outcome=outcome, seconds=self.seconds)
                    file.write(f"\n{entry.model_dump_json()}")
