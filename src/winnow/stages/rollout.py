"""Let a generation act in the worlds that its lineage left behind."""

import logging
from statistics import fmean
from typing import Any

from winnow.plan import Job
from winnow.records import Episode, State, StoredState, read_record, write_record, write_records
from winnow.rollout.agent import Round, check_errors
from winnow.rollout.fleet import Fleet, run_round
from winnow.seeds import digest
from winnow.stages._model import model_facts, policy_of
from winnow.stages._world import world_of

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    seed, generation, rounds = (job.settings[key] for key in ("seed", "generation", "rounds"))
    world = world_of(job)
    first = generation == 1
    states = world.initial_states(seed) if first else read_record(job.input("fleet"), Fleet).states
    log.info("%d rounds on %d worlds", rounds, len(states))
    policy = policy_of(job)
    episodes: list[Episode] = []
    met: list[State] = []
    for number in range(rounds):
        met += states
        at = Round(seed, generation, "rollout", number)
        last = number == rounds - 1
        new, states = run_round(policy, world, states, job.settings["attempts"], at, last)
        check_errors(new)
        episodes += new
        successes = sum(episode.success for episode in new)
        log.info("round %d of %d: %d of %d succeeded", number + 1, rounds, successes, len(new))

    counts = [world.census(state) for state in met]
    stock = {niche: fmean(count.get(niche, 0) for count in counts) for niche in world.families}
    distinct = {digest(state): state for state in met}
    write_records(job.output("episodes"), episodes)
    write_records(job.output("states"), (StoredState(id=i, state=s) for i, s in distinct.items()))
    write_record(job.output("fleet"), Fleet(states=states, stock=stock))
    return model_facts(job)
