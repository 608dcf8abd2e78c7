"""Find the log files that a path stands for, and the generations that their names tell."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read.cells import NAME_PATTERNS
from winnow.logs.read.evaluation import evaluation_marks
from winnow.logs.read.files import SUFFIXES
from winnow.logs.read.folders import log_files
from winnow.util.notes import Notes


class LogFile(NamedTuple):
    path: Path
    named: bool  # by the user, and not found in a folder
    generation: int | None
    evaluation: str | None = None  # the name, such as validation/, that says so


def discover(paths: Sequence[Path], notes: Notes, in_order: bool = False) -> list[LogFile]:
    """List the log files at or under the paths. With `in_order`, each path is one generation."""
    found: dict[object, LogFile] = {}
    for number, given in enumerate(paths, 1):
        if not given.exists():
            raise WinnowError(f"{given} does not exist. Name a log file, or a folder of them.")
        if not (given.is_dir() or given.is_file()):
            raise WinnowError(f"{given} is a pipe or a device. Save the logs to a file first.")
        for path in _in_folder(given, notes) if given.is_dir() else [given]:
            status, file = path.stat(), LogFile(path, path == given, number)
            key = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
            if (other := found.setdefault(key, file)).path != path:
                notes.say(f"{other.path} and {path} are one file, which was read once.")
                if _how_telling(path) > _how_telling(other.path):
                    found[key] = other._replace(path=path)
    marks = evaluation_marks([file.path for file in found.values()])
    files = [f._replace(evaluation=mark) for f, mark in zip(found.values(), marks, strict=True)]
    if in_order:
        return files
    numbers = _generations([file.path for file in files])
    return [file._replace(generation=n) for file, n in zip(files, numbers, strict=True)]


def has_counter_name(found: LogFile) -> bool:
    """Say whether the generation comes from a name as plain as `step_100`, which no shard has."""
    named = NAME_PATTERNS[0].findall(" ".join(found.path.parts))
    return found.generation in {int(number) for number in named}


def _how_telling(path: Path) -> tuple[int, bool]:
    """Rank a file's names, so that `step_100/` is taken before a link such as `latest/`."""
    return len(_counters(path)), path.resolve() == path.absolute()


def _in_folder(folder: Path, notes: Notes) -> list[Path]:
    files = log_files(folder, notes)
    if not files:
        raise WinnowError(f"{folder} holds no logs. They end in {', '.join(SUFFIXES)}, or .gz.")
    return sorted(_whole_run(files, folder, notes) or files, key=_in_numeric_order)


def _whole_run(files: list[Path], folder: Path, notes: Notes) -> list[Path]:
    """Pick the episode files of a run by the harness or winnow, whose other files repeat them."""
    names = {path.name.removesuffix(".gz") for path in files}
    wanted = {"all_episodes.jsonl"}
    if not wanted & names:
        wanted = {"episodes.jsonl", "evaluation_episodes.jsonl"} if "fleet.json" in names else set()
    kept = [path for path in files if path.name.removesuffix(".gz") in wanted]
    numbered = {_run_of(p).resolve(): _run_of(p) for p in kept if _run_of(p) != p.parent}
    if len(numbered) > 1:
        runs = ", ".join(map(str, sorted(numbered.values())[:3]))
        raise WinnowError(f"{folder} holds several runs, such as {runs}. Name one of them.")
    runs_folders = {_run_of(path) for path in kept}
    if kept and (apart := [path for path in files if runs_folders.isdisjoint(path.parents)]):
        if "all_episodes.jsonl" in wanted:
            return kept + apart
        notes.warn(
            f"Only the lineage in {folder} was read, and not the files outside it, such as "
            f"{apart[0]}. Name any that are logs."
        )
    return kept


def _run_of(path: Path) -> Path:
    return path.parent.parent if path.parent.name.startswith("generation_") else path.parent


def _in_numeric_order(path: Path) -> list[tuple[str, int]]:
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]


def _generations(paths: Sequence[Path]) -> list[int | None]:
    """Number the files by the counter that varies most among them, or else by the nearest."""
    counters = [_counters(path) for path in paths]
    numbers = {key: [held.get(key) for held in counters] for key in counters[0]}
    varied = {key: len(set(n)) for key, n in numbers.items() if None not in n and len(set(n)) > 1}
    if any(word for _, word in varied):
        # A bare number that comes again in each `step_100/` is a shard, and not a step.
        varied = {key: count for key, count in varied.items() if key[1] or count == len(paths)}
    if varied:
        return numbers[max(varied, key=varied.__getitem__)]
    return [next((n for (level, _), n in held.items() if level < 3), None) for held in counters]


def _counters(path: Path) -> dict[tuple[int, str], int]:
    """Return the numbers that could be a generation, likeliest first, by level and word."""
    names = [Path(path.name.removesuffix(".gz")).stem, *(p.name for p in path.absolute().parents)]
    return {
        (level, re.sub(r"[\d\W_]", "", match[0]).lower()): int(match[1])
        for pattern in NAME_PATTERNS
        for level, name in enumerate(names)
        for match in reversed(list(pattern.finditer(name)))
    }
