"""Gather the rehearsal rows: answers to general prompts."""

import logging

from winnow.errors import WinnowError
from winnow.model.loading import load_tokenizer
from winnow.records import write_records
from winnow.rollout.rehearsal import answers_as_rows, rehearse
from winnow.study.job import Job
from winnow.study.stages._model import local_policy, model_of
from winnow.util import datasets

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings, prompts = job.settings.rehearsal, job.settings.rehearsal.prompts
    if settings.source == "own":
        log.info("answering %d general prompts", prompts)
        rows = rehearse(local_policy(job), prompts, settings.answers, job.seed)
    else:
        room, tokenizer = job.settings.training.pack_tokens, load_tokenizer(model_of(job))
        rows = answers_as_rows(datasets.stack_exchange(), tokenizer, prompts, room)
        if not rows:
            raise WinnowError("No Stack Exchange row fits training.pack_tokens. Raise it.")
        if len(rows) < prompts:
            log.warning("only %d answers fit in %d tokens, so they may repeat", len(rows), room)
    write_records(job.output("rehearsal"), rows)
