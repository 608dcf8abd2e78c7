"""Unpack one lineage of a reference study, so that it can be read as any run's logs are."""

from collections.abc import Sequence
from pathlib import Path

from winnow.errors import WinnowError
from winnow.records import write_records
from winnow.study.reference.manifest import PACKS, is_packed, pack_folder, read_manifests, seeds_in
from winnow.util.cache import cache_folder
from winnow.util.choices import require_known
from winnow.util.files import replacing


def with_packs_opened(paths: Sequence[Path], lineage: str | None, seed: int | None) -> list[Path]:
    """Replace a packed study with the logs of one of its lineages. Other paths stay as they are."""
    if len(paths) == 1 and is_packed(paths[0]):
        return [_unpacked(paths[0], lineage, seed)]
    if lineage is not None or seed is not None or any(map(is_packed, paths)):
        raise WinnowError(
            f"--lineage and --seed need one PATH, which is a study that holds {PACKS}/seed_N, "
            "such as those in results/reference/. For a study that you ran, name a lineage's "
            "folder under its runs/."
        )
    return list(paths)


def other_run(
    against: Sequence[Path], paths: Sequence[Path], lineage: str | None, seed: int | None
) -> list[Path]:
    """Find the logs that `--against` names: a path, or another lineage of the same packed study."""
    if len(against) == 1 and is_packed(against[0]):
        return [_unpacked(against[0], lineage, seed)]
    if len(against) == 1 and lineage is not None and not against[0].exists():
        return [_unpacked(paths[0], str(against[0]), seed)]
    return list(against)


def _unpacked(reference: Path, lineage: str | None, seed: int | None) -> Path:
    """Write a lineage's episodes to the cache, as its study left them, and return the folder.

    The generations that it shares with other lineages are included. By default, the seed is the
    study's first.
    """
    from winnow.study.reference.parquet import Pack  # so that other logs need not wait for pyarrow

    seed = seeds_in(reference / PACKS)[0] if seed is None else seed
    (manifest,) = read_manifests(reference, [seed])
    if lineage is None:
        raise WinnowError(
            f"{reference} is a packed study. Choose a lineage with --lineage: "
            f"{', '.join(manifest.lineages)}."
        )
    require_known(reference, "lineage", [lineage], manifest.lineages)
    pack = Pack(pack_folder(reference, seed), manifest)
    logs = cache_folder() / "unpacked" / reference.resolve().name / f"seed_{seed}" / lineage
    with replacing(logs) as draft:
        for it in manifest.generations:
            if it.lineage == lineage:
                folder, records = draft / f"generation_{it.generation:02}", pack.records(it)
                for name in ("episodes.jsonl", "evaluation_episodes.jsonl"):
                    write_records(folder / name, pack.episodes(it, name))
                for name in ("verification.json", "fleet.json"):
                    (folder / name).write_text(records[name], encoding="utf-8")
    return logs
