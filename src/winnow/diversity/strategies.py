"""A generation's strategies and their vectors, as `embed` stores them."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from winnow.errors import WinnowError
from winnow.files import replacing
from winnow.records import RECOVERY, Episode, Record, Split

Array = NDArray[Any]
Vectors = Mapping[str, Array]  # by step
_ARRAYS_FORMAT = 1


class Strategy(Record):
    """What one episode did."""

    episode: str
    split: Split
    task_id: str
    task_type: str | None
    success: bool | None  # None where the log does not say
    summary: str
    entropy: float | None = None  # nats per token

    @classmethod
    def of(cls, episode: Episode, summary: str) -> "Strategy":
        replies = (turn.tokens for turn in episode.turns if turn.tokens)
        entropies = [tokens.entropy for tokens in replies if tokens.entropy is not None]
        return cls(
            episode=episode.id,
            split=episode.split,
            task_id=episode.task_id,
            task_type=episode.task_type,
            success=episode.success if episode.judged else None,
            summary=summary,
            entropy=fmean(entropies) if entropies else episode.metrics.get("entropy"),
        )


def write_arrays(path: Path, **arrays: object) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, format=_ARRAYS_FORMAT, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        if arrays["format"] > _ARRAYS_FORMAT:
            raise WinnowError(f"{path}: its format is newer than this winnow. Upgrade it.")
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise WinnowError(f"{path}: not a whole array file. {RECOVERY}") from None
    return arrays


def write_vectors(path: Path, vectors: Vectors) -> None:
    matrix = np.array(list(vectors.values()), dtype=np.float32)
    write_arrays(path, steps=np.array(list(vectors), dtype=str), vectors=matrix)


def read_vectors(path: Path) -> Vectors:
    arrays = read_arrays(path)
    return dict(zip(map(str, arrays["steps"]), arrays["vectors"].astype(float), strict=True))
