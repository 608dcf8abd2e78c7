"""Refuse a key that looks like a known one. Left unread, `Split` would put a task in training."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from winnow.errors import WinnowError
from winnow.worlds.checks.text import comparable

_OTHER_WORDS_FOR_SPLIT = re.compile(r"(?:data|dataset|task)split|splitname|(?:is)?h[eo]ldout")


def refuse_look_alikes(
    row: Mapping[str, Any], place: str, known: Collection[str], misspelt: Collection[str] = ()
) -> None:
    """Refuse a known key in another case or spacing, and one of `misspelt` with a slip in it.

    A row that has the known key itself may have similar ones of its own.
    """
    for key in (key for key in row if key not in known):
        letters = _letters(key)
        for name in known:
            is_slip = (
                name in misspelt and row.get(name) is None and _is_slip(letters, _letters(name))
            )
            if letters == _letters(name) or is_slip:
                raise WinnowError(
                    f"{place}: the key {key!r} looks like `{name}`. Write `{name}`, or if the key "
                    "is your own, give it a name that is less alike."
                )


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", comparable(key))


def _is_slip(given: str, name: str) -> bool:
    """Whether a word is the plural of another, or has two letters swapped, or differs by one."""
    if given == f"{name}s" or (name == "split" and _OTHER_WORDS_FOR_SPLIT.fullmatch(given)):
        return True
    swapped = (name[:n] + name[n + 1] + name[n] + name[n + 2 :] for n in range(len(name) - 1))
    if given in swapped:
        return True
    if len(name) < 5:  # `step` is no slip for `stop`
        return False
    without = [[word[:n] + word[n + 1 :] for n in range(len(word))] for word in (given, name)]
    is_replaced = any(one == other for one, other in zip(*without, strict=False))
    return is_replaced or name in without[0] or given in without[1]
