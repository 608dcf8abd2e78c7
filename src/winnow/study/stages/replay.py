"""Try a lineage's successes so far in the worlds as a generation left them."""

import logging
from collections import defaultdict

from winnow.diagnosis.summaries.summary import summarise
from winnow.records import (
    StoredState,
    iter_episodes_without_tokens,
    iter_records,
    read_record,
    read_records,
    write_record,
)
from winnow.records.rollout import Fleet, Replayed, Replays
from winnow.retention.row_store import RowHead
from winnow.rollout.revalidate import StoredSuccess, success_shares
from winnow.study.job import Job
from winnow.study.stages._world import world_of

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    world, today = world_of(job), read_record(job.input("fleet"), Fleet).states
    met = [read_records(path, StoredState) for path in job.input_list("states")]
    origins = {stored.id: stored.state for states in met for stored in states}
    groups = _strategies(job)
    then = {
        (old.generation, old.summary, old.niche): old.then
        for path in job.input_list("replays")
        for old in read_record(path, Replays).strategies
    }
    new = [key for key in groups if key not in then]
    own_worlds = [stored.state for stored in met[-1]]
    then |= zip(
        new, success_shares(world, [groups[key] for key in new], origins, own_worlds), strict=True
    )
    strategies = [
        Replayed(
            generation=key[0],
            summary=key[1],
            niche=key[2],
            episodes=[episode.id for episode in groups[key]],
            then=then[key],
            today=share,
        )
        for key, share in zip(
            groups, success_shares(world, [*groups.values()], origins, today), strict=True
        )
    ]
    niches = {niche for state in today for niche, count in world.census(state).items() if count}
    write_record(job.output("replays"), Replays(strategies=strategies, niches=sorted(niches)))
    working = sum(len(strategy.episodes) for strategy in strategies if strategy.today)
    log.info("%d of %d successes so far still work", working, sum(map(len, groups.values())))


def _strategies(job: Job) -> dict[tuple[int, str, str | None], list[StoredSuccess]]:
    """The verified successes so far, by generation, summary and niche."""
    groups = defaultdict(list)
    for attempts, export in zip(job.input_list("episodes"), job.input_list("export"), strict=True):
        verified = {row.source for row in iter_records(export, RowHead)}
        for episode in (
            episode for episode in iter_episodes_without_tokens(attempts) if episode.id in verified
        ):
            key = (episode.generation, summarise(episode), episode.task_type)
            groups[key].append(StoredSuccess.of(episode))
    return dict(groups)
