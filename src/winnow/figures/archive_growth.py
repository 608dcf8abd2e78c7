"""How the searched archive fills, beside one of plain samples."""

from matplotlib.ticker import MaxNLocator

from winnow.figures.published import published
from winnow.figures.sheet import Sheet
from winnow.figures.style import COLOURS
from winnow.tables.reading import Tables

_PANELS = {
    "cells": "Cells: question,\nlabel and features",
    "structures": "The same,\nwithout the label",
    "questions": "Questions\nwith an elite",
}
_ARCHIVES = {"searched": ("MAP-Elites search", "o"), "sampled": ("plain samples", "s")}


def archive_growth(tables: Tables, sheet: Sheet) -> None:
    if not tables.has_rows("search"):
        sheet.finish("No lineage of this study replays an archive.")
        return
    columns: dict[str, type] = dict.fromkeys(("attempts", *_PANELS), int)
    table = tables.read("search", columns, key={"seed": int, "archive": str})
    *ours, theirs = sheet.panels(4, 4, 1.9)
    published(sheet, theirs, "cells_ratio", {})
    for axes, (column, title) in zip(ours, _PANELS.items(), strict=True):
        for (archive, (label, marker)), colour in zip(_ARCHIVES.items(), COLOURS, strict=False):
            for seed, rows in table[table.archive == archive].groupby("seed"):
                axes.plot(rows.attempts, rows[column], c=colour, marker=marker, ms=4, label=label)
                sheet.note(axes, f"{label}, seed {seed}", rows.attempts, rows[column])
        axes.set(title=title, xlabel="Attempts in all", xlim=(0, None))
        axes.set_ylim(
            0, 1.1 * max(1, table["questions" if column == "questions" else "cells"].max())
        )
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    lines = {line.get_label(): line for line in axes.lines}
    note = "A line for each seed. The labels are model-labelled."
    sheet.finish("How the archive fills", list(lines.values()), note)
