"""Play a generation's rounds: in each, the agent makes attempts and then the worlds move on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from winnow.config.settings import RolloutSettings
from winnow.records import Episode, State
from winnow.rollout.agent import Agent, attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.execute import check_errors, play, replies_of, row_count
from winnow.util import activity
from winnow.util.seeds import derive_seed
from winnow.worlds import World

_EPISODES_FOR_A_ROW = 100


def run_round(
    agent: Agent,
    world: World,
    states: Sequence[State],
    attempts: int,
    at: Round,
    is_last: Callable[[list[Episode]], bool] = lambda _: False,
) -> tuple[list[Episode], list[State]]:
    """Return the round's episodes and the next states. The last round ends its generation.

    An attempt drawn at random moves each world on, not the best one, so that a world empties at
    the same pace however many attempts share it.
    """
    groups = attempt_groups(agent, world, states, attempts, at)
    episodes = [episode for group in groups for episode, _ in group]
    following, last = [], is_last(episodes)
    for index, (state, group) in at.numbered(list(zip(states, groups, strict=True))):
        place = (at.seed, at.generation, at.number, index)
        episode, outcome = Random(derive_seed("draw", *place)).choice(group)
        left = outcome.state if outcome.success else None
        if left is not None and play(world, state, replies_of(episode)).outcome.success:
            state = left
        seed = derive_seed("advance", *place)
        following.append(world.advance(state, seed, at.generation + last, opening=last))
    return episodes, following


def run_rounds(
    agent: Agent, world: World, states: Sequence[State], settings: RolloutSettings, first: Round
) -> Iterator[tuple[list[Episode], list[State]]]:
    """Yield each round's episodes and next states, until the generation has what it needs."""
    rounds = episodes = rows = 0
    most = settings.episodes or _EPISODES_FOR_A_ROW * (settings.rows or 0)
    done = False

    def is_last(new: list[Episode]) -> bool:
        nonlocal rounds, episodes, rows, done
        rounds, episodes, rows = rounds + 1, episodes + len(new), rows + row_count(new)
        enough = settings.rows is not None and rows >= settings.rows
        done = enough or (episodes >= most if most else rounds == settings.rounds)
        return done

    while not done:
        at = replace(first, number=rounds)
        with activity.part(f"round {rounds + 1}" + ("" if most else f" of {settings.rounds}")):
            new, states = run_round(agent, world, states, settings.attempts, at, is_last)
        check_errors(new)
        yield new, states


def share_of(settings: RolloutSettings, share: float) -> RolloutSettings:
    """Scale the stopping targets to a shard's share. The gathering job plays any shortfall."""
    ends = {"episodes": settings.episodes, "rows": settings.rows}
    own = {name: math.ceil(round(end * share, 9)) for name, end in ends.items() if end}
    return settings.model_copy(update=own)
