"""Let a generation act in the worlds that its lineage left behind."""

import logging
from statistics import fmean
from typing import Any

from winnow.config.settings import RolloutSettings
from winnow.records import Episode, State, StoredState, write_record, write_records
from winnow.records.rollout import Fleet, Timing
from winnow.rollout.episode import Round
from winnow.rollout.execute import rows_in
from winnow.rollout.rounds import run_rounds
from winnow.study import Job
from winnow.study.stages._acting import agent_of, policy_of
from winnow.study.stages._model import model_facts
from winnow.study.stages._world import fleet_of, world_of
from winnow.util.seeds import digest

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    at = Round(job.settings["seed"], job.settings["generation"], "rollout")
    settings, world = RolloutSettings(**job.settings["rollout"]), world_of(job)
    states = fleet_of(job, world)
    log.info("%d attempts a round in each of %d worlds", settings.attempts, len(states))
    episodes: list[Episode] = []
    met: list[State] = []
    with policy_of(job) as policy:
        agent, journal = agent_of(job, policy)
        for number, (new, left) in enumerate(run_rounds(agent, world, states, settings, at), 1):
            met, episodes, states = met + states, episodes + new, left
            log.info("round %d: %d of %d succeeded", number, sum(e.success for e in new), len(new))
        write_record(job.output("timing"), Timing(seconds=journal.seconds))
        write_records(job.output("episodes"), episodes)
    if settings.rows and (rows := rows_in(episodes)) < settings.rows:
        log.warning("%d episodes gave only %d of %d rows", len(episodes), rows, settings.rows)

    counts = [world.census(state) for state in met]
    stock = {niche: fmean(count.get(niche, 0) for count in counts) for niche in world.families}
    distinct = {digest(state): state for state in met}
    write_records(job.output("states"), (StoredState(id=i, state=s) for i, s in distinct.items()))
    write_record(job.output("fleet"), Fleet(states=states, stock=stock))
    return model_facts(job)
