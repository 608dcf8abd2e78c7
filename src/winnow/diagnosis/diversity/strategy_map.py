"""The space, basins and projection of one run, fitted together."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.projection import Projection
from winnow.diagnosis.diversity.space import Space
from winnow.util.arrays import Array, Vectors


class StrategyMap:
    """Gives each summary a vector, a basin and a point in PCA space.

    The space is fitted on `first`, the first generation's summaries, as is the projection unless
    one is given. `generations` counts the uses of each summary, oldest generation first.
    `excerpts`, by summary, name the basins in which no method was found.
    """

    def __init__(
        self,
        steps: Vectors,
        first: Sequence[str],
        generations: Iterable[Mapping[str, int]],
        basin_distance: float,
        projection: Projection | None = None,
        excerpts: Mapping[str, str] | None = None,
    ) -> None:
        self.space = Space(steps, first)
        self._projection = projection or Projection.fit(self.space.place(first))
        self.basins = Basins(self.space, basin_distance, excerpts)
        for uses in generations:
            self.basins.add(uses)

    def project(self, summaries: Iterable[str]) -> Array:
        return self._projection(self.space.place(summaries))

    def plane(self, summaries: Iterable[str]) -> Array:
        """Each summary's x and y: its first two components, or zero where there are fewer."""
        return np.pad(self.project(summaries), [(0, 0), (0, 2)])[:, :2]
