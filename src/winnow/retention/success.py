"""The unit that a rule's steps pass on: a whole episode, so that no rule keeps half of one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from winnow.records import TrainingRow
from winnow.util.seeds import derive_seed


@dataclass(frozen=True)
class Success:
    """One successful episode's rows. `number` is its place among its generation's successes."""

    rows: Sequence[TrainingRow]
    number: int
    reasons: tuple[str, ...] = ()
    weight: float = 1.0

    @property
    def source(self) -> str:
        return self.rows[0].source

    @property
    def generation(self) -> int:
        return self.rows[0].generation or 0

    @property
    def score(self) -> float:
        return self.rows[0].reward or 0.0

    def uniform(self, *seed: object) -> float:
        """A draw between 0 and 1 that is the same in every lineage that holds this episode."""
        return ((derive_seed(self.generation, self.number, *seed) >> 13) + 0.5) / (1 << 50)

    def gumbel(self, *seed: object) -> float:
        return -math.log(-math.log(self.uniform(*seed)))

    def because(self, reason: str) -> "Success":
        return replace(self, reasons=(*self.reasons, reason))


def successes_in(rows: Iterable[TrainingRow]) -> list[Success]:
    by_source: dict[tuple[int | None, str], list[TrainingRow]] = {}
    for row in rows:
        by_source.setdefault((row.generation, row.source), []).append(row)
    return [Success(group, number) for number, group in enumerate(by_source.values())]


def rows_in(successes: Iterable[Success]) -> list[TrainingRow]:
    return [
        row.model_copy(update={"reason": "; ".join(s.reasons), "weight": row.weight * s.weight})
        for s in successes
        for row in s.rows
    ]


def size(successes: Iterable[Success]) -> int:
    return sum(len(success.rows) for success in successes)


def count_for(share: float, total: int) -> int:
    """A share of a total, rounded up. Float error is ignored, so that 0.1 of 30 is 3."""
    return math.ceil(round(share * total, 9))


def in_order(successes: Sequence[Success], kept: Iterable[Success]) -> list[Success]:
    wanted = set(map(id, kept))
    return [success for success in successes if id(success) in wanted]
