"""List what a reader looks through: the basins with their examples, and the map's points."""

from collections import Counter, defaultdict
from typing import get_args

import numpy as np
from scipy import special

from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.records.diagnosis import Basin, EpisodeSummary, MotionKind, Point, Use
from winnow.util.stats import Estimate

_EXAMPLES = 3
_TRIED_SHARE = 0.05  # a basin that is tried this often is listed, even if it never succeeds


def basins(split: SplitHistory) -> list[Basin]:
    """The basins that ever counted or were often tried, those with most successes first."""
    history = split.basin_history
    members: dict[int, dict[int, list[EpisodeSummary]]] = defaultdict(lambda: defaultdict(list))
    shown = set[int]().union(*history.counted.values())
    for number, signals in split.signals.items():
        for episode in signals.sample.episodes:
            members[history.basins.of[episode.summary]][number].append(episode)
        least = max(2, _TRIED_SHARE * len(signals.sample.episodes))
        shown |= {basin for basin, held in members.items() if len(held.get(number, ())) >= least}
    names = history.basins.names
    listed = [
        Basin(
            name=names[basin],
            summary=history.basins.summaries[basin],
            uses=[
                Use(
                    generation=number,
                    attempts=len(members[basin][number]),
                    successes=sum(bool(s.success) for s in members[basin][number]),
                    unknown_outcomes=sum(s.success is None for s in members[basin][number]),
                )
                for number in split.signals
            ],
            examples=_examples([s for group in members[basin].values() for s in group]),
            lost_in=history.lost.get(basin),
            only_solver_of=history.only_solved_by(basin) if basin in history.lost else [],
        )
        for basin in sorted(shown)
    ]
    return sorted(
        listed, key=lambda b: tuple(-np.sum([(u.successes, u.attempts) for u in b.uses], 0))
    )


def _examples(episodes: list[EpisodeSummary]) -> list[str]:
    """Pick a few episodes at different tasks: successes first, and the most used summaries."""
    uses = Counter(episode.summary for episode in episodes)
    by_task: dict[str, str] = {}
    for episode in sorted(episodes, key=lambda s: (not s.success, -uses[s.summary])):
        by_task.setdefault(episode.task_id, episode.episode)
    return list(by_task.values())[:_EXAMPLES]


def motion_rates(split: SplitHistory) -> dict[MotionKind, Estimate]:
    """How often each motion happens in a generation, with Poisson's exact interval."""
    steps, counts = len(split.signals) - 1, Counter(m.kind for m in split.basin_history.motions)
    return {
        kind: Estimate(
            value=counts[kind] / steps,
            low=special.gammaincinv(counts[kind], 0.025) / steps if counts[kind] else 0.0,
            high=special.gammaincinv(counts[kind] + 1, 0.975) / steps,
        )
        if steps > 0
        else Estimate()
        for kind in get_args(MotionKind)
    }


def points(sample: GenerationSample, strategy_map: StrategyMap) -> list[Point]:
    """A point for each distinct summary of a generation."""
    groups: dict[str, list[EpisodeSummary]] = defaultdict(list)
    for episode in sample.episodes:
        groups[episode.summary].append(episode)
    summaries, names = sorted(groups), strategy_map.basins.names
    return [
        Point(
            generation=sample.number,
            split=groups[summary][0].split,
            summary=summary,
            basin=names[strategy_map.basins.of[summary]],
            x=x,
            y=y,
            attempts=len(groups[summary]),
            successes=sum(bool(s.success) for s in groups[summary]),
            example=max(groups[summary], key=lambda s: bool(s.success)).episode,
            unknown_outcomes=sum(s.success is None for s in groups[summary]),
        )
        for summary, (x, y) in zip(summaries, strategy_map.plane(summaries), strict=True)
    ]
