"""Count the strategies that a world tells apart."""

import logging
from collections.abc import Mapping, Sequence

from winnow.evaluation.strategies import Tallied, tally
from winnow.records import Episode
from winnow.summaries.summary import summarise
from winnow.worlds import TaskWorld

log = logging.getLogger(__name__)
_SUMMARY = "summary"


def tallied(world: TaskWorld, groups: Sequence[Sequence[Episode]]) -> Tallied:
    def strategies(episode: Episode) -> Mapping[str, str]:
        return world.strategies(episode.messages[-1].content or "") or {
            _SUMMARY: summarise(episode)
        }

    if world.left_out:
        log.warning("%d questions are left out; tables/left_out.csv says why", len(world.left_out))
    return Tallied(
        definitions=list(world.strategies("")) or [_SUMMARY],
        questions=[tally(group, strategies) for group in groups if group],
        left_out=dict(world.left_out),
    )
