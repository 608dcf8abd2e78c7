"""Reduce the reference studies' tables to one number for each seed."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from winnow.results.tables.io import Tables
from winnow.results.tables.scales import scale_in
from winnow.util.intervals import Scale

FIRST, MIDDLE, LATE = (1,), (5, 6, 7), (11, 12, 13)  # fixed spans, so that no peak is picked
PERSISTENT, RESET = "retention", "retention_reset"
MIN_SOLVED = 0.02  # of a benchmark, by the starting model
SHARE_LOST = Scale(high=1, is_difference=True)  # the scale of 1 - after / before


class NotRun(Exception):
    """The tables lack what a claim needs. The message says what."""


class Studies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open = cache(Tables)  # so that each file is parsed once

    def tables(self, study: str) -> Tables:
        if not (self._folder / study).is_dir():
            raise NotRun(f"`{study}` has no tables")
        return self._open(self._folder / study)

    def mean(
        self, column: str, lineage: str | None, span: Iterable[int], study: str = PERSISTENT
    ) -> pd.Series:
        """Average a column over some generations of one lineage, or of all lineages."""
        table = self.tables(study).read("generations", {column: float})
        rows = table[table.generation.isin(list(span))]
        return (rows[rows.lineage == lineage] if lineage else rows).groupby("seed")[column].mean()

    def change(
        self, column: str, lineage: str | None, since: Iterable[int], study: str = PERSISTENT
    ) -> pd.Series:
        """Subtract the mean over the generations `since` from that over the late ones."""
        return self.mean(column, lineage, LATE, study) - self.mean(column, lineage, since, study)

    def gap(
        self, column: str, one: str, other: str, span: Iterable[int] = LATE, study: str = PERSISTENT
    ) -> pd.Series:
        return self.mean(column, one, span, study) - self.mean(column, other, span, study)


def difference_in(column: str, study: str = PERSISTENT) -> Callable[[Studies], Scale]:
    """The scale of a claim about a difference in a column, which `winnow compare` uses too."""
    return lambda studies: scale_in(studies.tables(study), column).difference()


def require_solved(benchmark: str, by_seed: pd.Series) -> None:
    if by_seed.empty:
        raise NotRun(f"the study has no {benchmark}")
    if by_seed.mean() < MIN_SOLVED:
        raise NotRun(f"the starting model solves {by_seed.mean():.1%} of {benchmark}")
