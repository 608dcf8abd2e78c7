"""A model that is trained on-policy, with its optimiser and its checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from peft import load_peft_weights, set_peft_model_state_dict
from torch import Tensor

from winnow.errors import WinnowError
from winnow.model.loading import load_model
from winnow.model.oom import T, training_backoff
from winnow.model.training.checkpoint import TrainingState
from winnow.model.training.lora import fresh_adapter, recompute_activations, save_adapter
from winnow.model.training.losses import mean_entropy, row_logprobs
from winnow.model.training.packing import TokenizedRow, packed
from winnow.rl.losses import LossTerm, summed_loss
from winnow.util.files import replacing

if TYPE_CHECKING:
    from winnow.config.settings import ModelSettings, TrainingSettings


def trainable(
    base: ModelSettings, start: Path | None, settings: TrainingSettings, full: bool, seed: int
) -> Any:
    """Load a model to train. Full weights are float32, so that small updates are not lost."""
    if full:
        model = load_model(base.model_copy(update={"dtype": "float32"}), start)
        return model.requires_grad_(True)
    model = fresh_adapter(load_model(base, four_bit=settings.four_bit), settings, seed)
    if start:
        set_peft_model_state_dict(model, load_peft_weights(str(start), device="cpu"))
    return model


class Learner:
    def __init__(
        self,
        model: Any,
        settings: TrainingSettings,
        rate: float,
        bfloat16: bool = False,
        weight_decay: float = 0.0,
    ) -> None:
        self.model, self._settings, self._bfloat16 = model, settings, bfloat16
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(
            self._weights, rate, weight_decay=weight_decay, fused=True
        )
        self._rate = rate
        self.state, self._backoff = (
            TrainingState(self._weights, self._optimiser),
            training_backoff(),
        )
        recompute_activations(model, False)  # checkpointing would turn off the sampler's cache

    def precision(self) -> AbstractContextManager[Any]:
        """Return the autocast context, in which every forward pass must run."""
        kind = self.model.device.type
        return torch.autocast(kind, torch.bfloat16, self._bfloat16, cache_enabled=False)

    @torch.no_grad()
    def logprobs(
        self, rows: Sequence[TokenizedRow], temperature: float
    ) -> dict[TokenizedRow, Tensor]:
        def work() -> dict[TokenizedRow, Tensor]:
            found: dict[TokenizedRow, Tensor] = {}
            for members in packed(rows, self._pack_tokens):
                own = [rows[member] for member in members]
                with self.precision():
                    values = row_logprobs(self.model, own, [temperature] * len(own))
                found |= zip(own, values, strict=True)
            return found

        return self._with_backoff(work, rows)

    @torch.no_grad()
    def entropy(self, row: TokenizedRow) -> float:
        with self.precision():
            return mean_entropy(self.model, row)

    @property
    def bytes_to_come(self) -> int:
        """The memory of the optimiser's two moments, until its first step has allocated them."""
        return 0 if self._optimiser.state else 2 * sum(weight.nbytes for weight in self._weights)

    def update(self, terms: Sequence[LossTerm], share_of_rate: float = 1.0) -> float:
        """Take one optimiser step, even with no terms, and return the loss."""
        self._optimiser.param_groups[0]["lr"] = self._rate * share_of_rate
        recompute_activations(self.model, self._settings.gradient_checkpointing)
        loss = self._with_backoff(lambda: self._backward(terms), (term.row for term in terms))
        recompute_activations(self.model, False)
        if not torch.nn.utils.clip_grad_norm_(self._weights, 1.0).isfinite():
            raise WinnowError("Training diverged. Lower rl.learning_rate.")
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss

    @property
    def _pack_tokens(self) -> int:
        return self._settings.pack_tokens // self._backoff.divisor

    def _with_backoff(self, work: Callable[[], T], rows: Iterable[TokenizedRow]) -> T:
        shortest = min((len(row.inputs) for row in rows), default=0)
        return self._backoff.run(work, lambda: self._pack_tokens > shortest)

    def _backward(self, terms: Sequence[LossTerm]) -> float:
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight)
        loss = 0.0
        for members in packed([term.row for term in terms], self._pack_tokens):
            with self.precision():
                part = summed_loss(self.model, [terms[member] for member in members])
            part.backward()
            loss += part.item()
        return loss

    def save_model(self, folder: Path, base: ModelSettings) -> None:
        with replacing(folder) as draft:
            if hasattr(self.model, "peft_config"):
                save_adapter(self.model, draft, base.name, base.revision)
            else:
                self.model.save_pretrained(draft, max_shard_size="1000GB")
