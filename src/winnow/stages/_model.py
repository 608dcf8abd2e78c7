"""The model that a job's inputs name."""

from typing import Any

from winnow.config import ModelSettings, SamplingSettings
from winnow.hub import Pin
from winnow.plan import Job
from winnow.policy import Policy
from winnow.policy.loading import pick_device, pick_dtype
from winnow.policy.local import LocalPolicy
from winnow.records import read_record


def model_of(job: Job) -> ModelSettings:
    """The pinned model, with `auto` settled for this machine."""
    pin = read_record(job.input("model"), Pin)
    asked = ModelSettings(name=pin.name, revision=pin.revision, **job.settings["model"])
    return asked.model_copy(update={"device": pick_device(asked), "dtype": pick_dtype(asked)})


def model_facts(job: Job) -> dict[str, Any]:
    return {"model": model_of(job).model_dump()}


def policy_of(job: Job) -> Policy:
    adapter = job.input("adapter").parent if "adapter" in job.inputs else None
    return LocalPolicy.load(model_of(job), SamplingSettings(**job.settings["sampling"]), adapter)
