"""File locks. Unlike Snakemake's own lock, these die with the process that holds them."""

import fcntl
import os
import sys
from pathlib import Path

from winnow.errors import WinnowError


def acquire(file: Path, wait: bool = False) -> int | None:
    """Lock a file until its descriptor is closed. Returns None if another process holds it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(file, os.O_CREAT | os.O_WRONLY, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:
        print("warning: this file system has no locks, so start no second run.", file=sys.stderr)
    return descriptor


def is_locked(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def study_lock(results: Path) -> Path:
    return results.parent.parent / ".snakemake" / "studies" / f"{results.name}.lock"


def lock_study(results: Path) -> None:
    if acquire(study_lock(results)) is None:
        raise WinnowError(
            f"The study `{results.name}` is already running in this folder. Wait for that run, or "
            "stop it."
        )
