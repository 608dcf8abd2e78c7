"""The commands that read other people's logs: `winnow diagnose` and `winnow retain`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from winnow.cli.options import (
    EMBEDDER,
    Column,
    EmbedderName,
    InOrder,
    Logs,
    PackedLineage,
    PackedSeed,
    Success,
)
from winnow.errors import strip_control_chars
from winnow.util.garbage import collecting_rarely

_MORE = "More evidence"


class Alarm(StrEnum):
    warning = "warning"
    collapse = "collapse"


class Loop(StrEnum):
    rejection = "rejection"
    rl = "rl"


def chosen_columns(context: typer.Context) -> dict[str, str]:
    """Collect a command's `--ROLE-column` options by role."""
    given = {key: name for key, name in context.params.items() if key.endswith("_column") and name}
    return {key.removesuffix("_column"): name for key, name in given.items()}


@collecting_rarely()  # its imports too
def diagnose(
    context: typer.Context,
    paths: Logs,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where diagnosis.json and report.html go.")
    ] = Path("diagnosis"),
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Another run's logs, to set beside these, or another lineage of a packed study.",
        ),
    ] = None,
    success: Success = None,
    fail_on: Annotated[
        Alarm | None,
        typer.Option(
            help="Exit with 1 on this verdict or a worse one, or if nothing ever succeeded. "
            "Exit with 3 if the verdict is inconclusive."
        ),
    ] = None,
    details: Annotated[
        bool,
        typer.Option("--details", help="Also print how the logs were read, and each generation."),
    ] = False,
    evaluation: Annotated[
        list[Path] | None,
        typer.Option(
            "--eval",
            metavar="PATH",
            help="Logs of evaluation runs on a fixed set of prompts.",
            rich_help_panel=_MORE,
        ),
    ] = None,
    signals: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Metrics such as entropy and a validation score, in a CSV file, a W&B export or "
            "trainer_state.json.",
            rich_help_panel=_MORE,
        ),
    ] = None,
    task_types: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="The number of task types, if the logs have no column for the type.",
            rich_help_panel=_MORE,
        ),
    ] = None,
    generation_column: Column = None,
    task_column: Column = None,
    task_type_column: Column = None,
    prompt_column: Column = None,
    text_column: Column = None,
    summary_column: Column = None,
    split_column: Column = None,
    entropy_column: Column = None,
    benchmark_column: Column = None,
    in_order: InOrder = False,
    pool: Annotated[
        int | None,
        typer.Option(min=1, help="The number of logged steps to pool into one generation."),
    ] = None,
    k: Annotated[int | None, typer.Option("--k", min=1, help="The k of pass@k.")] = None,
    loop: Annotated[
        Loop | None,
        typer.Option(
            help="Rejection sampling or reinforcement learning. The advice depends on it."
        ),
    ] = None,
    embedder: EmbedderName = EMBEDDER,
    summariser_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="An OpenAI-compatible endpoint that is sent the replies, and summarises them. "
            "Its key is read from WINNOW_API_KEY.",
        ),
    ] = None,
    summariser_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model at that endpoint.")
    ] = None,
    lineage: PackedLineage = None,
    seed: PackedSeed = None,
) -> None:
    """Say whether a training run is pruning its strategies or collapsing, from its logs."""
    from winnow.diagnosis.report.terminal import print_diagnosis
    from winnow.diagnosis.report.terminal_comparison import print_comparison
    from winnow.logs.diagnose import diagnose as run
    from winnow.study.reference.lineage_logs import other_run, with_packs_opened

    columns = chosen_columns(context)
    if signals and entropy_column:
        columns["signal_entropy"] = columns.pop("entropy")
    result = run(
        with_packs_opened(paths, lineage, seed),
        out=out,
        against=other_run(against, paths, lineage, seed) if against else None,
        evaluation=evaluation or None,
        signals=signals or None,
        success=success,
        task_types=task_types,
        columns=columns,
        in_order=in_order,
        pool=pool,
        k=k,
        loop=loop.value if loop else None,
        embedder=embedder,
        summariser_url=summariser_url,
        summariser_model=summariser_model,
    )
    if result.against:
        print_comparison(result, result.against, out, details)
    else:
        print_diagnosis(result, out, details)
    # A model that never succeeded has lost nothing, but no pipeline should pass it.
    dead = any(cause.kind == "no_success" for cause in result.causes)
    if fail_on and (dead or result.verdict in (fail_on.value, "collapse")):
        raise typer.Exit(1)
    if fail_on and result.verdict == "inconclusive":
        raise typer.Exit(3)


_MOST_LISTED = 30  # generations


def retain(
    context: typer.Context,
    paths: Logs,
    rule: Annotated[
        str,
        typer.Option(
            help="The retention rule: all, window:N, top:N, timescales:N, a YAML file, or your own "
            "module.function."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The training set, as JSONL.")],
    success: Success = None,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that ranks the successes.")
    ] = None,
    rehearsal: Annotated[
        Path | None, typer.Option(metavar="PATH", help="General chat rows to mix in.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed for the rule's random draws.")] = 0,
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
    from winnow.diagnosis.report.terminal import bullet_list
    from winnow.logs.retain import RetainRequest, curate
    from winnow.util.text import aligned

    columns = chosen_columns(context)
    request = RetainRequest(paths, rehearsal, success, score, columns, in_order, seed, embedder)
    with curate(request, rule, out) as (_, account, counts, notes, repeats, degenerate):
        table = [[str(n), f"{had:,}", f"{kept:,}"] for n, (had, kept) in counts.items()]
    if len(table) > _MOST_LISTED:
        table[:-_MOST_LISTED] = [["...", "", ""]]
    added = {"re-seeded": account.reseeded_rows, "to rehearse": account.rehearsal_rows}
    lines = [
        *bullet_list("Input", list(notes.read)),
        *bullet_list("Warnings", list(notes.warnings)),
        *bullet_list("Guard", [account.guard.reason] if account.guard else []),
        *aligned([["generation", "successes", "kept"], *table]),
        f"\nRule: {account.rule}",
        f"Rows that are exact repeats: {repeats:,}"
        f"{', which `distinct: true` drops' * bool(repeats)}",
        f"Rows that are degenerate: {degenerate:,}"
        f"{', which `drop_degenerate: true` drops' * bool(degenerate)}",
        f"Wrote {account.rows:,} rows{''.join(f', {n} {how}' for how, n in added.items() if n)}"
        f": {out}",
    ]
    print(strip_control_chars("\n".join(lines)))
