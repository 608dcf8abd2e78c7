"""Judge a claim: test the interval of its measure over seeds, and give it a status."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from winnow.results.claims.studies import THREE_WORLDS, NotRun, Studies
from winnow.util.intervals import Scale
from winnow.util.stats import mean_over_repeats

MIN_SEEDS = 3  # with fewer nothing is decided, so that no study stops at a lucky seed
MOST_SEEDS = 200  # that are thought of, to decide a named contrast
Status = Literal["replicated", "supported", "contradicted", "inconclusive", "not run"]


class Exceeds(NamedTuple):
    """A test of superiority: the interval is above `level`, and the mean by `margin` or more."""

    margin: float
    level: float = 0

    def status(self, mean: float, low: float, high: float) -> Status:
        wanted = self.level + self.margin
        return _status(low > self.level and mean >= wanted, high < wanted)

    def __str__(self) -> str:
        return f"above {self.level:g}" + f" by {self.margin:g}" * bool(self.margin)


class Within(NamedTuple):
    """A test of equivalence: the interval lies within `bound` of zero."""

    bound: float

    def status(self, mean: float, low: float, high: float) -> Status:
        return _status(max(-low, high) < self.bound, max(low, -high) > self.bound)

    def __str__(self) -> str:
        return f"within {self.bound:g}"


class Holds(NamedTuple):
    """A test of non-inferiority: the measure may rise, and falls by less than `bound`."""

    bound: float

    def status(self, mean: float, low: float, high: float) -> Status:
        return _status(low > -self.bound, high < -self.bound)

    def __str__(self) -> str:
        return f"not below {-self.bound:g}"


def _status(shown: bool, refuted: bool) -> Status:
    return "replicated" if shown else "contradicted" if refuted else "inconclusive"


class Claim(NamedTuple):
    """What is claimed, what a paper published on it, and the measure and test that decide it."""

    claim: str
    published: str  # empty for a claim of winnow's own
    measure: str
    by_seed: Callable[[Studies], pd.Series]
    test: Exceeds | Within | Holds
    scale: Scale | Callable[[Studies], Scale]
    worlds: tuple[str, ...] = THREE_WORLDS  # it is judged in each of them
    contrasts: tuple[tuple[str, int], ...] = ()  # where it is a named contrast, and its number


class Judgement(NamedTuple):
    """A row of claims.csv."""

    paper: str
    claim: str
    world: str
    published: str
    measured: float | None
    low: float | None
    high: float | None
    status: Status
    seeds: int
    seeds_needed: int | None  # to decide a named contrast that is inconclusive
    role: str
    measure: str
    test: str
    note: str


def judge(paper: str, claim: Claim, world: str, studies: Studies) -> Judgement:
    studies, contrast = studies.of(world), dict(claim.contrasts).get(world)
    try:
        values, note = claim.by_seed(studies).dropna(), ""
        scale = claim.scale if isinstance(claim.scale, Scale) else claim.scale(studies)
    except NotRun as reason:
        values, note, scale = pd.Series(), str(reason), Scale()
    mean, low, high = mean_over_repeats(values, scale).model_dump().values()
    status: Status
    if values.empty:
        status, note = "not run", note or "no seed defines the measure"
    elif len(values) < MIN_SEEDS:
        status, note = "inconclusive", f"{len(values)} of {MIN_SEEDS} seeds"
    elif low is None:
        status, note = "inconclusive", "every seed gives the same, so there is no interval"
    else:
        status = claim.test.status(mean, low, high)
    if status == "replicated" and not claim.published:
        status = "supported"
    needed = None
    if contrast and status == "inconclusive" and low is not None:
        needed = seeds_needed(values, claim.test, scale)
        count = f"about {needed}" if needed else f"more than {MOST_SEEDS}"
        note = "; ".join(filter(None, [note, f"{count} seeds would decide it at this spread"]))
    return Judgement(
        paper=paper,
        claim=claim.claim,
        world=world,
        published=claim.published,
        measured=mean,
        low=low,
        high=high,
        status=status,
        seeds=len(values),
        seeds_needed=needed,
        role=f"named contrast {contrast}" if contrast else "descriptive",
        measure=claim.measure,
        test=str(claim.test),
        note=note,
    )


def seeds_needed(values: pd.Series, test: Exceeds | Within | Holds, scale: Scale) -> int | None:
    """Count the seeds in all that would decide a claim, if their mean and spread stayed as now."""
    for count in range(max(MIN_SEEDS, len(values) + 1), MOST_SEEDS + 1):
        steps = np.linspace(-1, 1, count)
        alike = values.mean() + values.std() * steps / steps.std(ddof=1)
        mean, low, high = mean_over_repeats(alike, scale).model_dump().values()
        if low is not None and test.status(mean, low, high) != "inconclusive":
            return count
    return None
