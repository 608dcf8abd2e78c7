"""What each generation was trained on: how much, how old, and whether it still works."""

from winnow.figures.curves import band_meaning, curve, lineage_colours, lineage_key
from winnow.figures.published import published
from winnow.figures.sheet import Sheet
from winnow.tables.reading import Tables

_PANELS = {
    "training_rows": "Training rows",
    "buffer_age": "Their mean age,\nin generations",
    "still_works": "Share that works in\nany of today's worlds",
    "reach": "Share of worlds in\nwhich a row works",
}


def buffer(tables: Tables, sheet: Sheet) -> None:
    table = tables.read("generations", dict.fromkeys(_PANELS, float) | {"training_rows": int})
    table["training_rows"] = table.training_rows.where(table.generation > 1)
    *ours, theirs = sheet.panels(len(_PANELS) + 1, 3)
    for axes, (column, title) in zip(ours, _PANELS.items(), strict=True):
        curve(sheet, axes, table, column, title)
    published(sheet, theirs, "training_rows", lineage_colours(table))
    sheet.finish("What each generation was trained on", lineage_key(table), band_meaning(table))
