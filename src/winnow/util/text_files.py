"""Read a UTF-8 text file, gzipped or not, in lines of bounded length."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from winnow.errors import NOT_UTF8, WinnowError
from winnow.util.notes import Notes

MAX_LINE = 32 << 20  # characters


def read_lines(path: Path, notes: Notes, limit: int = MAX_LINE) -> Iterator[str]:
    """Yield each line with its ending. A file that stops mid-character or mid-gzip is a warning."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    number = 1
    try:
        # Bad bytes are let through as far as their line, so that the message can name it.
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            if b"\0" in file.buffer.peek(64)[:64]:  # UTF-16 with no mark is valid UTF-8
                raise WinnowError(f"{path}, line 1: {NOT_UTF8}")
            while line := file.readline(limit + 1):
                if len(line) > limit:
                    raise WinnowError(
                        f"{path}, line {number}: a line may have up to {limit >> 20} MB. Save "
                        "JSONL with an episode on each line, and shorten its tool output."
                    )
                yield line if line.isascii() else line.encode(errors="surrogateescape").decode()
                number += 1
    except (UnicodeDecodeError, EOFError) as error:
        if isinstance(error, UnicodeDecodeError) and error.reason != "unexpected end of data":
            raise WinnowError(f"{path}, line {number}: {NOT_UTF8}") from None
        notes.warn_cut_short(f"{path}, line {number}")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise WinnowError(f"{path}: its gzip is damaged ({error}). Copy it again.") from None


def first_line(path: Path) -> str:
    """Return the first line that is not blank, stripped."""
    return next(filter(None, map(str.strip, read_lines(path, Notes()))), "")
