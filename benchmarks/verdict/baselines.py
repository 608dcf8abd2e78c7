"""The verdicts of the published recipe, and of entropy alone, on the same runs."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from simulation import Simulation

import winnow
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.diagnosis.summaries.summary import summarise
from winnow.diagnosis.verdict import series_signals
from winnow.diagnosis.verdict.run import SeriesPoint
from winnow.logs.read.episodes import Reader
from winnow.util.notes import Notes

_FALL = 0.95


def plain_recipe(run: Simulation, rows: Sequence[dict[str, Any]], embedder: Embedder) -> list[str]:
    """Whole summaries, PCA and HDBSCAN, read by the paper's table against generation 1.

    The paper gives no threshold, so a fall is one of 5%, as in winnow.
    """
    outcomes: dict[int, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        outcomes[row["generation"]][row["task"]].append(row["success"])
    summaries = defaultdict(list)
    for episode in Reader(Notes()).objects((row for row in rows if row["success"]), "rows"):
        summaries[episode.generation].append(summarise(episode))
    vectors = embedder.encode(summary for group in summaries.values() for summary in group)
    pca, verdicts, variances, rates, passes = None, [], [], [], []
    for index, (generation, tasks) in enumerate(outcomes.items()):
        variance, clusters = 0.0, 0
        if len(summaries[generation]) > 1:
            points = np.array([vectors[summary] for summary in summaries[generation]])
            variance, clusters, pca = winnow.strategy_diversity(points, pca)
        variances.append(variance)
        rates.append(fmean(map(fmean, tasks.values())))
        passes.append(fmean(map(any, tasks.values())))
        collapsing = [
            run.design.told != "nothing" and clusters < run.design.types,
            run.design.attempts > 1 and passes[-1] < _FALL * passes[0],
            run.design.logs_benchmark and run.held_out[index] < _FALL * run.held_out[0],
        ]
        late = (
            index > 1 and variances[-1] < variances[-2] < variances[-3] and rates[-1] <= rates[-3]
        )
        if variance >= _FALL * variances[0]:
            verdicts.append("steady")
        else:
            verdicts.append("collapse" if any(collapsing) else "warning" if late else "pruning")
    return verdicts


def entropy_alone(run: Simulation) -> list[str]:
    """winnow's own test of entropy, on every run, with its alarm read as a collapse."""
    points = [SeriesPoint(number, float(value)) for number, value in enumerate(run.entropy, 1)]
    readings = (series_signals.entropy(points[:end]).reading for end in range(1, len(points) + 1))
    return ["collapse" if reading == "collapsing" else "steady" for reading in readings]
