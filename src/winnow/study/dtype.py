"""`model.dtype: auto` is settled once for a study, so that no other machine changes it."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from winnow.records import read_record, write_record
from winnow.records.study import SettledDtype
from winnow.study.locks import acquire


def settled_dtype(runs: Path) -> str | None:
    """The dtype in `runs/dtype.json`, or else that of a first generation which has already run."""
    if (runs / "dtype.json").exists():
        return read_record(runs / "dtype.json", SettledDtype).dtype
    provenances = sorted(runs.glob("seed_*/*/generation_01/provenance/[!.]*.json"))
    models = (json.loads(file.read_bytes()).get("model") for file in provenances)
    return next((model["dtype"] for model in models if model), None)


def settle_dtype(runs: Path, best_here: Callable[[], str]) -> str:
    """Return the study's dtype, which the first job that asks for it chooses."""
    lock = acquire(Path(".snakemake", "dtype.lock"), wait=True)
    assert lock is not None
    try:
        dtype = settled_dtype(runs) or best_here()
        if not (runs / "dtype.json").exists():
            write_record(runs / "dtype.json", SettledDtype(dtype=dtype))
        return dtype
    finally:
        os.close(lock)
