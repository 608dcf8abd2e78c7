"""The claims of EliteReplay, on winnow's own SQL questions unless they name a public set."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from winnow.records.evaluation import UNSEEN
from winnow.results.claims.judgement import Claim, Exceeds, Holds
from winnow.results.claims.studies import SHARE_LOST, SPIDER, SQL, NotRun, Studies, require_solved
from winnow.results.tables.scales import measure_scale
from winnow.util.intervals import AMOUNT, Scale

_STUDY, _BASELINES = "elite_replay", ["grpo", "maxrl", "dph_f", "setpo"]
_SAMPLED = "plain_replay"  # the lineage that replays the archive of plain samples
_DEFINITIONS = ["none", "coarse"]  # of a strategy
_PILOTS = [0, 1, 2, 3, 100]  # these seeds ran before the settings were fixed
_MIN_QUESTIONS = 5  # that the starting model ever solves


def _without_pilots(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) and table.seed.isin(_PILOTS).all():
        raise NotRun("the study has only pilot seeds")
    return table[~table.seed.isin(_PILOTS)]


def _scores(s: Studies, measure: str, benchmark: str = UNSEEN, k: int = 0) -> pd.DataFrame:
    """Tabulate a measure by seed, for the start and each lineage's end, at k or the largest k."""
    columns = {"benchmark": str, "measure": str, "definition": str, "k": int, "value": float}
    table = _without_pilots(s.tables.read("measures", columns | {"questions": int}))
    table = table[(table.benchmark == benchmark) & table.definition.isin(_DEFINITIONS)]
    start = table[(table.generation == 1) & (table.measure == "pass_at_k")]
    require_solved(benchmark, start[start.k == 1].groupby("seed").value.mean())
    solved = (start.value * start.questions).groupby(start.seed).max().mean()
    if round(solved, 2) < _MIN_QUESTIONS:
        raise NotRun(f"the starting model solves {solved:.2g} of the questions of {benchmark}")
    rows = table[table.measure == measure]
    rows = rows[rows.k == (k or rows.k.max())]
    last = rows[rows.generation == rows.generation.max()]
    ends = last.pivot(index="seed", columns="lineage", values="value")
    return ends.assign(start=rows[rows.generation == 1].groupby("seed").value.mean())


def _lead(s: Studies, measure: str, benchmark: str = UNSEEN) -> pd.Series:
    """EliteReplay's lead over the best baseline, of those that ran in each seed."""
    scores = _scores(s, measure, benchmark)
    return scores.elite_replay - scores.reindex(columns=_BASELINES).max(axis=1)


def _lead_over_grpo(measure: str) -> Callable[[Studies], pd.Series]:
    return lambda s: _scores(s, measure).eval("elite_replay - grpo")


def _difference_in(measure: str, benchmark: str = UNSEEN) -> Callable[[Studies], Scale]:
    def scale(s: Studies) -> Scale:
        columns = {"benchmark": str, "measure": str, "definition": str, "k": int, "questions": int}
        table = s.tables.read("measures", columns)
        rows = table[(table.benchmark == benchmark) & (table.measure == measure)]
        questions = rows[rows.definition.isin(_DEFINITIONS) & (rows.questions > 0)].questions.mean()
        return measure_scale(measure, rows.k.max()).over(questions).difference()

    return scale


def _least_gain(s: Studies) -> pd.Series:
    scores = _scores(s, "pass_at_k", k=1)
    methods = scores.reindex(columns=["elite_replay", *_BASELINES])
    return methods.min(axis=1) - scores.start


def _diversity_lost(s: Studies) -> pd.Series:
    scores = _scores(s, "effective_diversity")
    # To leave out only those seeds would keep just the ones in which a loss is possible.
    if without := (scores.start == 0).sum():
        raise NotRun(f"the starting model has none in {without} of {len(scores)} seeds")
    return 1 - scores.grpo / scores.start


def _searched_less_sampled(s: Studies) -> pd.Series:
    scores = _scores(s, "unique_at_k")
    if _SAMPLED not in scores:
        raise NotRun(f"`{_STUDY}` has no lineage `{_SAMPLED}`")
    return scores.elite_replay - scores[_SAMPLED]


def _cells_ratio(s: Studies) -> pd.Series:
    table = _without_pilots(s.tables.read("search", {"cells_ratio": float}))
    return table[table.archive == "searched"].groupby("seed").cells_ratio.last()


