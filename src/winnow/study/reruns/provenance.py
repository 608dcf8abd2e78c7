"""A job's provenance file: what its outputs were made from. A job that has one is finished."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from winnow import __version__
from winnow.config.plugins import dotted_paths_in
from winnow.errors import WinnowError
from winnow.records import Record, write_record
from winnow.study.job import Job
from winnow.study.reruns.code import code_hash, code_path, loaded_user_code, unreleased
from winnow.study.reruns.data_files import data_hash, data_path
from winnow.util.files import known_hash
from winnow.util.seeds import digest

_PACKAGES = ("torch", "transformers", "peft", "sentence-transformers", "scikit-learn", "numpy")


class Provenance(Record):
    """What a job's outputs were made from. Other keys hold facts such as its `warnings`."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=True, ser_json_inf_nan="constants")
    newest_format: ClassVar[int] = 2
    format: int = 2
    stage: str
    version: int
    fingerprint: str
    settings: dict[str, Any]
    model: dict[str, Any] | None = None  # its revision, device and dtype, where one ran
    packages: dict[str, str]
    code: dict[str, str] = Field(default_factory=dict)  # the user's, and local edits to winnow's
    data_files: dict[str, str] = Field(default_factory=dict)
    inputs: dict[str, str] = Field(default_factory=dict)  # one hash for each named input
    outputs: dict[str, str]  # by their path from the folder that holds provenance/


def packages() -> dict[str, str]:
    found = {"winnow": __version__, "python": sys.version.split()[0]}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):  # the light environment has no torch
            found[name] = version(name)
    return found


def input_digests(hashes: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: digest(own) for name, own in hashes.items() if own}


def fingerprint(job: Job) -> str:
    """One hash of all that decides a job's results."""
    hashes = (unreleased(job.code), job.data_files, input_digests(job.input_hashes))
    return digest(job.rule, job.version, job.params, *hashes)


def journal_file(job: Job, of_fingerprint: str | None = None) -> Path:
    """Where a job that fails leaves what it has finished, for one of the same fingerprint."""
    name = digest(str(job.provenance), of_fingerprint or fingerprint(job))
    return Path(".snakemake", "journals", f"{name}.journal")


def code_found_at_run_time(job: Job, planned_at: float) -> dict[str, str]:
    """The user's modules that the job has loaded, and that no `import` statement had shown."""
    planned = {code_path(name).resolve() for name in unreleased(job.code)}
    own = dotted_paths_in(job.params)
    found = sorted(loaded_user_code(own) - planned) if own else []
    if edited := next((file for file in found if file.stat().st_mtime >= planned_at), None):
        raise _changed_meanwhile(os.path.relpath(edited))
    return {name: code_hash(name) for name in map(os.path.relpath, found)}


def write_provenance(job: Job, more_code: dict[str, str], facts: dict[str, Any]) -> None:
    folder = job.provenance.parents[1]
    provenance = Provenance(
        stage=job.rule,
        version=job.version,
        fingerprint=fingerprint(job),
        settings={name: value for name, value in job.params.items() if name != "folders"},
        packages=packages(),
        code=more_code | unreleased(job.code),
        data_files=job.data_files,
        inputs=input_digests(job.input_hashes),
        outputs={str(path.relative_to(folder)): known_hash(path) for path in job.output_files},
        **facts,
    )
    write_record(job.provenance, provenance)


def check_as_planned(job: Job, planned_at: float) -> None:
    """Refuse to work with code or data that has changed since the run began."""
    kinds = ((job.code, code_path, code_hash), (job.data_files, data_path, data_hash))
    for planned, path_of, hash_of in kinds:
        for name, value in planned.items():
            is_old = (path := path_of(name)).is_file() and path.stat().st_ctime < planned_at
            if not is_old and hash_of(name) != value:
                raise _changed_meanwhile(name)


def _changed_meanwhile(name: str) -> WinnowError:
    return WinnowError(
        f"{name} changed while the study was running, and one study must not mix two versions of "
        "it. Change it back, or run again to replace what it affects. If your world itself writes "
        "there, do not name that path in world.options."
    )


def check_inputs_undamaged(files: Iterable[Path]) -> None:
    """Refuse a file that is not as its job wrote it."""
    written: dict[Path, dict[Path, str]] = {}
    for file in files:
        folder = next((f for f in file.parents if (f / "provenance").is_dir()), file.parent)
        if folder not in written:
            written[folder] = {}
            for provenance in folder.glob("provenance/[!.]*.json"):
                with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                    outputs = json.loads(provenance.read_bytes())["outputs"]
                    written[folder] |= {folder / name: it for name, it in outputs.items()}
        if file in written[folder] and known_hash(file) != written[folder][file]:
            raise WinnowError(damaged(file))


def damaged(file: Path) -> str:
    return (
        f"{file} was cut short or edited after its job wrote it. Delete the file, and run "
        "`winnow restore`. If that does not bring it back, remake it with `winnow run FILE`; what "
        "was made from it is kept if it comes out the same."
    )
