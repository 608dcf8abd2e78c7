"""Pack each finished seed of a study: what the model did, and what the sandbox made of it."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

from winnow.errors import WinnowError
from winnow.records import Episode, TrainingRow, iter_records, read_record, write_record
from winnow.records.rollout import Fleet
from winnow.study.reference.finished import Unfinished, manifest_of, study_of
from winnow.study.reference.manifest import (
    MANIFEST,
    PACKS,
    Manifest,
    generation_folder,
    pack_folder,
    read_manifests,
    require_one_study,
    seeds_in,
)
from winnow.study.reference.parquet import (
    EPISODES,
    RECORDS,
    TRAINING_ROWS,
    Pack,
    Row,
    episode_row,
    training_rows,
    write_parquet,
)
from winnow.study.reruns.provenance import check_inputs_undamaged
from winnow.util.files import content_hash, known_hash, replacing
from winnow.util.seeds import digest

log = logging.getLogger(__name__)

# The files that are packed, where they exist. All others are derived from these, or are large:
# the weights, and the worlds' states, which hold every archive that the model has made on a host.
_EPISODE_FILES = ("episodes.jsonl", "evaluation_episodes.jsonl", "offline_episodes.jsonl")
_GENERATION_RECORDS = (
    "fleet.json",
    "timing.json",
    "verification.json",
    "replays.json",
    "evaluation.json",
    "offline.json",
    "humaneval.json",
    "retention.json",
    "training.json",
    "provenance/rollout.json",
    "provenance/train_lora.json",
)


def pack_study(results: Path, reference: Path, config: Path | None = None) -> list[int]:
    """Pack every finished seed in a study's runs, and list them. Other seeds' packs are kept."""
    study, runs, manifests = study_of(results, config), results / "runs", []
    for seed in seeds_in(runs):
        try:
            manifests.append(manifest_of(runs, study, seed))
        except Unfinished as reason:
            log.warning("Seed %d is left out: %s.", seed, reason)
    if not manifests:
        raise WinnowError(f"{runs} holds no finished seed. Run the study, or `winnow restore`.")
    seeds = [manifest.seed for manifest in manifests]
    others = [seed for seed in seeds_in(reference / PACKS) if seed not in seeds]
    earlier = read_manifests(reference, others) if others else []
    require_one_study([*earlier, *manifests], reference)
    for manifest in manifests:
        source = runs / f"seed_{manifest.seed}"
        manifest.runs_hash = digest([known_hash(file) for file in _files_in(source, manifest)])
        if _is_packed(reference, manifest):
            log.info("Seed %d is packed already", manifest.seed)
        else:
            _pack_seed(source, manifest, pack_folder(reference, manifest.seed))
    return seeds


def _seed_records(source: Path, manifest: Manifest) -> list[tuple[Path, str]]:
    """The folder and name of each record of a whole seed. Its warm start may be a shared one."""
    start = source.with_name(f"seed_{manifest.study.warm_start.seed_for(manifest.seed)}")
    return [
        (start, "warm_start.json"),
        (source, "rehearsal.jsonl"),
        (start, "provenance/warm_start.json"),
    ]


def _files_in(source: Path, manifest: Manifest) -> list[Path]:
    """The run files that a seed's pack is made from. One that a job wrote must still be there."""
    folders = [generation_folder(source, it) for it in manifest.stored]
    names = (*_EPISODE_FILES, *_GENERATION_RECORDS, "training_set.jsonl", "exports/sft/rows.jsonl")
    files = [folder / name for folder, name in _seed_records(source, manifest)]
    files += [folder / name for folder in folders for name in names]
    written = {
        folder / name
        for folder in (source, *folders)
        for provenance in folder.glob("provenance/[!.]*.json")
        for name in json.loads(provenance.read_bytes())["outputs"]
    }
    if lost := [file for file in files if file in written and not file.exists()]:
        raise WinnowError(f"{lost[0]} is missing. Run `winnow restore` to bring it back.")
    found = [file for file in files if file.exists()]
    check_inputs_undamaged(found)
    return found


