"""Variance, clusters, success and pass@k, generation by generation."""

from winnow.figures.curves import band_meaning, curve, lineage_key, with_bounds
from winnow.figures.sheet import Sheet
from winnow.tables.reading import Tables

_PANELS = {
    "pass_at_1": "Success,\nunseen worlds",
    "robust_variance": "Strategy variance,\nunseen worlds",
    "clusters": "Clusters (basins),\nunseen worlds",
    "pass_at_k": "pass@{k},\nunseen worlds",
    "success_rate": "Success,\nlive worlds",
    "live_robust_variance": "Strategy variance,\nlive worlds",
    "live_clusters": "Clusters (basins),\nlive worlds",
}


def diversity_curve(tables: Tables, sheet: Sheet) -> None:
    bounded = with_bounds("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance")
    table = tables.read("generations", {"k": int, **dict.fromkeys(_PANELS, float), **bounded})
    for axes, (column, title) in zip(sheet.panels(len(_PANELS), 4), _PANELS.items(), strict=True):
        curve(sheet, axes, table, column, title.format(k=table.k.iloc[0]))
    sheet.finish("Success and diversity", lineage_key(table), band_meaning(table, "worlds"))
