"""Fetch the labeler, and fix its revision for the study."""

import logging

from winnow.plan import Job
from winnow.records import write_record
from winnow.stages._pin import pin

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    log.info("fetching %s", job.settings["name"])
    write_record(job.output("labeler"), pin(job, "labeler.name"))
