"""Find the seeds that a study has finished, and how each was run, from its files alone."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from winnow.config.layers import read_study
from winnow.config.load import validated
from winnow.config.retention_spec import rule_in_effect
from winnow.config.settings import Retention, Study
from winnow.errors import WinnowError
from winnow.records import read_record
from winnow.records.study import Pin
from winnow.results.tables.io import StudyInfo, Tables
from winnow.study.connections import without_url_paths
from winnow.study.lineages import LineageTree
from winnow.study.reference.manifest import Manifest, PackedGeneration
from winnow.study.stage_files import GenerationFolder

_JOBS = ("rollout", "verify", "replay", "evaluate")
_TRAINING_JOBS = ("retain", "train_lora")
_SHARED_SECTIONS = ("sampling", "agent", "world", "evaluation")


class Unfinished(WinnowError):
    """A seed that cannot be packed as it is. The message says why."""


def study_of(results: Path, config: Path | None = None) -> Study:
    """A study's settings: those in a config, or else those of its last run that wrote tables."""
    if config:
        study = read_study([config], []).study
        return validated(Study, without_url_paths(study.model_dump()), str(config))
    if not (file := results / "tables/study.json").is_file():
        raise WinnowError(
            f"{file} does not exist. Name the folder of a study that has run to its end, such as "
            "results/quick, or give its --config."
        )
    settings = read_record(file, StudyInfo).settings
    order = Tables(results).read("generations", {}).lineage.unique()
    lineages = {name: settings["lineages"][name] for name in order if name in settings["lineages"]}
    return validated(Study, settings | {"lineages": lineages | settings["lineages"]}, str(file))


def manifest_of(runs: Path, study: Study, seed: int) -> Manifest:
    """Describe a seed from its jobs' provenance. The study's last run may have been of another."""
    if overriding := [name for name, lineage in study.lineages.items() if lineage.overrides]:
        raise WinnowError(
            f"The lineage `{overriding[0]}` overrides settings, and a pack holds one set of them. "
            "Keep this study with DVC, or run a study for each set of settings."
        )
    study = study.model_copy(update={"seeds": [seed]})
    tree, generations, models = LineageTree(study, runs), [], []
    for it in tree.folders():
        jobs = {name: _provenance(it.folder, name) for name in _jobs_of(study, it.generation)}
        _require_settings(study, tree, it, jobs)
        models += [job["model"] for job in jobs.values() if job.get("model")]
        generations.append(
            PackedGeneration(
                lineage=it.lineage,
                generation=it.generation,
                owner=it.folder.parent.name,
                adapter_hash=_adapter_hash(jobs.get("train_lora")),
            )
        )
    warm_start = None
    if study.warm_start.steps:
        place = f"seed_{study.warm_start.seed_for(seed)}"
        warm_start = _provenance(runs / place, "warm_start")
        _require_same(warm_start, "warm_start", study.warm_start.model_dump(), place)
    if len({(model["revision"], model["dtype"]) for model in models}) > 1:
        raise Unfinished("its jobs ran with more than one model revision or dtype")
    return Manifest(
        seed=seed,
        dtype=models[0]["dtype"],
        model=Pin(name=study.model.name, revision=models[0]["revision"]),
        embedder=read_record(runs / "embedder.json", Pin),
        warm_start_hash=_adapter_hash(warm_start),
        generations=generations,
        settings=study.model_dump(),
    )


def _jobs_of(study: Study, generation: int) -> Iterator[str]:
    """The jobs of a generation whose outputs are packed."""
    yield from _JOBS
    if generation > 1:
        yield from _TRAINING_JOBS
    costly = (
        ("offline", study.offline.runs, study.offline.every),
        ("humaneval", study.humaneval.problems, study.humaneval.every),
    )
    for name, wanted, every in costly:
        if wanted and ((generation - 1) % every == 0 or generation == study.generations):
            yield name


def _provenance(folder: Path, job: str) -> dict[str, Any]:
    """Read a job's provenance as plain JSON, since the keys used here are in every format."""
    file = folder / "provenance" / f"{job}.json"
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        raise Unfinished(f"`{job}` has not finished in {folder}") from None


def _adapter_hash(job: dict[str, Any] | None) -> str | None:
    outputs = job["outputs"] if job else {}
    return next((it for name, it in outputs.items() if name.endswith(".safetensors")), None)


def _require_settings(
    study: Study, tree: LineageTree, it: GenerationFolder, jobs: dict[str, dict[str, Any]]
) -> None:
    """Refuse a generation that is left over from a run with other settings."""
    for section in _SHARED_SECTIONS:
        expected = getattr(study, section).model_dump(exclude={"k"})  # which changes no episode
        _require_same(jobs["evaluate"], section, expected, it.folder)
    attempts = study.rollout.first_attempts if it.generation == 1 else study.rollout.attempts
    rollout = study.rollout.model_dump(exclude={"first_attempts"}) | {"attempts": attempts}
    _require_same(jobs["rollout"], "rollout", rollout, it.folder)
    if it.generation > 1:
        training = tree.training(it.lineage, it.generation).model_dump()
        _require_same(jobs["train_lora"], "training", training, it.folder)
        guard, stored = tree.guard(it.lineage, it.generation), jobs["retain"]["settings"]
        rules = (Retention(**stored["retention"]), tree.retention(it.lineage, it.generation))
        then, now = (rule_in_effect(rule, guard, it.generation) for rule in rules)
        if then != now:
            raise Unfinished(f"{it.folder} was not made by the rule of `{it.lineage}`")


def _require_same(
    job: dict[str, Any], section: str, expected: dict[str, Any], place: Path | str
) -> None:
    """Compare the keys that both have, since a later version of winnow may have added some."""
    stored = job["settings"].get(section, {})
    for key in sorted(stored.keys() & expected.keys()):
        if stored[key] != expected[key]:
            raise Unfinished(
                f"{place} ran with {section}.{key} = {stored[key]}, and the study has "
                f"{expected[key]}"
            )
