"""One round of a lineage's fleet: attempts are made, and the worlds move on."""

from collections.abc import Sequence
from random import Random

from winnow.policy import Policy
from winnow.records import Episode, Record, State
from winnow.rollout.agent import Round, attempt_groups, play, replies_of
from winnow.seeds import derive_seed
from winnow.worlds import World


class Fleet(Record):
    """The worlds as a generation left them, and the items per host that its rounds began with."""

    states: list[State]
    stock: dict[str, float]


def run_round(
    policy: Policy,
    world: World,
    states: Sequence[State],
    attempts: int,
    at: Round,
    last: bool = False,
) -> tuple[list[Episode], list[State]]:
    """Return the round's episodes and the next states. The `last` round ends its generation.

    An attempt drawn at random moves each world on, not the best one, so that a world empties at
    the same pace however many attempts share it.
    """
    groups = attempt_groups(policy, world, states, attempts, at)
    following = []
    for index, (state, group) in enumerate(zip(states, groups, strict=True)):
        place = (at.seed, at.generation, at.number, index)
        episode, outcome = Random(derive_seed("draw", *place)).choice(group)
        if outcome.success and play(world, state, replies_of(episode)).outcome.success:
            state = outcome.state or state
        seed = derive_seed("advance", *place)
        following.append(world.advance(state, seed, at.generation + last, opening=last))
    return [episode for group in groups for episode, _ in group], following
