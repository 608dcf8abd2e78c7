"""Hold a stream of episodes within a budget, by dropping whole prompt groups."""

import hashlib
import sys
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from winnow.records import Episode

MAX_EPISODES = 120_000
MAX_BYTES = 600 << 20
_KEPT_EACH_TIME = 0.8
_FEWEST_TASKS = 200  # with fewer, attempts are dropped within each task
_EPISODE_BYTES, _MESSAGE_BYTES = 2000, 700  # what Python takes beside the text


class _Held(NamedTuple):
    task_draw: float
    own_draw: float
    size: int
    episode: Episode


class Sample:
    """A bounded sample of episodes. A task's hash decides, so it is kept in every generation."""

    def __init__(self, max_episodes: int = MAX_EPISODES, max_bytes: int = MAX_BYTES) -> None:
        self._limits = max_episodes, max_bytes
        self._held: list[_Held] = []
        self._bytes = 0
        self._task_cut = self._own_cut = 1.0
        self.seen, self.successes = Counter[int](), Counter[int]()  # by step, unsampled
        self.unknown_outcomes = Counter[int]()

    @property
    def episodes(self) -> list[Episode]:
        return [held.episode for held in self._held]

    def add(self, episode: Episode) -> None:
        self.seen[episode.generation] += 1
        self.successes[episode.generation] += episode.success
        self.unknown_outcomes[episode.generation] += not episode.judged
        own = f"{episode.generation} {self.seen[episode.generation]}"
        draws = _draw(episode.task_id), _draw(own)
        if draws[0] < self._task_cut and draws[1] < self._own_cut:
            self._held.append(_Held(*draws, _size(episode), episode))
            self._bytes += self._held[-1].size
            while len(self._held) > self._limits[0] or self._bytes > self._limits[1]:
                self.thin()

    def thin(self) -> None:
        if len({held.task_draw for held in self._held}) > _FEWEST_TASKS:
            self._task_cut *= _KEPT_EACH_TIME
        else:
            self._own_cut *= _KEPT_EACH_TIME
        self._held = [
            held
            for held in self._held
            if held.task_draw < self._task_cut and held.own_draw < self._own_cut
        ]
        self._bytes = sum(held.size for held in self._held)

    def thin_while(self, too_much: Callable[[list[Episode]], bool]) -> None:
        while len(self._held) > 1 and too_much(self.episodes):
            self.thin()

    def note(self) -> str | None:
        if len(self._held) == self.seen.total():
            return None
        how = "whole prompt groups, the same in every generation"
        if self._own_cut < 1:
            how = "attempts within each prompt group, as the groups are few"
        return (
            f"The logs are large or varied, so {len(self._held):,} of {self.seen.total():,} "
            f"episodes were analysed, sampled as {how}. The counts of episodes and successes are "
            "of all."
        )


class Samples:
    """The samples of a log's training and evaluation runs, with counts of what is amiss."""

    def __init__(self) -> None:
        self.training, self.evaluation = Sample(), Sample()
        self.broken = self.unjudged = 0

    def add(self, episode: Episode) -> None:
        self.broken += not episode.counts
        self.unjudged += not episode.judged
        if episode.counts:
            (self.evaluation if episode.split == "evaluation" else self.training).add(episode)


def _draw(key: str) -> float:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest()) / 2**48


def _size(episode: Episode) -> int:
    texts = [episode.summary, *(a.input for a in episode.actions)]
    texts += [text for m in episode.messages for text in (m.content, str(m.model_extra))]
    tokens = sum(len(t.tokens.prompt) + 2 * len(t.tokens.reply) for t in episode.turns if t.tokens)
    overhead = _EPISODE_BYTES + _MESSAGE_BYTES * len(episode.messages) + 36 * tokens
    return overhead + sum(map(sys.getsizeof, texts))
