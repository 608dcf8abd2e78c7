"""Read the rows of a Parquet file as they were before they were stored."""

import gzip
import shutil
import tempfile
import zlib
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow
from pyarrow import parquet

from winnow.errors import WinnowError
from winnow.util.json_io import Values, loads

_BATCH = 256  # rows


def parquet_rows(path: Path) -> Values:
    try:
        with path.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
            file: IO[bytes] = raw
            if path.suffix.lower() == ".gz":
                shutil.copyfileobj(gzip.GzipFile(fileobj=raw), file := unpacked)
            table = parquet.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, arrow_extensions_enabled=True
            )
            kinds = {column.name: column.type for column in table.schema_arrow}
            rows = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(_BATCH))
            for number, row in enumerate(rows, 1):
                place = f"{path}, row {number}"
                yield place, {name: _decoded(row[name], kinds[name], place) for name in row}
    except (pyarrow.ArrowException, OSError, EOFError, zlib.error) as error:
        raise WinnowError(f"{path} is not a whole Parquet file ({error}). Copy it again.") from None


def _decoded(value: Any, kind: Any, place: str) -> Any:
    """Parse JSON values at any depth, and drop the nulls with which Parquet pads an object."""
    if value is None:
        return None
    if isinstance(kind, pyarrow.JsonType):
        return loads(value, place)
    if isinstance(kind, pyarrow.StructType):
        return {
            key: _decoded(item, kind.field(key).type, place)
            for key, item in value.items()
            if item is not None or key == "content"
        }
    if isinstance(kind, pyarrow.MapType):
        return {key: _decoded(item, kind.item_type, place) for key, item in value}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_decoded(item, kind.value_type, place) for item in value]
    return value
