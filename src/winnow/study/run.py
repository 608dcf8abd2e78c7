"""What a run holds while it lasts: its study's lock, and a folder for its warm processes."""

import fcntl
import os
import shutil
import sys
import tempfile
from pathlib import Path

from winnow.errors import WinnowError

WARM = "WINNOW_WARM"  # the run's process id, and the folder
COLD = "WINNOW_COLD_JOBS"


def lock_file(name: str) -> Path:
    return Path(".snakemake", "studies", f"{name}.lock")


def lock(name: str) -> None:
    """Unlike Snakemake's own, it dies with the process."""
    file = lock_file(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    held = os.open(file, os.O_CREAT | os.O_WRONLY, 0o644)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WinnowError(
            f"The study `{name}` is already running in this folder. Wait for that run, or stop it."
        ) from None
    except OSError:
        print("warning: this file system has no locks, so start no second run.", file=sys.stderr)


def warm_up() -> None:
    if not os.environ.get(COLD):
        os.environ[WARM] = f"{os.getpid()} {tempfile.mkdtemp(prefix='winnow-run-')}"


def cool_down() -> None:
    if place := os.environ.pop(WARM, None):
        shutil.rmtree(place.partition(" ")[2], ignore_errors=True)
