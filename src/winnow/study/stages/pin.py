"""Download the base model, the embedder or the labeler, and fix its revision for the study."""

import logging

from winnow.records import write_record
from winnow.records.study import Pin
from winnow.study.job import Job
from winnow.util.hub import fetch

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    section = job.rule.removeprefix("pin_")
    model = getattr(job.settings, section)
    log.info("fetching %s", model.name)
    revision = fetch(model.name, model.revision, f"{section}.name")
    write_record(job.output("pin"), Pin(name=model.name, revision=revision))
