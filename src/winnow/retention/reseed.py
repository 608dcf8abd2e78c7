"""Re-seeding: a few rows from the archive for a basin that has dissipated."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, zip_longest

from winnow.retention.history import History
from winnow.retention.success import Success, size, successes_in

BasinAtNiche = tuple[str | None, str | None]
_ONCE_HELD = 0.02  # of a generation's successes, and at least two
_FALLEN_TO = 0.25  # of its largest share


def reseed(kept: Sequence[Success], history: History, rows: int) -> list[Success]:
    """Choose elites that top each dissipated basin up to `rows` rows, at each niche on offer.

    Its elites are taken best first, and repeated if they are too few. Basins take turns, so that
    a budget that cuts the list short cuts them all alike.
    """
    held = Counter(_place(success, history) for success in kept for _ in success.rows)
    gone, elites = dissipated(history), defaultdict(list)
    for elite in sorted(history.archive, key=lambda elite: -elite.score):
        if (elite.basin, elite.niche) in gone and elite.niche in (None, *history.niches):
            reason = f"re-seeds the basin `{elite.basin}` from the archive"
            elites[elite.basin, elite.niche].append(Success(elite.rows, 0, (reason,)))
    added = []
    for place, found in elites.items():
        seeds: list[Success] = []
        supply = cycle(found)
        while held[place] + size(seeds) < rows:
            seeds.append(next(supply))
        added.append(seeds)
    return [seed for turn in zip_longest(*added) for seed in turn if seed]


def dissipated(history: History) -> set[BasinAtNiche]:
    """The basins that once counted, and now have a quarter of their share or are called lost."""
    peak: dict[BasinAtNiche, float] = {}
    latest: dict[BasinAtNiche, float] = {}
    for export in history.exports:
        counts = Counter(_place(success, history) for success in successes_in(export.rows))
        total = counts.total()
        latest = {place: count / total for place, count in counts.items()}
        for place, count in counts.items():
            if count >= max(2, _ONCE_HELD * total):
                peak[place] = max(peak.get(place, 0.0), latest[place])
    lost = history.verdicts[-1].lost if history.verdicts else []
    return {
        p for p, share in peak.items() if latest.get(p, 0) <= _FALLEN_TO * share or p[0] in lost
    }


def _place(success: Success, history: History) -> BasinAtNiche:
    return history.basins.get(success.source), success.rows[0].task_type
