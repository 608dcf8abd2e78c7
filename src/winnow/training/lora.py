"""A fresh LoRA on the frozen base: only data carries forward from one generation to the next."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from random import Random
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from winnow.config import TrainingSettings
from winnow.errors import WinnowError
from winnow.training.objectives import sft_loss
from winnow.training.packing import Example, epoch


def fresh_adapter(base: Any, settings: TrainingSettings, seed: int) -> Any:
    """Until it is trained, the result computes exactly what the base model does."""
    torch.manual_seed(seed)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        target_modules="all-linear",
    )
    model = get_peft_model(base, config)
    # PEFT saves this set in hash order, which would make equal adapters differ on disk.
    config = model.peft_config["default"]
    config.target_modules = sorted(config.target_modules)
    return model


def train(
    model: Any, rows: Sequence[Example], settings: TrainingSettings, seed: int
) -> Iterator[float]:
    """Take the steps, yielding each one's loss. With no rows there are no steps."""
    if not rows:
        return
    rng = Random(seed)
    packs = chain.from_iterable(epoch(rows, settings.pack_tokens, rng) for _ in count())
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, settings.learning_rate, weight_decay=0.0, fused=True)
    warmup = max(1, settings.steps // 10)
    decay = settings.steps - warmup + 1
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warmup, (settings.steps - step) / decay)
    )
    for step in range(settings.steps):
        batch = list(islice(packs, settings.packs_per_step))
        total, loss = sum(pack.weight for pack in batch), 0.0
        for pack in batch:
            part = sft_loss(model, pack) / total
            part.backward()
            loss += part.item()
        if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            raise WinnowError(
                f"Training diverged at step {step + 1}. Lower training.learning_rate, "
                "or set model.dtype to float32."
            )
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        yield loss
