"""Give a pack's contents the form in which the workflow's stages read them."""

from pathlib import Path

from winnow.records import Episode, TrainingRow, write_record, write_records
from winnow.records.evaluation import Evaluation
from winnow.records.rollout import Verification
from winnow.rollout.evaluation.scores import rescored
from winnow.rollout.verify import export
from winnow.study.reference.manifest import Manifest, PackedGeneration, generation_folder
from winnow.study.reference.parquet import Pack


def unpack(pack: Pack, manifest: Manifest, seed_folder: Path) -> None:
    """Write each generation's files as its jobs with a model or a sandbox left them.

    The scores on unseen worlds are computed again from the episodes, so that they and their
    intervals are today's.
    """
    for it in manifest.stored:
        folder, records = generation_folder(seed_folder, it), pack.records(it)
        for name, text in records.items():
            if name == Path(name).name:  # no stage reads the provenance
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
        live = pack.episodes(it, "episodes.jsonl")
        unseen = pack.episodes(it, "evaluation_episodes.jsonl")
        write_records(folder / "episodes.jsonl", live)
        write_records(folder / "evaluation_episodes.jsonl", unseen)
        write_records(folder / "exports/sft/rows.jsonl", _export(live, records))
        stored = Evaluation.model_validate_json(records["evaluation.json"])
        write_record(folder / "evaluation.json", rescored(stored, unseen))


def training_set(pack: Pack, manifest: Manifest, of: PackedGeneration) -> list[TrainingRow]:
    """The rows that trained a generation's adapter, in their order."""
    exported = (
        row
        for it in manifest.history(of.lineage, of.generation - 1)
        for row in _export(pack.episodes(it, "episodes.jsonl"), pack.records(it))
    )
    return pack.training_set(of, exported)


def _export(episodes: list[Episode], records: dict[str, str]) -> list[TrainingRow]:
    verification = Verification.model_validate_json(records["verification.json"])
    return list(export(map(verification.applied_to, episodes)))
