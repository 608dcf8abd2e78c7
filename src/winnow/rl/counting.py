"""Count the strategies that a world tells apart."""

import logging
from collections.abc import Mapping, Sequence

from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.records import Episode
from winnow.records.evaluation import BenchmarkCounts
from winnow.rl.metrics import tally
from winnow.util.thoughts import after_thoughts
from winnow.worlds import TaskWorld

log = logging.getLogger(__name__)
_SUMMARY = "summary"


def count_strategies(world: TaskWorld, groups: Sequence[Sequence[Episode]]) -> BenchmarkCounts:
    definitions = dict.fromkeys(_strategies(world, ""))

    def strategies(episode: Episode) -> Mapping[str, str]:
        named = _strategies(world, episode.messages[-1].content or "")
        named = named or {_SUMMARY: summarise(episode)}
        if definitions and definitions.keys() != named.keys():
            raise WinnowError(
                f"{type(world).__name__}.strategies gave {list(definitions)} for one reply and "
                f"{list(named)} for another. Give the same definitions for every solution."
            )
        definitions.update(dict.fromkeys(named))
        return named

    if world.left_out:
        log.warning("%d questions are left out; tables/left_out.csv says why", len(world.left_out))
    return BenchmarkCounts(
        questions=[tally(group, strategies) for group in groups if group],
        definitions=list(definitions) or [_SUMMARY],
        left_out=dict(world.left_out),
    )


def _strategies(world: TaskWorld, reply: str) -> Mapping[str, str]:
    named = world.strategies(after_thoughts(reply))
    if not (isinstance(named, Mapping) and all(isinstance(it, str) for it in named.values())):
        raise WinnowError(
            f"{type(world).__name__}.strategies returned {named!r}. Return text for each "
            'definition, such as {"coarse": "join"}.'
        )
    return named
