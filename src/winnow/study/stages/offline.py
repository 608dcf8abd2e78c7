"""Run a generation's offline evaluation."""

import logging
from itertools import pairwise

from winnow.records import Episode, write_record, write_records
from winnow.records.evaluation import Offline
from winnow.rollout.agent import attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.evaluation.offline import offline_metrics, unseen_states
from winnow.rollout.execute import check_errors
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, policy_of
from winnow.study.stages._world import world_of
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings, seed = job.settings.offline, job.seed
    world, runs, episodes = world_of(job), list[list[Episode]](), list[Episode]()
    with policy_of(job) as policy:
        agent, journal = agent_of(job, policy)
        resumed, marks = bool(journal), [0.0]
        for number in range(1, settings.runs + 1):
            states = unseen_states(world, derive_seed(seed, "offline", number), settings.episodes)
            at = Round(seed, job.generation, "evaluation", number)
            runs.append(
                [episode for ((episode, _),) in attempt_groups(agent, world, states, 1, at)]
            )
            check_errors(runs[-1])
            episodes += runs[-1]
            marks.append(journal.seconds)
            log.info(
                "run %d: %d of %d succeeded", number, sum(e.success for e in runs[-1]), len(states)
            )
        # After a failure, only the time of all runs together is known.
        seconds = [marks[-1] / len(runs) if resumed else b - a for a, b in pairwise(marks)]
        write_records(job.output("offline_episodes"), episodes)
        write_record(job.output("offline"), Offline(runs=list(map(offline_metrics, runs, seconds))))
