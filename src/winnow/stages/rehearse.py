"""Have the base model answer the general prompts."""

import logging
from typing import Any

from winnow.plan import Job
from winnow.records import write_records
from winnow.retention.rehearsal import rehearse
from winnow.stages._model import model_facts, policy_of

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    prompts, answers, seed = (job.settings[key] for key in ("prompts", "answers", "seed"))
    log.info("answering %d general prompts", prompts)
    write_records(job.output("rehearsal"), rehearse(policy_of(job), prompts, answers, seed))
    return model_facts(job)
