"""A generation's strategies and their vectors, as `embed` stores them."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from winnow.errors import WinnowError
from winnow.files import replacing
from winnow.records import RECOVERY, Record, Split

Array = NDArray[np.float64]
Vectors = Mapping[str, Array]  # by summary
_ARRAYS_FORMAT = 1


class Strategy(Record):
    """What one episode did."""

    episode: str
    split: Split
    task_id: str
    task_type: str | None
    success: bool
    summary: str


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


def write_vectors(path: Path, vectors: Vectors, split_summaries: int) -> None:
    matrix = np.array(list(vectors.values()), dtype=np.float32)
    summaries = np.array(list(vectors), dtype=str)
    write_arrays(path, summaries=summaries, vectors=matrix, split_summaries=split_summaries)


def read_vectors(path: Path) -> Vectors:
    arrays = read_arrays(path)
    return dict(zip(map(str, arrays["summaries"]), arrays["vectors"].astype(float), strict=True))
