"""List the log files under a folder, through any links."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from winnow.errors import WinnowError
from winnow.logs.read.files import SUFFIXES, is_tensorboard, suffix
from winnow.util.notes import Notes

_SETTINGS = re.compile(
    r"(metadata|diagnosis|\w*config|\w*args|tokenizer|vocab|\w+_tokens(_map)?|.*\.index|state"
    r"|dataset_(info|dict)|wandb-(metadata|summary))\.json|cache-\w+\.arrow"
)
_EPISODE = re.compile(rb'\s*\{.*"(?:prompt|input|messages|completion|response|output)" *:')
_PACKED = re.compile(r".*\.(jsonl?|ndjson|csv|tsv)\.(zstd?|bz2|xz|lz4|zip|\d+(\.gz)?)")


def is_settings(path: Path) -> bool:
    """Say whether a file's name shows that it holds neither episodes nor metrics by step."""
    return bool(_SETTINGS.fullmatch(path.name))


def holds_only_metrics(path: Path) -> bool:
    return is_tensorboard(path) or path.name == "trainer_state.json"


def skipped_line(names: Sequence[str], lacking: str) -> str:
    count = "1 side file" if len(names) == 1 else f"{len(names):,} side files"
    examples = ", ".join(list(dict.fromkeys(names))[:3]) + ", ..." * (len(set(names)) > 3)
    return f"Skipped {count} with {lacking} ({examples})."


def log_files(folder: Path, notes: Notes) -> list[Path]:
    """List the logs and settings at any depth. A file with several links is listed under each."""
    found, hidden = [], []
    for path in map(_by_a_logs_name, _walk(folder, {folder.resolve(), *folder.resolve().parents})):
        is_log = (suffix(path) in SUFFIXES and not is_settings(path)) or is_tensorboard(path)
        if path.name.startswith("."):
            hidden += [path] * (is_log or path.is_dir())
        elif not path.exists():
            problem = f"{path} is a link to {path.readlink()}, which does not exist"
            if is_log:
                raise WinnowError(f"{problem}. Restore that file, or delete the link.")
            notes.warn(f"{problem}. Any logs that it led to are missing.")
        elif (is_log or is_settings(path)) and path.is_file():
            found.append(path)
        elif _PACKED.fullmatch(path.name) or _opens_like_a_log(path):
            notes.warn(f"{path} was left out. Unpack or rename it, to end in .jsonl or the like.")
    if hidden:
        more = f", and so were {len(hidden) - 1} more" * (len(hidden) > 1)
        notes.say(f"{hidden[0]} is hidden and was left out{more}. Name it to have it read.")
    return found


def _by_a_logs_name(path: Path) -> Path:
    """Follow a link such as `latest`, if only the name of its target shows that it is a log."""
    is_bare = path.is_symlink() and not path.name.startswith(".") and suffix(path) not in SUFFIXES
    is_log = is_bare and path.is_file() and suffix(path.resolve()) in SUFFIXES
    return path.resolve() if is_log else path


def _opens_like_a_log(path: Path) -> bool:
    """Say whether a file of another name, such as rollouts.txt, opens with an episode in JSON."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_EPISODE.match(file.read(1 << 12)))
    return False


def _walk(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Yield files, broken links and hidden folders. A link back to a folder `above` is a loop."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or not path.is_dir():
            yield path
        elif (real := path.resolve()) not in above:
            yield from _walk(path, above | {real})
