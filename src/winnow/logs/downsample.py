"""Hold a stream of episodes within a budget, by dropping whole prompt groups."""

import hashlib
import math
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean, stdev
from typing import NamedTuple

from winnow.diagnosis.verdict.run import Measured
from winnow.diagnosis.verdict.thresholds import ONCE
from winnow.errors import WinnowError
from winnow.logs.read.metrics import Series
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
    """A task's hash decides whether it is kept, so a kept task is whole in every generation."""

    def __init__(self, max_episodes: int = MAX_EPISODES, max_bytes: int = MAX_BYTES) -> None:
        self._limits = max_episodes, max_bytes
        self._held: list[_Held] = []
        self._bytes = 0
        self._task_cut = self._own_cut = 1.0
        self.seen, self.won = Counter[int](), Counter[int]()  # by step, before sampling

    @property
    def episodes(self) -> list[Episode]:
        return [held.episode for held in self._held]

    def add(self, episode: Episode) -> None:
        self.seen[episode.generation] += 1
        self.won[episode.generation] += episode.success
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


def _draw(key: str) -> float:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest()) / 2**48


def _size(episode: Episode) -> int:
    texts = [episode.summary, *(a.input for a in episode.actions)]
    texts += [text for m in episode.messages for text in (m.content, str(m.model_extra))]
    tokens = sum(len(t.tokens.prompt) + 2 * len(t.tokens.reply) for t in episode.turns if t.tokens)
    overhead = _EPISODE_BYTES + _MESSAGE_BYTES * len(episode.messages) + 36 * tokens
    return overhead + sum(map(sys.getsizeof, texts))


# MERGED: Many small steps become fewer generations, each named after its last step.

MAX_GENERATIONS = 100
_MANY_STEPS, _TOO_MANY_STEPS = 16, 30
_SMALL, _WANTED = 100, 300  # successes
_FEWEST_POOLS, _MOST_POOLS = 6, 24
_LEAST_NOISE = 0.01  # in a step's rate of success


def pools(successes: Mapping[int, int], size: int | None) -> list[list[int]]:
    """The steps of each generation, from the successes at each step."""
    steps = sorted(successes)
    size = size or _pool_size(len(steps), fmean(successes.values()))
    groups = [steps[start : start + size] for start in range(0, len(steps), size)]
    if len(groups) > 1 and len(groups[-1]) <= size / 2:
        groups[-2:] = [groups[-2] + groups[-1]]
    if len(groups) > MAX_GENERATIONS:
        least = math.ceil(len(steps) / MAX_GENERATIONS)
        raise WinnowError(
            f"--pool {size} leaves {len(groups)} generations, and {MAX_GENERATIONS} are the most. "
            f"Pass --pool {least} or more."
        )
    return groups


def with_last_drop_apart(groups: list[list[int]], rates: Mapping[int, float]) -> list[list[int]]:
    """Part the last generation where success drops within it, or its earlier steps would hide that.

    The drop is held against how much success moved from step to step before.
    """
    before = [rates[step] for group in groups[:-1] for step in group]
    if len(groups[-1]) < 2 or len(before) < _MANY_STEPS / 2:
        return groups
    noise = max(_LEAST_NOISE, stdev(b - a for a, b in pairwise(before)) / math.sqrt(2))
    last = groups[-1]

    def sureness(cut: int) -> float:
        head, tail = [*groups[-2], *last[:cut]], last[cut:]
        drop = fmean(rates[step] for step in head) - fmean(rates[step] for step in tail)
        return drop / noise / math.sqrt(1 / len(head) + 1 / len(tail))

    cut = max(range(1, len(last)), key=sureness)
    return [*groups[:-1], last[:cut], last[cut:]] if sureness(cut) >= ONCE else groups


def _pool_size(steps: int, successes: float) -> int:
    if steps <= _MANY_STEPS or (steps <= _TOO_MANY_STEPS and successes >= _SMALL):
        return 1
    wanted = min(math.ceil(_WANTED / max(successes, 1)), steps // _FEWEST_POOLS)
    return max(wanted, math.ceil(steps / _MOST_POOLS))


class Timeline:
    """Where a step of an evaluation or a signal falls among the generations."""

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        self._first, self._ends = groups[0][0], [group[-1] for group in groups]

    def place(self, step: int, earliest: int) -> int | None:
        """What was measured before the first step stays apart, as a baseline."""
        if step < self._first:
            return earliest
        index = bisect_left(self._ends, step)
        return self._ends[index] if index < len(self._ends) else None

    def pooled(self, series: Series) -> list[Measured]:
        earliest = min(series, default=0)
        held = defaultdict(list)
        for step in sorted(series):
            if (generation := self.place(step, earliest)) is not None:
                held[generation].append(series[step])
        return [_mean(generation, points) for generation, points in held.items()]


def _mean(generation: int, points: Sequence[tuple[float, float | None]]) -> Measured:
    values, errors = [value for value, _ in points], [e for _, e in points if e is not None]
    if len(errors) == len(values):
        return Measured(generation, fmean(values), fmean(errors))
    spread = stdev(values) / math.sqrt(len(values)) if len(values) >= 5 else None
    return Measured(generation, fmean(values), spread)
