"""Train a fresh LoRA on the frozen base: only data carries over from one generation to the next."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import GradientCheckpointingLayer

from winnow.errors import WinnowError
from winnow.model.oom import OomBackoff, training_backoff
from winnow.model.training.checkpoint import TrainingState
from winnow.model.training.losses import loss_of
from winnow.model.training.packing import Pack, Packer, TokenizedRow, epoch, packed
from winnow.util import activity, timing

if TYPE_CHECKING:
    from winnow.config.settings import TrainingSettings

log = logging.getLogger(__name__)


@timing.loading()
def fresh_adapter(base: Any, settings: TrainingSettings, seed: int) -> Any:
    """Add a LoRA to the base model. Until it is trained, it changes no output."""
    torch.manual_seed(seed)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        target_modules="all-linear",
    )
    model = get_peft_model(base, config)
    recompute_activations(base, settings.gradient_checkpointing)
    # PEFT saves this set in hash order, which would make equal adapters differ on disk.
    config = model.peft_config["default"]
    config.target_modules = sorted(config.target_modules)
    return model


def recompute_activations(model: Any, on: bool) -> None:
    if on:
        model.activation_checkpointing_enable()
    for module in model.modules():  # not model.train(), which would also turn on dropout
        if isinstance(module, GradientCheckpointingLayer):
            module.training = on


def save_adapter(model: Any, folder: Path, base_name: str, base_revision: str | None) -> None:
    config = model.peft_config["default"]
    config.base_model_name_or_path, config.revision = base_name, base_revision
    model.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)


def steps_for(rows: Sequence[TokenizedRow], settings: TrainingSettings, seed: int) -> int:
    if settings.epochs is None:
        return settings.steps
    packs = sum(1 for _ in epoch(rows, settings.pack_tokens, Random(seed)))
    return math.ceil(settings.epochs * packs / settings.packs_per_step)


def train(
    model: Any,
    rows: Sequence[TokenizedRow],
    settings: TrainingSettings,
    seed: int,
    steps: int = 0,
    checkpoint: Path | None = None,
    packer: Packer = epoch,
) -> Iterator[float]:
    """Train the model, and yield each step's loss. With no rows there are no steps.

    It keeps its state in any `checkpoint`, and goes on from one that is already there.
    """
    if not rows:
        return
    rng, steps = Random(seed), steps or steps_for(rows, settings, seed)
    packs = chain.from_iterable(packer(rows, settings.pack_tokens, rng) for _ in count())
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, settings.learning_rate, weight_decay=0.0, fused=True)
    state, backoff = TrainingState(weights, optimiser), training_backoff()
    losses = json.loads(state.load(checkpoint)) if checkpoint and checkpoint.exists() else []
    if losses:
        log.info("%d steps are kept from an earlier try", len(losses), extra=activity.PRINTED)
    warmup = max(1, steps // 10)
    for step in activity.counted(range(steps), "step"):
        batch = list(islice(packs, settings.packs_per_step))
        if step == len(losses):
            losses.append(_gradient(model, batch, settings, backoff))
            if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
                raise WinnowError(
                    f"Training diverged at step {step + 1}. Lower training.learning_rate, "
                    "or set model.dtype to float32."
                )
            scale = min((step + 1) / warmup, (steps - step) / (steps - warmup + 1))
            optimiser.param_groups[0]["lr"] = settings.learning_rate * scale
            optimiser.step()
            optimiser.zero_grad()
            if checkpoint:
                state.save_if_due(checkpoint, json.dumps(losses))
        yield losses[step]


def _gradient(
    model: Any, batch: list[Pack], settings: TrainingSettings, backoff: OomBackoff
) -> float:
    """Accumulate one step's gradient and return its loss. Packs too large for memory are split."""
    total = sum(pack.weight for pack in batch)

    def parts() -> list[Pack]:
        size = settings.pack_tokens // backoff.divisor
        smaller = ([pack.rows[n] for n in own] for pack in batch for own in packed(pack.rows, size))
        return batch if backoff.divisor == 1 else list(map(Pack.of, smaller))

    def backward() -> float:
        model.zero_grad()
        loss = 0.0
        for pack in parts():
            part = loss_of(model, pack, settings.loss, settings.anchor) / total
            part.backward()
            loss += part.item()
        return loss

    return backoff.run(backward, lambda: any(len(pack.rows) > 1 for pack in parts()))
