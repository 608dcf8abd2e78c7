"""Choose the episodes of a study's searchable view, within a bound on the page's size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel, PrivateAttr

from winnow.diagnosis.report.section import message_text, without_middle
from winnow.records import Episode
from winnow.records.failures import Failures, failure_kind
from winnow.util.seeds import digest
from winnow.util.text import clean

ROOM = 8_000_000  # characters, for all episodes
_ROW = 200  # characters that an episode takes besides its texts
_LONGEST, _SHORTEST = 12_000, 200  # characters, of a conversation and of one message in it
_ATTEMPTS = 4  # at each task, before any task gets more
_REASONS = 3  # the commonest, each of which is sure of an example


class Place(NamedTuple):
    seed: int
    lineage: str
    generation: int


class Judged(NamedTuple):
    episode: Episode
    outcome: str
    basin: str | None


class Row(BaseModel):
    """An episode. A number stands for one of `EpisodeList.texts`, since most texts recur."""

    id: str
    task: int
    task_type: int
    outcome: str
    kind: int  # of failure
    reason: int
    basin: int
    messages: list[tuple[int, int]]  # a role and a text


class Batch(BaseModel):
    """One generation's attempts on unseen or on live worlds. Lineages may share it."""

    places: list[Place]
    worlds: str
    episodes: int  # with those that are left out
    solved: dict[int, tuple[int, int]]  # for each task in `rows`: successes, and all attempts
    rows: list[Row]


class EpisodeList(BaseModel):
    texts: list[str] = [""]
    batches: list[Batch] = []
    _numbers: dict[str, int] = PrivateAttr(default_factory=lambda: {"": 0})
    _used: int = 0  # characters

    @property
    def held(self) -> int:
        return sum(len(batch.rows) for batch in self.batches)

    @property
    def total(self) -> int:
        return sum(batch.episodes for batch in self.batches)

    def add(self, places: list[Place], worlds: str, found: Sequence[Judged], to_come: int) -> None:
        """Add a batch, or a sample of it. It shares the room that is left with those `to_come`."""
        limit = self._used + (ROOM - self._used) // (to_come + 1)
        rows: dict[int, Row] = {}
        for position in _by_priority([it.episode for it in found]):
            if rows and self._used >= limit:
                break
            rows[position] = self._row(found[position])
        counted = [it.episode for it in found if it.episode.counts]
        attempts = Counter(episode.task_id for episode in counted)
        successes = Counter(episode.task_id for episode in counted if episode.success)
        tasks = {row.task: found[position].episode.task_id for position, row in rows.items()}
        batch = Batch(
            places=places,
            worlds=worlds,
            episodes=len(found),
            solved={number: (successes[task], attempts[task]) for number, task in tasks.items()},
            rows=[rows[position] for position in sorted(rows)],
        )
        self.batches.append(batch)

    def _row(self, found: Judged) -> Row:
        episode = found.episode
        said = [(message.role, message_text(message)) for message in episode.messages]
        said += [("output", action.output) for action in episode.actions[-1:] if action.output]
        chars = max(_SHORTEST, _LONGEST // max(1, len(said)))
        self._used += _ROW + 12 * len(said)
        return Row(
            id=episode.id,
            task=self._number(episode.task_id),
            task_type=self._number(episode.task_type),
            outcome=found.outcome,
            kind=self._number(failure_kind(episode)),
            reason=self._number(without_middle(episode.reason or "", chars)),
            basin=self._number(found.basin),
            messages=[
                (self._number(role), self._number(without_middle(text, chars)))
                for role, text in said
            ],
        )

    def _number(self, text: str | None) -> int:
        if (text := clean(text or "")) not in self._numbers:
            self._numbers[text] = len(self.texts)
            self.texts.append(text)
            self._used += len(text)
        return self._numbers[text]


def _by_priority(episodes: Sequence[Episode]) -> Iterator[int]:
    """Order the episodes' positions so that a sample has the same tasks in every generation."""
    seen, ranks = Counter[str](), []
    for position, episode in enumerate(episodes):
        ranks.append((seen[episode.task_id] // _ATTEMPTS, digest(episode.task_id), position))
        seen[episode.task_id] += 1
    order = [position for *_, position in sorted(ranks)]
    examples = (
        next(position for position in order if failure_kind(episodes[position]) == reason)
        for reason, _ in Failures.of(episodes).commonest()[:_REASONS]
    )
    return iter(dict.fromkeys([*order[:1], *examples, *order]))
