"""Fill an archive by MAP-Elites or, as its control, with plain samples from the same seeds."""

from dataclasses import replace

from winnow.config.settings import (
    AgentSettings,
    SamplingSettings,
)
from winnow.model.sampling.local import LocalPolicy
from winnow.records import Episode, read_record, read_records, write_record, write_records
from winnow.records.archive import Archive
from winnow.rl.endpoint_labeler import EndpointLabeler
from winnow.rl.labeler import Labeler, LikelihoodLabeler
from winnow.rl.map_elites import Searcher
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, policy_of
from winnow.study.stages._model import model_of
from winnow.study.stages._world import task_world_of


def run(job: Job) -> None:
    """Write the archive. A search asks for one reply at a time, whatever the agent's phases."""
    world, sizes = task_world_of(job), job.settings.labeler
    world.features("")  # a world with none is refused before any model is loaded
    labeler = _labeler(job)
    with policy_of(job) as policy:
        agent = replace(agent_of(job, policy)[0], settings=AgentSettings())
        searcher = Searcher(agent, world, labeler, job.settings.search, job.seed)
        if job.rule == "search":
            archive = searcher.search(searcher.seeds(), sizes.labels, sizes.plausible)
            write_records(job.output("search_episodes"), searcher.episodes)
        else:
            search = read_record(job.input("searched"), Archive).search
            assert search is not None
            episodes = read_records(job.input("search_episodes"), Episode)
            archive = searcher.sample(episodes[: search.growth[0].attempts], search.vocabulary)
    write_record(job.output("archive"), archive)


def _labeler(job: Job) -> Labeler:
    if not job.inputs["labeler"]:
        return EndpointLabeler(job.settings.labeler)
    pin = job.pin("labeler")
    labeler = {"name": pin.name, "revision": pin.revision, "start": None}
    model = model_of(job).model_copy(update=labeler)
    policy = LocalPolicy.load(model, SamplingSettings(temperature=1.0, max_new_tokens=12))
    return LikelihoodLabeler(f"{pin.name}@{pin.revision}", policy, policy.score)
