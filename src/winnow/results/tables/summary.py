"""The summary that is printed when a study ends."""

from collections.abc import Sequence

from winnow.results.tables.generations import Row
from winnow.util.text import aligned


def summary(rows: Sequence[Row], folder: str, start_note: str = "") -> str:
    """Tabulate the base model and each lineage's last generation, for each seed."""
    last = max(row["generation"] for row in rows)
    header = ["seed", "model", "success (95%)", f"pass@{rows[0]['k']}", "entropy", "held-out"]
    table = [[*header, "robust variance", "clusters", "verdict"]]
    for row in rows:
        if row["generation"] == 1 and row["lineage"] == rows[0]["lineage"]:
            table.append(_line(row, "start"))
        elif row["generation"] == last > 1:
            table.append(_line(row, f"{row['lineage']} {last}"))
    lines = ["On unseen worlds:", *aligned(table), *filter(None, [start_note])]
    if noted := sum(bool(row["notes"]) for row in rows):
        lines.append(f"{noted} of {len(rows)} rows of generations.csv have a caveat under `notes`.")
    lines += ["", f"Report:   {folder}/report.html"]
    lines += [f"Figures:  {folder}/figures/", f"Tables:   {folder}/tables/"]
    lines.append(f"Episodes, exports and adapters:  {folder}/runs/")
    return "\n".join(lines) + "\n"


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
        show("clusters", "d"),
        row["verdict"] if row["generation"] > 1 else "",
    ]
