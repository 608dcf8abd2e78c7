"""From one number for each seed to a claim's status."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pandas as pd

from winnow.results.claims.studies import NotRun, Studies
from winnow.results.tables.student import over_repeats

SEEDS = 3  # with fewer nothing is decided, so that no study stops at a lucky seed
Status = Literal["replicated", "contradicted", "inconclusive", "not run"]


class Exceeds(NamedTuple):
    """The measure is above `level`, and by enough to matter."""

    margin: float
    level: float = 0

    def status(self, mean: float, low: float, high: float) -> Status:
        wanted = self.level + self.margin
        return _status(low > self.level and mean >= wanted, high < wanted)

    def __str__(self) -> str:
        return f"above {self.level:g}" + f" by {self.margin:g}" * bool(self.margin)


class Within(NamedTuple):
    """Equivalence: the measure is near zero."""

    bound: float

    def status(self, mean: float, low: float, high: float) -> Status:
        return _status(max(-low, high) < self.bound, max(low, -high) > self.bound)

    def __str__(self) -> str:
        return f"within {self.bound:g}"


class Holds(NamedTuple):
    """One-sided equivalence: the measure may rise, and falls by less than `bound`."""

    bound: float

    def status(self, mean: float, low: float, high: float) -> Status:
        return _status(low > -self.bound, high < -self.bound)

    def __str__(self) -> str:
        return f"not below {-self.bound:g}"


def _status(shown: bool, refuted: bool) -> Status:
    return "replicated" if shown else "contradicted" if refuted else "inconclusive"


class Claim(NamedTuple):
    claim: str
    published: str
    measure: str
    by_seed: Callable[[Studies], pd.Series]
    test: Exceeds | Within | Holds
    is_named: bool = False  # one of the three contrasts; the rest are descriptive


class Judgement(NamedTuple):
    """A row of claims.csv."""

    paper: str
    claim: str
    published: str
    measured: float | None
    low: float | None
    high: float | None
    status: Status
    seeds: int
    role: str
    measure: str
    test: str
    note: str


def judge(paper: str, claim: Claim, studies: Studies) -> Judgement:
    try:
        values, note = claim.by_seed(studies).dropna(), ""
    except NotRun as reason:
        values, note = pd.Series(), str(reason)
    mean, low, high = over_repeats(values).model_dump().values()
    status: Status
    if values.empty:
        status, note = "not run", note or "no seed defines the measure"
    elif len(values) < SEEDS:
        status, note = "inconclusive", f"{len(values)} of {SEEDS} seeds"
    elif values.nunique() == 1:
        status, note = "inconclusive", "every seed gives the same, so the interval says nothing"
    else:
        status = claim.test.status(mean, low, high)
    return Judgement(
        paper=paper,
        claim=claim.claim,
        published=claim.published,
        measured=mean,
        low=low,
        high=high,
        status=status,
        seeds=len(values),
        role="named contrast" if claim.is_named else "descriptive",
        measure=claim.measure,
        test=str(claim.test),
        note=note,
    )
