"""The retention paper's offline evaluation: a few runs of single attempts in unseen worlds."""

import math
from collections.abc import Sequence
from itertools import chain, cycle, islice, zip_longest

from winnow.records import Episode, State
from winnow.records.evaluation import OfflineMetrics
from winnow.rollout.execute import row_count
from winnow.rollout.verify import code_ran, mean_gain
from winnow.worlds import World


def unseen_states(world: World, seed: int, count: int) -> list[State]:
    """Pick `count` unseen states, from each niche in turn. A world with too few repeats them."""
    by_niche: dict[str | None, list[State]] = {}
    for state in world.evaluation_states(seed, math.ceil(count / max(1, len(world.families)))):
        by_niche.setdefault(world.task(state).task_type, []).append(state)
    in_turn = [state for state in chain(*zip_longest(*by_niche.values())) if state is not None]
    return list(islice(cycle(in_turn), count))


def offline_metrics(episodes: Sequence[Episode], seconds: float) -> OfflineMetrics:
    counted = [episode for episode in episodes if episode.counts]
    won = [episode for episode in counted if episode.success]
    return OfflineMetrics(
        episodes=len(counted),
        success_rate=len(won) / len(counted) if counted else None,
        code_ran=code_ran(counted),
        freed_share=mean_gain(counted, "freed_share"),
        freed_bytes=mean_gain(counted, "freed_bytes"),
        rows=row_count(won),
        seconds=seconds,
    )
