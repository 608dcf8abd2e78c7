"""Train a fresh adapter on some rows, and store it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from winnow.config.settings import TrainingSettings
from winnow.model.loading import load_model
from winnow.model.training.lora import fresh_adapter, save_adapter, steps_for, train
from winnow.model.training.packing import TokenizedRow
from winnow.records.training import Training
from winnow.study import Job
from winnow.study.stages._model import model_of
from winnow.util.files import replacing
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def fit(job: Job, rows: Sequence[TokenizedRow], dropped: int, folder: Path) -> Training:
    settings, base = TrainingSettings(**job.settings["training"]), model_of(job)
    seed = derive_seed(job.settings["seed"], job.settings["generation"], "train")
    model = fresh_adapter(load_model(base, four_bit=settings.four_bit), settings, seed)
    losses, steps, journal = [], steps_for(rows, settings, seed), job.journal(job.fingerprint())
    for step, loss in enumerate(train(model, rows, settings, seed, steps, journal), 1):
        losses.append(round(loss, 4))
        if step % max(1, min(steps // 4, 20)) == 0:
            log.info("step %d of %d, loss %.3f", step, steps, loss)
    with replacing(folder) as draft:
        save_adapter(model, draft, base.name, base.revision)
    return Training(trained=bool(losses), rows=len(rows), dropped_rows=dropped, losses=losses)
