"""Find the training tasks that the first generation solves, and keep a correct reply to each."""

import logging

from winnow.records import write_records
from winnow.records.training import Surveyed
from winnow.rollout.agent import judged_groups
from winnow.rollout.episode import Round
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, policy_of, scorer_after
from winnow.study.stages._world import task_world_of

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    world, seed, surveyed = task_world_of(job), job.seed, []
    states = world.training_states(seed, job.settings.rl.questions)
    with policy_of(job) as policy:
        agent, at = agent_of(job, policy)[0], Round(seed, 0, "search")
        for group in judged_groups(agent, world, states, job.settings.rl.attempts, at):
            solved = [episode for episode in group if episode.success]
            if solved and (tokens := solved[0].turns[-1].tokens):
                share = len(solved) / len(group)
                surveyed.append(Surveyed(task_id=group[0].task_id, solved=share, tokens=tokens))
    scorer_after(policy, job).measure([it.tokens for it in surveyed if not it.tokens.logprobs])
    write_records(job.output("surveyed"), surveyed)
    always = sum(it.solved == 1 for it in surveyed)
    log.info("of %d tasks, %d were solved, and %d every time", len(states), len(surveyed), always)
