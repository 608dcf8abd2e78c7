"""Embeddings on disk, so that no text is embedded twice."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from winnow.cache import Cache
from winnow.diversity.strategies import Array

_FILE = "embeddings-1.sqlite"  # the number is the version of its format


class VectorCache:
    def __init__(self, folder: Path, model: str) -> None:
        self._cache = Cache(folder / _FILE, model)

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        return {text: np.frombuffer(data, "<f4") for text, data in self._cache.get(texts).items()}

    def put(self, vectors: Mapping[str, Array]) -> None:
        self._cache.put({text: v.astype("<f4").tobytes() for text, v in vectors.items()})
