"""Let a policy make a group of attempts at each of some states.

Batches have fixed members, so their replies do not depend on how long any command takes. While the
commands of one batch run, the policy writes for another.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field

from winnow.config.settings import AgentSettings
from winnow.model.policy import Policy, Unanswered
from winnow.records import Episode, State
from winnow.rollout.batch import Batch
from winnow.rollout.dialogue import Dialogue, most_replies
from winnow.rollout.episode import LiveEpisode, Round, Start, episode_id
from winnow.rollout.execute import check_errors
from winnow.rollout.journal import Finished, Journal
from winnow.util import activity
from winnow.util.seeds import digest
from winnow.worlds import Task, World

_BATCHES_AT_ONCE = 3


@dataclass(frozen=True)
class Agent:
    policy: Policy
    settings: AgentSettings = field(default_factory=AgentSettings)
    journal: Journal | None = None


def attempt_groups(
    agent: Agent,
    world: World,
    states: Sequence[State],
    attempts: int,
    at: Round,
    tasks: Sequence[Task] = (),
) -> list[list[Finished]]:
    """Play `attempts` episodes at each state. Any `tasks` are posed in place of the states' own."""
    posed = list(zip(states, tasks or map(world.task, states), strict=True))
    starts = [
        Start(f"{at.split}-g{at.generation}-r{at.number}-w{n}", at, task, state, digest(state))
        for n, (state, task) in at.numbered(posed)
    ]
    members = {episode_id(start, n): (start, n) for start in starts for n in range(attempts)}
    finished = {
        name: found
        for name, (start, _) in members.items()
        if agent.journal and (found := agent.journal.find(name, start.state_id))
    }

    def batches() -> Iterator[Batch]:
        """Yield batches with fixed bounds, so that a resumed job's arithmetic rounds alike."""
        names = list(members)
        size = agent.settings.batch or (1024 if most_replies(agent.settings) == 1 else 32)
        for first in range(0, len(names), size):
            left = [members[name] for name in names[first : first + size] if name not in finished]
            live = [LiveEpisode(world, s, n, Dialogue(s.task, agent.settings)) for s, n in left]
            if live:
                yield Batch(world, live, agent.settings)

    with activity.part() as say:

        def count(played: int) -> None:
            say(f"{len(finished) + played} of {len(members)} attempts")

        count(0)
        finished |= {it.id: (it, outcome) for it, outcome in _play(agent, batches(), count)}
    return [[finished[episode_id(start, n)] for n in range(attempts)] for start in starts]


def judged_groups(
    agent: Agent,
    world: World,
    states: Sequence[State],
    attempts: int,
    at: Round,
    tasks: Sequence[Task] = (),
) -> list[list[Episode]]:
    """Play as `attempt_groups` does, and drop infrastructure errors. Too many of them raise."""
    groups = attempt_groups(agent, world, states, attempts, at, tasks)
    check_errors([episode for group in groups for episode, _ in group])
    return [[episode for episode, _ in group if episode.counts] for group in groups]


def _play(agent: Agent, batches: Iterator[Batch], count: Callable[[int], None]) -> list[Finished]:
    active: list[Batch] = []
    finished: list[Finished] = []

    def retire(batch: Batch) -> None:
        active.remove(batch)
        batch.close()
        done = [e.finished(agent.policy.adapter_hash) for e in batch.episodes if e.played]
        finished.extend(done)
        if agent.journal is not None:
            agent.journal.add(done)

    try:
        while True:
            count(len(finished) + sum(bool(e.played) for b in active for e in b.episodes))
            busy = [batch.busy for batch in active]
            if ready := next((b for b, steps in zip(active, busy, strict=True) if not steps), None):
                if not ready.advance(agent.policy):
                    retire(ready)
            elif len(active) < _BATCHES_AT_ONCE and (batch := next(batches, None)):
                active.append(batch)
            elif active:
                wait([step for steps in busy for step in steps], return_when=FIRST_COMPLETED)
            else:
                return finished
    except Unanswered:  # a server need not repeat itself anyway, so keep part of a batch
        for batch in list(active):
            retire(batch)
        raise
    finally:
        for batch in active:
            batch.close()
