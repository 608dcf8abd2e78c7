"""Reduce the reference studies' tables to one number for each seed."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from winnow.results.tables.io import Tables
from winnow.results.tables.scales import scale_in
from winnow.results.tables.selection import has_tables
from winnow.util.intervals import Scale

# These spans of generations were fixed before any counted seed had finished.
FIRST, PEAK, LATE = (1,), (2, 3, 4), (9, 10, 11, 12, 13)

ABRUPT, GRADUAL, RESET, INTERVENTIONS = "abrupt", "gradual", "reset", "interventions"
SQL, SPIDER = "SQL", "Spider"
STUDY_OF_WORLD = {
    ABRUPT: "retention",
    GRADUAL: "retention_gradual",
    RESET: "retention_reset",
    INTERVENTIONS: "interventions",
    SQL: "elite_replay",
    SPIDER: "elite_replay_spider",
}
DEPLETING = (ABRUPT, GRADUAL)
THREE_WORLDS = (*DEPLETING, RESET)

KEEP_ALL, LAST_3, TOP_3, BALANCED = "keep-all", "last-3", "top-3", "balanced"
PAPERS_RULES = (KEEP_ALL, LAST_3, TOP_3)
LIVE_SUCCESS, UNSEEN_SUCCESS, PASS_AT_K = "success_rate", "pass_at_1", "pass_at_k"

VARIANCE_MARGIN = 0.05  # about a tenth of the strategy variance of the pilots' start
MIN_SOLVED = 0.02  # of a benchmark, by the starting model
SHARE_LOST = Scale(high=1, is_difference=True)  # the scale of 1 - after / before
Lineages = str | Sequence[str]


class NotRun(Exception):
    """The tables lack what a claim needs. The message says what."""


class Studies:
    """The reference studies, seen from the world in which a claim is judged."""

    def __init__(
        self, folder: Path, world: str = ABRUPT, opened: Callable[[Path], Tables] | None = None
    ) -> None:
        self._folder, self._study = folder, STUDY_OF_WORLD[world]
        self._open = opened or cache(Tables)  # so that each file is parsed once

    def of(self, world: str) -> "Studies":
        return Studies(self._folder, world, self._open)

    @property
    def tables(self) -> Tables:
        if not has_tables(self._folder / self._study):
            raise NotRun(f"`{self._study}` has no tables")
        return self._open(self._folder / self._study)

    def last_generation(self) -> list[int]:
        return [int(self.tables.read("generations", {}).generation.max())]

    def rows(
        self, name: str, columns: dict[str, type], lineages: Lineages, span: Sequence[int]
    ) -> pd.DataFrame:
        """Read some lineages' rows in a span, from the seeds that have finished all of them."""
        names = [lineages] if isinstance(lineages, str) else list(lineages)
        models = self.tables.read("generations", {})
        if absent := [it for it in names if it not in set(models.lineage)]:
            raise NotRun(f"`{self._study}` has no lineage `{absent[0]}`")
        if absent := [column for column in columns if column not in self.tables.columns(name)]:
            raise NotRun(f"`{self._study}` does not measure `{absent[0]}`")
        models = models[models.lineage.isin(names) & models.generation.isin(span)]
        counts = models.groupby("seed").size()
        if (whole := counts.index[counts == len(names) * len(span)]).empty:
            raise NotRun(f"no seed of `{self._study}` has reached generation {max(span)}")
        table = self.tables.read(name, columns)
        return table[
            table.lineage.isin(names) & table.generation.isin(span) & table.seed.isin(whole)
        ]

    def mean(self, column: str, lineages: Lineages, span: Sequence[int] = LATE) -> pd.Series:
        """Average a column over some generations of one lineage, or of several."""
        rows = self.rows("generations", {column: float}, lineages, span)
        by_lineage = rows.groupby(["seed", "lineage"])[column].mean().unstack()
        return by_lineage.mean(axis=1, skipna=False)

    def change(self, column: str, lineages: Lineages, since: Sequence[int]) -> pd.Series:
        """Subtract the mean over the generations `since` from that over the late ones."""
        return self.mean(column, lineages) - self.mean(column, lineages, since)

    def gap(self, column: str, one: str, other: str, span: Sequence[int] = LATE) -> pd.Series:
        return self.mean(column, one, span) - self.mean(column, other, span)

    def lead(
        self, column: str, one: str, others: Sequence[str], span: Sequence[int] = LATE
    ) -> pd.Series:
        """Subtract the best of the others in each seed, a choice that counts against `one`."""
        gaps = [self.gap(column, one, other, span) for other in others]
        return pd.concat(gaps, axis=1).min(axis=1, skipna=False)


def difference_in(column: str) -> Callable[[Studies], Scale]:
    """The scale of a claim about a difference in a column, which `winnow compare` uses too."""
    return lambda studies: scale_in(studies.tables, column).difference()


def require_solved(benchmark: str, by_seed: pd.Series) -> None:
    if by_seed.dropna().empty:
        raise NotRun(f"the study has no {benchmark}")
    if by_seed.mean() < MIN_SOLVED:
        raise NotRun(f"the starting model solves {by_seed.mean():.1%} of {benchmark}")
