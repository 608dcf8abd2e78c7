"""Retry a batch that ran out of memory, at a smaller size."""

import gc
import logging
from collections.abc import Callable
from typing import TypeVar

import torch

from winnow.errors import WinnowError

log = logging.getLogger(__name__)
T = TypeVar("T")


class OomBackoff:
    """Retries work that runs out of memory. Each failure doubles `divisor`, for good."""

    def __init__(self, what: str, cure: str) -> None:
        self._what, self._cure, self.divisor = what, cure, 1

    def run(self, work: Callable[[], T], can_shrink: Callable[[], bool]) -> T:
        """Call `work` until it fits. It must read `divisor`, and be safe to repeat."""
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                known = isinstance(error, torch.OutOfMemoryError | MemoryError)
                if not (known or "can't allocate memory" in str(error)):
                    raise
            gc.collect()
            torch.cuda.empty_cache()
            if not can_shrink():
                raise WinnowError(f"{self._what} ran out of memory on a single row. {self._cure}")
            self.divisor *= 2
            log.warning(
                "%s ran out of memory, and goes on at 1/%d of its size", self._what, self.divisor
            )


def training_backoff() -> OomBackoff:
    cure = "Set training.gradient_checkpointing or training.four_bit, or use shorter rows."
    return OomBackoff("A pack", cure)
