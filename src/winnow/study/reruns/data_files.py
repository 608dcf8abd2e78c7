"""The local data behind a job's results: model folders, data sets, and what world.options names.

A file is named by its path as the config gives it, or by its path from `$WINNOW_DATA`.
"""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from winnow.study.job import Job
from winnow.util.files import content_hash, is_documentation, replacing, stamp
from winnow.util.seeds import digest

PUBLIC = "$WINNOW_DATA"
_MOST_LISTED = 100  # a folder with more files gets one hash for all
_QUICK_TO_READ = 1 << 20  # bytes
_SCRATCH = ("__pycache__", "-journal", "-shm", "-wal", "~")  # of Python, SQLite and editors
_KEY_OF_A_FOLDER = re.compile("data|dir|folder|path|root", re.I)  # under any other, "." is a word
_BESIDE_A_STUDY = ("results", "figures", ".yaml", ".md", ".log", ".out")


def data_files_of(job: Job) -> dict[str, str]:
    """The hash of each file that the job's settings name."""
    if job.module == "pin":
        (model,) = job.params.values()
        files = _hashes(normalised(model["name"])) if Path(model["name"]).is_dir() else {}
        return {name: it for name, it in files.items() if not is_documentation(Path(name))}
    names = [f"{PUBLIC}/{name}" for name in job.params.get("benchmarks", ()) if name != "math500"]
    if world := job.params.get("world"):
        options = dict(world["options"])
        if world["kind"] == "sql":  # its other options are words, and name no file
            data, folder = options.get("data", "own"), options.get("folder")
            options = {"folder": folder or (None if data == "own" else f"{PUBLIC}/{data}")}
        names += [normalised(text) for text in _paths_in(options) if _names_a_file(text)]
    if job.params.get("rehearsal", {}).get("source") == "stack_exchange":
        names.append(f"{PUBLIC}/rehearsal/stackexchange_qa.jsonl")
    return {file: value for name in names for file, value in _hashes(name).items()}


def data_path(name: str) -> Path:
    return Path(name.replace(PUBLIC, os.environ.get("WINNOW_DATA", "data"), 1))


def data_hash(name: str) -> str:
    """The hash of a file or folder. That of a large one is remembered until it changes."""
    files = files_in(top := data_path(name))
    stamps = {str(file.absolute()): stamp(file) for file in files}
    remembered = Path(".snakemake", "hashes", digest(name, stamps))
    if remembered.exists():
        return remembered.read_text()
    value = digest([(str(file.relative_to(top)), content_hash(file)) for file in files])
    if len(files) > 1 or sum(size for size, _ in stamps.values()) > _QUICK_TO_READ:
        with suppress(OSError), replacing(remembered) as draft:
            draft.write_text(value)
    return value


def normalised(path: str) -> str:
    """One spelling for `model` and `./model/`."""
    return os.path.normpath(path)


def _paths_in(value: Any, key: str = "") -> Iterator[str]:
    """The texts in some options that may be paths, with patterns such as `data/*.txt` expanded."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _paths_in(name) if re.search(r"\w[./]\w", name) else ()
            yield from _paths_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item, key)
    elif isinstance(value, str) and (value != "." or _KEY_OF_A_FOLDER.search(key)):
        yield value
        if "*" in value and re.search(r"\w", value) and not re.search(r"\s", value):
            yield from sorted(glob.glob(value, recursive=True))  # noqa: PTH207 (it may be absolute)


def _names_a_file(text: str) -> bool:
    """Whether text names a file or folder. One above the study, such as `/`, is a word."""
    with suppress(OSError, ValueError):  # text that cannot be a file's name
        path = data_path(text)
        return bool(text) and path.exists() and path.resolve() not in Path.cwd().parents
    return False


@cache
def _hashes(name: str) -> dict[str, str]:
    files = files_in(top := data_path(name))
    if len(files) > _MOST_LISTED:
        return {name: data_hash(name)}
    return {it: data_hash(it) for it in (str(name / file.relative_to(top)) for file in files)}


def files_in(path: Path) -> list[Path]:
    """A file itself, or a folder's files at any depth, less hidden ones and what a run writes."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    ignored = (*_SCRATCH, *(_BESIDE_A_STUDY if path.samefile(".") else ()))
    return [
        file
        for child in sorted(path.iterdir())
        if not (child.name.startswith(".") or child.name.endswith(ignored))
        and not (child.is_symlink() and path.resolve().is_relative_to(child.resolve()))
        for file in files_in(child)
    ]
