"""The commands that read a study's tables: `winnow compare` and `winnow figures`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from winnow.errors import strip_control_chars
from winnow.results.figures.names import PAGE_WIDTH


def compare(
    tables: Annotated[Path, typer.Argument(help="A study's folder, or its tables.")],
    lineages: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LINEAGE]...", help="`a b` gives a - b. By default, all."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="What is subtracted: by default the last named, or the study's first."),
    ] = None,
    generation: Annotated[
        list[int] | None, typer.Option(help="By default the last. Repeat it to average several.")
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(help="A column of generations.csv. Repeat it for more.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a CSV file too.")] = None,
) -> None:
    """Give paired differences between a study's lineages, with 95% intervals over seeds."""
    from winnow.results.tables.compare import Difference
    from winnow.results.tables.compare import compare as run
    from winnow.results.tables.io import Tables, write_table
    from winnow.util.outputs import has_header, require_replaceable
    from winnow.util.text import aligned

    study = Tables(tables)
    found = run(study, lineages or (), baseline, generation or (), measure or ())
    if out:
        require_replaceable(out, "compare", lambda path: has_header(path, Difference._fields))
        write_table(out, [difference._asdict() for difference in found])
    lines = []
    for (name, base, when), group in groupby(
        found, lambda d: (d.lineage, d.baseline, d.generations)
    ):
        table = [["measure", name, base, "difference", "95% interval", "seeds"]]
        for d in group:
            interval = "" if d.low is None else f"{_show(d.low, '+')} to {_show(d.high, '+')}"
            means = [_show(d.mean), _show(d.baseline_mean), _show(d.difference, "+")]
            table.append([d.measure, *means, interval, str(d.seeds)])
        at = f"over generations {when}" if " " in when else f"at generation {when}"
        lines += [f"{name} - {base}, {at}", *aligned(table), ""]
    if any(difference.seeds == 1 for difference in found):
        lines.append("One seed gives no interval. Add more to `seeds` in the study's config.")
    if any(difference.seeds > 1 and difference.low is None for difference in found):
        lines.append("A measure that differs in no seed shows no spread, and so has no interval.")
    if any(difference.seeds == 2 for difference in found):
        lines.append("Two seeds cannot show a difference: their interval always includes zero.")
    lines.append(study.start_note)
    print(strip_control_chars("\n".join(lines).rstrip()))


def _show(value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return format(value, f"{sign}z.{0 if abs(value) >= 100 else 3}f")


def figures(
    tables: Annotated[Path, typer.Argument(help="A study's folder, or its tables.")],
    lineages: Annotated[
        list[str] | None, typer.Argument(metavar="[LINEAGE]...", help="By default, all.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("figures"),
    only: Annotated[str | None, typer.Option(help="Draw just this figure.")] = None,
    width: Annotated[float, typer.Option(help="In inches: 3.5 suits one column.")] = PAGE_WIDTH,
) -> None:
    """Draw figures as PDF and PNG, with their numbers as CSV. No model is loaded."""
    from winnow.results.figures.draw import draw, figures_in
    from winnow.results.figures.outputs import require_free

    names = [only] if only else figures_in(tables)
    for name in names:
        require_free(out / name)
    for name in names:
        print(*draw(name, tables, out, lineages or (), width), sep="\n")
