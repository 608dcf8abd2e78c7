"""The raw values in a file of any supported kind."""

import gzip
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from winnow.errors import WinnowError
from winnow.importers.delimited import csv_rows
from winnow.readers import text
from winnow.readers.json_values import MAX_DOCUMENT, Values, json_values, loads
from winnow.readers.notes import Notes

SUFFIXES = (".jsonl", ".ndjson", ".json", ".traj", ".eval", ".csv", ".tsv", ".parquet")
_BATCH = 256  # rows


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def values(path: Path, is_heading: Callable[[str], bool], notes: Notes) -> Values:
    """A file with no telling suffix is JSON if it opens like it, and otherwise CSV."""
    kind = suffix(path)
    if kind == ".parquet":
        return _parquet(path)
    if kind == ".eval":
        return _inspect_archive(path)
    if kind not in SUFFIXES:
        with text.opened(path) as file:
            kind = ".json" if file.read(200).lstrip().startswith(("{", "[")) else ".csv"
    if kind in (".csv", ".tsv"):
        return csv_rows(path, is_heading, notes)
    return json_values(path, kind in (".jsonl", ".ndjson"), notes)


def _parquet(path: Path) -> Values:
    import pyarrow
    from pyarrow import parquet

    try:
        with path.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
            file: IO[bytes] = raw
            if raw.peek(2).startswith(b"\x1f\x8b"):
                shutil.copyfileobj(gzip.GzipFile(fileobj=raw), file := unpacked)
            table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            rows = (row for batch in table.iter_batches(_BATCH) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError, EOFError, zlib.error) as error:
        raise WinnowError(f"{path} is not a whole Parquet file ({error}). Copy it again.") from None


def _inspect_archive(path: Path) -> Values:
    """Each sample as a log of its own."""
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                place = f"{path}, {entry.filename}"
                if not (entry.filename.startswith("samples/") and entry.filename.endswith(".json")):
                    continue
                if entry.file_size > MAX_DOCUMENT:
                    raise WinnowError(f"{place} is over {MAX_DOCUMENT >> 20} MB. Leave it out.")
                sample = loads(archive.read(entry).decode(errors="replace"), place)
                yield place, {"eval": {}, "samples": [sample]}
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, zlib.error, EOFError) as error:
        raise WinnowError(
            f"{path} cannot be unpacked ({error}). Convert it: inspect log convert --to json."
        ) from None
