"""Run a generation's offline evaluation."""

import logging
from itertools import pairwise

from winnow.model.policy import Policy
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
    with policy_of(job) as policy:
        runs, seconds = play(job, policy)
    write_records(job.output("offline_episodes"), (episode for own in runs for episode in own))
    write_record(job.output("offline"), Offline(runs=list(map(offline_metrics, runs, seconds))))


def play(job: Job, policy: Policy) -> tuple[list[list[Episode]], list[float]]:
    """Return each run's episodes, and the seconds that it took in whichever job played it."""
    settings, seed, world = job.settings.offline, job.seed, world_of(job)
    agent, journal = agent_of(job, policy)
    runs, marks = list[list[Episode]](), [0.0]
    for number in range(1, settings.runs + 1):
        states = unseen_states(world, derive_seed(seed, "offline", number), settings.episodes)
        at = Round(seed, job.generation, "evaluation", number)
        episodes = [episode for ((episode, _),) in attempt_groups(agent, world, states, 1, at)]
        check_errors(episodes)
        runs.append(episodes)
        marks.append(journal.seconds_until(episodes))
        log.info(
            "run %d: %d of %d succeeded", number, sum(e.success for e in episodes), len(states)
        )
    if marks != sorted(set(marks)):  # an earlier run was finished last, so only the sum is known
        return runs, [max(marks) / len(runs)] * len(runs)
    return runs, [end - start for start, end in pairwise(marks)]
