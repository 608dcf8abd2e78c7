"""Count a generation's correct strategies at each unseen task."""

from itertools import groupby

from winnow.evaluation.strategies import UNSEEN, Tallies
from winnow.plan import Job
from winnow.records import untokened, write_record
from winnow.stages._tallying import tallied
from winnow.stages._world import task_world_of


def run(job: Job) -> None:
    episodes = (e for e in untokened(job.input("evaluation_episodes")) if e.counts)
    groups = [list(group) for _, group in groupby(episodes, lambda episode: episode.group_id)]
    unseen = tallied(task_world_of(job), groups)
    write_record(job.output("tallies"), Tallies(benchmarks={UNSEEN: unseen}))
