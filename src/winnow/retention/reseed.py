"""Re-seeding: a few rows from the archive for a basin that has dissipated."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, zip_longest

from winnow.retention.history import History
from winnow.retention.success import Success, size, successes_in

Pair = tuple[str | None, str | None]  # a basin at a niche
_ONCE_HELD = 0.02  # of a generation's successes, and at least two
_FALLEN_TO = 0.25  # of its largest share


def reseed(kept: Sequence[Success], history: History, rows: int) -> list[Success]:
    """What tops each dissipated basin up to `rows` rows, at each niche that is on offer.

    Its elites are taken best first, and repeated if they are too few. Basins take turns, so that
    a budget that cuts the list short cuts them all alike.
    """
    held = Counter(_pair(success, history) for success in kept for _ in success.rows)
    gone, elites = dissipated(history), defaultdict(list)
    for elite in sorted(history.archive, key=lambda elite: -elite.score):
        if (elite.basin, elite.niche) in gone and elite.niche in (None, *history.niches):
            reason = f"re-seeds the basin `{elite.basin}` from the archive"
            elites[elite.basin, elite.niche].append(Success(elite.rows, 0, (reason,)))
    added = []
    for pair, found in elites.items():
        seeds: list[Success] = []
        supply = cycle(found)
        while held[pair] + size(seeds) < rows:
            seeds.append(next(supply))
        added.append(seeds)
    return [seed for turn in zip_longest(*added) for seed in turn if seed]


def dissipated(history: History) -> set[Pair]:
    """Those that once counted, and have fallen to a quarter of their share or been called lost."""
    peak: dict[Pair, float] = {}
    latest: dict[Pair, float] = {}
    for export in history.exports:
        counts = Counter(_pair(success, history) for success in successes_in(export.rows))
        total = counts.total()
        latest = {pair: count / total for pair, count in counts.items()}
        for pair, count in counts.items():
            if count >= max(2, _ONCE_HELD * total):
                peak[pair] = max(peak.get(pair, 0.0), latest[pair])
    lost = history.verdicts[-1].lost if history.verdicts else []
    return {
        p for p, share in peak.items() if latest.get(p, 0) <= _FALLEN_TO * share or p[0] in lost
    }


def _pair(success: Success, history: History) -> Pair:
    return history.basins.get(success.source), success.rows[0].task_type
