"""Sum the traits of some replies: their length, their faults, their groups and their rewards."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from winnow.records.diagnosis import EpisodeSummary, ReplyMeasures

Episodes = Sequence[EpisodeSummary]
_ALIKE = 4  # replies to one prompt are taken to say no more than one independent reply in this many


def groups(episodes: Episodes) -> list[list[EpisodeSummary]]:
    """Group the attempts at one prompt in one step."""
    grouped = defaultdict(list)
    for episode in episodes:
        grouped[episode.step, episode.group, episode.task_id].append(episode)
    return list(grouped.values())


def measures_of(episodes: Episodes) -> ReplyMeasures:
    replies = [episode.reply for episode in episodes if episode.reply]
    texts = ([e.reply.fingerprint for e in group if e.reply] for group in groups(episodes))
    parts = sorted({name for episode in episodes for name in episode.reward_parts})
    return ReplyMeasures(
        length=median(reply.length for reply in replies) if replies else None,
        tokens=_mean(reply.tokens for reply in replies),
        truncated=_mean(reply.truncated for reply in replies),
        repetitive=_mean(reply.repetitive for reply in replies),
        broken_tags=_mean(reply.broken_tag is not None for reply in replies),
        equal_reward_groups=equal_reward_share(episodes),
        identical_groups=_mean(len(set(group)) == 1 for group in texts if len(group) > 1),
        rewards={
            name: fmean(e.reward_parts[name] for e in episodes if name in e.reward_parts)
            for name in parts
        },
    )


def equal_reward_share(episodes: Episodes) -> float | None:
    """The share of groups whose rewards are all equal. With no reward, the outcome stands in."""
    rewards = (
        [r for e in group if (r := e.success if e.reward is None else e.reward) is not None]
        for group in groups(episodes)
    )
    return _mean(len(set(group)) == 1 for group in rewards if len(group) > 1)


def effective_size(episodes: Episodes) -> float:
    """Estimate how many independent replies these are worth."""
    return max(len({episode.task_id for episode in episodes}), len(episodes) / _ALIKE)


def rise_z_score(before: float, before_size: float, after: float, after_size: float) -> float:
    """Test the rise from one share to another, given the effective size of each sample."""
    both = (before * before_size + after * after_size) / (before_size + after_size)
    error = math.sqrt(max(0, both * (1 - both)) * (1 / before_size + 1 / after_size))
    return (after - before) / error if error else 0.0


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None
