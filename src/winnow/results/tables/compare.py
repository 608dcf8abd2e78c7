"""Paired differences between lineages. Those of one seed share their worlds and their luck."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from winnow.errors import WinnowError
from winnow.results.tables.io import KEY, Tables
from winnow.results.tables.student import over_repeats

MEASURES = (
    "pass_at_1",
    "pass_at_k",
    "success_rate",
    "clusters",
    "robust_variance",
    "entropy",
    "held_out",
    "training_rows",
)


class Difference(NamedTuple):
    """Over the `seeds` in which both have a value. One seed gives no interval."""

    lineage: str
    baseline: str
    generations: str
    measure: str
    seeds: int
    mean: float | None
    baseline_mean: float | None
    difference: float | None
    low: float | None
    high: float | None


def compare(
    tables: Tables,
    lineages: Sequence[str] = (),
    baseline: str | None = None,
    generations: Sequence[int] = (),
    measures: Sequence[str] = (),
) -> list[Difference]:
    """By default, every lineage against the first, at the last generation.

    Several generations are averaged within a seed, since they are not independent.
    """
    measures = list(dict.fromkeys(measures or MEASURES))
    numeric = [name for name in tables.numeric_columns("generations") if name not in KEY]
    _require("measure", [name for name in measures if name not in MEASURES], numeric)
    table = tables.read("generations", dict.fromkeys(measures, float))
    if (twice := table[table.duplicated(list(KEY))]).size:
        where = ", ".join(f"{key} {twice.iloc[0][key]}" for key in KEY)
        raise WinnowError(f"generations.csv has two rows for {where}. Delete one.")
    names = list(table.lineage.unique())
    _require("lineage", [*lineages, *([baseline] if baseline else [])], names)
    _require("generation", generations, sorted(set(table.generation)))
    baseline = baseline or (lineages[-1] if len(lineages) > 1 else names[0])
    others = [name for name in dict.fromkeys(lineages or names) if name != baseline]
    if not others:
        raise WinnowError(
            f"`{baseline}` is the baseline, and there is nothing to set against it. Name two of "
            f"the study's lineages: {', '.join(names)}."
        )
    wanted = sorted(set(generations)) or [int(table.generation.max())]
    rows = table[table.generation.isin(wanted)].set_index(["seed", "generation"])
    label = " ".join(map(str, wanted))
    return [
        Difference(name, baseline, label, measure, *_paired(own[measure], base[measure]))
        for name in others
        for own, base in [(rows[rows.lineage == name], rows[rows.lineage == baseline])]
        for measure in measures
    ]


def _require(kind: str, asked: Sequence[Any], known: Sequence[Any]) -> None:
    for name in asked:
        if name not in known:
            choices = ", ".join(map(str, known))
            raise WinnowError(f"generations.csv has no {kind} `{name}`. Choose from: {choices}.")


def _paired(own: pd.Series, base: pd.Series) -> tuple[Any, ...]:
    pairs = pd.concat({"own": own, "base": base}, axis=1).dropna().groupby("seed").mean()
    if pairs.empty:
        return 0, None, None, None, None, None
    gap = over_repeats(pairs.own - pairs.base)
    means = float(pairs.own.mean()), float(pairs.base.mean())
    return len(pairs), *means, gap.value, gap.low, gap.high
