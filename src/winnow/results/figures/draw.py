"""Draw figures by their names, and save them."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.results.figures.canvas import Canvas, NoData, print_style
from winnow.results.figures.outputs import require_free
from winnow.results.figures.registry import FIGURES, PAGE_WIDTH
from winnow.results.tables.selection import Selection

WIDTHS = (3, 20)  # inches


class Look(NamedTuple):
    """How the figures are to be drawn."""

    width: float = PAGE_WIDTH
    published: bool = False  # whether to add panels with the papers' values
    remark: str = ""  # a sentence under each title


class Drawn(NamedTuple):
    files: list[Path]
    note: str = ""  # why there is no figure, if there is none


def drawn_on_canvas(name: str, tables: Selection, look: Look) -> Canvas:
    canvas = Canvas(look.width, f"{tables.start_note} {look.remark}".strip(), look.published)
    getattr(import_module(f"{__package__}.{FIGURES[name].module}"), name)(tables, canvas)
    return canvas


def draw(name: str, tables: Selection, out: Path, look: Look, is_due: bool = True) -> Drawn:
    """Write one figure as PDF and PNG, and its numbers as CSV.

    Snakemake and DVC expect the files that they have named. So a figure that `is_due` is written
    even if it has no data, as one sentence that says so.
    """
    with print_style():
        try:
            return Drawn(drawn_on_canvas(name, tables, look).save(out / name))
        except NoData as reason:
            note = f"There is no figure `{name}`: {reason}."
            if not is_due:
                return Drawn([], note)
            (canvas := Canvas(look.width)).show_only(note)
            return Drawn(canvas.save(out / name), note)


def draw_all(names: Sequence[str], tables: Selection, out: Path, look: Look) -> Iterator[Drawn]:
    """Draw the named figures, or else all that the tables have data for.

    Of several studies, a figure that shows one at a time goes into a folder for each.
    """
    if unknown := [name for name in names if name not in FIGURES]:
        raise WinnowError(f"There is no figure `{unknown[0]}`. Choose from: {', '.join(FIGURES)}.")
    if not WIDTHS[0] <= look.width <= WIDTHS[1]:
        raise WinnowError(f"--width is {look.width:g}. Give {WIDTHS[0]} to {WIDTHS[1]}, in inches.")
    together = {out: tables}
    apart = {out / study: own for study, own in tables.apart().items()}
    planned = [
        (name, part, folder)
        for name in names or FIGURES
        for is_one in [FIGURES[name].joins_studies or len(tables.studies) == 1]
        for folder, part in (together if is_one else apart).items()
    ]
    for name, _, folder in planned:
        if any((folder / file).exists() for file in ("generations.csv", "study.json")):
            raise WinnowError(
                f"{folder} holds a study's tables, which would be lost. Name another --out."
            )
        require_free(folder / name)
    for name, part, folder in planned:
        yield draw(name, part, folder, look, is_due=bool(names))
