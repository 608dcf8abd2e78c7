"""Embed each distinct step of some summaries as a unit vector, with a cache on disk."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from winnow.config.settings import EmbedderSettings
from winnow.diagnosis.diversity import encoders
from winnow.diagnosis.summaries.steps import program, split
from winnow.util.arrays import Array, Vectors
from winnow.util.cache import Cache, cache_folder
from winnow.util.files import content_hash
from winnow.util.hub import model_folder

# Any two short texts look somewhat alike to an embedder. The mean of these is that likeness.
_UNRELATED = "apple run xq blue table seven send ok river list why cmd north open zip".split()
_CACHE_FILE = "embeddings-1.sqlite"  # the number is the version of its format


class Embedder:
    """A model that embeds texts, which is loaded only when a text is not in the cache."""

    def __init__(self, settings: EmbedderSettings, cache: Cache | None = None) -> None:
        self._settings, self._cache = settings, cache
        self.embedded = 0  # texts that went through the model

    def embed(self, summaries: Iterable[str]) -> Vectors:
        """Give each step a vector. Its bare program counts half, so `rm -f` is near `rm -rf`."""
        steps = sorted({step for summary in set(summaries) for step in split(summary)})
        encoded = self.encode([*_UNRELATED, *steps, *map(program, steps)])
        likeness = _unit(encoded[word] for word in _UNRELATED)
        whole = {step: _unit([encoded[step], encoded[program(step)]]) for step in steps}
        return {step: _unit([v, -(v @ likeness) * likeness]) for step, v in whole.items()}

    def encode(self, texts: Iterable[str]) -> dict[str, Array]:
        """Give each text a vector. One past the model's limit is the mean of its pieces."""
        wanted = sorted(set(texts))
        cached = self._cache.get(wanted) if self._cache else {}
        known = {text: np.frombuffer(data, "<f4") for text, data in cached.items()}
        if missing := [text for text in wanted if text not in known]:
            new = dict(zip(missing, self._through_model(missing), strict=True))
            self.embedded += len(new)
            if self._cache:
                self._cache.put({text: v.astype("<f4").tobytes() for text, v in new.items()})
            known |= new
        return known

    def pieces(self, text: str) -> list[str]:
        room = self._model.max_tokens - 8  # for special tokens, and for words cut in two
        if len(text) < room // 4:
            return [text]
        starts = [0, *self._model.token_starts(text)[room::room], len(text)]
        return [text[start:end] for start, end in pairwise(starts)]

    def _through_model(self, texts: Sequence[str]) -> list[Array]:
        pieces = [self.pieces(text.replace("_", " ")) for text in texts]
        flat = [piece for parts in pieces for piece in parts]
        rows = iter(self._model.encode(flat))
        return [_unit(next(rows) for _ in parts).astype(np.float32) for parts in pieces]

    @cached_property
    def _model(self) -> encoders.Encoder:
        if self._settings.name == encoders.ONNX_NAME:
            return encoders.OnnxEncoder()
        return encoders.SentenceTransformersEncoder(self._settings)


def cached_embedder(name: str) -> Embedder:
    """An embedder with the user's cache, keyed by the model's commit or its folder's content.

    The default one runs on ONNX Runtime.
    """
    if name in (EmbedderSettings().name, encoders.ONNX_NAME):
        name, identity = encoders.ONNX_NAME, f"{encoders.ONNX_NAME}@{encoders.ONNX_REVISION}"
    else:
        encoders.require_sentence_transformers(name)
        folder = model_folder(name, None, "--embedder")
        identity = content_hash(folder) if Path(name).is_dir() else f"{name}@{folder.name}"
    return Embedder(EmbedderSettings(name=name), Cache(cache_folder() / _CACHE_FILE, identity))


def _unit(vectors: Iterable[Array]) -> Array:
    total: Array = np.sum(list(vectors), axis=0, dtype=float)
    return total / float(np.linalg.norm(total))
