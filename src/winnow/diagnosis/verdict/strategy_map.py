"""What a reader looks through: the basins with their examples, and the points of the map."""

from collections import Counter, defaultdict
from typing import get_args

import numpy as np
from scipy import stats

from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.projection import Projection
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.records.diagnosis import Basin, EpisodeSummary, MotionKind, Point, Use
from winnow.util.stats import Estimate

_EXAMPLES = 3
_TRIED_SHARE = 0.05  # a basin that is tried this often is listed, even if it never succeeds


def basins(track: SplitHistory) -> list[Basin]:
    """Those that ever counted, by their successes."""
    repertoire = track.repertoire
    members: dict[int, dict[int, list[EpisodeSummary]]] = defaultdict(lambda: defaultdict(list))
    shown = set[int]().union(*repertoire.counted.values())
    for number, stop in track.stops.items():
        for strategy in stop.cohort.strategies:
            members[repertoire.basins.of[strategy.summary]][number].append(strategy)
        least = max(2, _TRIED_SHARE * len(stop.cohort.strategies))
        shown |= {basin for basin, held in members.items() if len(held.get(number, ())) >= least}
    names = repertoire.basins.names
    listed = [
        Basin(
            name=names[basin],
            summary=repertoire.basins.summaries[basin],
            uses=[
                Use(
                    generation=number,
                    attempts=len(members[basin][number]),
                    successes=sum(bool(s.success) for s in members[basin][number]),
                )
                for number in track.stops
            ],
            examples=_examples([s for group in members[basin].values() for s in group]),
            lost_in=repertoire.lost.get(basin),
            only_solver_of=repertoire.only_solved_by(basin) if basin in repertoire.lost else [],
        )
        for basin in sorted(shown)
    ]
    return sorted(
        listed, key=lambda b: tuple(-np.sum([(u.successes, u.attempts) for u in b.uses], 0))
    )


def _examples(strategies: list[EpisodeSummary]) -> list[str]:
    """Successes with its most used summaries, at different tasks."""
    uses = Counter(strategy.summary for strategy in strategies)
    by_task: dict[str, str] = {}
    for strategy in sorted(strategies, key=lambda s: (not s.success, -uses[s.summary])):
        by_task.setdefault(strategy.task_id, strategy.episode)
    return list(by_task.values())[:_EXAMPLES]


def motion_rates(track: SplitHistory) -> dict[MotionKind, Estimate]:
    """Motions for each step from one generation to the next, with Poisson's exact interval."""
    steps, counts = len(track.stops) - 1, Counter(m.kind for m in track.repertoire.motions)
    return {
        kind: Estimate(
            value=counts[kind] / steps,
            low=stats.gamma.ppf(0.025, counts[kind]) / steps if counts[kind] else 0.0,
            high=stats.gamma.ppf(0.975, counts[kind] + 1) / steps,
        )
        if steps > 0
        else Estimate()
        for kind in get_args(MotionKind)
    }


def points(
    cohort: GenerationSample, space: Space, project: Projection, basins: Basins
) -> list[Point]:
    groups: dict[str, list[EpisodeSummary]] = defaultdict(list)
    for strategy in cohort.strategies:
        groups[strategy.summary].append(strategy)
    summaries, names = sorted(groups), basins.names
    plane = np.pad(project(space.place(summaries)), [(0, 0), (0, 2)])[:, :2]
    return [
        Point(
            generation=cohort.number,
            split=groups[summary][0].split,
            summary=summary,
            basin=names[basins.of[summary]],
            x=x,
            y=y,
            attempts=len(groups[summary]),
            successes=sum(bool(s.success) for s in groups[summary]),
            example=max(groups[summary], key=lambda s: bool(s.success)).episode,
        )
        for summary, (x, y) in zip(summaries, plane, strict=True)
    ]
