"""What each job's outputs were made from, and so whether they are still current."""

import json
import sys
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from winnow import __version__
from winnow.files import content_hash, replacing
from winnow.plan.job import Job

FORMAT = 1
_PACKAGES = ("torch", "transformers", "peft", "sentence-transformers", "scikit-learn", "numpy")


def packages() -> dict[str, str]:
    found = {"winnow": __version__, "python": sys.version.split()[0]}
    for name in _PACKAGES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # the light environment has no torch
            continue
    return found


def record(job: Job, fingerprint: str, facts: dict[str, Any]) -> None:
    provenance = {
        "format": FORMAT,
        "stage": job.stage,
        "version": job.version,
        "recipe": job.recipe,
        "fingerprint": fingerprint,
        "settings": job.settings,
        **facts,
        "packages": packages(),
        "outputs": {name: content_hash(job.output(name)) for name in job.outputs},
    }
    with replacing(Path(job.provenance)) as draft:
        draft.write_text(json.dumps(provenance, indent=1) + "\n", encoding="utf-8")


def recipe_changed(job: Job) -> bool:
    """Whether the job has run, but under other settings or code. It hashes no file."""
    try:
        return bool(json.loads(Path(job.provenance).read_bytes())["recipe"] != job.recipe)
    except FileNotFoundError:
        return False
    except (ValueError, KeyError, TypeError):
        return True


def is_current(job: Job, hash_of: Callable[[Path], str]) -> bool:
    """Whether the outputs are whole, and were made from today's settings, code and inputs."""
    try:
        stored = json.loads(Path(job.provenance).read_bytes())
        outputs = {name: hash_of(job.output(name)) for name in job.outputs}
        return bool(
            stored["outputs"] == outputs and stored["fingerprint"] == job.fingerprint(hash_of)
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False
