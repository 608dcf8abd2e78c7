"""Paired differences between lineages. Within a seed they share worlds and random draws."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from winnow.errors import WinnowError
from winnow.results.tables.io import KEY, Tables
from winnow.results.tables.scales import scale_in
from winnow.results.tables.words import listed
from winnow.util.choices import require_known
from winnow.util.intervals import Scale
from winnow.util.stats import mean_over_repeats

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
    """A lineage less its baseline, over the `seeds` in which both have a value."""

    lineage: str
    baseline: str
    generations: str
    measure: str
    seeds: int = 0
    mean: float | None = None
    baseline_mean: float | None = None
    difference: float | None = None
    low: float | None = None  # None with one seed, or where nothing shows how far seeds may differ
    high: float | None = None


def compare(
    tables: Tables,
    lineages: Sequence[str] = (),
    baseline: str | None = None,
    generations: Sequence[int] = (),
    measures: Sequence[str] = (),
) -> list[Difference]:
    """Compare lineages with a baseline: by default all with the first, at their last generation.

    Several generations are averaged within a seed, since they are not independent.
    """
    path, measures = tables.path("generations"), list(dict.fromkeys(measures or MEASURES))
    numeric = [name for name in tables.numeric_columns("generations") if name not in KEY]
    require_known(path, "measure", [name for name in measures if name not in MEASURES], numeric)
    table = tables.read("generations", dict.fromkeys(measures, float))
    if (twice := table[table.duplicated(list(KEY))]).size:
        where = ", ".join(f"{key} {twice.iloc[0][key]}" for key in KEY)
        raise WinnowError(f"{path} has two rows for {where}. Delete one.")
    names = list(table.lineage.unique())
    require_known(path, "lineage", [*lineages, *([baseline] if baseline else [])], names)
    require_known(path, "generation", generations, sorted(set(table.generation)))
    baseline = baseline or (lineages[-1] if len(lineages) > 1 else names[0])
    others = [name for name in dict.fromkeys(lineages or names) if name != baseline]
    if not others:
        raise WinnowError(
            f"`{baseline}` is the baseline, and there is nothing to set against it. Name two of "
            f"the study's lineages: {', '.join(names)}."
        )
    table = table[table.lineage.isin([baseline, *others])]
    _require_paired(table, baseline)
    if "pass_at_k" in measures and "k" in tables.columns("generations"):
        _require_one_k(tables, [baseline, *others])
    wanted = sorted(set(generations)) or [int(table.groupby("lineage").generation.max().min())]
    rows = table[table.generation.isin(wanted)]
    label = " ".join(map(str, wanted))
    scales = {measure: scale_in(tables, measure).difference() for measure in measures}
    return [
        _paired(rows, name, baseline, label, measure, scale)
        for name in others
        for measure, scale in scales.items()
    ]


def _require_paired(table: pd.DataFrame, baseline: str) -> None:
    seeds = set(table.seed[table.lineage == baseline])
    for name, own in table.groupby("lineage"):
        if seeds.isdisjoint(own.seed):
            raise WinnowError(
                f"`{name}` and `{baseline}` have no seed in common, and differences are paired by "
                "seed. Run both with the same `seeds`."
            )


def _require_one_k(tables: Tables, lineages: Sequence[str]) -> None:
    table = tables.read("generations", {"k": int})
    if len(ks := sorted(set(table.k[table.lineage.isin(lineages)]))) > 1:
        raise WinnowError(
            f"These lineages have pass@k for different k ({listed(ks)}), which cannot be compared. "
            "Give them one `evaluation.k`, or choose other measures with --measure."
        )


def _paired(
    rows: pd.DataFrame, name: str, baseline: str, label: str, measure: str, scale: Scale
) -> Difference:
    found = Difference(lineage=name, baseline=baseline, generations=label, measure=measure)
    by_lineage = rows.pivot(index=["seed", "generation"], columns="lineage", values=measure)
    pairs = by_lineage.reindex(columns=[name, baseline]).dropna().groupby("seed").mean()
    if pairs.empty:
        return found
    gap = mean_over_repeats(pairs[name] - pairs[baseline], scale)
    return found._replace(
        seeds=len(pairs),
        mean=float(pairs[name].mean()),
        baseline_mean=float(pairs[baseline].mean()),
        difference=gap.value,
        low=gap.low,
        high=gap.high,
    )
