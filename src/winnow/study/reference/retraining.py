"""Train a reference study's adapter again from its packed rows, and score it again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from winnow import __version__
from winnow.errors import WinnowError
from winnow.model.loading import adapter_hash
from winnow.records import Record, read_record, write_record, write_records
from winnow.records.evaluation import Evaluation
from winnow.results.tables.io import Tables
from winnow.study.job import Job
from winnow.study.lineages import LineageTree
from winnow.study.reference.jobs import Files, job_of
from winnow.study.reference.manifest import pack_folder, read_manifests
from winnow.study.reference.parquet import Pack
from winnow.study.reference.unpacking import training_set
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages import evaluate, train_lora, warm_start
from winnow.util.cache import cache_folder
from winnow.util.choices import require_known
from winnow.util.seeds import digest
from winnow.util.stats import Estimate

log = logging.getLogger(__name__)
_WEIGHTS = "adapter_model.safetensors"


class Target(Record):
    """retrain.json, which says whose adapter a folder holds."""

    study: str
    seed: int
    lineage: str
    generation: int


class Adapter(NamedTuple):
    folder: Path
    hash: str | None
    reference_hash: str | None


class Retraining:
    """One generation of a reference study, made again in the folder `out`."""

    def __init__(
        self,
        reference: Path,
        seed: int,
        lineage: str,
        generation: int,
        out: Path,
        dtype: str | None = None,
    ) -> None:
        (manifest,) = read_manifests(reference, [seed])
        require_known(reference, "lineage", [lineage], manifest.lineages)
        numbers = range(1, manifest.study.generations + 1)
        require_known(reference, "generation", [generation], numbers)
        self._reference, self._manifest, self._out = reference, manifest, out
        self._generation = manifest.history(lineage, generation)[-1]
        self._pack = Pack(pack_folder(reference, seed), manifest)
        self._dtype = dtype or manifest.dtype
        self._target = Target(
            study=manifest.study.name, seed=seed, lineage=lineage, generation=generation
        )
        self._inputs: dict[str, Path] = {"model": out / "model.json"}

    def prepare(self) -> None:
        """Claim the folder, which must be empty or hold an earlier try at the same adapter."""
        marker, is_own = self._out / "retrain.json", False
        with suppress(WinnowError, OSError):
            is_own = read_record(marker, Target) == self._target
        if not is_own and self._out.exists() and any(self._out.iterdir()):
            raise WinnowError(f"{self._out} holds other files. Name a new or empty --out.")
        write_record(marker, self._target)
        write_record(self._inputs["model"], self._manifest.model)
        for earlier in ("evaluation.json", "evaluation_episodes.jsonl"):
            (self._out / earlier).unlink(missing_ok=True)

    def warm_start(self, given: Path | None) -> Adapter | None:
        """Take the seed's warm start from `given` or from the cache, or else train it."""
        expected = self._manifest.warm_start_hash
        if expected is None:
            if given:
                raise WinnowError(f"{self._reference} had no warm start. Leave out --warm-start.")
            return None
        cached = cache_folder() / "warm_starts" / digest(expected, self._dtype, __version__)
        folder = given or cached / "adapter"
        if not all((folder / name).is_file() for name in (_WEIGHTS, "adapter_config.json")):
            if given:
                raise WinnowError(
                    f"{given} holds no adapter. Give --warm-start a folder with {_WEIGHTS} and "
                    "adapter_config.json, such as a study's runs/seed_N/warm_start."
                )
            log.info("Training the warm start, which is kept in %s", cached)
            outputs = {"adapter": folder / _WEIGHTS, "training": cached / "training.json"}
            self._run(warm_start.run, "warm_start", outputs, generation=0)
        self._inputs["warm_start"] = folder / _WEIGHTS
        return Adapter(folder, adapter_hash(folder), expected)

    def train(self) -> Adapter | None:
        """Train the generation's adapter. Generation 1 has none."""
        it, folder = self._generation, self._out / "adapter"
        if it.adapter_hash is None:
            return None
        rows = training_set(self._pack, self._manifest, it)
        self._inputs["training_set"] = self._out / "training_set.jsonl"
        write_records(self._inputs["training_set"], rows)
        log.info("Training on %d rows, in %s", len(rows), self._dtype)
        outputs = {"adapter": folder / _WEIGHTS, "training": self._out / "training.json"}
        self._run(train_lora.run, "train_lora", outputs, it.generation)
        self._inputs["adapter"] = folder / _WEIGHTS
        return Adapter(folder, adapter_hash(folder), it.adapter_hash)

    def evaluate(self) -> Evaluation:
        """Score the model on the study's unseen worlds, with the study's random seeds."""
        outputs = {
            "evaluation": self._out / "evaluation.json",
            "evaluation_episodes": self._out / "evaluation_episodes.jsonl",
        }
        self._run(evaluate.run, "evaluate", outputs, self._generation.generation)
        return read_record(outputs["evaluation"], Evaluation)

    def table_scores(self) -> dict[str, Estimate]:
        """The generation's pass@1 and pass@k in the study's generations.csv."""
        tables, it, measures = Tables(self._reference), self._target, ("pass_at_1", "pass_at_k")
        columns = {name: [name, f"{name}_low", f"{name}_high"] for name in measures}
        table = tables.read("generations", {c: float for own in columns.values() for c in own})
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        for row in rows:
            if all(row[key] == getattr(it, key) for key in ("seed", "lineage", "generation")):
                return {
                    name: Estimate(value=row[value], low=row[low], high=row[high])
                    for name, (value, low, high) in columns.items()
                }
        raise WinnowError(
            f"{tables.path('generations')} has no row for this generation of seed {it.seed}. "
            f"Run `python -m winnow.study.reference rebuild {self._reference}`."
        )

    def _run(
        self, stage: Callable[[Job], None], rule: str, outputs: Files, generation: int
    ) -> None:
        study, it, seed = self._manifest.study, self._generation, self._manifest.seed
        job = job_of(
            rule,
            study,
            self._inputs,
            outputs,
            seed=study.warm_start.seed_for(seed) if rule == "warm_start" else seed,
            generation=generation,
            model={"device": "auto", "dtype": self._dtype},
            training=LineageTree(study).training(it.lineage, it.generation).model_dump(),
        )
        stage(job)
        journal_file(job).unlink(missing_ok=True)
