"""A generation's diversity, on unseen worlds and on its live ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from winnow.config import DiversitySettings
from winnow.diversity import projection as paper
from winnow.diversity.basins import count_basins, find_basins
from winnow.diversity.spread import robust_variance
from winnow.diversity.strategies import Strategy, Vectors
from winnow.evaluation.estimators import Estimate
from winnow.records import Record, Split


class Spread(BaseModel):
    """Measures of some successes. `notes` says why any of them is undefined."""

    successes: int
    variance: float | None
    hdbscan_clusters: int | None
    robust_variance: Estimate
    clusters: int
    notes: list[str]


class Point(BaseModel):
    """One strategy on the map. Failures are there too: they show what was pruned."""

    split: Split
    summary: str
    basin: str
    x: float
    y: float
    attempts: int
    successes: int


class Diversity(Record):
    """An emptied world narrows the live successes with the model unchanged, hence the two."""

    unseen: Spread
    live: Spread
    points: list[Point]


def diversity(
    generations: Sequence[Sequence[Strategy]],
    vectors: Vectors,
    project: paper.Projection,
    settings: DiversitySettings,
) -> Diversity:
    """Measure the last of a lineage's generations so far."""
    uses = Counter(strategy.summary for generation in generations for strategy in generation)
    basins = find_basins(uses, vectors, settings.basin_distance)

    def spread(split: Split) -> Spread:
        won = [s for s in generations[-1] if s.success and s.split == split]
        matrix = np.array([vectors[s.summary] for s in won])
        return Spread(
            successes=len(won),
            variance=paper.variance(project(matrix)),
            hdbscan_clusters=paper.hdbscan_clusters(project(matrix)),
            robust_variance=robust_variance(matrix, [s.task_id for s in won]),
            clusters=count_basins([basins[s.summary] for s in won], settings.basin_share),
            notes=_notes(len(won), len(project.components)),
        )

    attempts = Counter((s.split, s.summary) for s in generations[-1])
    successes = Counter((s.split, s.summary) for s in generations[-1] if s.success)
    points = []
    for (split, summary), count in sorted(attempts.items()):
        x, y = np.append(project(vectors[summary][None]), [0.0, 0.0])[:2]
        won = successes[split, summary]
        basin = basins[summary]
        points.append(
            Point(
                split=split, summary=summary, basin=basin, x=x, y=y, attempts=count, successes=won
            )
        )
    return Diversity(unseen=spread("evaluation"), live=spread("rollout"), points=points)


def _notes(successes: int, components: int) -> list[str]:
    notes = []
    if successes == 0:
        notes.append("no success, so variance and hdbscan_clusters are undefined")
    elif successes < paper.MIN_CLUSTER_SIZE:
        undefined = "robust_variance and hdbscan_clusters" if successes == 1 else "hdbscan_clusters"
        notes.append(f"only {successes} of the attempts succeeded, too few for {undefined}")
    if components < paper.COMPONENTS:
        notes.append(
            f"generation 1 had strategies enough for {components} of {paper.COMPONENTS} PCA "
            f"components, so variance is {'understated' if components else 'undefined'}"
        )
    return notes
