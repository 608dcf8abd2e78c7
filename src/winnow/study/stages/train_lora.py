"""Train a generation's adapter."""

import logging
from typing import Any

from winnow.config.settings import TrainingSettings
from winnow.errors import WinnowError
from winnow.model.training.packing import examples
from winnow.records import TrainingRow, read_records, write_record
from winnow.study import Job
from winnow.study.stages._model import model_facts
from winnow.study.stages._supervised import fit

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    settings = TrainingSettings(**job.settings["training"])
    rows = read_records(job.input("training_set"), TrainingRow)
    usable = examples(rows, settings.pack_tokens)
    dropped = len(rows) - len(usable)
    if dropped:
        problem = (
            f"{dropped} of the {len(rows)} rows in {job.input('training_set')} are longer than "
            f"training.pack_tokens ({settings.pack_tokens}), or have no token ids. Raise it."
        )
        if not examples((row for row in rows if row.reason != "rehearsal"), settings.pack_tokens):
            raise WinnowError(f"No success is left to train on: {problem}")
        log.warning("dropped: %s", problem)
    if not rows:
        log.warning("nothing was retained, so this generation is the base model again, untrained")
    write_record(job.output("training"), fit(job, usable, dropped, job.output("adapter").parent))
    return model_facts(job)
