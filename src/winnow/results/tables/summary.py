"""The summary that is printed when a study ends."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from winnow.errors import strip_control_chars
from winnow.results.tables.failures import GenerationFailures, why_it_fails
from winnow.results.tables.generations import Row
from winnow.results.tables.io import Tables
from winnow.results.tables.scales import scale_in
from winnow.results.tables.story import story
from winnow.results.tables.words import words_for
from winnow.util.stats import mean_over_repeats
from winnow.util.text import aligned

_MEASURES = ("pass_at_1", "pass_at_k", "entropy", "held_out", "robust_variance", "clusters")
_WIDTH = 100  # characters


def summary(
    rows: Sequence[Row], folder: str, tables: Tables, failures: Sequence[GenerationFailures] = ()
) -> str:
    """Say what happened, and tabulate the start and each lineage's end, by seed and over all."""
    last = max(row["generation"] for row in rows)
    ks = " or @".join(map(str, sorted({row["k"] for row in rows})))
    header = ["seed", "model", "success (95%)", f"pass@{ks}", "entropy", "held-out"]
    table = [[*header, "robust variance", "clusters", "verdict"]]
    has_seeds = len({row["seed"] for row in rows}) > 1
    by_model: dict[str, list[Row]] = {}
    models = _models(rows, last)
    for row in rows:
        if model := models.get((row["lineage"], row["generation"])):
            table.append(_line(row, model))
            by_model.setdefault(model, []).append(row)
    if has_seeds:
        table += [_line(_over_seeds(own, tables), model) for model, own in by_model.items()]
    told = strip_control_chars(" ".join(story(tables)))
    lines = [*textwrap.wrap(told, _WIDTH, break_on_hyphens=False), ""]
    lines += [f"On {words_for(tables.settings).unseen}:", *aligned(table)]
    if has_seeds:
        lines.append("The rows `all` give the mean over the seeds, and the interval over them.")
    lines += filter(None, [tables.start_note])
    if noted := sum(bool(row["notes"]) for row in rows):
        lines.append(f"{noted} of {len(rows)} rows of generations.csv have a caveat under `notes`.")
    lines += why_it_fails(failures, models)
    lines += ["", f"Report:   {folder}/report.html"]
    lines += [f"Figures:  {folder}/figures/", f"Tables:   {folder}/tables/"]
    lines.append(f"Episodes, exports and adapters:  {folder}/runs/")
    return "\n".join(lines) + "\n"


def _models(rows: Sequence[Row], last: int) -> dict[tuple[str, int], str]:
    """Name the lineages' ends, and their start: once, unless overrides give them several."""
    starts: dict[str, list[object]] = {}
    for row in (row for row in rows if row["generation"] == 1):
        starts.setdefault(row["lineage"], []).extend(row[column] for column in _MEASURES)
    firsts = [
        name for name in starts if name == next(n for n in starts if starts[n] == starts[name])
    ]
    models = {(name, 1): f"{name} 1" if len(firsts) > 1 else "start" for name in firsts}
    return models | {(name, last): f"{name} {last}" for name in starts if last > 1}


def _over_seeds(rows: Sequence[Row], tables: Tables) -> Row:
    means = {
        column: mean_over_repeats([row[column] for row in rows], scale_in(tables, column))
        for column in _MEASURES
    }
    verdicts = Counter(row["verdict"] for row in rows).most_common()
    return {
        **{column: mean.value for column, mean in means.items()},
        "seed": "all",
        "generation": rows[0]["generation"],
        "pass_at_1_low": means["pass_at_1"].low,
        "pass_at_1_high": means["pass_at_1"].high,
        "verdict": ", ".join(f"{count} {verdict}" for verdict, count in verdicts),
    }


def _line(row: Row, model: str) -> list[str]:
    def show(column: str, style: str) -> str:
        return "undefined" if row[column] is None else format(row[column], style)

    success = show("pass_at_1", ".1%")
    if row["pass_at_1_low"] is not None:
        success += f" ({show('pass_at_1_low', '.1%')} to {show('pass_at_1_high', '.1%')})"
    measures = [show(column, ".3f") for column in ("entropy", "held_out", "robust_variance")]
    return [
        str(row["seed"]),
        model,
        success,
        show("pass_at_k", ".1%"),
        *measures,
        show("clusters", ".1f" if row["seed"] == "all" else "d"),
        row["verdict"] if row["generation"] > 1 else "",
    ]
