"""The model that a job's inputs name."""

from pathlib import Path
from typing import Any

from winnow.config.settings import ModelSettings, SamplingSettings
from winnow.model.loading import pick_device, pick_dtype
from winnow.model.sampling.local import LocalPolicy
from winnow.records import read_record
from winnow.study import Job
from winnow.study.stages._pin import Pin


def model_of(job: Job) -> ModelSettings:
    """The pinned model, with `auto` settled for this machine."""
    pin = read_record(job.input("model"), Pin)
    asked = ModelSettings(name=pin.name, revision=pin.revision, **job.settings["model"])
    return asked.model_copy(update={"device": pick_device(asked), "dtype": pick_dtype(asked)})


def model_facts(job: Job) -> dict[str, Any]:
    return {"model": model_of(job).model_dump()}


def adapter_of(job: Job) -> Path | None:
    return job.input("adapter").parent if "adapter" in job.inputs else None


def local_policy(job: Job) -> LocalPolicy:
    sampling = SamplingSettings(**job.settings["sampling"])
    return LocalPolicy.load(model_of(job), sampling, adapter_of(job))
