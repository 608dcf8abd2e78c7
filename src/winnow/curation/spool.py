"""The logged text of successes waits on disk, while a rule chooses among light rows."""

import json
from collections.abc import Iterator
from typing import IO, Any

from winnow.importers.cells import clean
from winnow.importers.verbatim import Verbatim
from winnow.records import Message, TrainingRow


class Spooled(TrainingRow):
    offset: int


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._shown: dict[int, list[Message]] = {}

    def add(self, episode: Verbatim, with_messages: bool) -> Iterator[TrainingRow]:
        """A row for each conversation that holds a reply."""
        for chat in episode.chats:
            if any(message["role"] == "assistant" for message in chat):
                offset = self._file.tell()
                self._file.write(json_line({"messages": chat, **episode.kept}).encode())
                row = Spooled(
                    messages=episode.messages if with_messages else [],
                    source=episode.id,
                    generation=episode.generation,
                    group=episode.group_id,
                    task_type=episode.task_type,
                    reward=episode.reward,
                    offset=offset,
                )
                self._shown[offset] = row.messages
                yield row

    def written(self, row: TrainingRow) -> dict[str, Any]:
        """The row as it was logged, unless a user's rule made it or gave it other messages."""
        logged: dict[str, Any] = {"messages": [], "source": row.source}
        if isinstance(row, Spooled):
            self._file.seek(row.offset)
            logged = json.loads(self._file.readline())
        if not isinstance(row, Spooled) or row.messages is not self._shown[row.offset]:
            logged["messages"] = row.model_dump(include={"messages"})["messages"]
        why = {"generation": row.generation, "origin": row.source, "reason": row.reason}
        return logged | why | ({"weight": row.weight} if row.weight != 1 else {})


def json_line(row: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return clean(json.dumps(row, ensure_ascii=False, default=plain)) + "\n"
