"""Episodes that advance together: one call of the policy gives each its next reply."""

from collections.abc import Sequence
from concurrent.futures import Future
from threading import Lock

from winnow.config.settings import AgentSettings
from winnow.errors import WinnowError
from winnow.model.policy import Policy, Reply, SampleRequest, Unanswered
from winnow.rollout.episode import LiveEpisode, Start
from winnow.rollout.execute import Played, play, workers
from winnow.util.seeds import digest
from winnow.worlds import World


class Batch:
    """Episodes whose replies run on their own threads, which their sandboxes do not outlive."""

    def __init__(self, world: World, episodes: list[LiveEpisode], settings: AgentSettings) -> None:
        self._world, self.episodes, self._settings = world, episodes, settings
        self._pool = workers()
        self._steps: list[Future[None]] = []
        self._locks: dict[tuple[str, str], Lock] = {}
        self._played: dict[tuple[str, str], Played] = {}

    @property
    def busy(self) -> list[Future[None]]:
        return [step for step in self._steps if not step.done()]

    def advance(self, policy: Policy) -> bool:
        """Sample the next replies, and start to carry them out. Return False once all are over."""
        for step in self._steps:
            step.result()
        self._steps = []
        alike: dict[str, list[LiveEpisode]] = {}
        for episode in (episode for episode in self.episodes if not episode.played):
            dialogue = episode.dialogue
            said = [message.model_dump() for message in dialogue.messages]
            alike.setdefault(digest(episode.start.name, said, dialogue.format), []).append(episode)
        groups = [group for group in alike.values() if self._has_room(policy, group)]
        requests = [
            SampleRequest(g[0].dialogue.messages, [e.seed for e in g], *g[0].dialogue.format)
            for g in groups
        ]
        try:
            self._carry_out(groups, policy.sample(requests) if requests else [])
        except Unanswered as error:
            self._carry_out(groups, error.replies)
            raise
        return bool(self._steps)

    def _has_room(self, policy: Policy, group: list[LiveEpisode]) -> bool:
        dialogue, most = group[0].dialogue, self._settings.tokens
        if not most or (needed := policy.longest(dialogue.messages, dialogue.format[0])) <= most:
            return True
        if not dialogue.turns:
            raise WinnowError(
                f"The prompt of {group[0].start.task.id} and a reply take up to {needed} tokens, "
                f"and agent.tokens is {most}. Raise it."
            )
        self._steps += [self._pool.submit(e.take, None, self._play_once) for e in group]
        return False

    def _carry_out(
        self, groups: list[list[LiveEpisode]], replies: Sequence[Sequence[Reply | None]]
    ) -> None:
        for group, answers in zip(groups, replies, strict=True):
            for episode, reply in zip(group, answers, strict=True):
                if reply:
                    self._steps.append(self._pool.submit(episode.take, reply, self._play_once))

    def _play_once(self, start: Start, reply: str) -> Played:
        key = (start.state_id, reply)
        with self._locks.setdefault(key, Lock()):
            if key not in self._played:
                self._played[key] = play(self._world, start.state, [reply])
        return self._played[key]

    def close(self) -> None:
        """Wait for the replies that are being carried out, then close the episodes."""
        try:
            for step in self._steps:
                step.exception()
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)
            for episode in self.episodes:
                episode.close()
