"""Which files a path stands for, and the generation that their names tell."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.importers.cells import NAME_PATTERNS
from winnow.importers.sources import SUFFIXES, suffix

_BESIDE_LOGS = re.compile(
    r"(metadata|diagnosis|trainer_state|\w*config|tokenizer|vocab|\w+_tokens(_map)?|.*\.index)\.json"
)


class Found(NamedTuple):
    path: Path
    named: bool  # by the user, and not found in a folder
    generation: int | None


def discover(paths: Sequence[Path], in_order: bool = False) -> list[Found]:
    """With `in_order`, each path is one generation."""
    found: dict[Path, Found] = {}
    for number, given in enumerate(paths, 1):
        if not given.exists():
            raise WinnowError(f"{given} does not exist. Name a log file, or a folder of them.")
        if not (given.is_dir() or given.is_file()):
            raise WinnowError(f"{given} is a pipe or a device. Save the logs to a file first.")
        for path in _in_folder(given) if given.is_dir() else [given]:
            generation = number if in_order else _generation(path, given)
            found.setdefault(path.resolve(), Found(path, path == given, generation))
    return list(found.values())


def _in_folder(folder: Path) -> list[Path]:
    files = [
        path
        for path in folder.rglob("*")
        if suffix(path) in SUFFIXES
        and path.is_file()
        and not _BESIDE_LOGS.fullmatch(path.name)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise WinnowError(f"{folder} holds no logs. They end in {', '.join(SUFFIXES)}, or .gz.")
    return sorted(_whole_run(files, folder) or files, key=_in_numeric_order)


def _whole_run(files: list[Path], folder: Path) -> list[Path]:
    """The harness and winnow keep the same episodes in other files too, which must not count."""
    names = {path.name.removesuffix(".gz") for path in files}
    wanted = {"all_episodes.jsonl"}
    if not wanted & names:
        wanted = {"episodes.jsonl", "evaluation_episodes.jsonl"} if "fleet.json" in names else set()
    kept = [path for path in files if path.name.removesuffix(".gz") in wanted]
    numbered = Counter(p.parent.parent for p in kept if p.parent.name.startswith("generation_"))
    if len(numbered) > 1:
        runs = ", ".join(map(str, sorted(numbered)[:3]))
        raise WinnowError(f"{folder} holds several runs, such as {runs}. Name one of them.")
    return kept


def _in_numeric_order(path: Path) -> list[tuple[str, int]]:
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]


def _generation(path: Path, given: Path) -> int | None:
    """From the file's name, or from a folder's up to the one that was given."""
    depth = max(1, len(path.relative_to(given).parts))
    folders = [parent.name for parent in path.absolute().parents][:depth]
    stem = Path(path.name.removesuffix(".gz")).stem
    own = [(pattern, stem) for pattern in NAME_PATTERNS]
    outer = [(pattern, name) for pattern in NAME_PATTERNS for name in folders]
    # A bare number within `step_100/` is a shard, and not a step.
    for pattern, name in [own[0], *outer[: len(folders)], *own[1:], *outer[len(folders) :]]:
        if match := pattern.search(name):
            return int(match[1])
    return None
