"""Mix rehearsal rows into a training set."""

from collections.abc import Sequence
from itertools import cycle, islice
from random import Random

from winnow.records import TrainingRow


def with_rehearsal(
    rows: Sequence[TrainingRow], pool: Sequence[TrainingRow], share: float, seed: int
) -> list[TrainingRow]:
    """Add rows until they are `share` of the whole. A pool that is too small is repeated.

    They are taken a prompt at a time, since answers to one prompt are cheap to pack.
    """
    sources = sorted({row.source for row in pool})
    Random(seed).shuffle(sources)
    places = {source: place for place, source in enumerate(sources)}
    ordered = sorted(pool, key=lambda row: places[row.source])
    return [*rows, *islice(cycle(ordered), round(len(rows) * share / (1 - share)))]
