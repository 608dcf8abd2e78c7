"""Fetch the base model, and fix its revision for the study."""

import logging

from winnow.records import write_record
from winnow.study import Job
from winnow.study.stages._pin import pin

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    log.info("fetching %s", job.settings["name"])
    write_record(job.output("model"), pin(job, "model.name"))
