"""The commands that read a study's tables: `winnow compare`, `figures` and `metrics`."""

import re
import sys
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from winnow.errors import WinnowError, strip_control_chars
from winnow.results.figures.registry import PAGE_WIDTH

_STUDIES_AND_LINEAGES = "TABLES... [LINEAGE]..."


def compare(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar=_STUDIES_AND_LINEAGES,
            help="The folders of one or more studies, and then the lineages to compare. `a b` "
            "gives a - b, and the default is all lineages. With several studies, write a lineage "
            "as STUDY/LINEAGE.",
        ),
    ],
    baseline: Annotated[
        str | None,
        typer.Option(
            help="The lineage to subtract. The default is the last one that you named, or else the "
            "study's first."
        ),
    ] = None,
    generation: Annotated[
        list[str] | None,
        typer.Option(
            help="The generation to compare, by default the last. Give a range such as 9-13 to "
            "average several."
        ),
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(help="A column of generations.csv. Repeat it for more.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a CSV file too.")] = None,
) -> None:
    """Compare lineages seed by seed, with 95% confidence intervals over seeds."""
    from winnow.results.tables.compare import Difference
    from winnow.results.tables.compare import compare as run
    from winnow.results.tables.io import write_table
    from winnow.results.tables.selection import Selection
    from winnow.util.outputs import has_header, require_replaceable
    from winnow.util.text import aligned

    folders, lineages = _studies_and_lineages(names)
    study = Selection(folders)
    if len(folders) > 1 and lineages:
        named, lineages = lineages, Selection(folders, lineages).lineages
        baseline = baseline or (lineages[0] if len(named) == 1 < len(lineages) else None)
    found = run(study, lineages, baseline, _generations(generation), measure or ())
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
    if len(folders) > 1:
        lines.append("Lineages of different studies are paired by the number of their seed.")
    lines.append(study.start_note)
    print(strip_control_chars("\n".join(lines).rstrip()))


def _show(value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return format(value, f"{sign}z.{0 if abs(value) >= 100 else 3}f")


def figures(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar=_STUDIES_AND_LINEAGES,
            help="The folders of one or more studies, and then the lineages to draw. The default "
            "is all lineages.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("figures"),
    only: Annotated[
        list[str] | None, typer.Option(help="Draw just this figure. Repeat it for more.")
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(
            help="Draw just this seed. Repeat it for more. Cluster maps show only the first."
        ),
    ] = None,
    generation: Annotated[
        list[str] | None,
        typer.Option(help="Draw just this generation, or a range such as 2-5. Repeat it for more."),
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add panels with the papers' published values.")
    ] = False,
    width: Annotated[
        float, typer.Option(help="The width in inches. 3.5 suits one column of a paper.")
    ] = PAGE_WIDTH,
) -> None:
    """Draw figures as PDF and PNG, with their numbers as CSV. No model is loaded."""
    from winnow.results.figures.draw import Look, draw_all
    from winnow.results.tables.selection import Selection, has_tables, study_name
    from winnow.results.tables.words import listed

    folders, lineages = _studies_and_lineages(names)
    finished = [folder for folder in folders if has_tables(folder)] or folders
    remark = ""
    if waiting := [folder for folder in folders if folder not in finished]:
        remark = f"Not shown, for lack of tables: {listed(map(study_name, waiting))}."
        print(f"note: left out, for lack of tables: {listed(waiting)}.", file=sys.stderr)
    tables = Selection(finished, lineages, seed or (), _generations(generation))
    for drawn in draw_all(only or (), tables, out, Look(width, published, remark)):
        for file in drawn.files:
            print(file)
        if drawn.note and only:
            print(f"note: {drawn.note} Its files say just that.", file=sys.stderr)


def metrics(
    tables: Annotated[Path, typer.Argument(help="A study's folder, or its tables.")],
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("metrics"),
) -> None:
    """Write a study's main measures for `dvc metrics` and `dvc plots`."""
    from winnow.results.tables.dvc_metrics import write_metrics
    from winnow.results.tables.io import Tables

    print(*write_metrics(Tables(tables), out), sep="\n")


def _studies_and_lineages(names: list[str]) -> tuple[list[Path], list[str]]:
    """Split the arguments at the first that is a lineage, or that does not look like a folder."""
    from winnow.results.tables.selection import Selection, has_tables

    folders = [Path(names[0])]
    for name in names[1:]:
        finished = [folder for folder in folders if has_tables(folder)]
        known = Selection(finished).lineages if finished else []
        is_lineage = any(name in (it, it.rpartition("/")[2]) for it in known)
        if is_lineage or not ("/" in name or Path(name).is_dir()):
            break
        folders.append(Path(name))
    return folders, names[len(folders) :]


def _generations(given: list[str] | None) -> list[int]:
    """Read values such as `5`, `9-13` and `1,5,9`."""
    found: list[int] = []
    for part in ",".join(given).split(",") if given else ():
        span = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part.strip())
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise WinnowError(f"--generation is `{part}`. Give a number, or a range such as 9-13.")
        found += range(int(span[1]), int(span[2] or span[1]) + 1)
    return found
