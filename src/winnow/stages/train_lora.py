"""Train a generation's adapter."""

import logging
from typing import Any

from winnow.config import TrainingSettings
from winnow.errors import WinnowError
from winnow.files import replacing
from winnow.plan import Job
from winnow.policy.loading import load_model
from winnow.records import TrainingRow, read_records, write_record
from winnow.seeds import derive_seed
from winnow.stages._model import model_facts, model_of
from winnow.training.lora import fresh_adapter, steps_for, train
from winnow.training.packing import examples
from winnow.training.report import Training

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    settings, base = TrainingSettings(**job.settings["training"]), model_of(job)
    seed = derive_seed(job.settings["seed"], job.settings["generation"], "train")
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

    model = fresh_adapter(load_model(base, four_bit=settings.four_bit), settings, seed)
    losses, steps = [], steps_for(usable, settings, seed)
    for step, loss in enumerate(train(model, usable, settings, seed, steps), 1):
        losses.append(round(loss, 4))
        if step % max(1, min(steps // 4, 20)) == 0:
            log.info("step %d of %d, loss %.3f", step, steps, loss)

    with replacing(job.output("adapter").parent) as draft:
        config = model.peft_config["default"]
        config.base_model_name_or_path, config.revision = base.name, base.revision
        model.save_pretrained(draft, save_embedding_layers=False)
        (draft / "README.md").unlink(missing_ok=True)
    report = Training(trained=bool(losses), rows=len(usable), dropped_rows=dropped, losses=losses)
    write_record(job.output("training"), report)
    return model_facts(job)
