"""The folders of a reference study, and the manifest that describes each seed's pack."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from winnow.config.load import validated
from winnow.config.settings import Study
from winnow.errors import RECOVERY, WinnowError
from winnow.records import Record, read_record
from winnow.records.study import Pin
from winnow.util.choices import require_known

PACKS, EMBEDDINGS, TABLES = "packs", "embeddings", "tables"
MANIFEST = "manifest.json"
CURE = "Take it back from git, or pack the seed again."
# Settings in which the seeds of one study may differ, since they depend on the machine.
# The pinned revisions are compared in place of their names.
_OF_THE_MACHINE: dict[str, Any] = {
    "seeds": True,
    "model": {"device", "dtype", "revision"},
    "embedder": {"revision"},
}


class PackedGeneration(BaseModel):
    """A generation of a lineage. Lineages that share it have the same `owner`, which stores it."""

    lineage: str
    generation: int
    owner: str
    adapter_hash: str | None  # generation 1 has no adapter of its own


class Manifest(Record):
    """How one seed was run. `generations` are in the order of the study's tables."""

    seed: int
    dtype: str
    model: Pin
    embedder: Pin
    warm_start_hash: str | None
    generations: list[PackedGeneration]
    settings: dict[str, Any]
    runs_hash: str = ""  # of the run files that were packed
    files: dict[str, str] = Field(default_factory=dict)  # the SHA-256 of each Parquet file

    @cached_property
    def study(self) -> Study:
        return validated(Study, self.settings, f"the settings of seed {self.seed}")

    @property
    def lineages(self) -> list[str]:
        return list(dict.fromkeys(it.lineage for it in self.generations))

    @property
    def stored(self) -> list[PackedGeneration]:
        """Each distinct generation once. One that is shared comes under its owner's name."""
        return [it for it in self.generations if it.lineage == it.owner]

    def history(self, lineage: str, generation: int) -> list[PackedGeneration]:
        """A lineage's generations from the first to the given one."""
        return [
            it for it in self.generations if it.lineage == lineage and it.generation <= generation
        ]


def pack_folder(reference: Path, seed: int) -> Path:
    return reference / PACKS / f"seed_{seed}"


def generation_folder(seed_folder: Path, generation: PackedGeneration) -> Path:
    """Where a generation's files lie in a seed's folder of runs."""
    return seed_folder / generation.owner / f"generation_{generation.generation:02}"


def seeds_in(folder: Path) -> list[int]:
    names = (path.name.removeprefix("seed_") for path in folder.glob("seed_*"))
    return sorted(int(name) for name in names if name.isdecimal())


def is_packed(folder: Path) -> bool:
    return bool(seeds_in(folder / PACKS))


def read_manifests(reference: Path, seeds: Sequence[int] = ()) -> list[Manifest]:
    """Read the manifests of some seeds, or of all. No other seed's pack is opened."""
    if not (packed := seeds_in(reference / PACKS)):
        raise WinnowError(
            f"{reference} holds no {PACKS}/seed_N. Name a study that `make reference` has packed. "
            "A study of objectives has tables only."
        )
    require_known(reference, "seed", seeds, packed)
    manifests = [_read(pack_folder(reference, seed)) for seed in sorted(set(seeds or packed))]
    require_one_study(manifests, reference)
    return manifests


def _read(pack: Path) -> Manifest:
    if not (pack / MANIFEST).is_file():
        raise WinnowError(f"{pack / MANIFEST} is missing. {CURE}")
    try:
        manifest = read_record(pack / MANIFEST, Manifest)
    except WinnowError as error:
        raise WinnowError(str(error).replace(RECOVERY, CURE)) from None
    if pack.name != f"seed_{manifest.seed}":
        raise WinnowError(f"{pack} holds seed {manifest.seed}. Give the folder its name back.")
    return manifest


def require_one_study(manifests: Sequence[Manifest], reference: Path) -> None:
    """Refuse seeds that are not repeats of one experiment."""
    first, *others = manifests
    expected = _experiment(first)
    for other in others:
        found = _experiment(other)
        if changed := [key for key in expected if expected[key] != found[key]]:
            raise WinnowError(
                f"{reference} cannot hold both seed {first.seed} and seed {other.seed}, which "
                f"differ in `{changed[0]}`. Run every seed with the same settings, or name "
                "another folder."
            )


def _experiment(manifest: Manifest) -> dict[str, Any]:
    return manifest.study.model_dump(exclude=_OF_THE_MACHINE) | {
        "labeler": None,  # no packed study searches
        "model.revision": manifest.model.revision,
        "embedder.revision": manifest.embedder.revision,
    }
