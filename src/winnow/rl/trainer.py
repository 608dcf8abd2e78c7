"""The on-policy loop: attempt some tasks, weigh the attempts, and update."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from winnow.config.settings import RlSettings
from winnow.errors import WinnowError
from winnow.model.training.packing import TokenizedRow
from winnow.records import Episode, State
from winnow.records.training import Step
from winnow.rl.learner import Learner
from winnow.rl.losses import policy_terms
from winnow.rl.objectives import Group, RlObjective
from winnow.rollout.agent import Agent, judged_groups
from winnow.rollout.episode import Round
from winnow.util.seeds import shuffled_cycle
from winnow.worlds import World


@dataclass(frozen=True)
class RlTrainer:
    """The steps of on-policy training. Within `sampling`, the policy has the learner's weights."""

    learner: Learner
    agent: Agent
    world: World
    states: Sequence[State]
    objective: RlObjective
    settings: RlSettings
    temperature: float
    seed: int
    sampling: Callable[[], AbstractContextManager[None]] = nullcontext

    def step(self, number: int) -> Step:
        """Take step `number`, counted from 0. All its randomness derives from that and the seed."""
        states, settings = self.states_of(number), self.settings
        at = Round(self.seed, 0, "rollout", number)
        with self.sampling(), self.learner.precision():
            groups = judged_groups(self.agent, self.world, states, settings.attempts, at)
        by_group = [list(self._rows_with_advantages(group)) for group in groups if group]
        entropy = self._entropy(groups, [own[0][0] for own in by_group if own])
        updates = range(settings.updates)
        batches = [[pair for own in by_group[n :: len(updates)] for pair in own] for n in updates]
        later = [row for batch in batches[1:] for row, advantage in batch if advantage]
        old, losses = self.learner.logprobs(later, self.temperature), []
        warmed_up = min(1.0, (number + 1) / max(1, settings.warmup_steps))
        for update, batch in enumerate(batches):
            rows, advantages = [row for row, _ in batch], [advantage for _, advantage in batch]
            clip, share = (settings.clip_low, settings.clip_high), self.objective.share
            terms = policy_terms(rows, advantages, clip, share, self.temperature, old.get)
            terms += self.objective.stored(number, update, len(updates))
            losses.append(self.learner.update(terms, warmed_up))
        return _step_record(number, groups, entropy, fmean(losses))

    def _entropy(self, groups: Sequence[Group], firsts: Sequence[TokenizedRow]) -> float:
        """A server reports no entropy, so it is then measured on the first reply of each group."""
        replies = (turn.tokens for group in groups for it in group for turn in it.turns)
        known = [it.entropy for it in replies if it and it.entropy is not None]
        return fmean(known or map(self.learner.entropy, firsts))

    def states_of(self, step: int) -> list[State]:
        states = [s for s in self.states if self.world.task(s).id not in self.objective.skipped]
        if not states:
            raise WinnowError("Generation 1 solves every training task. Give it harder ones.")
        stream, count = shuffled_cycle(states, self.seed, "tasks"), self.settings.prompts
        return list(islice(stream, step * count, (step + 1) * count))

    def _rows_with_advantages(self, group: Group) -> Iterator[tuple[TokenizedRow, float]]:
        """Yield each turn's row and advantage, less any end token that was forced, not sampled."""
        for episode, advantage in zip(group, self.objective.advantages(group), strict=True):
            for tokens in (turn.tokens for turn in episode.turns if turn.tokens):
                sampled = tokens.reply[:-1] if tokens.forced_end else tokens.reply
                yield TokenizedRow(tuple(tokens.prompt), tuple(sampled)), float(advantage)


def _step_record(
    number: int, groups: Sequence[Sequence[Episode]], entropy: float, loss: float
) -> Step:
    episodes = [episode for group in groups for episode in group]
    replies = [turn.tokens for episode in episodes for turn in episode.turns if turn.tokens]
    return Step(
        step=number + 1,
        episodes=len(episodes),
        success_rate=fmean(episode.success for episode in episodes),
        flat_groups=sum(len({episode.reward for episode in group}) < 2 for group in groups),
        entropy=entropy,
        reply_tokens=fmean(len(tokens.reply) for tokens in replies),
        loss=loss,
    )
