"""What a retention rule may look at."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from winnow.archive.elites import Elite
from winnow.errors import WinnowError
from winnow.records import Record, TrainingRow
from winnow.rollout.replay import Replayed

if TYPE_CHECKING:
    from winnow.diversity.strategies import Array


@dataclass(frozen=True)
class Export:
    """One generation's verified successes. It has no rate if no attempt could be judged."""

    generation: int
    success_rate: float | None
    rows: Sequence[TrainingRow]


class Standing(Record):
    """The verdict on a generation, and the basin of each of its successes, by episode."""

    generation: int
    verdict: str
    reasons: list[str]
    collapsing: list[str]  # signals
    lost: list[str]  # basins
    basins: dict[str, str]


@dataclass(frozen=True)
class History:
    """All that precedes `generation`, oldest first. A rule that draws at random uses `seed`.

    `basins`, `replays` and `gradients` are by a row's `source`. `niches` are those on offer today.
    """

    generation: int
    exports: Sequence[Export]
    seed: int = 0
    basins: Mapping[str, str] = field(default_factory=dict)
    verdicts: Sequence[Standing] = ()
    archive: Sequence[Elite] = ()
    replays: Mapping[str, Replayed] = field(default_factory=dict)
    niches: Collection[str] = ()
    gradients: Mapping[str, "Array"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        dated = (*self.exports, *self.verdicts, *self.archive, *self.replays.values())
        if any(part.generation >= self.generation for part in dated):  # type: ignore[attr-defined]
            raise WinnowError(f"The history of generation {self.generation} must all precede it.")


Rule = Callable[[History], Iterable[TrainingRow]]
