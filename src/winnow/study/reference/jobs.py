"""Jobs for the workflow's stages, made outside Snakemake."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from winnow.config.settings import Study
from winnow.study.job import Job, JobSettings

Files = Mapping[str, Path | Sequence[Path]]


def job_of(
    rule: str,
    study: Study,
    inputs: Files,
    outputs: Files,
    *,
    seed: int = 0,
    generation: int = 0,
    **params: Any,
) -> Job:
    """A job that has every section of the study's settings, unless `params` gives another.

    Any server or summariser that the study used is left out. A pack may come from anyone, and its
    addresses must not be sent this user's key.
    """
    sections = study.model_dump(include=set(JobSettings.model_fields) - {"lineages"})
    sections |= {"server": {}, "summariser": {}, "loop": "rl" if study.on_policy else "rejection"}
    written = _as_lists(outputs)
    folder = next((paths[0].parent for paths in written.values()), Path())
    return Job(
        rule=rule,
        module=rule,
        version=0,
        params=sections | params,
        inputs=_as_lists(inputs),
        outputs=written,
        provenance=folder / "provenance" / f"{rule}.json",  # never written; it names the journal
        log=folder / f"{rule}.log",
        label=rule,
        seed=seed,
        generation=generation,
    )


def _as_lists(files: Files) -> dict[str, list[Path]]:
    return {name: [it] if isinstance(it, Path) else list(it) for name, it in files.items()}