_claim = partial(Claim, worlds=(SQL,))
_OVER_BEST = "elite_replay - the best baseline that ran"
CLAIMS = [
    _claim(
        "Every method raises pass@1",
        "25.3% to between 52% and 56% on BIRD",
        "the least gain of the methods that ran",
        _least_gain,
        Exceeds(0.05),
        _difference_in("pass_at_k"),
    ),
    _claim(
        "Replay costs no accuracy",
        "all within 52% to 56%",
        "pass@1, elite_replay - grpo",
        lambda s: _scores(s, "pass_at_k", k=1).eval("elite_replay - grpo"),
        Holds(0.05),
        _difference_in("pass_at_k"),
    ),
    _claim(
        "GRPO lowers pass@k at large k",
        "73.6% to 68% or 69%",
        "pass@32, start - grpo",
        lambda s: _scores(s, "pass_at_k").eval("start - grpo"),
        Exceeds(0.02),
        _difference_in("pass_at_k"),
    ),
    _claim(
        "EliteReplay matches the best pass@k",
        "74.8% against 73.7%",
        f"pass@32, {_OVER_BEST}",
        lambda s: _lead(s, "pass_at_k"),
        Holds(0.05),
        _difference_in("pass_at_k"),
    ),
    _claim(
        "It finds more distinct correct strategies",
        "U@128 of 9.1 against 6.2",
        f"U@32, {_OVER_BEST}",
        lambda s: _lead(s, "unique_at_k"),
        Exceeds(0.2),
        _difference_in("unique_at_k"),
    ),
    _claim(
        "It retains more of the starting model's strategies",
        "62%, at least 23 points more",
        f"retention, {_OVER_BEST}",
        lambda s: _lead(s, "strategy_retention"),
        Exceeds(0.05),
        _difference_in("strategy_retention"),
    ),
    _claim(
        "GRPO loses much of the effective diversity",
        "half, on Spider",
        "1 - grpo / start",
        _diversity_lost,
        Exceeds(0.25),
        SHARE_LOST,
        worlds=(SQL, SPIDER),
    ),
    _claim(
        "The search more than doubles the archive's cells",
        "over 2 times",
        "cells after the search / cells before it",
        _cells_ratio,
        Exceeds(0, level=2),
        AMOUNT,
    ),
    _claim(
        "Replay gains from the search, and not only from an archive",
        "argued",
        f"U@32, elite_replay - {_SAMPLED}",
        _searched_less_sampled,
        Exceeds(0.2),
        _difference_in("unique_at_k"),
        contrasts=((SQL, 7),),
    ),
    _claim(
        "It finds more strategies on BIRD",
        "47% more",
        f"U@8 on BIRD, {_OVER_BEST}",
        lambda s: _lead(s, "unique_at_k", "bird"),
        Exceeds(0.2),
        _difference_in("unique_at_k", "bird"),
    ),
    _claim(
        "It leads in pass@k on Spider",
        "93.2%, 6.3 points more",
        "pass@8, elite_replay - grpo",
        _lead_over_grpo("pass_at_k"),
        Exceeds(0.02),
        _difference_in("pass_at_k"),
        worlds=(SPIDER,),
    ),
    _claim(
        "It finds more strategies on Spider",
        "up to 77% more",
        "U@8, elite_replay - grpo",
        _lead_over_grpo("unique_at_k"),
        Exceeds(0.2),
        _difference_in("unique_at_k"),
        worlds=(SPIDER,),
    ),
    _claim(
        "It retains more strategies on Spider",
        "60%, at least 23 points more",
        "retention, elite_replay - grpo",
        _lead_over_grpo("strategy_retention"),
        Exceeds(0.05),
        _difference_in("strategy_retention"),
        worlds=(SPIDER,),
    ),
    _claim(
        "It covers both readings of an ambiguous question more often",
        "27.0% against 14.2%",
        f"both readings in 8 attempts on AmbiQT, {_OVER_BEST}",
        lambda s: _lead(s, "both_readings", "ambiqt"),
        Exceeds(0.05),
        _difference_in("both_readings", "ambiqt"),
    ),
    _claim(
        "Its gain carries over to mathematics",
        "shown in a plot",
        "pass@4 on MATH-500, elite_replay - start",
        lambda s: _scores(s, "pass_at_k", "math500").eval("elite_replay - start"),
        Exceeds(0.02),
        _difference_in("pass_at_k", "math500"),
    ),
]
