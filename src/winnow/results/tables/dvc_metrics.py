"""A study's main measures, in the forms that `dvc metrics` and `dvc plots` read."""

import json
from pathlib import Path

from winnow.results.tables.io import Tables, write_table
from winnow.util.files import replacing
from winnow.util.outputs import has_header, require_replaceable

MEASURES = ("pass_at_1", "pass_at_k", "success_rate", "clusters", "variance", "entropy")
_COLUMNS = ("lineage", "generation", "measure", "value")
_WHOLE_NUMBERS = {"labelExpr": "datum.value % 1 ? '' : datum.value"}
# DVC's own templates colour by revision, and so would join all lineages in one line.
_TEMPLATE = {
    "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
    "description": "Written by `winnow metrics`.",
    "data": {"values": "<DVC_METRIC_DATA>"},
    "facet": {"field": "measure", "type": "nominal", "title": None, "sort": MEASURES},
    "columns": 3,
    "resolve": {"scale": {"y": "independent"}},
    "spec": {
        "mark": {"type": "line", "point": True, "tooltip": True},
        "encoding": {
            "x": {"field": "generation", "type": "quantitative", "axis": _WHOLE_NUMBERS},
            "y": {"field": "value", "type": "quantitative", "title": "mean over seeds"},
            "color": {"field": "lineage", "type": "nominal"},
            "strokeDash": {"field": "rev", "type": "nominal", "title": "revision"},
        },
    },
}


def write_metrics(tables: Tables, out: Path) -> list[Path]:
    """Write each measure's mean over seeds: for every generation, and apart for the last."""
    summary, curves, template = files = [
        out / name for name in ("summary.json", "curves.csv", "curves.vega.json")
    ]
    for file, is_own in zip(files, (_is_summary, _is_curves, _is_template), strict=True):
        require_replaceable(file, "metrics", is_own)
    measures = [name for name in MEASURES if name in tables.columns("generations")]
    table = tables.read("generations", dict.fromkeys(measures, float))
    means = table.groupby(["lineage", "generation"])[measures].mean().round(5)
    points = means.stack().dropna().items()
    rows = [dict(zip(_COLUMNS, (*key, value), strict=True)) for key, value in points]
    write_table(curves, rows, _COLUMNS)
    last = {name: own.iloc[-1].dropna().to_dict() for name, own in means.groupby("lineage")}
    for file, content in ((summary, last), (template, _TEMPLATE)):
        with replacing(file) as draft:
            draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    return files


def _is_summary(file: Path) -> bool:
    stored = json.loads(file.read_bytes())
    if not (isinstance(stored, dict) and file.with_name("curves.csv").is_file()):
        return False
    return all(isinstance(it, dict) and it.keys() <= set(MEASURES) for it in stored.values())


def _is_curves(file: Path) -> bool:
    return has_header(file, _COLUMNS)


def _is_template(file: Path) -> bool:
    stored = json.loads(file.read_bytes())
    return isinstance(stored, dict) and stored.get("description") == _TEMPLATE["description"]
