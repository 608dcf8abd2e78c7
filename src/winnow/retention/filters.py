"""Thin a rule's successes: by score, by a cap on each basin's share, or to a budget of rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import pstdev

from winnow.retention.success import Success, count_for, in_order, size

_SLACK = 1e-9  # for rounding, where a share is compared with a count


def best_per_prompt(
    successes: Sequence[Success], count: int, temperature: float, seed: int
) -> list[Success]:
    groups = defaultdict(list)
    for success in successes:
        groups[success.generation, success.rows[0].group or success.source].append(success)
    ranked = (_ranked(group, temperature, "prompt", seed) for group in groups.values())
    kept = in_order(successes, (success for group in ranked for success in group[:count]))
    how = "among {} drawn at its prompt" if temperature else "among the best {} at its prompt"
    return [success.because(how.format(count)) for success in kept]


def top_share(
    successes: Sequence[Success], share: float, temperature: float, seed: int
) -> list[Success]:
    best = _ranked(successes, temperature, "share", seed)[: count_for(share, len(successes))]
    how = "among the {:g}% that were drawn" if temperature else "in the top {:g}% by score"
    return [success.because(how.format(100 * share)) for success in in_order(successes, best)]


def _ranked(successes: Sequence[Success], temperature: float, *seed: object) -> list[Success]:
    """Sort best first. Ties go to the later generation, and then by a draw with no seed.

    With a temperature, it is the order of draws without replacement, each with a chance in
    proportion to exp(z / temperature), where z is the score in standard deviations.
    """
    if not temperature or not successes:
        return sorted(successes, key=lambda s: (-s.score, -s.generation, s.uniform("tie")))
    unit = (pstdev(success.score for success in successes) or 1.0) * temperature
    best = max(success.score for success in successes)
    return sorted(successes, key=lambda s: (best - s.score) / unit - s.gumbel(*seed))


class Limits:
    """Thins successes at random, to a cap or a budget. One with no basin counts as its own."""

    def __init__(self, basins: Mapping[str, str], seed: int) -> None:
        self._basins, self._seed = basins, seed

    def cap(self, successes: Sequence[Success], share: float) -> list[Success]:
        """Keep the most rows of which no basin holds over `share`, or else the most even shares."""
        shuffled, kept = self._shuffled(successes), list(successes)
        while kept:
            held = self._rows_by_basin(kept)
            bound = max(share, 1 / len(held))
            if max(held.values()) <= bound * held.total() + _SLACK:
                break
            fewer = self._fill(shuffled, _most_rows_per_basin(held, bound), math.inf, one_each=True)
            if size(fewer) >= size(kept):
                break
            kept = fewer
        return in_order(successes, kept)

    def budget(self, successes: Sequence[Success], rows: int, cap: float | None) -> list[Success]:
        """Keep at most `rows` rows. A cap that held before still holds, if the budget allows."""
        if size(successes) <= rows:
            return list(successes)
        shuffled = self._shuffled(successes)
        if cap is None:
            return in_order(successes, self._fill(shuffled, math.inf, rows))
        held = self._rows_by_basin(successes)
        share = max(cap, max(held.values()) / held.total())
        kept = self._fill(shuffled, max(1, share * rows + _SLACK), rows)
        return self.cap(in_order(successes, kept), share)

    def breaches(self, successes: Sequence[Success], share: float) -> Iterator[tuple[str, float]]:
        """Each basin that holds more than `share` of the rows, with what it holds."""
        held = self._rows_by_basin(successes)
        for basin, rows in held.most_common():
            if rows > share * held.total() + _SLACK:
                yield basin, rows / held.total()

    def basin_count(self, successes: Sequence[Success]) -> int:
        return len(self._rows_by_basin(successes))

    def _basin(self, success: Success) -> str:
        return self._basins.get(success.source, success.source)

    def _rows_by_basin(self, successes: Sequence[Success]) -> Counter[str]:
        return Counter(self._basin(success) for success in successes for _ in success.rows)

    def _shuffled(self, successes: Sequence[Success]) -> list[Success]:
        return sorted(successes, key=lambda success: success.uniform("thin", self._seed))

    def _fill(
        self, shuffled: Sequence[Success], each: float, total: float, one_each: bool = False
    ) -> list[Success]:
        """Take successes in order while they fit in `each` rows a basin, and `total` in all."""
        held, rows, kept = Counter[str](), 0, []
        for success in shuffled:
            basin, more = self._basin(success), len(success.rows)
            fits = held[basin] + more <= each or (one_each and not held[basin])
            if fits and rows + more <= total:
                held[basin] += more
                rows += more
                kept.append(success)
        return kept


def _most_rows_per_basin(held: Counter[str], share: float) -> int:
    reaching = Counter(held.values())
    total, full = held.total(), 0
    for level in range(max(reaching), 1, -1):
        full += reaching[level]
        if level <= share * total + _SLACK:
            return level
        total -= full
    return 1
