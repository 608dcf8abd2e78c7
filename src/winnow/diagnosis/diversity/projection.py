"""The paper's measures: PCA fitted once, the variance in that space, and HDBSCAN's count.

Both depend on the number of episodes, so they draw the maps and carry no conclusion.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from winnow.errors import WinnowError
from winnow.util.arrays import Array, read_arrays, write_arrays

if TYPE_CHECKING:  # scikit-learn takes a second to import, and a diagnosis does not need it
    from sklearn.decomposition import PCA

COMPONENTS = 32
MIN_CLUSTER_SIZE = 5
MOST_POINTS = 5000  # above the paper's 4,500 a generation. HDBSCAN's time grows with their square


class StrategyDiversity(NamedTuple):
    variance: float
    n_basins: int
    pca: "PCA"


def strategy_diversity(
    embeddings: ArrayLike, pca: "PCA | None" = None, n_components: int = COMPONENTS
) -> StrategyDiversity:
    """The published recipe, on one vector for each successful episode.

    Pass the returned `pca` with later generations. Where the recipe is undefined, fewer points or
    dimensions than components give fewer components, and under five points give no cluster.
    """
    from sklearn.decomposition import PCA

    vectors = np.asarray(embeddings)
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
        raise WinnowError(
            f"`embeddings` has shape {vectors.shape}. Give finite numbers, a row for each episode."
        )
    if pca is None:
        pca = PCA(min(n_components, *vectors.shape)).fit(vectors)
    points = pca.transform(vectors)
    spread = np.square(points - points.mean(axis=0)).sum(axis=1).mean()
    return StrategyDiversity(float(spread), _hdbscan(points) or 0, pca)


@dataclass(frozen=True)
class Projection:
    """A fitted PCA that can be stored. Calling it projects vectors."""

    mean: Array
    components: Array

    @classmethod
    def fit(cls, vectors: Array) -> "Projection":
        """Fit up to 32 components. n distinct points give at most n - 1."""
        count = min(COMPONENTS, len({row.tobytes() for row in vectors}) - 1, vectors.shape[-1])
        if count < 1:
            return cls(np.zeros(0), np.zeros((0, 0)))
        _, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors, rowvar=False)))
        components = axes.T[::-1][:count]
        # As in scikit-learn, each component's largest entry is positive.
        largest = components[np.arange(count), np.abs(components).argmax(axis=1)]
        return cls(vectors.mean(axis=0), components * np.sign(largest)[:, None])

    def __call__(self, vectors: Array) -> Array:
        if not (len(self.components) and len(vectors)):
            return np.zeros((len(vectors), 0))
        return np.asarray((vectors - self.mean) @ self.components.T)

    def write(self, path: Path) -> None:
        write_arrays(path, mean=self.mean, components=self.components)

    @classmethod
    def read(cls, path: Path) -> "Projection":
        arrays = read_arrays(path)
        return cls(arrays["mean"], arrays["components"])


def variance(points: Array) -> float | None:
    """The mean squared distance to the centroid."""
    return float(points.var(axis=0).sum()) if points.size else None


def hdbscan_clusters(points: Array) -> int | None:
    """Count HDBSCAN's clusters as published, so identical points count as none at all."""
    if len(points) > MOST_POINTS:
        points = np.random.default_rng(0).choice(points, MOST_POINTS, replace=False)
    # Rounding keeps copies of one point from being told apart by arithmetic noise.
    return _hdbscan(points.round(6))


def _hdbscan(points: Array) -> int | None:
    from sklearn.cluster import HDBSCAN

    if len(points) < MIN_CLUSTER_SIZE or not points.size:
        return None
    labels = HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, copy=True).fit_predict(points)
    return len(set(labels) - {-1})
