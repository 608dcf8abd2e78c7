"""The claims of the paper on strategy diversity: all three lineages, on unseen worlds."""

from collections.abc import Callable

import pandas as pd

from winnow.claims.rule import Claim, Exceeds, Holds, Within
from winnow.claims.studies import FIRST, LATE, MIDDLE, PERSISTENT, Studies, require_solved


def _first_and_late(s: Studies, measure: Callable[..., float]) -> pd.Series:
    """A measure of what a lineage tried at first and late, averaged within each seed."""
    columns = {"split": str, "summary": str, "basin": str, "attempts": int, "successes": int}
    table = s.tables(PERSISTENT).read("strategies", columns).query("split == 'evaluation'")
    by_lineage = table.groupby(["seed", "lineage"]).apply(
        lambda own: measure(own[own.generation.isin(FIRST)], own[own.generation.isin(LATE)])
    )
    return by_lineage.groupby("seed").mean()


def _kept_over_pruned(first: pd.DataFrame, late: pd.DataFrame) -> float:
    sums = first.groupby(first.summary.isin(late.summary))[["successes", "attempts"]].sum()
    rates = (sums.successes / sums.attempts).reindex([False, True])
    return float(rates.iloc[1] - rates.iloc[0])


def _lost_over_new(first: pd.DataFrame, late: pd.DataFrame) -> float:
    had, has = set(first.basin), set(late.basin)
    return len(had - has) - len(has - had)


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
    ),
    Claim(
        "Diversity falls as it does",
        "shown in maps",
        "strategy variance, first - late",
        lambda s: -s.change("robust_variance", None, FIRST),
        Exceeds(0.002),
    ),
    Claim(
        "Diversity then levels off",
        "argued",
        "strategy variance, late - middle",
        lambda s: s.change("robust_variance", None, MIDDLE),
        Within(0.002),
    ),
    Claim(
        "The strategies that are pruned are those that failed",
        "argued",
        "the base model's success with strategies still tried late, less that with the rest",
        lambda s: _first_and_late(s, _kept_over_pruned),
        Exceeds(0.05),
    ),
    Claim(
        "New basins appear more rarely than old ones go",
        "at a much lower rate",
        "basins that are tried first and not late, less those that are tried late and not first",
        lambda s: _first_and_late(s, _lost_over_new),
        Exceeds(1),
    ),
    Claim(
        "pass@k holds",
        "argued",
        "pass@8, late - first",
        lambda s: s.change("pass_at_k", None, FIRST),
        Holds(0.05),
    ),
    Claim(
        "Entropy falls",
        "argued",
        "entropy in nats a token, first - late",
        lambda s: -s.change("entropy", None, FIRST),
        Exceeds(0.1),
    ),
    Claim(
        "General ability holds",
        "argued",
        "the held-out probe, late - first",
        lambda s: s.change("held_out", None, FIRST),
        Holds(0.05),
    ),
    Claim(
        "HumanEval stays level",
        "within a few points",
        "pass@1 on HumanEval, generation 13 - first",
        _humaneval,
        Within(0.05),
    ),
    Claim(
        "Acting on the selection rule restores a narrowed lineage",
        "advised",
        "pass@8 at generation 7 of `interventions`, guarded - narrowed",
        lambda s: s.gap("pass_at_k", "guarded", "narrowed", [7], "interventions"),
        Exceeds(0.05),
    ),
]
