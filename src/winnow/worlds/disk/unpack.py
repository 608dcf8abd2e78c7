"""Find which files on a disk hold given content, compressed or archived, within a budget."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

_MAX_BYTES = 8 << 20  # unpacked from one file
_MAX_LAYERS = 3
_DAMAGED = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError)


def holds(data: bytes, wanted: bytes, layers: int = _MAX_LAYERS) -> bool:
    """Whether `data` is `wanted`, or unpacks to it with gzip, bzip2, xz and tar."""
    if data == wanted:
        return True
    with suppress(*_DAMAGED):
        return layers > 0 and any(holds(inner, wanted, layers - 1) for inner in _unpack(data))
    return False


def _unpack(data: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(data)
    if data.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=stream).read(_MAX_BYTES)
    elif data.startswith(b"BZh"):
        yield bz2.BZ2File(stream).read(_MAX_BYTES)
    elif data.startswith(b"\xfd7zXZ"):
        yield lzma.LZMADecompressor(memlimit=256 << 20).decompress(data, _MAX_BYTES)
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                if member.isreg() and not member.issparse():
                    yield data[member.offset_data : member.offset_data + member.size]
