"""Embed the strategies of a reference study's episodes, each distinct step once."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from winnow.config.settings import EmbedderSettings
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.records import write_record
from winnow.records.diagnosis import EpisodeSummary
from winnow.records.study import Pin
from winnow.study.reference.jobs import job_of
from winnow.study.reference.manifest import (
    EMBEDDINGS,
    Manifest,
    generation_folder,
    pack_folder,
    read_manifests,
)
from winnow.study.reference.parquet import Pack
from winnow.study.reference.unpacking import unpack
from winnow.study.stages.embed import strategies_of
from winnow.util.arrays import write_vectors
from winnow.util.files import content_hash, is_documentation
from winnow.util.hub import model_folder

log = logging.getLogger(__name__)
VECTORS, EMBEDDER = f"{EMBEDDINGS}/vectors.npz", f"{EMBEDDINGS}/embedder.json"


def embed_study(
    reference: Path, out: Path, embedder: str | None = None, seeds: Sequence[int] = ()
) -> None:
    """Write the vectors, and the pin of the embedder that made them, to `out`/embeddings."""
    manifests = read_manifests(reference, seeds)
    pin, summaries = _pin(embedder, manifests[0].embedder), set[str]()
    for manifest in manifests:
        with TemporaryDirectory() as runs:
            unpack(Pack(pack_folder(reference, manifest.seed), manifest), manifest, Path(runs))
            for it in manifest.stored:
                strategies = strategies_in(generation_folder(Path(runs), it), manifest)
                summaries |= {strategy.summary for strategy in strategies}
    vectors = Embedder(EmbedderSettings(name=pin.name, revision=pin.revision)).embed(summaries)
    write_vectors(out / VECTORS, vectors)
    write_record(out / EMBEDDER, pin)
    log.info("Embedded %d distinct strategies with %s", len(summaries), pin.name)


def strategies_in(folder: Path, manifest: Manifest) -> list[EpisodeSummary]:
    """Summarise the attempts of a generation that is unpacked in a folder."""
    inputs = {
        "episodes": folder / "episodes.jsonl",
        "evaluation_episodes": folder / "evaluation_episodes.jsonl",
        "verification": folder / "verification.json",
    }
    return strategies_of(job_of("embed", manifest.study, inputs, {}))


def _pin(name: str | None, own: Pin) -> Pin:
    """Keep the study's revision of its own embedder, and pin any other as it is today."""
    name = name or own.name
    if Path(name).is_dir():
        return Pin(name=name, revision=content_hash(Path(name), is_documentation))
    revision = own.revision if name == own.name else None
    setting = "--embedder, or `embedder` in params.yaml"
    return Pin(name=name, revision=model_folder(name, revision, setting).name)
