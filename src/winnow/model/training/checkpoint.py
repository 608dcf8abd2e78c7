"""Save and load the state of training: the optimiser, the random stream and perhaps the weights."""

import pickle
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from winnow.errors import WinnowError
from winnow.util.files import replacing

_FORMAT = 1
_WORK_PER_SAVE = 30  # so that saving takes at most about 3% of the time


class TrainingState:
    def __init__(self, weights: Sequence[Tensor], optimiser: torch.optim.Optimizer) -> None:
        self._weights, self._optimiser, self._due = weights, optimiser, 0.0

    def save(self, file: Path, weights: bool = False, notes: str = "") -> None:
        state = {
            "format": _FORMAT,
            "optimiser": self._optimiser.state_dict()["state"],
            "random": torch.get_rng_state(),
            "weights": [weight.detach() for weight in self._weights] if weights else [],
            "notes": notes,
        }
        with replacing(file) as draft, draft.open("wb") as stream:
            torch.save(state, stream)

    def save_if_due(self, file: Path, notes: str) -> None:
        """Save all that a job needs to resume, unless saving would take over 3% of its time."""
        if (started := time.monotonic()) >= self._due:
            self.save(file, True, notes)
            self._due = started + _WORK_PER_SAVE * (time.monotonic() - started)

    @torch.no_grad()
    def load(self, file: Path) -> str:
        """Restore a saved state, and return its notes."""
        try:
            state = torch.load(file, "cpu", weights_only=True, mmap=True)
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
