"""The searcher and the labeler that a job's settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from winnow.config.settings import (
    AgentSettings,
    LabelerSettings,
    ModelSettings,
    SamplingSettings,
    SearchSettings,
)
from winnow.model.sampling.local import LocalPolicy
from winnow.records import read_record
from winnow.rl.endpoint_labeler import EndpointLabeler
from winnow.rl.labeler import Labeler, LikelihoodLabeler
from winnow.rl.map_elites import Searcher
from winnow.study import Job
from winnow.study.connections import with_connection
from winnow.study.stages._acting import agent_of, policy_of
from winnow.study.stages._pin import Pin
from winnow.study.stages._world import task_world_of


@contextmanager
def searcher_of(job: Job) -> Iterator[Searcher]:
    """A search asks for one reply at a time, whatever the agent's phases."""
    world, settings = task_world_of(job), SearchSettings(**job.settings["search"])
    world.features("")  # a world with none is refused before any model is loaded
    labeler = _labeler(job)
    with policy_of(job) as policy:
        agent = replace(agent_of(job, policy)[0], settings=AgentSettings())
        yield Searcher(agent, world, labeler, settings, job.settings["seed"])


def _labeler(job: Job) -> Labeler:
    if "labeler" not in job.inputs:
        settings = with_connection("labeler", job.settings["labeler"])
        return EndpointLabeler(LabelerSettings(**settings))
    pin = read_record(job.input("labeler"), Pin)
    model = ModelSettings(name=pin.name, revision=pin.revision, **job.settings["model"])
    policy = LocalPolicy.load(model, SamplingSettings(temperature=1.0, max_new_tokens=12))
    return LikelihoodLabeler(f"{pin.name}@{pin.revision}", policy, policy.score)
