"""Basins: clusters of the distinct summaries of a lineage so far, named by what they do."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from winnow.diversity.strategies import Vectors
from winnow.diversity.summary import NOTHING, SEPARATOR, programs

_PURPOSES = {
    "delete": "rm rmdir unlink shred",
    "empty": "truncate",
    "compress": "gzip bzip2 xz tar zip",
    "unpack": "gunzip unzip uncompress",
    "unlock": "chmod chown",
    "list": "ls find",
    "measure": "df du wc",
    "read": "cat less head tail grep",
    "move": "mv",
    "copy": "cp dd",
}
_PURPOSE = {program: verb for verb, names in _PURPOSES.items() for program in names.split()}
_NAMED_STEPS = 3


def find_basins(uses: Mapping[str, int], vectors: Vectors, distance: float) -> dict[str, str]:
    """The name of each summary's basin, from how often each summary was used.

    Use decides only the names. Were it to weigh in the clustering, more episodes of an unchanged
    policy would give other basins.
    """
    summaries = sorted(uses, key=lambda summary: (-uses[summary], summary))
    labels = [0] * len(summaries)
    if len(summaries) > 1:
        clustering = AgglomerativeClustering(
            None, metric="cosine", linkage="average", distance_threshold=distance
        )
        labels = clustering.fit_predict(np.array([vectors[summary] for summary in summaries]))
    names: dict[int, str] = {}
    for summary, label in zip(summaries, labels, strict=True):
        if label not in names:
            name = _describe(summary)
            names[label] = summary if name in names.values() else name
    return {summary: names[label] for summary, label in zip(summaries, labels, strict=True)}


def _describe(summary: str) -> str:
    if summary == NOTHING:
        return "no command"
    steps = programs(summary).split(SEPARATOR)
    named = [f"{_PURPOSE[step]} ({step})" if step in _PURPOSE else step for step in steps]
    return ", ".join(named[:_NAMED_STEPS]) + (", ..." if len(steps) > _NAMED_STEPS else "")


def count_basins(basins: Sequence[str], least_share: float) -> int:
    """A threshold on the share, unlike one on the count, does not move with the sample's size."""
    return sum(count >= least_share * len(basins) for count in Counter(basins).values())
