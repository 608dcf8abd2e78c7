"""`python -m winnow.study.reference` packs a study, and rebuilds its tables from the packs."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from winnow.errors import WinnowError, explain, strip_control_chars
from winnow.results.tables.reference import add_seeds
from winnow.study.reference.embedding import EMBEDDER, embed_study
from winnow.study.reference.finished import study_of
from winnow.study.reference.manifest import PACKS, TABLES
from winnow.study.reference.packing import pack_study
from winnow.study.reference.tables import rebuild_tables

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Results = Annotated[Path, typer.Argument(help="A study's folder, such as results/quick.")]
Reference = Annotated[Path, typer.Argument(help="Such as results/reference/retention.")]
Config = Annotated[
    Path | None, typer.Option(help="The study's config, if it has not yet written its tables.")
]
Seeds = Annotated[
    list[int] | None, typer.Option("--seed", help="Take only this seed. Repeat it for more.")
]
Out = Annotated[
    Path | None, typer.Option(help="Where embeddings/ and tables/ are, if not beside the packs.")
]
EmbedderName = Annotated[
    str | None, typer.Option(help="A sentence-transformers model. By default, the study's own.")
]


@app.command()
def add(results: Results, reference: Reference, config: Config = None) -> None:
    """Pack a study's finished seeds, and rebuild the tables. Of objectives, add the tables."""
    if study_of(results, config).on_policy:
        print(f"{reference} holds the tables of seeds {add_seeds(results / TABLES, reference)}.")
    else:
        pack(results, reference, config)
        rebuild(reference)


@app.command()
def pack(results: Results, reference: Reference, config: Config = None) -> None:
    """Pack each finished seed of a study. The packs of other seeds stay as they are."""
    if study_of(results, config).on_policy:
        raise WinnowError(f"{results} is a study of objectives. Use `add` to keep its tables.")
    _require_no_runs(reference)
    pack_study(results, reference, config)


@app.command()
def rebuild(
    reference: Reference, embedder: EmbedderName = None, seeds: Seeds = None, out: Out = None
) -> None:
    """Run `embed` and then `tables`."""
    embed(reference, embedder, seeds, out)
    tables(reference, seeds, out)


@app.command()
def embed(
    reference: Reference, embedder: EmbedderName = None, seeds: Seeds = None, out: Out = None
) -> None:
    """Summarise the packed episodes, and embed each distinct step once."""
    embed_study(reference, _destination(reference, seeds, out), embedder, seeds or ())


@app.command()
def tables(reference: Reference, seeds: Seeds = None, out: Out = None) -> None:
    """Rebuild the maps, basins, verdicts and tables from the packs and their embeddings."""
    rebuild_tables(reference, _destination(reference, seeds, out), seeds or ())


def _destination(reference: Path, seeds: list[int] | None, out: Path | None) -> Path:
    if seeds and not out:
        raise WinnowError("--seed needs --out, so that the tables of all seeds are not replaced.")
    _require_no_runs(out or reference)
    if out and (out / PACKS).exists():
        raise WinnowError(f"{out} is a reference study, whose tables would be lost. Name another.")
    if out and not (out / EMBEDDER).exists() and any(out.glob(f"{TABLES}/*")):
        raise WinnowError(f"{out / TABLES} holds files that would be lost. Name another --out.")
    return out or reference


def _require_no_runs(folder: Path) -> None:
    if (folder / "runs").exists() or (folder / "runs.dvc").exists():
        raise WinnowError(f"{folder} is where a study ran. Name a reference study's own folder.")


if __name__ == "__main__":
    # The stages' notes on each generation are in the tables, so only this package's log is shown.
    logging.getLogger("winnow").addHandler(logging.NullHandler())
    progress = logging.getLogger("winnow.study.reference")
    progress.addHandler(logging.StreamHandler(sys.stdout))
    progress.setLevel(logging.INFO)
    try:
        app(prog_name="python -m winnow.study.reference")
    except (WinnowError, OSError) as error:
        print(f"error: {strip_control_chars(explain(error))}", file=sys.stderr)
        sys.exit(2)
