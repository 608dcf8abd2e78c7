"""Which episodes are elites."""

from collections.abc import Sequence

import numpy as np
from ribs.archives import GridArchive

from winnow.archive.elites import Elite

_EDGE, _SQUARES = 2.0, 32  # no centred unit vector lies beyond the edge


def best_of_each_cell(candidates: Sequence[Elite]) -> list[Elite]:
    """A cell is a square of the map, for one basin at one niche. Of equals, the first stays.

    The map alone would let a basin evict another that lies behind it in a further dimension.
    """
    if not candidates:
        return []
    pairs = dict.fromkeys((candidate.basin, candidate.niche) for candidate in candidates)
    layers = {pair: number + 0.5 for number, pair in enumerate(pairs)}
    archive = GridArchive(
        solution_dim=1,
        dims=[len(layers), _SQUARES, _SQUARES],
        ranges=[(0, len(layers)), (-_EDGE, _EDGE), (-_EDGE, _EDGE)],
    )
    archive.add(
        solution=np.arange(len(candidates))[:, None],
        objective=[candidate.score for candidate in candidates],
        measures=[(layers[c.basin, c.niche], c.x, c.y) for c in candidates],
    )
    return [candidates[int(index)] for index in sorted(archive.data("solution")[:, 0])]
