"""Keep a command's `--out` from replacing a file that the command did not write."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from winnow.errors import WinnowError


def require_replaceable(path: Path, command: str, is_own: Callable[[Path], bool]) -> None:
    """Raise an error unless `path` is new, empty, or an earlier output of the command.

    `is_own` tells such an output by its content. A file that it cannot parse is someone else's.
    """
    if not (path.exists() or path.is_symlink()):
        return
    with suppress(ValueError, RecursionError):
        if path.is_file() and (not path.stat().st_size or is_own(path)):
            return
    raise WinnowError(
        f"{path} was not written by `winnow {command}`, and would be lost. Name another --out, "
        "or move it away first."
    )


def has_header(path: Path, names: Sequence[str]) -> bool:
    """Say whether a CSV file exists and has exactly these columns."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(1 << 12).rstrip(b"\r\n") == ",".join(names).encode()
