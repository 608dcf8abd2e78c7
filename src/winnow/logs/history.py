"""Collect a log's successes into a `History`, while their text waits in a temporary file."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.logs.downsample import Samples
from winnow.logs.read.verbatim import Verbatim
from winnow.logs.retention_rule import LoadedRule
from winnow.records import Episode, Message, TrainingRow
from winnow.retention import Export, History
from winnow.retention.text import Screened, screen
from winnow.util.notes import Notes
from winnow.util.text import clean


class Spooled(Screened):
    offset: int


class Spool:
    """A file of successes as they were logged, which each light row finds by its offset."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._shown: dict[int, list[Message]] = {}

    def add(self, episode: Verbatim, with_messages: bool) -> Iterator[TrainingRow]:
        """Store each conversation that holds a reply, and yield a light row for it."""
        for chat in episode.chats:
            if chat:
                offset = self._file.tell()
                self._file.write(json_line({"messages": chat, **episode.kept}).encode())
                row = Spooled(
                    messages=[*map(Message.model_validate, chat)] if with_messages else [],
                    source=episode.id,
                    generation=episode.generation,
                    group=episode.group_id,
                    task_type=episode.task_type,
                    reward=episode.reward,
                    offset=offset,
                    **screen(chat),
                )
                self._shown[offset] = row.messages
                yield row

    def whole_row(self, row: TrainingRow) -> dict[str, Any]:
        """Return the row as logged, unless a user's rule made it or gave it other messages."""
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


def read_history(
    episodes: Iterable[Episode],
    rule: LoadedRule,
    spool: Spool,
    notes: Notes,
    seed: int,
    embedder: str,
) -> History:
    """Go through the episodes once, and keep only what the rule needs of them."""
    kept: dict[int, list[TrainingRow]] = defaultdict(list)
    attempts, successes, left_out = Counter[int](), Counter[int](), Counter[str]()
    posed: dict[int, set[str]] = defaultdict(set)
    tried: dict[int, Counter[str]] = defaultdict(Counter)
    summaries: dict[str, str] = {}
    samples = Samples()
    for episode in episodes:
        assert isinstance(episode, Verbatim)
        if rule.guard:
            samples.add(episode.model_copy(update={"chats": [], "kept": {}}))
        if episode.split == "evaluation" or not episode.counts or not episode.judged:
            kind = "have no outcome" if episode.split != "evaluation" else "are evaluation runs"
            left_out[kind] += 1
            continue
        attempts[episode.generation] += 1
        successes[episode.generation] += episode.success
        posed[episode.generation].update(filter(None, [episode.task_type]))
        rows = list(spool.add(episode, rule.is_own)) if episode.success else []
        left_out["succeeded, but hold no reply"] += episode.success and not rows
        kept[episode.generation] += rows
        if rule.needs_basins:
            summary = clean(summarise(episode))
            tried[episode.generation][summary] += 1
            summaries |= {row.source: summary for row in rows}
        if rows and not any(
            m["role"] in ("user", "system") for chat in episode.chats for m in chat
        ):
            notes.warn("Some rows hold a reply and no prompt. Name one with --prompt-column.")

    reasons = [f"{count:,} episodes {kind}" for kind, count in (+left_out).items()]
    if reasons:
        notes.say(f"Left out: {', and '.join(reasons)}.")
    if not attempts and not reasons:
        raise WinnowError(" ".join(["No episode was found.", *list(notes.warnings)[:3]]))
    if not any(kept.values()):
        raise WinnowError(
            f"There is no success to train on. {attempts.total():,} episodes failed"
            f"{''.join(f', and {reason}' for reason in reasons)}. Check --success, and pass "
            "--split-column none if they are not evaluation runs."
        )
    exports = [Export(n, successes[n] / attempts[n], kept[n]) for n in sorted(attempts)]
    history = History(max(attempts) + 1, exports, seed, niches=posed[max(attempts)])
    if not rule.needs_basins:
        return history
    # This takes seconds to import, which a plain rule need not wait for.
    from winnow.logs.basins import with_basins

    return with_basins(history, tried, summaries, samples if rule.guard else None, embedder)
