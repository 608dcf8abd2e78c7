"""Train a generation's adapter."""

import logging
from collections.abc import Sequence

from winnow.config.settings import TrainingSettings
from winnow.errors import WinnowError
from winnow.model.loading import load_model
from winnow.model.training.lora import fresh_adapter, save_adapter, steps_for, train
from winnow.model.training.packing import Packer, TokenizedRow, epoch, tokenized_rows
from winnow.records import TrainingRow, read_records, write_record
from winnow.records.training import Training
from winnow.study.job import Job
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages._model import model_of
from winnow.util.files import replacing
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings = job.settings.training
    rows = read_records(job.input("training_set"), TrainingRow)
    usable = tokenized_rows(rows, settings.pack_tokens)
    dropped = len(rows) - len(usable)
    if dropped:
        problem = (
            f"{dropped} of the {len(rows)} rows in {job.input('training_set')} are longer than "
            f"training.pack_tokens ({settings.pack_tokens}), or have no token ids. Raise it."
        )
        if not tokenized_rows(
            (row for row in rows if row.reason != "rehearsal"), settings.pack_tokens
        ):
            raise WinnowError(f"No success is left to train on: {problem}")
        log.warning("dropped: %s", problem)
    if not rows:
        log.warning("nothing was retained, so this generation is the base model again, untrained")
    train_adapter(job, usable, dropped, settings)


def train_adapter(
    job: Job,
    rows: Sequence[TokenizedRow],
    dropped: int,
    settings: TrainingSettings,
    packer: Packer = epoch,
) -> None:
    """Train a fresh adapter on some rows, and write it with its training record."""
    base = model_of(job)
    seed = derive_seed(job.seed, job.generation, "train")
    model = fresh_adapter(load_model(base, four_bit=settings.four_bit), settings, seed)
    losses, steps, journal = [], steps_for(rows, settings, seed), journal_file(job)
    for step, loss in enumerate(train(model, rows, settings, seed, steps, journal, packer), 1):
        losses.append(round(loss, 4))
        if step % max(1, min(steps // 4, 20)) == 0:
            log.info("step %d of %d, loss %.3f", step, steps, loss)
    with replacing(job.output("adapter").parent) as draft:
        save_adapter(model, draft, base.name, base.revision)
    record = Training(trained=bool(losses), rows=len(rows), dropped_rows=dropped, losses=losses)
    write_record(job.output("training"), record)
