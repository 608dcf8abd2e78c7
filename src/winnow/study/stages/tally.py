"""Count a generation's correct strategies at each unseen task."""

from itertools import groupby

from winnow.records import iter_episodes_without_tokens, write_record
from winnow.records.evaluation import UNSEEN, StrategyCounts
from winnow.rl.counting import count_strategies
from winnow.study.job import Job
from winnow.study.stages._world import task_world_of


def run(job: Job) -> None:
    episodes = (
        e for e in iter_episodes_without_tokens(job.input("evaluation_episodes")) if e.counts
    )
    groups = [list(group) for _, group in groupby(episodes, lambda episode: episode.group_id)]
    unseen = count_strategies(task_world_of(job), groups)
    write_record(job.output("tallies"), StrategyCounts(benchmarks={UNSEEN: unseen}))
