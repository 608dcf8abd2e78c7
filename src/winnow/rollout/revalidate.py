"""Run old successes in today's worlds, to measure how far the worlds have drifted."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from winnow.records import Episode, State
from winnow.rollout.execute import check_error_share, play_all, replies_of
from winnow.util.seeds import digest
from winnow.worlds import World

_MOST_WORLDS, _FEWEST_WORLDS, _TRIALS = 32, 2, 4096


class StoredSuccess(NamedTuple):
    id: str
    state_id: str
    replies: list[str]

    @classmethod
    def of(cls, episode: Episode) -> "StoredSuccess":
        return cls(episode.id, str(episode.state_id), replies_of(episode))


def success_shares(
    world: World,
    groups: Sequence[Sequence[StoredSuccess]],
    origins: Mapping[str, State],
    worlds: Sequence[State],
) -> list[float]:
    """Return for each group the share of `worlds` on which it succeeds. Its episodes take turns.

    Where there are many groups, each meets only a few of the worlds.
    """
    if getattr(world, "stationary", False):
        return [1.0] * len(groups)
    worlds = sorted(worlds, key=digest)[:_MOST_WORLDS]
    each = min(len(worlds), max(_FEWEST_WORLDS, _TRIALS // max(1, len(groups))))
    trials = []
    for number, group in enumerate(groups):
        in_turn = sorted(group, key=lambda episode: digest(episode.id))
        for index in range(each):
            state = worlds[(number * each + index) % len(worlds)]
            episode = in_turn[index % len(in_turn)]
            replies = world.carry_over(episode.replies, origins[episode.state_id], state)
            trials.append((number, state, replies))
    jobs = [(state, replies) for _, state, replies in trials if replies is not None]
    played = play_all(world, jobs)
    check_error_share([result.outcome.reason for result in played if result.error], len(played))
    results = iter(played)
    outcomes: list[list[bool]] = [[] for _ in groups]
    for number, _, replies in trials:
        result = None if replies is None else next(results)
        if not (result and result.error):
            outcomes[number].append(bool(result and result.outcome.success))
    return [fmean(judged or [False]) for judged in outcomes]
