"""Finished work that a run replaces is kept in `results/<study>/replaced/<number>/`."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from winnow.errors import WinnowError
from winnow.study.reruns.plan import Plan, kept_folders

_WHY = "why.txt"


def set_aside(plan: Plan) -> Path | None:
    """Move what the due jobs would overwrite to a new folder, and return that if there is any.

    Tables, figures and DVC's pointer are copied, so that they can be read until they are replaced.
    """
    jobs = [job for job in plan.due if job.provenance.exists()]
    moved = [job.provenance for job in jobs]  # first, so that no kill leaves a job half finished
    moved += [file for job in plan.due if plan.is_costly(job) for file in job.output_files]
    copied = [file for job in jobs if not plan.is_costly(job) for file in job.output_files]
    kept = _keep(plan.results, moved, copied, plan.reasons()) if jobs else None
    if any(map(plan.is_costly, plan.due)):  # even a run of one target leaves DVC's copy behind
        (plan.results / "provenance" / "snapshot.json").unlink(missing_ok=True)
    return kept


def why_replaced(folder: Path) -> str:
    if folder.absolute().parent.name != "replaced" or not (folder / _WHY).exists():
        raise WinnowError(f"{folder} is no folder of replaced work, such as results/a/replaced/1.")
    return (folder / _WHY).read_text(encoding="utf-8").strip()


def undo(folder: Path) -> tuple[int, Path | None]:
    """Put replaced work back. Returns its number of files, and where those in its way now lie."""
    results = Path(os.path.relpath(folder / "../.."))
    names = [it.relative_to(folder) for it in folder.rglob("*") if it.is_file() and it.name != _WHY]
    names.sort(key=lambda name: name.parent.name != "provenance")
    in_the_way = [results / name for name in names if (results / name).exists()]
    why = f"`winnow undo {folder}` took the place of this work."
    newer = _keep(results, in_the_way, [], why) if in_the_way else None
    for name in reversed(names):
        (results / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, results / name)
    shutil.rmtree(folder)
    return len(names), newer


def _keep(results: Path, moved: Iterable[Path], copied: Iterable[Path], why: str) -> Path:
    number = max((int(folder.name) for folder in kept_folders(results)), default=0) + 1
    folder = results / "replaced" / str(number)
    folder.mkdir(parents=True)
    (folder / _WHY).write_text(f"{why}\n", encoding="utf-8")
    for files, transfer in ((copied, shutil.copy2), (moved, shutil.move)):
        for file in filter(Path.exists, files):
            (target := folder / file.relative_to(results)).parent.mkdir(parents=True, exist_ok=True)
            transfer(file, target)
    return folder
