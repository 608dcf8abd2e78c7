"""How the searched archive fills, beside one of plain samples."""

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from winnow.figures.style import COLOURS, PAGE_WIDTH
from winnow.tables.reading import Tables

_PANELS = {
    "cells": "Cells: question, label and features",
    "structures": "The same without the label",
    "questions": "Questions with an elite",
}
_ARCHIVES = {"searched": ("MAP-Elites search", "o"), "sampled": ("plain samples", "s")}


def archive_growth(tables: Tables) -> Figure:
    figure = Figure((PAGE_WIDTH, 2.5), layout="constrained")
    if not tables.has_rows("search"):
        figure.text(0.5, 0.5, "No lineage of this study replays an archive.", ha="center")
        return figure
    columns: dict[str, type] = dict.fromkeys(("attempts", *_PANELS), int)
    table = tables.read("search", columns, key={"seed": int, "archive": str})
    for axes, (column, title) in zip(figure.subplots(1, 3), _PANELS.items(), strict=True):
        for (archive, (label, marker)), colour in zip(_ARCHIVES.items(), COLOURS, strict=False):
            for _, rows in table[table.archive == archive].groupby("seed"):
                axes.plot(rows.attempts, rows[column], c=colour, marker=marker, ms=4, label=label)
        axes.set(title=title, xlabel="Attempts, seeds included", xlim=(0, None))
        axes.set_ylim(
            0, 1.1 * max(1, table["questions" if column == "questions" else "cells"].max())
        )
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    note = "A line for each seed. The labels are model-labelled."
    figure.legend(handles=lines.values(), loc="outside lower center", ncols=2, title=note)
    sns.despine(figure)
    return figure
