"""Find the events of a study in its tables: narrowing, a niche that runs out, a fall, a recovery.

Each rule reads a lineage's mean over seeds, by generation. docs/figures.md states the rules.
"""

import math
from typing import NamedTuple

import pandas as pd

from winnow.results.tables.io import Tables
from winnow.results.tables.words import world_kind

_STOCK_LEFT = 0.1  # of its first stock, under which a niche has run out
_MAIN_NICHE = 0.25  # of the successes until then
_LEAST_FALL = 0.1
_STANDARD_ERRORS = 3  # so that a fall among a few attempts is not told


class Fall(NamedTuple):
    """The generations in which success peaked, was lowest, and was best after any recovery."""

    peak: int
    trough: int
    recovery: int | None


def narrowed_since(clusters: pd.Series) -> int | None:
    """The generation from which there were never more than half of the start's basins."""
    start = clusters.iloc[0]
    return _true_since(clusters <= start / 2) if start >= 2 else None


def niches_run_out(tables: Tables) -> dict[str, dict[str, int]]:
    """For each main source of successes that ran out for good, say when it did in each lineage."""
    found: dict[str, dict[str, int]] = {}
    if world_kind(tables.settings) != "disk" or not tables.has_rows("niches"):
        return found
    table = tables.read("niches", {"niche": str, "stock": float, "successes": int})
    for lineage, rows in table.groupby("lineage", sort=False):
        for niche, own in rows.groupby("niche", sort=False):
            stock = own.groupby("generation").stock.mean()
            if (since := _true_since(stock < _STOCK_LEFT * stock.iloc[0])) is None:
                continue
            gave, all_gave = (it.successes[it.generation < since].sum() for it in (own, rows))
            if gave and gave >= _MAIN_NICHE * all_gave:
                found.setdefault(str(niche), {})[str(lineage)] = since
    return found


def fall_in(success: pd.Series, episodes: pd.Series) -> Fall | None:
    """Find the first fall to half of the best so far. To recover is to win back half of it."""
    success = success.dropna()
    for generation, rate in success.items():
        peak = success.loc[:generation].idxmax()
        top = success[peak]
        variance = top * (1 - top) / episodes[peak] + rate * (1 - rate) / episodes[generation]
        if rate <= top / 2 and top - rate >= max(
            _LEAST_FALL, _STANDARD_ERRORS * math.sqrt(variance)
        ):
            after = success.loc[generation:]
            is_back = (after >= (top + after.cummin()) / 2) & (after > top / 2)
            if not is_back.any():
                return Fall(int(peak), int(after.idxmin()), None)
            back = is_back.idxmax()
            return Fall(int(peak), int(after.loc[:back].idxmin()), int(after.loc[back:].idxmax()))
    return None


def _true_since(holds: pd.Series) -> int | None:
    """The generation from which something holds to the end."""
    to_the_end = holds[::-1].cummin()[::-1]
    return int(to_the_end.idxmax()) if to_the_end.any() else None
