"""The checks of `winnow doctor` that load no model, which a run makes before its first job.

Each says what it found, or raises what to do about it.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from winnow.config.overrides import settings_of
from winnow.config.settings import Connection, Study
from winnow.errors import WinnowError
from winnow.sandbox.registry import sandbox_of
from winnow.study.gpus import visible_gpus
from winnow.study.job import Job
from winnow.util.datasets import sql_folder
from winnow.util.openai_client import Endpoint, origin_of


def check_jobs(study: Study, jobs: Sequence[Job], uses_conda: bool) -> None:
    """Raise one error that lists all that some jobs need, and that this machine lacks."""
    working = [job for job in jobs if job.module != "pin"]
    lineages = [job.lineage or job.variant.removeprefix(".") for job in working]
    settings = {name: settings_of(study, name) if name else study for name in set(lineages)}
    checks = {
        subject: check
        for job, name in zip(working, lineages, strict=True)
        for subject, check in _checks_of(job, settings[name], uses_conda)
    }
    faults: dict[str, None] = {}
    for check in checks.values():
        try:
            check()
        except WinnowError as error:
            faults[str(error)] = None
    if faults:
        raise WinnowError("\n".join([*faults, "No job has run. `winnow doctor` checks more."]))


def _checks_of(job: Job, own: Study, conda: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield a job's checks, each with its subject, so that each subject is checked once."""
    params = job.params
    if params.get("model", {}).get("device") == "cuda":
        yield "gpu", _gpu
    if params.get("training", {}).get("four_bit") and not conda:
        yield "bitsandbytes", _bitsandbytes
    world = params.get("world", {})
    runs_code = world.get("kind") in ("disk", "sql", "math") or job.rule in (
        "humaneval",
        "transfer",
    )
    if runs_code and own.sandbox.kind in ("bubblewrap", "docker") and not conda:
        yield str(params["sandbox"]), partial(sandbox_of, own.sandbox)
    for name, check in (("server", server), ("labeler", labeler)):
        if params.get(name):
            yield f"{name} {params[name]}", partial(check, own, conda)
    if "summariser" in params:
        yield str(params["summariser"]), partial(summariser, own)
    sets = [{"data": name} for name in params.get("benchmarks", ()) if name != "math500"]
    sets += [{"data": "spider"}] * ({"data": "ambiqt"} in sets)  # whose databases it uses
    if world.get("kind") == "sql" and world["options"].get("data", "own") != "own":
        sets.append(world["options"])
    for folder in map(sql_folder, sets):
        yield str(folder), partial(require_data, folder)


def _gpu() -> None:
    if not visible_gpus():
        raise WinnowError(
            "model.device is cuda, but neither nvidia-smi nor CUDA_VISIBLE_DEVICES lists a GPU. "
            "Name one in that variable, or set model.device to cpu."
        )


def _bitsandbytes() -> None:
    if not find_spec("bitsandbytes"):
        raise WinnowError("training.four_bit needs bitsandbytes: pip install bitsandbytes")


def require_data(folder: Path) -> None:
    if not folder.is_dir():
        raise WinnowError(f"{folder} is missing, and is yours to download: see docs/sql.md.")


def server(study: Study, conda: bool) -> str:
    """Check the policy's server. `conda` is whether the workflow's environments can be used."""
    settings = study.server
    if settings.kind == "none":
        return "none: winnow samples by itself"
    if settings.url:
        body = {"model": settings.model or study.model.name, "prompt": "Hello", "max_tokens": 1}
        Endpoint(settings.url, settings).choice("completions", body, lambda it: it["text"])
        return f"{origin_of(settings.url)} answers"
    program = settings.command[0] if settings.command else settings.kind
    found = _installed(program, in_an_environment=conda and settings.kind != "other")
    has_extra = conda or all(map(find_spec, ("fastapi", "openai", "uvicorn")))
    if program == "transformers" and not has_extra:
        raise WinnowError("`transformers serve` needs more: pip install fastapi openai uvicorn")
    return found


def labeler(study: Study, conda: bool) -> str:
    settings = study.labeler
    if settings.kind == "parse_tree":
        return "the parse tree, with no model"
    if settings.url:
        return _greeted(settings.url, settings.name, settings)
    if settings.kind != "vllm":
        return f"{settings.name}, by likelihood"
    in_an_environment = conda and study.server.kind == "vllm" and not study.server.url
    return f"{settings.name}; {_installed('vllm', in_an_environment)}"


def summariser(study: Study) -> str:
    if not (url := study.summariser.url):
        return "winnow's parsers"
    return _greeted(url, study.summariser.model, study.summariser)


def _installed(program: str, in_an_environment: bool) -> str:
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if shutil.which(program, path=beside_python):
        return f"{program} is installed, and winnow starts it"
    if in_an_environment:
        return f"{program} is not on the PATH, so run with --use-conda"
    or_conda = ", or install conda and run with --use-conda" * (program == "vllm")
    raise WinnowError(f"`{program}` is not on the PATH. Install it{or_conda}; see docs/servers.md.")


def _greeted(url: str, model: str | None, connection: Connection) -> str:
    body = {"model": model, "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
    Endpoint(url, connection).choice("chat/completions", body, lambda it: it["message"])
    return f"{origin_of(url)} answers"
