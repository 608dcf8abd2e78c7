"""Give each job a GPU of its own. Snakemake counts them, but does not say which is whose."""

import os
import socket
import subprocess
import time
from pathlib import Path

from winnow.study.locks import acquire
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
    """Wait for a free GPU, and keep it until the process ends. Call this before CUDA starts."""
    gpus = visible_gpus() if os.environ.get(WANTED, "0") != "0" else []
    if len(gpus) < 2:  # one that a cluster's scheduler handed out has the same name in every job
        return
    while True:
        for gpu in gpus:
            if acquire(_LOCKS / digest(socket.gethostname(), gpu)) is not None:
                os.environ[_VISIBLE] = gpu
                return
        time.sleep(1)