def _is_packed(reference: Path, manifest: Manifest) -> bool:
    """Whether a sound pack holds these runs. Another version of winnow might write other bytes."""
    try:
        (packed,) = read_manifests(reference, [manifest.seed])
        Pack(pack_folder(reference, manifest.seed), packed)
    except WinnowError:
        return False
    return (packed.runs_hash, packed.generations) == (manifest.runs_hash, manifest.generations)


def _pack_seed(source: Path, manifest: Manifest, pack: Path) -> None:
    contents = {EPISODES: _episodes, TRAINING_ROWS: _training_rows, RECORDS: _records}
    with replacing(pack) as draft:
        draft.mkdir()
        for name, rows_of in contents.items():
            if rows := list(rows_of(source, manifest)):
                write_parquet(draft / name, rows)
                manifest.files[name] = content_hash(draft / name)
        write_record(draft / MANIFEST, manifest)
        _require_lossless(Pack(draft, manifest), source, manifest)
    size = sum(file.stat().st_size for file in pack.iterdir())
    log.info(
        "Seed %d (%s): %d generations in %d KB, at %s",
        *(manifest.seed, manifest.dtype, len(manifest.stored), size // 1000, pack),
    )


def _episodes(source: Path, manifest: Manifest) -> Iterator[Row]:
    for name in _EPISODE_FILES:
        for it in manifest.stored:
            file = generation_folder(source, it) / name
            for episode in _episodes_in(file):
                if episode.adapter_hash != it.adapter_hash:
                    raise WinnowError(
                        f"{file} was played by another adapter than the one that was last trained "
                        "there. Run the study to its end."
                    )
                yield episode_row(episode, it.owner, name)


def _episodes_in(file: Path) -> list[Episode]:
    return list(iter_records(file, Episode)) if file.exists() else []


def _training_rows(source: Path, manifest: Manifest) -> Iterator[Row]:
    exports = {
        folder: list(iter_records(folder / "exports/sft/rows.jsonl", TrainingRow))
        for folder in (generation_folder(source, it) for it in manifest.stored)
    }
    for it in manifest.stored:
        if earlier := manifest.history(it.lineage, it.generation - 1):
            exported = (row for own in earlier for row in exports[generation_folder(source, own)])
            rows = iter_records(generation_folder(source, it) / "training_set.jsonl", TrainingRow)
            yield from training_rows(rows, exported, it)


def _records(source: Path, manifest: Manifest) -> Iterator[Row]:
    """Files of one kind come together, since they have most in common."""
    places: list[tuple[str | None, int | None, Path, str]] = [
        (None, None, folder, name) for folder, name in _seed_records(source, manifest)
    ]
    places += [
        (it.owner, it.generation, generation_folder(source, it), name)
        for name in _GENERATION_RECORDS
        for it in manifest.stored
    ]
    for lineage, generation, folder, name in places:
        if (folder / name).exists():
            text = _text_to_pack(folder / name)
            yield {"lineage": lineage, "generation": generation, "file": name, "text": text}


def _text_to_pack(file: Path) -> str:
    """A file's whole text, except that a fleet keeps only its stock."""
    if file.name == "fleet.json":
        return Fleet(states=[], stock=read_record(file, Fleet).stock).model_dump_json()
    return file.read_text(encoding="utf-8")


def _require_lossless(pack: Pack, source: Path, manifest: Manifest) -> None:
    """Read every episode back, because the pack may become its only copy."""
    for it in manifest.stored:
        for name in _EPISODE_FILES:
            file = generation_folder(source, it) / name
            if pack.episodes(it, name) != _episodes_in(file):
                raise WinnowError(
                    f"{file} cannot be packed without loss. Its messages must all have the same "
                    "keys."
                )
