"""Name the components of a reward, and tell those that judge the answer from the others."""

import re
from functools import lru_cache
from typing import Literal

from winnow.logs.read.cells import plain_name

_FILLERS = set(
    "reward rewards score scores func fn function mean avg average train training eval val "
    "validation test rate metrics core aux".split()
)
_FORMAT = re.compile(r"format|xml|(?<![a-z])(?:tags?|structure|parsable|parseable)(?![a-z])")
_ACCURACY = re.compile(
    r"(?<![a-z])(?:acc|accuracy|answer|correct|correctness|success|solved|pass|passed|exact_match"
    r"|em|outcome|equation|win|won)(?![a-z])"
)
_SHAPING = re.compile(r"penalty|length|partial|(?<![a-z])count(?![a-z])|bonus|has_|present|extract")
_TOTALS = {"", "total", "raw", "final", "episode", "all", "overall", "critic", "sum"}


@lru_cache(maxsize=4096)
def part_name(key: str) -> str:
    """Shorten a component's name: `rewards/format_reward_func/mean` is `format`."""
    words = [word for word in re.split(r"[_/.]+", plain_name(key)) if word not in _FILLERS]
    if len(words) > 1 and words[-1] in ("accuracy", "acc"):
        words.pop()
    return "_".join(filter(None, words))


def is_total(part: str) -> bool:
    """Say whether a shortened name is that of the whole reward, as that of `raw_reward` is."""
    return part in _TOTALS


def kind_of(part: str) -> Literal["accuracy", "format", "other"]:
    """Say what a component rewards, by its name."""
    if _FORMAT.search(part):
        return "format"
    return "accuracy" if _ACCURACY.search(part) and not _SHAPING.search(part) else "other"
