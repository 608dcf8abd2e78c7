"""The claims of the paper on strategy diversity: means over its three rules, on unseen hosts."""

from math import nan

import pandas as pd

from winnow.results.claims.judgement import Claim, Exceeds, Holds, Within
from winnow.results.claims.studies import (
    ABRUPT,
    FIRST,
    LATE,
    PAPERS_RULES,
    PASS_AT_K,
    PEAK,
    UNSEEN_SUCCESS,
    VARIANCE_MARGIN,
    Studies,
    difference_in,
    require_solved,
)
from winnow.util.intervals import COUNT, SHARE

_VARIANCE, _HUMANEVAL = "robust_variance", "humaneval_pass_at_1"


def _rise(s: Studies, column: str, since: tuple[int, ...], until: tuple[int, ...]) -> pd.Series:
    return s.mean(column, PAPERS_RULES, until) - s.mean(column, PAPERS_RULES, since)


def _successes_kept(s: Studies) -> pd.Series:
    def kept(own: pd.DataFrame) -> float:
        first, late = (own[own.generation.isin(span)] for span in (FIRST, LATE))
        won = first.successes.sum()
        return float(first.successes[first.summary.isin(late.summary)].sum() / won if won else nan)

    columns = {"split": str, "summary": str, "successes": int}
    table = s.rows("strategies", columns, PAPERS_RULES, FIRST + LATE).query("split == 'evaluation'")
    return table.groupby(["seed", "lineage"]).apply(kept).groupby("seed").mean()


def _lost_over_new(s: Studies) -> pd.Series:
    table = s.rows("basins", {"motion": str}, PAPERS_RULES, range(1, LATE[-1] + 1))
    signs = table.motion.map({"dissipation": 1, "consolidation": 1, "nucleation": -1})
    return signs.groupby([table.seed, table.lineage]).sum().groupby("seed").mean()


def _humaneval(s: Studies) -> pd.Series:
    require_solved("HumanEval", s.mean(_HUMANEVAL, PAPERS_RULES, FIRST))
    return _rise(s, _HUMANEVAL, FIRST, LATE[-1:])


CLAIMS = [
    Claim(
        "Success rises",
        "in all three lineages, at first",
        "success, peak - first",
        lambda s: _rise(s, UNSEEN_SUCCESS, FIRST, PEAK),
        Exceeds(0.05),
        difference_in(UNSEEN_SUCCESS),
    ),
    Claim(
        "Diversity falls as it does",
        "shown in maps",
        "strategy variance, first - late",
        lambda s: -_rise(s, _VARIANCE, FIRST, LATE),
        Exceeds(VARIANCE_MARGIN),
        difference_in(_VARIANCE),
    ),
    Claim(
        "Diversity then levels off",
        "argued",
        "strategy variance, generations 12 and 13 - generations 9 and 10",
        lambda s: _rise(s, _VARIANCE, LATE[:2], LATE[-2:]),
        Within(VARIANCE_MARGIN),
        difference_in(_VARIANCE),
    ),
    Claim(
        "It does so above zero",
        "argued",
        "late strategy variance",
        lambda s: s.mean(_VARIANCE, PAPERS_RULES),
        Exceeds(VARIANCE_MARGIN),
        SHARE,
    ),
    Claim(
        "The strategies that are pruned are those that failed",
        "argued",
        "the share of the start's successes whose strategy is tried at least once late",
        _successes_kept,
        Exceeds(0, level=0.75),
        SHARE,
    ),
    Claim(
        "New basins appear more rarely than old ones go",
        "at a much lower rate",
        "dissipations and consolidations in a lineage, less its nucleations",
        _lost_over_new,
        Exceeds(0.5),
        COUNT.difference(),
    ),
    Claim(
        "pass@k holds",
        "argued",
        "pass@8, late - first",
        lambda s: _rise(s, PASS_AT_K, FIRST, LATE),
        Holds(0.05),
        difference_in(PASS_AT_K),
    ),
    Claim(
        "Entropy falls",
        "argued",
        "entropy in nats a token, first - late",
        lambda s: -_rise(s, "entropy", FIRST, LATE),
        Exceeds(0.1),
        difference_in("entropy"),
    ),
    Claim(
        "General ability holds",
        "argued",
        "the held-out probe, late - first",
        lambda s: _rise(s, "held_out", FIRST, LATE),
        Holds(0.05),
        difference_in("held_out"),
    ),
    Claim(
        "HumanEval stays level",
        "within a few points",
        "pass@1 on HumanEval, generation 13 - first",
        _humaneval,
        Within(0.05),
        difference_in(_HUMANEVAL),
        (ABRUPT,),  # the only study that runs it
    ),
]
