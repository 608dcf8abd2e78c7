"""What the two TRL peers share."""

import tempfile
import time
from contextlib import ExitStack
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback

from winnow.config.settings import ModelSettings
from winnow.model.loading import pick_device, pick_dtype


def lean_trainer(model: ModelSettings, cleanup: ExitStack) -> dict[str, Any]:
    """No recomputed activations, checkpoints or reports, which TRL has by default."""
    on_gpu = pick_device(model) == "cuda"
    return {
        "output_dir": cleanup.enter_context(tempfile.TemporaryDirectory()),
        "use_cpu": not on_gpu,
        "bf16": on_gpu and pick_dtype(model) == "bfloat16",
        "activation_checkpointing": False,
        "save_strategy": "no",
        "logging_strategy": "no",
        "disable_tqdm": True,
    }


class _Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_begin(self, *_: object, **__: object) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())

    on_step_end = on_step_begin


def seconds_of_steps(trainer: Any) -> float:
    """From the start of the first to the end of the last, so that setting up is not counted."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(watch := _Stopwatch())
    trainer.train()
    trainer.remove_callback(watch)
    return watch.times[-1] - watch.times[0]
