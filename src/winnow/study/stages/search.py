"""Fill an archive by MAP-Elites or, as its control, with plain samples from the same seeds."""

from dataclasses import replace

from winnow.config.settings import AgentSettings, LabelerSettings
from winnow.records import Episode, read_record, read_records, write_record, write_records
from winnow.records.archive import Archive
from winnow.rl.map_elites import Searcher
from winnow.rl.open_labeler import open_labeler
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, policy_of
from winnow.study.stages._model import model_of
from winnow.study.stages._world import task_world_of


def run(job: Job) -> None:
    """Write the archive. A search asks for one reply at a time, whatever the agent's phases."""
    world, sizes = task_world_of(job), job.settings.labeler
    world.features("")  # a world with none is refused before any model is loaded
    # The labeler comes first, so that a server for the policy takes the memory that is left.
    with open_labeler(_pinned(job), world, model_of(job)) as labeler, policy_of(job) as policy:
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


def _pinned(job: Job) -> LabelerSettings:
    if not job.inputs["labeler"]:
        return job.settings.labeler
    pin = job.pin("labeler")
    return job.settings.labeler.model_copy(update={"name": pin.name, "revision": pin.revision})
