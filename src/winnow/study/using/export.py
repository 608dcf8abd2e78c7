"""Write a model as a folder that transformers and vLLM load."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from winnow.config.load import validated
from winnow.config.settings import ModelSettings
from winnow.errors import WinnowError
from winnow.records import Record, read_record, write_record
from winnow.study.using.card import model_card
from winnow.study.using.choice import ChosenModel
from winnow.study.using.stored import StoredStudy
from winnow.util.files import content_hash
from winnow.util.outputs import require_replaceable

MANIFEST = "winnow_export.json"


class Export(Record):
    """Where an exported model came from, and the SHA-256 of each of its files."""

    study: str
    seed: int
    lineage: str
    generation: int
    model: dict[str, Any]  # the settings with which it is loaded
    sampling: dict[str, Any]
    files: dict[str, str]


def export_model(stored: StoredStudy, chosen: ChosenModel, out: Path) -> None:
    earlier, card = _earlier_export(out), model_card(stored, chosen)
    out.mkdir(parents=True, exist_ok=True)
    from winnow.model.loading import load_model, load_tokenizer  # slow, so after the checks

    at, base = chosen.at, chosen.base.model_copy(update={"device": "cpu"})
    with TemporaryDirectory(dir=out, prefix=".draft-") as scratch:
        draft = Path(scratch)
        load_model(base, chosen.weights).save_pretrained(draft)
        load_tokenizer(base).save_pretrained(draft)
        (draft / "README.md").write_text(card, encoding="utf-8")
        files = {str(it.relative_to(draft)): content_hash(it) for it in _files_in(draft)}
        manifest = Export(
            study=stored.study.name,
            seed=at.seed,
            lineage=at.lineage,
            generation=at.generation,
            model=base.model_dump(exclude={"name", "revision", "device"}),
            sampling=stored.tree.settings(at.lineage, at.generation).sampling.model_dump(),
            files=files,
        )
        for file in earlier:
            file.unlink()
        write_record(out / MANIFEST, manifest)  # first, so that an interrupted export is known
        for name in files:
            (out / name).parent.mkdir(exist_ok=True)
            shutil.copymode(out / MANIFEST, draft / name)  # safetensors lets only its owner read
            (draft / name).replace(out / name)


def exported_model(folder: Path) -> tuple[ModelSettings, Export]:
    manifest = read_record(file := folder / MANIFEST, Export)
    return validated(ModelSettings, manifest.model | {"name": str(folder)}, str(file)), manifest


def _earlier_export(out: Path) -> list[Path]:
    """The files of an earlier export. Any other is refused, as is one that has been edited."""
    if not out.is_dir():
        if out.exists() or out.is_symlink():
            raise WinnowError(f"{out} is a file, and a model is a folder. Name another --out.")
        return []
    manifest = out / MANIFEST

    def written() -> dict[str, str]:
        return Export.model_validate_json(manifest.read_bytes()).files if manifest.is_file() else {}

    def is_own(file: Path) -> bool:
        name = str(file.relative_to(out))
        return (
            name in (hashes := written()) and hashes[name] == content_hash(file)
        ) or file == manifest

    for file in (files := _files_in(out)):
        require_replaceable(file, "export", is_own)
    return [file for file in files if file.stat().st_size]


def _files_in(folder: Path) -> list[Path]:
    """A folder's files at any depth. Hidden ones, such as git's, are left alone."""
    visible = sorted(it for it in folder.iterdir() if not it.name.startswith("."))
    return [
        file
        for it in visible
        for file in (_files_in(it) if it.is_dir() and not it.is_symlink() else [it])
    ]
