"""The `winnow retain` command."""

from pathlib import Path
from typing import Annotated

import typer

from winnow.cli.diagnose import chosen_columns
from winnow.cli.options import EMBEDDER, Column, EmbedderName, InOrder, Logs, Success
from winnow.errors import strip_control_chars

_MOST_LISTED = 30  # generations


def retain(
    context: typer.Context,
    paths: Logs,
    rule: Annotated[
        str, typer.Option(help="all, window:N, top:N, timescales:N, a YAML file, or module.name.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The training set, as JSONL.")],
    success: Success = None,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that ranks the successes.")
    ] = None,
    rehearsal: Annotated[
        Path | None, typer.Option(metavar="PATH", help="General chat rows to mix in.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the steps that draw at random.")] = 0,
    generation_column: Column = None,
    task_column: Column = None,
    task_type_column: Column = None,
    prompt_column: Column = None,
    text_column: Column = None,
    summary_column: Column = None,
    split_column: Column = None,
    in_order: InOrder = False,
    embedder: EmbedderName = EMBEDDER,
) -> None:
    """Apply a retention rule to training logs, and write a training set that TRL loads."""
    from winnow.diagnosis.report.terminal import listed
    from winnow.logs.retain import RetainRequest, curate
    from winnow.util.text import aligned

    columns = chosen_columns(context)
    request = RetainRequest(paths, rehearsal, success, score, columns, in_order, seed, embedder)
    with curate(request, rule, out) as (_, account, counts, notes):
        table = [[str(n), f"{had:,}", f"{kept:,}"] for n, (had, kept) in counts.items()]
    if len(table) > _MOST_LISTED:
        table[:-_MOST_LISTED] = [["...", "", ""]]
    added = {"re-seeded": account.reseeded_rows, "to rehearse": account.rehearsal_rows}
    lines = [
        *listed("Input", list(notes.read)),
        *listed("Warnings", list(notes.warnings)),
        *listed("Guard", [account.guard.reason] if account.guard else []),
        *aligned([["generation", "successes", "kept"], *table]),
        f"\nRule: {account.rule}",
        f"Wrote {account.rows:,} rows{''.join(f', {n} {how}' for how, n in added.items() if n)}"
        f": {out}",
    ]
    print(strip_control_chars("\n".join(lines)))
