"""The content of the local files and folders that a config names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from winnow.util.datasets import sql_folder
from winnow.util.files import content_hash, replacing, stamp
from winnow.util.seeds import digest

_REMEMBERED = Path(".snakemake", "hashes")


def of_model(name: str) -> dict[str, str]:
    """Nothing for a model on the hub. Weights are large, so each version is read once."""
    if not (folder := Path(name)).is_dir():
        return {}
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    remembered = _REMEMBERED / digest([(str(path.absolute()), stamp(path)) for path in files])
    if not remembered.exists():
        with replacing(remembered.with_suffix(f".{os.getpid()}")) as draft:
            draft.write_text(content_hash(folder))
        remembered.with_suffix(f".{os.getpid()}").replace(remembered)
    return {"content": remembered.read_text()}


def of_world(world: dict[str, Any]) -> dict[str, str]:
    """Any file that its options name, and the questions of a public set."""
    options = world["options"]
    values = (item for it in options.values() for item in (it if isinstance(it, list) else [it]))
    hashes = dict(_questions(options)) if world["kind"] == "sql" else {}
    for name in (value for value in values if isinstance(value, str)):
        with suppress(OSError):  # text that is too long to be a name
            hashes |= {name: content_hash(Path(name))} if Path(name).is_file() else {}
    return hashes


def _questions(options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if options.get("data", "own") != "own":
        for file in sorted(
            [*(folder := sql_folder(options)).glob("*.json"), *folder.glob("*/*.json")]
        ):
            yield str(file.relative_to(folder)), content_hash(file)
