"""Play some of an evaluation's worlds, into a journal."""

from typing import Any

from winnow.config.settings import EvaluationSettings
from winnow.rollout.agent import judged_groups
from winnow.rollout.episode import Round
from winnow.study import Job
from winnow.study.stages._acting import agent_of, hand_over, policy_of, shard_of
from winnow.study.stages._model import model_facts
from winnow.study.stages._world import world_of


def run(job: Job) -> dict[str, Any]:
    settings, seed = EvaluationSettings(**job.settings["evaluation"]), job.settings["seed"]
    world, whole = world_of(job), Round(seed, job.settings["generation"], "evaluation")
    unseen = world.evaluation_states(seed, settings.hosts_per_niche)
    states, at = shard_of(job, unseen, whole, settings.shards)
    with policy_of(job) as policy:
        agent, journal = agent_of(job, policy)
        judged_groups(agent, world, states, settings.attempts, at)
    hand_over(journal, job.output("evaluate_journal"))
    return model_facts(job)
