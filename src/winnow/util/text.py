"""Small operations on text that several packages share."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

_LONGEST = 50_000  # characters
_MOST_TANGLED = 10  # loose joins, or levels of brackets
_SHORTEST = 100  # characters of a text that can be degenerate
_PIECE = 16  # characters
_LEAST_NEW = 0.2  # the share of a sound text's pieces that are distinct
_ENDING = 400  # characters


def is_tame(code: str) -> bool:
    """Say whether SQL is quick to parse. Time doubles with each loose join, and some nesting."""
    words = Counter(re.findall(r"\b(?:join|on|using)\b", code[:_LONGEST].lower()))
    depths = accumulate(1 if mark in "([" else -1 for mark in re.findall(r"[][()]", code))
    loose = words["join"] - words["on"] - words["using"]
    return len(code) < _LONGEST and max(loose, *depths, 0) <= _MOST_TANGLED and words["join"] < 20


def clean(text: str) -> str:
    """Replace lone surrogates, as a cut-off emoji leaves them, which cannot be stored."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shortened(text: str, chars: int) -> str:
    """Cut the middle out of a long text. The end is kept, since an error comes last."""
    if len(text) <= chars:
        return text
    return (
        f"{text[: chars // 2]}\n[{len(text) - chars} characters cut]\n{text[chars // 2 - chars :]}"
    )


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """Lay a table out as indented lines, with its columns aligned."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def is_degenerate(text: str) -> bool:
    """Say whether a text, or its end, is nearly all repetition. It works in any script."""
    text = " ".join(text.split())
    return len(text) >= _SHORTEST and (_repeats(text) or _repeats(text[-_ENDING:]))


def _repeats(text: str) -> bool:
    raw = text.encode(errors="replace")
    if len(zlib.compress(raw, 1)) > 0.4 * len(raw):  # a quick way to pass most texts
        return False
    starts = range(len(text) - _PIECE + 1)
    return len({text[start : start + _PIECE] for start in starts}) < _LEAST_NEW * len(starts)
