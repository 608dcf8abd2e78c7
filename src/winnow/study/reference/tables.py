"""Rebuild a reference study's tables from its packs and embeddings, with the workflow's stages."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from winnow.diagnosis.summaries.steps import split
from winnow.errors import WinnowError
from winnow.records import read_record, write_record, write_records
from winnow.records.study import Pin
from winnow.results.tables.io import read_cells
from winnow.study.reference.embedding import EMBEDDER, VECTORS, strategies_in
from winnow.study.reference.jobs import job_of
from winnow.study.reference.manifest import (
    TABLES,
    Manifest,
    generation_folder,
    pack_folder,
    read_manifests,
)
from winnow.study.reference.parquet import Pack
from winnow.study.reference.unpacking import unpack
from winnow.study.stage_files import GenerationFolder
from winnow.study.stages import archive, diversity, fit_projection, tables
from winnow.util.arrays import read_vectors, write_vectors
from winnow.util.files import replacing

log = logging.getLogger(__name__)

# The inputs that the `tables` stage has for each generation, and its outputs, by their names there.
_INPUTS = {
    name: f"{name}.json"
    for name in (
        "fleet timing verification replays evaluation diversity archive training steps offline "
        "humaneval"
    ).split()
} | {"retained": "retention.json"}
_INPUTS |= {name: f"{name}.jsonl" for name in ("episodes", "evaluation_episodes")}
_OUTPUTS = {
    "generations": "generations.csv",
    "niches": "niches.csv",
    "points": "strategies.csv",
    "basins": "basins.csv",
    "buffer": "buffer.csv",
    "failures": "failures.csv",
    "study": "study.json",
}


def rebuild_tables(reference: Path, out: Path, seeds: Sequence[int] = ()) -> None:
    """Write `out`/tables, with the vectors in `out`/embeddings. No model is loaded."""
    manifests = read_manifests(reference, seeds)
    if not ((out / VECTORS).is_file() and (out / EMBEDDER).is_file()):
        raise WinnowError(f"{out / VECTORS} or its embedder.json is missing. Run `embed` first.")
    with TemporaryDirectory() as scratch:
        runs, folders = Path(scratch), list[GenerationFolder]()
        for manifest in manifests:
            seed_folder = runs / f"seed_{manifest.seed}"
            unpack(Pack(pack_folder(reference, manifest.seed), manifest), manifest, seed_folder)
            _summarise(manifest, seed_folder, out / VECTORS)
            _measure(manifest, seed_folder)
            folders += [
                GenerationFolder(
                    manifest.seed, it.lineage, it.generation, generation_folder(seed_folder, it)
                )
                for it in manifest.generations
            ]
            log.info("Measured seed %d", manifest.seed)
        _tabulate(manifests, folders, runs, out)
    _add_dtypes(out / TABLES / _OUTPUTS["generations"], manifests)
    log.info("The tables are in %s", out / TABLES)


def _summarise(manifest: Manifest, seed_folder: Path, vectors_file: Path) -> None:
    """Write what the `embed` stage would, with stored vectors in place of the embedder."""
    vectors = read_vectors(vectors_file)
    for it in manifest.stored:
        folder = generation_folder(seed_folder, it)
        strategies = strategies_in(folder, manifest)
        steps = sorted({step for own in {s.summary for s in strategies} for step in split(own)})
        if not vectors.keys() >= set(steps):
            raise WinnowError(
                f"{vectors_file} lacks strategies of seed {manifest.seed}, so it is out of date. "
                "Run `embed` again."
            )
        write_records(folder / "strategies.jsonl", strategies)
        write_vectors(folder / "embeddings.npz", {step: vectors[step] for step in steps})


def _measure(manifest: Manifest, seed_folder: Path) -> None:
    """Run `fit_projection`, and then `diversity` and `archive` for each generation in turn."""
    study, projection = manifest.study, seed_folder / "projection.npz"
    first = generation_folder(seed_folder, manifest.generations[0])
    inputs = {"strategies": first / "strategies.jsonl", "embeddings": first / "embeddings.npz"}
    fit_projection.run(job_of("fit_projection", study, inputs, {"projection": projection}))
    for it in sorted(manifest.stored, key=lambda it: it.generation):
        history = manifest.history(it.lineage, it.generation)
        *earlier, here = so_far = [generation_folder(seed_folder, own) for own in history]
        at = {"seed": manifest.seed, "generation": it.generation}
        measured = {
            "strategies": [folder / "strategies.jsonl" for folder in so_far],
            "embeddings": [folder / "embeddings.npz" for folder in so_far],
            "evaluation": [folder / "evaluation.json" for folder in so_far],
            "projection": [projection],
        }
        outputs = {"diversity": here / "diversity.json", "standing": here / "standing.json"}
        diversity.run(job_of("diversity", study, measured, outputs, **at))
        candidates = {
            "export": [here / "exports/sft/rows.jsonl"],
            "strategies": [here / "strategies.jsonl"],
            "diversity": [here / "diversity.json"],
            "archive": [folder / "archive.json" for folder in earlier[-1:]],
        }
        archive.run(job_of("archive", study, candidates, {"archive": here / "archive.json"}, **at))


def _tabulate(
    manifests: Sequence[Manifest], folders: list[GenerationFolder], runs: Path, out: Path
) -> None:
    first, embedder = manifests[0], read_record(out / EMBEDDER, Pin)
    write_record(runs / "model.json", first.model)
    inputs = {
        name: [it.folder / file for it in folders if (it.folder / file).exists()]
        for name, file in _INPUTS.items()
    } | {"model": [runs / "model.json"], "embedder": [out / EMBEDDER]}
    outputs = {name: out / TABLES / file for name, file in _OUTPUTS.items()}
    settings: dict[str, Any] = first.study.model_dump() | {
        "seeds": [manifest.seed for manifest in manifests],
        "embedder": embedder.model_dump(exclude={"format"}),
    }
    if len({manifest.dtype for manifest in manifests}) > 1:
        settings["model"]["dtype"] = "auto"
    job = job_of("tables", first.study, inputs, outputs | {"summary": runs / "summary.txt"})
    job.params |= {"study": settings, "lineages": first.lineages, "folders": folders}
    tables.run(job)


def _add_dtypes(table: Path, manifests: Sequence[Manifest]) -> None:
    """Add the column `dtype`, since the seeds of a reference study may have run in several."""
    cells = read_cells(table)
    cells["dtype"] = cells.seed.map({str(manifest.seed): manifest.dtype for manifest in manifests})
    with replacing(table) as draft:
        cells.to_csv(draft, index=False, lineterminator="\n")
