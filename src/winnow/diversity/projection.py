"""The paper's measures: PCA fitted once, the variance in that space, and HDBSCAN's count.

Both depend on the number of episodes, so they draw the maps and carry no conclusion.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA

from winnow.diversity.strategies import Array, read_arrays, write_arrays

COMPONENTS = 32
MIN_CLUSTER_SIZE = 5


@dataclass(frozen=True)
class Projection:
    mean: Array
    components: Array

    @classmethod
    def fit(cls, vectors: Array) -> "Projection":
        """n distinct points give at most n - 1 components, so one point or none gives none."""
        count = min(COMPONENTS, len(np.unique(vectors, axis=0)) - 1, vectors.shape[-1])
        if count < 1:
            return cls(np.zeros(0), np.zeros((0, 0)))
        pca = PCA(count, svd_solver="full").fit(vectors)
        return cls(pca.mean_, pca.components_)

    def __call__(self, vectors: Array) -> Array:
        if not (len(self.components) and len(vectors)):
            return np.zeros((len(vectors), 0))
        return (vectors - self.mean) @ self.components.T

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
    """As published, so identical points count as no cluster at all."""
    if len(points) < MIN_CLUSTER_SIZE or not points.size:
        return None
    # Rounding keeps copies of one point from being told apart by arithmetic noise.
    labels = HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, copy=True).fit_predict(points.round(6))
    return len(set(labels) - {-1})
