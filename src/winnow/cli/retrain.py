"""`winnow retrain`, which trains a reference study's adapter again."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from winnow.errors import strip_control_chars

if TYPE_CHECKING:
    from winnow.study.reference.retraining import Adapter
    from winnow.util.stats import Estimate


def retrain(
    reference: Annotated[Path, typer.Argument(help="A packed study in results/reference/.")],
    seed: Annotated[int, typer.Option(help="One of the study's seeds.")],
    lineage: Annotated[str, typer.Option(help="One of its lineages.")],
    generation: Annotated[
        int,
        typer.Option(
            help="The generation to train. For generation 1, only the warm start is trained."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder, for the adapter and its rows.")],
    warm_start: Annotated[
        Path | None,
        typer.Option(
            help="The folder of the seed's warm start. By default, winnow trains and caches it."
        ),
    ] = None,
    evaluate: Annotated[
        bool,
        typer.Option(
            "--evaluate", help="Evaluate the adapter, and compare its scores with the study's."
        ),
    ] = False,
    dtype: Annotated[
        Literal["float32", "bfloat16"] | None,
        typer.Option(help="The dtype to train in. By default, the one in which the seed ran."),
    ] = None,
) -> None:
    """Train an adapter of a reference study again, and compare its hash with the original's."""
    from winnow.study.reference.retraining import Retraining
    from winnow.util.text import aligned

    logging.basicConfig(format="%(message)s")
    logging.getLogger("winnow").setLevel(logging.INFO)
    retraining = Retraining(reference, seed, lineage, generation, out, dtype)
    expected = retraining.table_scores() if evaluate else {}  # so that a bad table fails early
    retraining.prepare()
    if start := retraining.warm_start(warm_start):
        print(_hashes("warm start", start))
    if adapter := retraining.train():
        print(_hashes("adapter", adapter))
    else:
        print("Generation 1 has no adapter of its own.")
    if evaluate:
        scores = retraining.evaluate()
        labels = {"pass_at_1": "pass@1", "pass_at_k": f"pass@{scores.k}"}
        table = [["", "retrained", "table", "95% interval", ""]]
        for name, label in labels.items():
            table.append([label, *_comparison(getattr(scores.overall, name).value, expected[name])])
        print("On unseen worlds:", *aligned(table), sep="\n")


def _hashes(kind: str, adapter: "Adapter") -> str:
    found, expected = (str(it)[:12] for it in (adapter.hash, adapter.reference_hash))
    if adapter.hash == adapter.reference_hash:
        comparison = f"has the same hash as the study's ({found})"
    else:
        comparison = f"has another hash ({found}) than the study's ({expected})"
    return strip_control_chars(f"The {kind} in {adapter.folder} {comparison}.")


def _comparison(score: float | None, table: "Estimate") -> list[str]:
    values = ["undefined" if it is None else f"{it:.1%}" for it in (score, table.value)]
    if score is None or table.low is None or table.high is None:
        return [*values, "", ""]
    is_within = table.low <= round(score, 5) <= table.high  # tables have five decimals
    return [*values, f"{table.low:.1%} to {table.high:.1%}", "within" if is_within else "outside"]
