"""Run an embedder on ONNX Runtime, which needs no torch, or with sentence-transformers."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from typing import Protocol

import numpy as np

from winnow.config.settings import EmbedderSettings
from winnow.errors import WinnowError
from winnow.util.arrays import Array
from winnow.util.hub import explained, model_file, model_folder

# The default embedder's weights, exported to ONNX in float32.
ONNX_NAME = "Xenova/all-MiniLM-L6-v2"
ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_BATCH_SIZE = 64
_BATCH_TOKENS = 2048  # larger batches are no faster on a CPU, and take more memory


class Encoder(Protocol):
    max_tokens: int

    def token_starts(self, text: str) -> list[int]:
        """The index in the text of each token's first character."""

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""


class OnnxEncoder:
    """The default embedder: the mean of its tokens' states, as in sentence-transformers."""

    max_tokens = 256  # the limit that the model was published with

    def __init__(self) -> None:
        # ONNX Runtime reports its use to Microsoft, unless this is set before it is loaded.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary = model_file(ONNX_NAME, ONNX_REVISION, "tokenizer.json")
        weights = model_file(ONNX_NAME, ONNX_REVISION, "onnx/model.onnx")
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from a training run beside them.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Fusing operators takes longer than it saves on a few hundred short texts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def token_starts(self, text: str) -> list[int]:
        spans = self._tokenizer.encode(text, add_special_tokens=False).offsets
        return [start for start, _ in spans]

    def encode(self, texts: Sequence[str]) -> Array:
        """Texts with equal numbers of tokens go through together, so that none is padded."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        vectors: dict[int, Array] = {}
        by_length = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
        for length, group in groupby(by_length, key=lambda index: len(tokens[index])):
            indices, size = list(group), max(1, _BATCH_TOKENS // length)
            for batch in (indices[start : start + size] for start in range(0, len(indices), size)):
                ids = np.array([tokens[index] for index in batch], dtype=np.int64)
                vectors.update(zip(batch, self._mean_states(ids), strict=True))
        means = np.array([vectors[index] for index in range(len(texts))])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def _mean_states(self, ids: Array) -> Array:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return np.asarray(self._session.run(["last_hidden_state"], inputs)[0].mean(axis=1))


class SentenceTransformersEncoder:
    """Any sentence-transformers model."""

    def __init__(self, settings: EmbedderSettings) -> None:
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        folder = model_folder(settings.name, settings.revision)
        with explained(settings.name, "the embedder's name", "a sentence-transformers model"):
            # A checkpoint may ask for bfloat16, which is slow on most CPUs.
            options = {"dtype": "float32"}
            self._model = SentenceTransformer(str(folder), device="cpu", model_kwargs=options)
        self.max_tokens: int = self._model.max_seq_length

    def token_starts(self, text: str) -> list[int]:
        spans = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        ).offset_mapping
        return [start for start, _ in spans]

    def encode(self, texts: Sequence[str]) -> Array:
        rows = self._model.encode(list(texts), batch_size=_BATCH_SIZE, normalize_embeddings=True)
        return np.asarray(rows)


def require_sentence_transformers(name: str) -> None:
    if not find_spec("sentence_transformers"):
        raise WinnowError(
            f"The embedder `{name}` needs sentence-transformers, which the extra `embedders` "
            "brings. Leave out --embedder, or install winnow again with that extra: in a clone, "
            "pip install '.[embedders]'"
        )
