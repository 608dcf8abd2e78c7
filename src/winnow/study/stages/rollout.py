"""Let a generation act in the worlds that its lineage left behind, or in a shard of them."""

import logging
from statistics import fmean

from winnow.records import Episode, State, StoredState, read_record, write_record, write_records
from winnow.records.failures import Failures
from winnow.records.rollout import Fleet, Timing
from winnow.rollout.episode import Round
from winnow.rollout.execute import row_count
from winnow.rollout.rounds import run_rounds, share_of
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, hand_over, policy_of, shard_of
from winnow.study.stages._world import world_of
from winnow.util.seeds import digest

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    at = Round(job.seed, job.generation, "rollout")
    settings, world = job.settings.rollout, world_of(job)
    is_first = job.generation == 1
    states = (
        world.initial_states(job.seed)
        if is_first
        else read_record(job.input("fleet"), Fleet).states
    )
    if job.shard:
        count = len(states)
        states, at = shard_of(job, states, at, settings.shards)
        settings = share_of(settings, len(states) / count)
    log.info("%d attempts a round in each of %d worlds", settings.attempts, len(states))
    episodes: list[Episode] = []
    met: list[State] = []
    advice = ""  # which is given once, as soon as a round shows the need
    with policy_of(job) as policy:
        agent, journal = agent_of(job, policy)
        rounds = run_rounds(agent, world, states, settings, at) if states else ()
        for number, (new, left) in enumerate(rounds, 1):
            met, episodes, states = met + states, episodes + new, left
            log.info("round %d: %d of %d succeeded", number, sum(e.success for e in new), len(new))
            if not advice and (advice := Failures.of(episodes).advice()):
                log.warning("%s", advice)
        if job.shard:
            hand_over(journal, job.output("journal"))
            return
        write_record(job.output("timing"), Timing(seconds=journal.seconds))
        write_records(job.output("episodes"), episodes)
    if settings.rows and (rows := row_count(episodes)) < settings.rows:
        log.warning("%d episodes gave only %d of %d rows", len(episodes), rows, settings.rows)

    counts = [world.census(state) for state in met]
    stock = {niche: fmean(count.get(niche, 0) for count in counts) for niche in world.families}
    distinct = {digest(state): state for state in met}
    write_records(job.output("states"), (StoredState(id=i, state=s) for i, s in distinct.items()))
    write_record(job.output("fleet"), Fleet(states=states, stock=stock))
