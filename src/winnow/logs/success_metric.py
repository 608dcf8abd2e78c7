"""Find the series of success in training. Many trainers log only a mean reward."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from winnow.diagnosis.verdict.thresholds import LEAST_TASKS
from winnow.logs.read.series import Metric
from winnow.records import Episode

_AGREEMENT = 0.15  # between a logged rate and that of the episodes, which may be a small sample


def success_metric(
    metrics: Mapping[str, Metric], episodes: Sequence[Episode]
) -> tuple[Metric | None, bool]:
    """Return the rate of success by step, or else the mean reward, and whether it is the reward.

    The reward stands in only where no episode has an outcome.
    """
    if "train_success" in metrics:
        return metrics["train_success"], False
    reward = metrics.get("train_reward")
    if judged := [episode for episode in episodes if episode.judged]:
        return reward and _as_rate(reward, judged), False
    reward = reward or _mean_rewards(episodes)
    return reward, reward is not None


def _as_rate(reward: Metric, episodes: Sequence[Episode]) -> Metric | None:
    """Turn a mean reward into a rate, if all failures earn one reward and all successes another."""
    failed, won = ({e.reward for e in episodes if e.success == side} for side in (False, True))
    if len(failed) != 1 or len(won) != 1:
        return None
    (low,), (high,) = failed, won
    if low is None or high is None or high <= low:
        return None
    values = {step: (value - low) / (high - low) for step, value in reward.values.items()}
    errors = {step: error / (high - low) for step, error in reward.errors.items()}
    rate = Metric(values, reward.file, reward.key, errors)
    gaps = [values[e.generation] - e.success for e in episodes if e.generation in values]
    return rate if rate.is_rate and gaps and abs(fmean(gaps)) <= _AGREEMENT else None


def _mean_rewards(episodes: Sequence[Episode]) -> Metric | None:
    """Average the episodes' rewards by step, with a standard error over tasks."""
    rewards: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for episode in episodes:
        if episode.reward is not None:
            rewards[episode.generation][episode.task_id].append(episode.reward)
    means = {step: [*map(fmean, rewards[step].values())] for step in sorted(rewards)}
    errors = {step: stdev(m) / len(m) ** 0.5 for step, m in means.items() if len(m) >= LEAST_TASKS}
    values = {step: fmean(of_tasks) for step, of_tasks in means.items()}
    return Metric(values, "the episodes", "reward", errors) if values else None
