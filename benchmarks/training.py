"""One epoch over the same rows, in packs and with TRL's SFTTrainer."""

from contextlib import ExitStack
from functools import partial
from random import Random

from datasets import Dataset
from finished import Finished
from pairs import Pair
from trainers import lean_trainer, seconds_of_steps
from trl import SFTConfig, SFTTrainer

from winnow.model.loading import load_model, load_tokenizer
from winnow.model.training.lora import fresh_adapter, train
from winnow.model.training.packing import tokenized_rows
from winnow.records import TrainingRow, read_records

PROMPTS = 10
PEER_BATCHES = (2, 4, 16)


def beside_sft_trainer(finished: Finished, generation: int, cleanup: ExitStack) -> Pair:
    study, file = finished.study, finished.job("train_lora", generation).input("training_set")
    usable = tokenized_rows(read_records(file, TrainingRow), study.training.pack_tokens)
    prompts = sorted({row.prompt for row in usable})
    chosen = Random(0).sample(prompts, min(PROMPTS, len(prompts)))
    # Sorted by length, so that the peer pads as little as it can.
    rows = sorted((row for row in usable if row.prompt in chosen), key=lambda r: len(r.inputs))
    settings = study.training.model_copy(update={"epochs": 1})
    model = fresh_adapter(load_model(study.model), settings, seed=0)

    def packed() -> int:
        list(train(model, rows, settings, seed=0))
        return sum(len(row.inputs) for row in rows)

    def theirs(batch: int) -> float:
        config = SFTConfig(
            **lean_trainer(study.model, cleanup),
            num_train_epochs=1,
            learning_rate=settings.learning_rate,
            per_device_train_batch_size=batch,
            train_sampling_strategy="sequential",
            completion_only_loss=True,
        )
        masks = [[0] * len(row.prompt) + [1] * len(row.reply) for row in rows]
        data = {"input_ids": [row.prompt + row.reply for row in rows], "completion_mask": masks}
        built = SFTTrainer(
            fresh_adapter(load_model(study.model), settings, seed=0),
            config,
            train_dataset=Dataset.from_dict(data),
            processing_class=load_tokenizer(study.model),
        )
        return seconds_of_steps(built)

    work = f"{len(rows)} rows on {len(chosen)} prompts"
    peers = {f"batches of {batch}": partial(theirs, batch) for batch in PEER_BATCHES}
    return Pair(packed, peers, "TRL's SFTTrainer with PEFT", work)
