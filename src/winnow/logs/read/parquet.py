"""Read the rows of a Parquet or Arrow file as they were before they were stored."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pyarrow
from pyarrow import ipc, parquet

from winnow.errors import WinnowError
from winnow.util.json_io import Values, loads

_BATCH = 256  # rows


def table_rows(path: Path, is_arrow: bool) -> Values:
    try:
        with path.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
            file: IO[bytes] = raw
            if path.suffix.lower() == ".gz":
                shutil.copyfileobj(gzip.GzipFile(fileobj=raw), file := unpacked)
            schema, batches = _arrow_batches(file) if is_arrow else _parquet_batches(file)
            kinds = {column.name: column.type for column in schema}
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                place = f"{path}, row {number}"
                yield place, {name: _decoded(row[name], kinds[name], place) for name in row}
    except (pyarrow.ArrowException, OSError, EOFError, zlib.error) as error:
        kind = "Arrow" if is_arrow else "Parquet"
        raise WinnowError(f"{path} is not a whole {kind} file ({error}). Copy it again.") from None


def _parquet_batches(file: IO[bytes]) -> tuple[Any, Iterable[Any]]:
    table = parquet.ParquetFile(
        file, buffer_size=1 << 20, pre_buffer=False, arrow_extensions_enabled=True
    )
    return table.schema_arrow, table.iter_batches(_BATCH)


def _arrow_batches(file: IO[bytes]) -> tuple[Any, Iterable[Any]]:
    """Open either of Arrow's layouts. `datasets` saves a stream, and pandas a file."""
    file.seek(0)
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    if is_stream:
        stream = ipc.open_stream(file)
        return stream.schema, stream
    table = ipc.open_file(file)
    return table.schema, map(table.get_batch, range(table.num_record_batches))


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
