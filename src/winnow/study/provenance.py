"""What each job's outputs were made from, and so whether they are still current."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from winnow import __version__
from winnow.errors import WinnowError
from winnow.study.job import Job
from winnow.util.files import known_hash, replacing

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
        "outputs": _hashes(job),
    }
    with replacing(Path(job.provenance)) as draft:
        draft.write_text(json.dumps(provenance, indent=1) + "\n", encoding="utf-8")


def _hashes(job: Job) -> dict[str, str]:
    folder = Path(job.provenance).parents[1]
    return {
        str(path.relative_to(folder)): known_hash(path) for path in map(Path, job.outputs.values())
    }


def check_unchanged(files: Iterable[Path], only_newer: bool = False) -> None:
    """Refuse a file that is not as its job wrote it. `only_newer` trusts the files' times."""
    written: dict[Path, dict[Path, tuple[str, Path]]] = {}
    for file in files:
        folder = next((f for f in file.parents if (f / "provenance").is_dir()), file.parent)
        if folder not in written:
            written[folder] = dict(_written_in(folder))
        if file not in written[folder] or not file.exists():
            continue
        expected, proof = written[folder][file]
        trusted = only_newer and file.stat().st_mtime_ns <= proof.stat().st_mtime_ns
        if not trusted and known_hash(file) != expected:
            raise _damaged(file, proof)


def check_readable(proofs: Iterable[Path]) -> None:
    for proof in proofs:
        try:
            json.loads(proof.read_bytes())
        except ValueError:
            raise _damaged(proof, proof) from None


def _damaged(file: Path, proof: Path) -> WinnowError:
    return WinnowError(
        f"{file} was cut short or edited after `{proof.stem}` wrote it. Delete the file, and run "
        "`winnow restore`. If that does not bring it back, remake it with `winnow run FILE` and "
        "restore again, which keeps what was made from it."
    )


def _written_in(folder: Path) -> Iterator[tuple[Path, tuple[str, Path]]]:
    for proof in folder.glob("provenance/[!.]*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            for name, expected in json.loads(proof.read_bytes())["outputs"].items():
                yield folder / name, (expected, proof)


def recipe_changed(job: Job) -> bool:
    """Whether the job has run, but under other settings or code. It hashes no file."""
    try:
        return bool(json.loads(Path(job.provenance).read_bytes())["recipe"] != job.recipe)
    except FileNotFoundError:
        return False
    except (ValueError, KeyError, TypeError):
        return True


def is_current(job: Job) -> bool:
    """Whether the outputs are whole, and were made from today's settings, code and inputs."""
    try:
        stored = json.loads(Path(job.provenance).read_bytes())
        return (stored["outputs"], stored["fingerprint"]) == (_hashes(job), job.fingerprint())
    except (OSError, ValueError, KeyError, TypeError):
        return False
