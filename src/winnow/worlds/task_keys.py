"""Refuse a key that looks like a known one. Left unread, `Split` would put a task in training."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from winnow.errors import WinnowError
from winnow.worlds.checks.text import comparable

_OTHER_WORDS_FOR_SPLIT = re.compile(r"(?:data|dataset|task)split|splitname|(?:is)?h[eo]ldout")
_NAMES_A_PART = re.compile(r"split|(?:sub|data)?set|partition|fold|phase")
_NOT_FOR_TRAINING = re.compile(r"eval(?:uation)?|test|val(?:id(?:ation)?)?|dev|h[eo]ldout")
_FLAG = re.compile(r"(?:is)?(?:eval(?:uation)?|test|h[eo]ldout)")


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


def refuse_other_splits(task: Mapping[str, Any], place: str) -> None:
    """Refuse a task with no `split` that another key holds out, such as `"subset": "test"`."""
    if task.get("split") is not None:
        return
    inner = (pair for it in task.values() if isinstance(it, Mapping) for pair in it.items())
    for key, value in (*task.items(), *inner):
        if (
            isinstance(value, str)
            and len(value) < 20
            and _NOT_FOR_TRAINING.fullmatch(_letters(value))
        ):
            is_held_out = _NAMES_A_PART.fullmatch(_letters(key))
        else:
            is_held_out = _FLAG.fullmatch(_letters(key)) if value is True else None
        if is_held_out:
            raise WinnowError(
                f"{place}: {key!r} is {value!r}, but only the task's own `split` holds it out. "
                'Add "split": "evaluation", or "split": "train".'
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
