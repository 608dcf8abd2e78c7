"""Run each claimed success again from its starting state, and export those that hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from winnow.records import Episode, State, TrainingRow
from winnow.records.rollout import Verification, corrected_episode
from winnow.rollout.execute import play_all, replies_of, row_count
from winnow.worlds import World


def verify(world: World, episodes: Sequence[Episode], states: Mapping[str, State]) -> Verification:
    claims = [episode for episode in episodes if episode.success and episode.counts]
    reruns = play_all(world, [(states[str(claim.state_id)], replies_of(claim)) for claim in claims])
    rejected: dict[str, str] = {}
    not_replayed: dict[str, str] = {}
    for claim, rerun in zip(claims, reruns, strict=True):
        if not rerun.outcome.success:
            (not_replayed if rerun.error else rejected)[claim.id] = str(rerun.outcome.reason)
    corrected = (corrected_episode(episode, rejected, not_replayed) for episode in episodes)
    counted = [episode for episode in corrected if episode.counts]
    held = [episode for episode in counted if episode.success]
    niches = [episode.task_type for episode in held if episode.task_type]
    return Verification(
        episodes=len(counted),
        successes=len(held),
        successes_by_niche={niche: niches.count(niche) for niche in sorted(set(niches))},
        truncated=sum(episode.status == "truncated" for episode in counted),
        infrastructure_errors=len(episodes) - len(counted),
        freed_bytes_mean=mean_gain(counted, "freed_bytes"),
        freed_share_mean=mean_gain(counted, "freed_share"),
        code_ran=code_ran(counted),
        rows=row_count(held),
        rejected=rejected,
        not_replayed=not_replayed,
    )


def mean_gain(episodes: Sequence[Episode], metric: str) -> float | None:
    """Average a metric, with a failure as 0. Return None in a world that does not measure it."""
    if not any(metric in episode.metrics for episode in episodes):
        return None
    return sum(e.metrics.get(metric, 0.0) for e in episodes if e.success) / len(episodes)


def code_ran(episodes: Sequence[Episode]) -> float | None:
    """The share of the commands that ended with exit code 0."""
    commands = [a for e in episodes for a in e.actions if a.exit_code is not None or a.limit]
    return sum(a.exit_code == 0 for a in commands) / len(commands) if commands else None


def export(episodes: Iterable[Episode]) -> Iterator[TrainingRow]:
    """Yield a row for each reply of each success. Choosing among them is left to retention."""
    for episode in episodes:
        if episode.success and episode.counts and episode.split != "evaluation":
            for turn in episode.turns:
                yield TrainingRow(
                    messages=episode.messages[: turn.message + 1],
                    tokens=turn.tokens,
                    source=episode.id,
                    generation=episode.generation,
                    group=episode.group_id or episode.task_id,
                    task_type=episode.task_type,
                    reward=episode.reward,
                )
