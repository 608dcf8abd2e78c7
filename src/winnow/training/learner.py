"""A model that is trained on-policy, with its optimiser and its checkpoints."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from peft import load_peft_weights, set_peft_model_state_dict
from torch import Tensor

from winnow.errors import WinnowError
from winnow.files import replacing
from winnow.policy.loading import load_model
from winnow.training.lora import fresh_adapter, recompute_activations, save_adapter
from winnow.training.objectives import row_logprobs
from winnow.training.packing import Example
from winnow.training.terms import Term, evaluated, packed

if TYPE_CHECKING:
    from winnow.config import ModelSettings, TrainingSettings

_FORMAT = 1


def trainable(
    base: ModelSettings, start: Path | None, settings: TrainingSettings, full: bool, seed: int
) -> Any:
    """Full weights are held in float32, where a small rate's updates are not rounded away."""
    if full:
        model = load_model(base.model_copy(update={"dtype": "float32"}), start)
        return model.requires_grad_(True)
    model = fresh_adapter(load_model(base, four_bit=settings.four_bit), settings, seed)
    if start:
        set_peft_model_state_dict(model, load_peft_weights(str(start), device="cpu"))
    return model


class Learner:
    def __init__(
        self, model: Any, settings: TrainingSettings, rate: float, bfloat16: bool = False
    ) -> None:
        self.model, self._settings, self._bfloat16 = model, settings, bfloat16
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(self._weights, rate, weight_decay=0.0, fused=True)
        recompute_activations(model, False)  # it would turn off the sampler's cache

    def precision(self) -> AbstractContextManager[Any]:
        """Any forward pass belongs inside it."""
        kind = self.model.device.type
        return torch.autocast(kind, torch.bfloat16, self._bfloat16, cache_enabled=False)

    @torch.no_grad()
    def logprobs(self, rows: Sequence[Example], temperature: float) -> dict[Example, Tensor]:
        found: dict[Example, Tensor] = {}
        for members in packed(rows, self._settings.pack_tokens):
            own = [rows[member] for member in members]
            with self.precision():
                values = row_logprobs(self.model, own, [temperature] * len(own))
            found |= zip(own, values, strict=True)
        return found

    def update(self, terms: Sequence[Term]) -> float:
        """One optimiser step, also with no terms. Returns the loss."""
        recompute_activations(self.model, self._settings.gradient_checkpointing)
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight)
        parts, loss = evaluated(self.model, terms, self._settings.pack_tokens), 0.0
        while True:
            with self.precision():
                part = next(parts, None)
            if part is None:
                break
            part.backward()
            loss += part.item()
        recompute_activations(self.model, False)
        if not torch.nn.utils.clip_grad_norm_(self._weights, 1.0).isfinite():
            raise WinnowError("Training diverged. Lower rl.learning_rate.")
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss

    def save_model(self, folder: Path, base: ModelSettings) -> None:
        with replacing(folder) as draft:
            if hasattr(self.model, "peft_config"):
                save_adapter(self.model, draft, base.name, base.revision)
            else:
                self.model.save_pretrained(draft, max_shard_size="1000GB")

    def save_state(self, file: Path, weights: bool = False, notes: str = "") -> None:
        state = {
            "format": _FORMAT,
            "optimiser": self._optimiser.state_dict()["state"],
            "random": torch.get_rng_state(),
            "weights": [weight.detach() for weight in self._weights] if weights else [],
            "notes": notes,
        }
        with replacing(file) as draft, draft.open("wb") as stream:
            torch.save(state, stream)

    @torch.no_grad()
    def load_state(self, file: Path) -> str:
        """Returns its notes."""
        try:
            state = torch.load(file, "cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError):
            raise WinnowError(f"{file} is not whole. Delete it, and run again.") from None
        if state["format"] > _FORMAT:
            raise WinnowError(f"{file}: its format is newer than this winnow. Upgrade it.")
        groups = self._optimiser.state_dict()["param_groups"]
        self._optimiser.load_state_dict({"state": state["optimiser"], "param_groups": groups})
        torch.set_rng_state(state["random"])
        for weight, stored in zip(self._weights, state["weights"], strict=False):
            weight.copy_(stored)
        return str(state["notes"])
