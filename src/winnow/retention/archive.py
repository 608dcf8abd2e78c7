"""Choose the archive's elites: the best episode of each cell."""

from collections.abc import Sequence

import numpy as np
from ribs.archives import GridArchive

from winnow.records.archive import Elite

_EDGE, _SQUARES = 2.0, 32  # no centred unit vector lies beyond the edge


def best_of_each_cell(candidates: Sequence[Elite]) -> list[Elite]:
    """Keep the best candidate of each cell, and of equals the first.

    A cell is a square of the map, for one basin at one niche, so that no basin evicts another.
    A search has no map: its cell is a question, a label and some features.
    """
    if not candidates:
        return []
    layers = {key: n + 0.5 for n, key in enumerate(dict.fromkeys(map(_layer, candidates)))}
    squares = 1 if all(candidate.question for candidate in candidates) else _SQUARES
    archive = GridArchive(
        solution_dim=1,
        dims=[len(layers), squares, squares],
        ranges=[(0, len(layers)), (-_EDGE, _EDGE), (-_EDGE, _EDGE)],
    )
    archive.add(
        solution=np.arange(len(candidates))[:, None],
        objective=[candidate.score for candidate in candidates],
        measures=[(layers[_layer(c)], c.x, c.y) for c in candidates],
    )
    return [candidates[int(index)] for index in sorted(archive.data("solution")[:, 0])]


def _layer(elite: Elite) -> tuple[str | None, ...]:
    return (elite.basin, elite.niche, *((elite.question, elite.summary) if elite.question else ()))
