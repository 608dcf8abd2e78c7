"""Build the parts that a job's settings name."""

from typing import Any

from winnow import plugins
from winnow.config import ModelSettings, SamplingSettings, SandboxSettings, WorldSettings
from winnow.hub import Pin
from winnow.plan import Job
from winnow.policy import Policy
from winnow.records import read_record
from winnow.sandbox.bubblewrap import Bubblewrap
from winnow.worlds import World
from winnow.worlds.disk import DiskWorld


def world_of(job: Job) -> World:
    limits = SandboxSettings(**job.settings["sandbox"])
    settings = WorldSettings(**job.settings["world"])
    sandbox = plugins.load(limits.kind, {"bubblewrap": Bubblewrap})(limits)
    world: World = plugins.load(settings.kind, {"disk": DiskWorld})(settings, sandbox)
    return world


def model_of(job: Job) -> ModelSettings:
    """The pinned model, with `auto` settled for this machine."""
    from winnow.policy.loading import pick_device, pick_dtype

    pin = read_record(job.input("model"), Pin)
    asked = ModelSettings(name=pin.name, revision=pin.revision, **job.settings["model"])
    return asked.model_copy(update={"device": pick_device(asked), "dtype": pick_dtype(asked)})


def model_facts(job: Job) -> dict[str, Any]:
    return {"model": model_of(job).model_dump()}


def policy_of(job: Job) -> Policy:
    from winnow.policy.local import LocalPolicy

    adapter = job.input("adapter").parent if "adapter" in job.inputs else None
    return LocalPolicy.load(model_of(job), SamplingSettings(**job.settings["sampling"]), adapter)
