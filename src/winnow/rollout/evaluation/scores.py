"""A model's scores on unseen worlds."""

from collections.abc import Callable, Sequence
from statistics import fmean

from winnow.records import Episode
from winnow.records.evaluation import Evaluation, Scores
from winnow.util.intervals import AMOUNT, RATE, Scale
from winnow.util.stats import Estimate, mean_over_worlds, pass_at_k

Group = Sequence[Episode]


def evaluation(
    groups: Sequence[Group], k: int, families: dict[str, str], held_out: list[float]
) -> Evaluation:
    """Score a model overall and by niche. Each group holds the attempts at one world."""
    counted = [[episode for episode in group if episode.counts] for group in groups]
    scored = [group for group in counted if group]
    return Evaluation(
        k=k,
        worlds=len(groups),
        worlds_below_k=sum(len(group) < k for group in counted),
        infrastructure_errors=sum(map(len, groups)) - sum(map(len, counted)),
        overall=_scores(scored, k),
        niches={
            niche: _scores([group for group in scored if _niche(group) == niche], k)
            for niche in families
        },
        families=families,
        held_out=mean_over_worlds(held_out),
        held_out_scores=held_out,
    )


def rescored(stored: Evaluation, episodes: Sequence[Episode]) -> Evaluation:
    """Score stored episodes again, which gives the same values with today's intervals."""
    attempts = len(episodes) // stored.worlds
    groups = [episodes[first : first + attempts] for first in range(0, len(episodes), attempts)]
    return evaluation(groups, stored.k, stored.families, stored.held_out_scores)


def _niche(group: Group) -> str | None:
    return next((episode.task_type for episode in group if episode.task_type), None)


def _scores(groups: Sequence[Group], k: int) -> Scores:
    def over_worlds(measure: Callable[[Group], float | None], scale: Scale = RATE) -> Estimate:
        return mean_over_worlds(list(map(measure, groups)), list(map(_niche, groups)), scale)

    def metric(name: str, scale: Scale) -> Estimate:
        if not any(name in episode.metrics for group in groups for episode in group):
            return Estimate()
        return over_worlds(lambda group: fmean(e.metrics.get(name, 0.0) for e in group), scale)

    return Scores(
        pass_at_1=over_worlds(lambda group: fmean(e.success for e in group)),
        pass_at_k=over_worlds(
            lambda group: pass_at_k(len(group), sum(e.success for e in group), k)
        ),
        freed_bytes=metric("freed_bytes", AMOUNT),
        harm_rate=metric("harmed", RATE),
        entropy=over_worlds(_entropy, AMOUNT),
    )


def _entropy(group: Group) -> float | None:
    replies = (turn.tokens for episode in group for turn in episode.turns if turn.tokens)
    known = [tokens.entropy for tokens in replies if tokens.entropy is not None]
    return fmean(known) if known else None
