"""Balancing: an equal share of the rows for each niche, and within a niche for each basin."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import zip_longest

from winnow.retention.success import Success

_MOST_COPIES = 8  # of one episode, so that a single lucky success cannot fill a niche's share


def balance(
    successes: Sequence[Success], basins: Mapping[str, str], rows: int, seed: int
) -> list[Success]:
    """Choose at most `rows` rows. Niches take turns, as do a niche's basins and a basin's prompts.

    A niche's episodes are repeated only once all of them have been taken.
    """
    shuffled = sorted(successes, key=lambda success: success.uniform("balance", seed))
    queues = []
    for niche in _grouped(shuffled, lambda success: success.rows[0].task_type):
        by_basin = _grouped(niche, lambda success: basins.get(success.source))
        queues.append(_MOST_COPIES * _in_turn(_in_turn(_grouped(b, _prompt)) for b in by_basin))
    chosen = []
    for success in _in_turn(queues):
        if len(success.rows) <= rows:
            rows -= len(success.rows)
            chosen.append(success.because("drawn for an equal share of each niche and basin"))
    return chosen


def _prompt(success: Success) -> Hashable:
    return success.generation, success.rows[0].group or success.source


def _grouped(
    successes: Iterable[Success], key: Callable[[Success], Hashable]
) -> Iterable[list[Success]]:
    groups = defaultdict(list)
    for success in successes:
        groups[key(success)].append(success)
    return groups.values()


def _in_turn(queues: Iterable[Sequence[Success]]) -> list[Success]:
    """The first of each queue, then the second of each, and so on."""
    return [success for turn in zip_longest(*queues) for success in turn if success]
