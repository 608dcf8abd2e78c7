"""What a generation's rollout leaves besides its episodes."""

from collections.abc import Mapping

from pydantic import BaseModel

from winnow.records import Episode, Record, State


class Fleet(Record):
    """The worlds as a generation left them, and the items per host that its rounds began with."""

    states: list[State]
    stock: dict[str, float]


class Timing(Record):
    """How long the rounds took, without loading the model. Only the tables read it."""

    seconds: float


class Verification(Record):
    """What became of a generation's rollouts. `episodes` leaves out infrastructure errors."""

    episodes: int
    successes: int
    successes_by_niche: dict[str, int]
    truncated: int
    infrastructure_errors: int
    freed_bytes_mean: float | None
    freed_share_mean: float | None = None
    code_ran: float | None = None
    rows: int = 0
    # By episode id, with the reason: claimed but did not hold, or could not be replayed.
    rejected: dict[str, str]
    not_replayed: dict[str, str]

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.episodes if self.episodes else None

    def applied_to(self, episode: Episode) -> Episode:
        """The episode as it stands after its replay."""
        return corrected_episode(episode, self.rejected, self.not_replayed)


def corrected_episode(
    episode: Episode, rejected: Mapping[str, str], not_replayed: Mapping[str, str]
) -> Episode:
    reason = rejected.get(episode.id) or not_replayed.get(episode.id)
    if reason is None:
        return episode
    status = "infrastructure_error" if episode.id in not_replayed else episode.status
    return episode.model_copy(update={"success": False, "status": status, "reason": reason})


class Replayed(BaseModel):
    """One generation's successes with one summary at one niche, and the share of worlds on which
    they succeed: of those that their own generation met, and of today's."""

    generation: int
    summary: str
    niche: str | None
    episodes: list[str]
    then: float
    today: float


class Replays(Record):
    """How a lineage's successes fare in today's worlds: those that a generation left."""

    strategies: list[Replayed]
    niches: list[str]  # those that today's worlds hold

    def by_episode(self) -> dict[str, Replayed]:
        return {name: strategy for strategy in self.strategies for name in strategy.episodes}
