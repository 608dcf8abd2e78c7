"""Embed each distinct step of some summaries as a unit vector, with a cache on disk."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from winnow.config.settings import EmbedderSettings
from winnow.diagnosis.summaries.steps import program, split
from winnow.util.arrays import Array, Vectors
from winnow.util.cache import Cache, cache_folder
from winnow.util.files import content_hash
from winnow.util.hub import explained, model_folder

# Any two short texts look somewhat alike to an embedder. The mean of these is that likeness.
_UNRELATED = "apple run xq blue table seven send ok river list why cmd north open zip".split()
_CACHE_FILE = "embeddings-1.sqlite"  # the number is the version of its format


class Embedder:
    """A sentence-transformers model, which is loaded only when a text is not in the cache."""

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
        room = self._model.max_seq_length - 8  # for special tokens, and for words cut in two
        if len(text) < room // 4:
            return [text]
        spans = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        ).offset_mapping
        starts = [0, *(start for start, _ in spans[room::room]), len(text)]
        return [text[start:end] for start, end in pairwise(starts)]

    def _through_model(self, texts: Sequence[str]) -> list[Array]:
        pieces = [self.pieces(text.replace("_", " ")) for text in texts]
        flat = [piece for parts in pieces for piece in parts]
        rows = iter(self._model.encode(flat, batch_size=64, normalize_embeddings=True))
        return [_unit(next(rows) for _ in parts).astype(np.float32) for parts in pieces]

    @cached_property
    def _model(self) -> Any:
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        name = self._settings.name
        folder = model_folder(name, self._settings.revision)
        with explained(name, "the embedder's name", "a sentence-transformers model"):
            # A checkpoint may ask for bfloat16, which is slow on most CPUs.
            return SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": "float32"})


def cached_embedder(name: str) -> Embedder:
    """An embedder with the user's cache, keyed by the model's commit or its folder's content."""
    settings = EmbedderSettings(name=name)
    folder = model_folder(settings.name, settings.revision, "--embedder")
    identity = content_hash(folder) if Path(name).is_dir() else f"{name}@{folder.name}"
    return Embedder(settings, Cache(cache_folder() / _CACHE_FILE, identity))


def _unit(vectors: Iterable[Array]) -> Array:
    total: Array = np.sum(list(vectors), axis=0, dtype=float)
    return total / float(np.linalg.norm(total))
