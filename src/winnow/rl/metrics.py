"""Measures of how many strategies a model has, each taken over one question's attempts."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from winnow.records import Episode
from winnow.records.evaluation import QuestionCounts
from winnow.util.stats import pass_at_k


def tally(
    group: Sequence[Episode], strategies: Callable[[Episode], Mapping[str, str]]
) -> QuestionCounts:
    solved = [episode for episode in group if episode.success]
    named = list(map(strategies, solved))
    readings = Counter(episode.metrics.get("reading") for episode in solved)
    return QuestionCounts(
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
