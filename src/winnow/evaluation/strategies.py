"""How many ways a model has to each answer. Each measure is of one question's attempts."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from pydantic import BaseModel

from winnow.evaluation.estimators import pass_at_k
from winnow.records import Episode, Record

UNSEEN = "unseen"  # the held-out tasks of the study's own world, as a benchmark


class Tally(BaseModel):
    """Correct attempts by strategy, under each definition, and by the reading that they took."""

    task: str
    attempts: int
    successes: int
    strategies: dict[str, dict[str, int]]
    readings: tuple[int, int] = (0, 0)


class Tallied(BaseModel):
    definitions: list[str]
    ambiguous: bool = False
    questions: list[Tally]
    left_out: dict[str, str]  # why some of the benchmark's questions could not be asked, by id


class Tallies(Record):
    benchmarks: dict[str, Tallied]


def tally(group: Sequence[Episode], strategies: Callable[[Episode], Mapping[str, str]]) -> Tally:
    solved = [episode for episode in group if episode.success]
    named = list(map(strategies, solved))
    readings = Counter(episode.metrics.get("reading") for episode in solved)
    return Tally(
        task=group[0].task_id,
        attempts=len(group),
        successes=len(solved),
        strategies={d: dict(Counter(own[d] for own in named)) for d in next(iter(named), ())},
        readings=(readings[1], readings[2]),
    )


def unique_at_k(attempts: int, counts: Collection[int], k: int) -> float | None:
    """The expected number of distinct correct strategies among k attempts, without bias."""
    return None if attempts < k else sum(pass_at_k(attempts, n, k) or 0.0 for n in counts)


def effective_diversity(attempts: int, counts: Collection[int]) -> float | None:
    """The chance that two attempts are both correct, and differ in strategy."""
    pairs = math.comb(sum(counts), 2) - sum(math.comb(count, 2) for count in counts)
    return pairs / math.comb(attempts, 2) if attempts > 1 else None


def strategy_retention(first: Collection[str], now: Collection[str]) -> float | None:
    """The share of the first generation's strategies that are still found, where it had two."""
    return len({*first} & {*now}) / len(first) if len(first) > 1 else None


def both_at_k(attempts: int, readings: tuple[int, int], k: int) -> float | None:
    """The chance that k attempts hold both readings of an ambiguous question."""
    either = pass_at_k(attempts, sum(readings), k)
    return None if either is None else max(0.0, (unique_at_k(attempts, readings, k) or 0) - either)
