"""Read and write NumPy arrays, such as the vectors of steps, as versioned .npz files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from winnow.errors import RECOVERY, WinnowError
from winnow.util.files import replacing

Array = NDArray[Any]
Vectors = Mapping[str, Array]  # by step
_ARRAYS_FORMAT = 1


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
