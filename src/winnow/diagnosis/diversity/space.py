"""The space of strategies: a summary's vector is the weighted sum of its steps' vectors."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np

from winnow.diagnosis.summaries.purposes import changes, step_names
from winnow.diagnosis.summaries.steps import importance, program, split
from winnow.util.arrays import Array, Vectors

_LEAST_WEIGHT = 0.1
_ORDER_WEIGHT = 0.5
_CHANGE_WEIGHT = 0.8


class Space:
    """Turns summaries into vectors, with little weight on steps that most strategies share.

    The weights are fixed on the first generation, which keeps later ones comparable.
    """

    def __init__(self, steps: Vectors, first_summaries: Iterable[str]) -> None:
        self._steps = steps
        self._placed: dict[str, Array] = {}
        uses = Counter(first_summaries)
        shared: Counter[str] = Counter()
        for summary, count in uses.items():
            programs = set(map(program, split(summary)))
            acting = {name for name in programs if importance(name) == 1}
            # A step that is the whole strategy is not shared, however often it is used.
            shared.update({name: count for name in programs if len(acting) > (name in acting)})
        total = uses.total()
        self._shares = {name: count / total for name, count in shared.items()}

    def weight(self, step: str) -> float:
        return importance(step) * max(_LEAST_WEIGHT, 1 - self._shares.get(program(step), 0))

    def place(self, summaries: Iterable[str]) -> Array:
        """A unit vector for each summary."""
        rows = [self._vector(summary) for summary in summaries]
        return np.array(rows, dtype=float) if rows else np.zeros((0, 0))

    def _vector(self, summary: str) -> Array:
        if summary not in self._placed:
            steps = split(summary)
            repeats = Counter(steps)
            weights = np.array([self.weight(step) / repeats[step] for step in steps])
            vectors = np.array([self._steps[step] for step in steps])
            # From -1 for the first step to 1 for the last. Rolling a vector makes it unlike any
            # step's, so order adds a direction of its own.
            position = (2 * weights.cumsum() - weights) / weights.sum() - 1
            total = weights @ vectors + _ORDER_WEIGHT * np.roll((weights * position) @ vectors, 1)
            # To an embedder, `chmod; rm` is much like `rm`, and `pkill` like `killall`. So each set
            # of changes adds a direction of its own, in proportion to the steps that make them.
            if made := changes(steps):
                names = step_names(steps)
                length = np.linalg.norm((weights * [names[s] in made for s in steps]) @ vectors)
                total += _CHANGE_WEIGHT * length * _direction(" ".join(sorted(made)), len(total))
            self._placed[summary] = (total / np.linalg.norm(total)).astype(np.float32)
        return self._placed[summary]


@lru_cache(maxsize=1000)
def _direction(name: str, dimensions: int) -> Array:
    """A unit vector that is fixed by a name, and nearly orthogonal to that of any other name."""
    vector = np.random.default_rng(crc32(name.encode(errors="replace"))).normal(size=dimensions)
    return vector / float(np.linalg.norm(vector))
