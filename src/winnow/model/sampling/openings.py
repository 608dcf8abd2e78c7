"""Find prompts that begin alike, such as questions on one schema, so that it is read once."""

from collections.abc import Sequence
from itertools import takewhile

_LEAST_SHARED = 64  # tokens, beyond those that all prompts share. Fewer would not repay a pass.


def opening(prompts: Sequence[Sequence[int]]) -> int:
    """Count the tokens that all the prompts begin with, leaving each at least its last."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))


def alike(prompts: Sequence[Sequence[int]]) -> list[list[int]]:
    """Divide the prompts' indices into sets that each share a long opening, or hold one alone."""
    least = opening(prompts) + _LEAST_SHARED
    sets: dict[object, list[int]] = {}
    for index, prompt in enumerate(prompts):
        sets.setdefault(tuple(prompt[:least]) if len(prompt) > least else index, []).append(index)
    return list(sets.values())
