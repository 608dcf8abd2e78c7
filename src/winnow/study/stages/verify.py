"""Replay a generation's claimed successes, and export those that hold."""

import logging

from winnow.records import (
    Episode,
    StoredState,
    iter_episodes_without_tokens,
    iter_records,
    read_records,
    write_record,
    write_records,
)
from winnow.rollout.execute import check_errors
from winnow.rollout.verify import export, verify
from winnow.study.job import Job
from winnow.study.stages._world import world_of

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    episodes = list(iter_episodes_without_tokens(job.input("episodes")))
    states = {stored.id: stored.state for stored in read_records(job.input("states"), StoredState)}
    result = verify(world_of(job), episodes, states)
    check_errors([result.applied_to(episode) for episode in episodes if episode.success])
    whole = iter_records(job.input("episodes"), Episode)
    write_records(job.output("export"), export(map(result.applied_to, whole)))
    write_record(job.output("verification"), result)
    log.info("%d successes held on replay, %d did not", result.successes, len(result.rejected))
    if result.infrastructure_errors:
        log.warning(
            "%d attempts could not be run, and are in no rate", result.infrastructure_errors
        )
    if not result.successes:
        log.warning("no success, so the export is empty. More attempts or rounds may find some")
