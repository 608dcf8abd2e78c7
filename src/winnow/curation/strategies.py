"""What a rule may know of the strategies in some logs: their basins, elites and verdicts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from winnow.archive.elites import Elite
from winnow.archive.grid import best_of_each_cell
from winnow.config import DiversitySettings
from winnow.diversity.basins import SCATTERED, Basins
from winnow.diversity.embedding import cached_embedder
from winnow.diversity.projection import Projection
from winnow.diversity.space import Space
from winnow.retention.history import History, Standing
from winnow.retention.success import successes_in
from winnow.verdict.result import Diagnosis


def with_strategies(
    history: History, tried: Mapping[int, Counter[str]], summaries: Mapping[str, str], embedder: str
) -> History:
    """`tried` counts each generation's summaries, and `summaries` has each success's."""
    steps = cached_embedder(embedder).embed(summary for uses in tried.values() for summary in uses)
    first = list(tried[min(tried)].elements())
    space = Space(steps, first)
    basins = Basins(space, DiversitySettings().basin_distance)
    for number in sorted(tried):
        basins.add(tried[number])
    names = basins.names
    of = {name: names[basins.of[s]] for name, s in summaries.items() if basins.of[s] != SCATTERED}

    distinct = sorted(set(summaries.values()))
    plane = np.pad(Projection.fit(space.place(first))(space.place(distinct)), [(0, 0), (0, 2)])
    places = dict(zip(distinct, plane[:, :2].tolist(), strict=True))
    candidates = [
        Elite.of([*success.rows], summary, of[success.source], *places[summary])
        for export in history.exports
        for success in successes_in(export.rows)
        for summary in [summaries[success.source]]
        if success.source in of
    ]
    return replace(history, basins=of, archive=best_of_each_cell(candidates))


def with_verdicts(history: History, found: Diagnosis) -> History:
    """Only the last has its reasons."""
    verdicts = [
        Standing(
            generation=generation.generation,
            verdict=generation.verdict,
            reasons=found.reasons if generation is found.generations[-1] else [],
            collapsing=generation.collapsing,
            lost=[],
            basins={},
        )
        for generation in found.generations
    ]
    return replace(history, verdicts=verdicts)
