"""List the log files under a folder, through any links."""

import re
from collections.abc import Iterator
from pathlib import Path

from winnow.errors import WinnowError
from winnow.logs.read.files import SUFFIXES, suffix
from winnow.util.notes import Notes

_BESIDE_LOGS = re.compile(
    r"(metadata|diagnosis|trainer_state|\w*config|tokenizer|vocab|\w+_tokens(_map)?|.*\.index)\.json"
)
_PACKED = re.compile(r".*\.(jsonl?|ndjson|csv|tsv)\.(zstd?|bz2|xz|lz4|zip|\d+(\.gz)?)")


def log_files(folder: Path, notes: Notes) -> list[Path]:
    """List the logs at any depth. A file that several links lead to is listed under each."""
    found, hidden = [], []
    for path in _walk(folder, {folder.resolve(), *folder.resolve().parents}):
        is_log = suffix(path) in SUFFIXES and not _BESIDE_LOGS.fullmatch(path.name)
        if path.name.startswith("."):
            hidden += [path] * (is_log or path.is_dir())
        elif not path.exists():
            problem = f"{path} is a link to {path.readlink()}, which does not exist"
            if is_log:
                raise WinnowError(f"{problem}. Restore that file, or delete the link.")
            notes.warn(f"{problem}. Any logs that it led to are missing.")
        elif is_log and path.is_file():
            found.append(path)
        elif _PACKED.fullmatch(path.name):
            notes.warn(f"{path} was left out. Unpack or rename it, to end in .jsonl or the like.")
    if hidden:
        more = f", and so were {len(hidden) - 1} more" * (len(hidden) > 1)
        notes.say(f"{hidden[0]} is hidden and was left out{more}. Name it to have it read.")
    return found


def _walk(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Yield files, broken links and hidden folders. A link back to a folder `above` is a loop."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or not path.is_dir():
            yield path
        elif (real := path.resolve()) not in above:
            yield from _walk(path, above | {real})
