"""Put a finished study's runs into DVC's cache."""

import logging

from winnow.study.dvc import snapshot
from winnow.study.job import Job

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    runs = job.output("pointer").with_suffix("")
    snapshot(runs)
    log.info("DVC now tracks %s", runs)
