"""Play some of a rollout's worlds, into a journal."""

import logging
from typing import Any

from winnow.config.settings import RolloutSettings
from winnow.rollout.episode import Round
from winnow.rollout.rounds import run_rounds, share_of
from winnow.study import Job
from winnow.study.stages._acting import agent_of, hand_over, policy_of, shard_of
from winnow.study.stages._model import model_facts
from winnow.study.stages._world import fleet_of, world_of

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    first = Round(job.settings["seed"], job.settings["generation"], "rollout")
    settings, world = RolloutSettings(**job.settings["rollout"]), world_of(job)
    fleet = fleet_of(job, world)
    states, at = shard_of(job, fleet, first, settings.shards)
    with policy_of(job) as policy:
        agent, journal = agent_of(job, policy)
        own = share_of(settings, len(states) / len(fleet))
        for number, (new, _) in enumerate(
            run_rounds(agent, world, states, own, at) if states else (), 1
        ):
            log.info("round %d: %d of %d succeeded", number, sum(e.success for e in new), len(new))
    hand_over(journal, job.output("rollout_journal"))
    return model_facts(job)
