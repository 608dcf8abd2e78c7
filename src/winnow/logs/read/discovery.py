"""Find the log files that a path stands for, and the generations that their names tell."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read.cells import NAME_PATTERNS
from winnow.logs.read.evaluation import evaluation_marks
from winnow.logs.read.files import SUFFIXES
from winnow.logs.read.folders import holds_only_metrics, is_settings, log_files
from winnow.util.notes import Notes

_BASE = re.compile(r"(?i)(?<![a-z])(?:base|baseline|initial|untrained|pretrained)(?![a-z])")
_FINAL = re.compile(r"(?i)(?<![a-z])final(?![a-z])")


class LogFile(NamedTuple):
    path: Path
    named: bool  # by the user, and not found in a folder
    generation: int | None
    evaluation: str | None = None  # the name, such as validation/, that says so
    guessed: bool = False  # its name says only that it is the last

    @property
    def may_hold_episodes(self) -> bool:
        return not holds_only_metrics(self.path) and (self.named or not is_settings(self.path))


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
    files = [file for file in found.values() if file.may_hold_episodes]
    beside = [
        file._replace(generation=None, evaluation=evaluation_marks([file.path])[0])
        for file in found.values()
        if not file.may_hold_episodes
    ]
    if not files:
        return beside
    marks = evaluation_marks([file.path for file in files])
    files = [file._replace(evaluation=mark) for file, mark in zip(files, marks, strict=True)]
    if not in_order:
        numbers = _generations([file.path for file in files])
        files = [file._replace(generation=n) for file, n in zip(files, numbers, strict=True)]
        files = _with_base_and_final(files)
    return files + beside


def has_counter_name(found: LogFile) -> bool:
    """Say whether the generation comes from a name as plain as `step_100`, which no shard has."""
    named = NAME_PATTERNS[0].findall(" ".join(found.path.parts))
    return found.generation in {int(number) for number in named}


def counter_word(found: LogFile) -> str:
    """Return the word in a file's path that its generation follows, such as `iter`."""
    counters = _counters(found.path).items()
    return next((word for (_, word), number in counters if number == found.generation), "")


def _how_telling(path: Path) -> tuple[int, bool]:
    """Rank a file's names, so that `step_100/` is taken before a link such as `latest/`."""
    return len(_counters(path)), path.resolve() == path.absolute()


def _in_folder(folder: Path, notes: Notes) -> list[Path]:
    files = log_files(folder, notes)
    if all(map(is_settings, files)):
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
    logs = [path for path in files if not (is_settings(path) or holds_only_metrics(path))]
    if kept and (apart := [path for path in logs if runs_folders.isdisjoint(path.parents)]):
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
    """Number each file by its counter that varies most among the files, or else by the nearest."""
    counters = [_counters(path) for path in paths]
    numbers = defaultdict(list)
    for held in counters:
        for key, number in held.items():
            numbers[key].append(number)
    distinct = {key: len(set(seen)) for key, seen in numbers.items()}
    found: list[int | None] = []
    for held in counters:
        varied = [key for key in held if distinct[key] > 1]
        if any(_is_plain(word) for _, word in varied):
            # A number that comes again in each `step_100/` is a shard, and not a step.
            varied = [k for k in varied if _is_plain(k[1]) or distinct[k] == len(numbers[k])]
        nearest = next((key for key in held if key[0] < 3), None)
        taken = max(varied, key=distinct.__getitem__, default=nearest)
        found.append(None if taken is None else held[taken])
    return found


def _with_base_and_final(files: list[LogFile]) -> list[LogFile]:
    """Among numbered checkpoints, put `base` at step 0, and `final` one interval after the last."""
    root = Path(os.path.commonpath([file.path.absolute().parent for file in files]))
    names = {file: file.path.absolute().relative_to(root) for file in files}
    numbered = {f for f in files if any(n < len(names[f].parts) for n, _ in _counters(f.path))}
    if not (steps := sorted({f.generation for f in numbered if f.generation is not None})):
        return files
    after = 2 * steps[-1] - steps[-2] if len(steps) > 1 else steps[-1] + 1
    base = [f for f in files if f not in numbered and _BASE.search(str(names[f]))]
    placed = [file._replace(generation=0) for file in base]
    for file in (file for file in files if file not in base):
        is_final = file not in numbered and _FINAL.search(str(names[file]))
        placed.append(file._replace(generation=after, guessed=True) if is_final else file)
    return placed


def _is_plain(word: str) -> bool:
    return bool(NAME_PATTERNS[0].fullmatch(f"{word}1"))


def _counters(path: Path) -> dict[tuple[int, str], int]:
    """Return the numbers that could be a generation, likeliest first, by level and word."""
    names = [Path(path.name.removesuffix(".gz")).stem, *(p.name for p in path.absolute().parents)]
    return {
        (level, re.sub(r"[\d\W_]", "", match[0]).lower()): int(match[1])
        for pattern in NAME_PATTERNS
        for level, name in enumerate(names)
        for match in reversed(list(pattern.finditer(name)))
    }
