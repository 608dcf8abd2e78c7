"""The logged text of successes waits on disk, while a rule chooses among light rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.clustering import SCATTERED, Basins
from winnow.diagnosis.diversity.embedding import cached_embedder
from winnow.diagnosis.diversity.projection import Projection
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.logs.read.verbatim import Verbatim
from winnow.logs.retention_rule import Named
from winnow.records import Episode, Message, TrainingRow
from winnow.records.archive import Elite
from winnow.records.diagnosis import Diagnosis, VerdictSummary
from winnow.retention import Export, History
from winnow.retention.archive import best_of_each_cell
from winnow.retention.success import successes_in
from winnow.util.notes import Notes
from winnow.util.text import clean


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


# MERGED: What a rule may know of the strategies in some logs: their basins, elites and verdicts.


def with_strategies(
    history: History, tried: Mapping[int, Counter[str]], summaries: Mapping[str, str], embedder: str
) -> History:
    """`tried` counts each generation's summaries, and `summaries` has each success's."""
    steps = cached_embedder(embedder).embed(summary for uses in tried.values() for summary in uses)
    first = list(tried[min(tried)].elements())
    space = Space(steps, first)
    basins = Basins(space, DiversitySettings().basin_distance)
    for number in sorted(tried):
        basins.add(tried[number])
    names = basins.names
    of = {name: names[basins.of[s]] for name, s in summaries.items() if basins.of[s] != SCATTERED}

    distinct = sorted(set(summaries.values()))
    plane = np.pad(Projection.fit(space.place(first))(space.place(distinct)), [(0, 0), (0, 2)])
    places = dict(zip(distinct, plane[:, :2].tolist(), strict=True))
    candidates = [
        Elite.of([*success.rows], summary, of[success.source], *places[summary])
        for export in history.exports
        for success in successes_in(export.rows)
        for summary in [summaries[success.source]]
        if success.source in of
    ]
    return replace(history, basins=of, archive=best_of_each_cell(candidates))


def with_verdicts(history: History, found: Diagnosis) -> History:
    """Only the last has its reasons."""
    verdicts = [
        VerdictSummary(
            generation=generation.generation,
            verdict=generation.verdict,
            reasons=found.reasons if generation is found.generations[-1] else [],
            collapsing=generation.collapsing,
            lost=[],
            basins={},
        )
        for generation in found.generations
    ]
    return replace(history, verdicts=verdicts)


# MERGED: A `History` from logs.


class Logs:
    """It reads the episodes once, and keeps only what the rule needs of them."""

    def __init__(self, episodes: Iterable[Episode], rule: Named, spool: Spool, notes: Notes):
        self._rows: dict[int, list[TrainingRow]] = defaultdict(list)
        self._attempts, self._successes = Counter[int](), Counter[int]()
        self._posed: dict[int, set[str]] = defaultdict(set)
        self.tried: dict[int, Counter[str]] = defaultdict(Counter)
        self.summaries: dict[str, str] = {}
        left_out = Counter[str]()
        for episode in episodes:
            assert isinstance(episode, Verbatim)
            if episode.split == "evaluation" or not episode.counts or not episode.judged:
                kind = "have no outcome" if episode.split != "evaluation" else "are evaluation runs"
                left_out[kind] += 1
                continue
            self._attempts[episode.generation] += 1
            self._successes[episode.generation] += episode.success
            self._posed[episode.generation].update(filter(None, [episode.task_type]))
            rows = list(spool.add(episode, rule.is_own)) if episode.success else []
            left_out["succeeded, but hold no reply"] += episode.success and not rows
            self._rows[episode.generation] += rows
            if rule.needs_basins:
                summary = clean(summarise(episode))
                self.tried[episode.generation][summary] += 1
                self.summaries |= {row.source: summary for row in rows}
            if rows and not any(m["role"] in ("user", "system") for m in episode.chats[0]):
                notes.warn("Some rows hold a reply and no prompt. Name one with --prompt-column.")
        reasons = [f"{count:,} episodes {kind}" for kind, count in (+left_out).items()]
        if reasons:
            notes.say(f"Left out: {', and '.join(reasons)}.")
        if not self._attempts and not reasons:
            raise WinnowError(" ".join(["No episode was found.", *list(notes.warnings)[:3]]))
        if not any(self._rows.values()):
            raise WinnowError(
                f"There is no success to train on. {self._attempts.total():,} episodes failed"
                f"{''.join(f', and {reason}' for reason in reasons)}. Check --success, and pass "
                "--split-column none if they are not evaluation runs."
            )

    @property
    def has_failures(self) -> bool:
        return self._attempts != self._successes

    def history(self, seed: int) -> History:
        exports = [
            Export(number, self._successes[number] / attempts, self._rows[number])
            for number, attempts in sorted(self._attempts.items())
        ]
        last = exports[-1].generation
        return History(last + 1, exports, seed, niches=self._posed[last])
