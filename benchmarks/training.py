"""One epoch over the same rows, in packs and with TRL's SFTTrainer."""

import tempfile
from contextlib import ExitStack
from functools import cache
from random import Random
from typing import Any

from datasets import Dataset
from finished import Finished
from pairs import Pair
from transformers import PrinterCallback
from trl import SFTConfig, SFTTrainer

from winnow.config import ModelSettings
from winnow.policy.loading import load_model, load_tokenizer, pick_device, pick_dtype
from winnow.records import TrainingRow, read_records
from winnow.training.lora import fresh_adapter, train
from winnow.training.packing import examples

PROMPTS = 10
PEER_BATCH = 4


def lean_trainer(model: ModelSettings, cleanup: ExitStack) -> dict[str, Any]:
    """No recomputed activations, checkpoints or reports, which TRL has by default."""
    on_gpu = pick_device(model) == "cuda"
    return {
        "output_dir": cleanup.enter_context(tempfile.TemporaryDirectory()),
        "use_cpu": not on_gpu,
        "bf16": on_gpu and pick_dtype(model) == "bfloat16",
        "gradient_checkpointing": False,
        "save_strategy": "no",
        "logging_strategy": "no",
        "disable_tqdm": True,
    }


def beside_sft_trainer(finished: Finished, generation: int, cleanup: ExitStack) -> Pair:
    study, file = finished.study, finished.job("train_lora", generation).input("training_set")
    usable = examples(read_records(file, TrainingRow), study.training.pack_tokens)
    prompts = sorted({row.prompt for row in usable})
    chosen = Random(0).sample(prompts, min(PROMPTS, len(prompts)))
    # Sorted by length, so that the peer pads as little as it can.
    rows = sorted((row for row in usable if row.prompt in chosen), key=lambda r: len(r.inputs))
    settings = study.training.model_copy(update={"epochs": 1})
    model = fresh_adapter(load_model(study.model), settings, seed=0)

    def packed() -> int:
        list(train(model, rows, settings, seed=0))
        return sum(len(row.inputs) for row in rows)

    @cache
    def trainer() -> Any:
        config = SFTConfig(
            **lean_trainer(study.model, cleanup),
            num_train_epochs=1,
            learning_rate=settings.learning_rate,
            per_device_train_batch_size=PEER_BATCH,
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
        built.remove_callback(PrinterCallback)
        return built

    work = f"{len(rows)} rows on {len(chosen)} prompts"
    return Pair(packed, lambda: trainer().train(), "TRL's SFTTrainer with PEFT", work)
