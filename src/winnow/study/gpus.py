"""Give each job a GPU of its own. Snakemake counts them, but does not say which is whose."""

import fcntl
import os
import socket
import subprocess
import time
from pathlib import Path

from winnow.util.seeds import digest

WANTED = "WINNOW_JOB_GPUS"  # what Snakemake granted the job
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_LOCKS = Path(".snakemake", "gpus")


def visible_gpus() -> list[str]:
    if _VISIBLE in os.environ:
        named = (name.strip() for name in os.environ[_VISIBLE].split(","))
        return [name for name in named if name and not name.startswith("-")]
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


def claim_gpu() -> None:
    """Call it before CUDA starts. The claim lasts as long as the process."""
    gpus = visible_gpus() if os.environ.get(WANTED, "0") != "0" else []
    if len(gpus) < 2:  # one that a cluster's scheduler handed out has the same name in every job
        return
    _LOCKS.mkdir(parents=True, exist_ok=True)
    files = {gpu: _LOCKS / digest(socket.gethostname(), gpu) for gpu in gpus}
    locks = {gpu: os.open(file, os.O_CREAT | os.O_WRONLY, 0o644) for gpu, file in files.items()}
    while True:
        for gpu, lock in locks.items():
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            os.environ[_VISIBLE] = gpu
            return
        time.sleep(1)
