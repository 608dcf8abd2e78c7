"""The claims of the paper on strategy diversity: all three lineages, on unseen worlds."""

from math import nan

import pandas as pd

from winnow.results.claims.judgement import Claim, Exceeds, Holds, Within
from winnow.results.claims.studies import (
    FIRST,
    LATE,
    MIDDLE,
    PERSISTENT,
    Studies,
    difference_in,
    require_solved,
)
from winnow.util.intervals import COUNT, SHARE


def _successes_kept(s: Studies) -> pd.Series:
    def kept(own: pd.DataFrame) -> float:
        first, late = (own[own.generation.isin(span)] for span in (FIRST, LATE))
        won = first.successes.sum()
        return float(first.successes[first.summary.isin(late.summary)].sum() / won if won else nan)

    columns = {"split": str, "summary": str, "successes": int}
    table = s.tables(PERSISTENT).read("strategies", columns).query("split == 'evaluation'")
    return table.groupby(["seed", "lineage"]).apply(kept).groupby("seed").mean()


def _lost_over_new(s: Studies) -> pd.Series:
    table = s.tables(PERSISTENT).read("basins", {"motion": str})
    signs = table.motion.map({"dissipation": 1, "consolidation": 1, "nucleation": -1})
    return signs.groupby([table.seed, table.lineage]).sum().groupby("seed").mean()


def _humaneval(s: Studies) -> pd.Series:
    require_solved("HumanEval", s.mean("humaneval_pass_at_1", None, FIRST))
    return s.change("humaneval_pass_at_1", None, FIRST)


CLAIMS = [
    Claim(
        "Success rises",
        "in all three lineages, at first",
        "success, middle - first",
        lambda s: s.mean("pass_at_1", None, MIDDLE) - s.mean("pass_at_1", None, FIRST),
        Exceeds(0.05),
        difference_in("pass_at_1"),
    ),
    Claim(
        "Diversity falls as it does",
        "shown in maps",
        "strategy variance, first - late",
        lambda s: -s.change("robust_variance", None, FIRST),
        Exceeds(0.002),
        difference_in("robust_variance"),
    ),
    Claim(
        "Diversity then levels off",
        "argued",
        "strategy variance, late - middle",
        lambda s: s.change("robust_variance", None, MIDDLE),
        Within(0.002),
        difference_in("robust_variance"),
    ),
    Claim(
        "It does so above zero",
        "argued",
        "late strategy variance",
        lambda s: s.mean("robust_variance", None, LATE),
        Exceeds(0.002),
        SHARE,
    ),
    Claim(
        "The strategies that are pruned are those that failed",
        "argued",
        "the share of the base model's successes whose strategy is still tried late",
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
        lambda s: s.change("pass_at_k", None, FIRST),
        Holds(0.05),
        difference_in("pass_at_k"),
    ),
    Claim(
        "Entropy falls",
        "argued",
        "entropy in nats a token, first - late",
        lambda s: -s.change("entropy", None, FIRST),
        Exceeds(0.1),
        difference_in("entropy"),
    ),
    Claim(
        "General ability holds",
        "argued",
        "the held-out probe, late - first",
        lambda s: s.change("held_out", None, FIRST),
        Holds(0.05),
        difference_in("held_out"),
    ),
    Claim(
        "HumanEval stays level",
        "within a few points",
        "pass@1 on HumanEval, generation 13 - first",
        _humaneval,
        Within(0.05),
        difference_in("humaneval_pass_at_1"),
    ),
    Claim(
        "Acting on the selection rule restores a narrowed lineage",
        "advised",
        "pass@8 at generation 7 of `interventions`, guarded - narrowed",
        lambda s: s.gap("pass_at_k", "guarded", "narrowed", [7], "interventions"),
        Exceeds(0.05),
        difference_in("pass_at_k", "interventions"),
    ),
]
