"""Open a text file however it was saved, and read it in lines of bounded length."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from winnow.errors import WinnowError

MAX_LINE = 32 << 20  # characters, also for one row of a CSV file or one item of a JSON list
_WINDOWS = "winnow.cp1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most likely from Excel on Windows."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS, _as_windows)


class _UpToTheCut(gzip.GzipFile):
    """A gzip stream that is still being written reads as a file that ends early."""

    cut = False

    def read1(self, size: int = -1) -> bytes:
        try:
            return super().read1(size)
        except EOFError:
            self.cut = True
            return b""


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """Gzip and UTF-16 are told by the content, not by the name."""
    with path.open("rb") as raw:
        try:
            data: IO[bytes] | _UpToTheCut = raw
            if raw.peek(2).startswith(b"\x1f\x8b"):
                data = _UpToTheCut(fileobj=raw)
            start = data.peek(64)[:64]  # type: ignore[union-attr]
            yield io.TextIOWrapper(data, _encoding(path, start), _WINDOWS, newline="")
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise WinnowError(f"{path}: its gzip is damaged ({error}). Copy it again.") from None


def is_cut(file: TextIO) -> bool:
    return bool(getattr(file.buffer, "cut", False))


def _encoding(path: Path, start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for order, zeros in (("le", start[1:8:2]), ("be", start[0:8:2])):
        if zeros == bytes(4) and start.strip(b"\0"):
            return f"utf-16-{order}"
    if b"\0" in start or start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise WinnowError(f"{path} is not text. Save it as JSONL, JSON, CSV or Parquet.")
    return "utf-8-sig"


def lines(file: TextIO, path: Path) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_LINE + 1):
        number += 1
        if len(line) > MAX_LINE:
            raise too_long(f"{path}, line {number}")
        yield line


def too_long(place: str) -> WinnowError:
    return WinnowError(
        f"{place}: a row may have up to {MAX_LINE >> 20} MB. Put each episode on a line of its "
        "own, and shorten its tool output."
    )
