"""A unit vector for each distinct summary."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from winnow.config import EmbedderSettings
from winnow.diversity.strategies import Array, Vectors
from winnow.diversity.summary import programs
from winnow.hub import explained, model_folder


class Embedder:
    def __init__(self, settings: EmbedderSettings) -> None:
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        folder = model_folder(settings.name, settings.revision)
        with explained(settings.name, "embedder.name", "a sentence-transformers model"):
            self._model = SentenceTransformer(str(folder), device="cpu")

    def embed(self, summaries: Iterable[str]) -> Vectors:
        """A summary and its bare programs count equally, so `rm -f` stays near `rm -rf`.

        A summary past the model's limit is embedded in pieces and averaged, never cut.
        """
        distinct = sorted(set(summaries))
        pieces = {text: self.pieces(text) for s in distinct for text in (s, programs(s))}
        texts = sorted({piece for parts in pieces.values() for piece in parts})
        encoded = dict(
            zip(texts, self._model.encode(texts, normalize_embeddings=True), strict=True)
        )
        whole = {text: _unit(encoded[piece] for piece in parts) for text, parts in pieces.items()}
        return {s: _unit([whole[s], whole[programs(s)]]) for s in distinct}

    def pieces(self, text: str) -> list[str]:
        room = self._model.max_seq_length - 8  # for special tokens, and for words cut in two
        spans = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        ).offset_mapping
        starts = [0, *(start for start, _ in spans[room::room]), len(text)]
        return [text[start:end] for start, end in pairwise(starts)]


def _unit(vectors: Iterable[Array]) -> Array:
    total: Array = np.sum(list(vectors), axis=0, dtype=float)
    return total / np.linalg.norm(total)
