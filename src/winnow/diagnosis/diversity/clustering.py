"""Cluster summaries into basins, which keep their identity and name in later generations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from zlib import crc32

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.summaries.purposes import changes, step_names
from winnow.diagnosis.summaries.steps import NOTHING, split
from winnow.util.arrays import Array

SCATTERED = 0  # the basin of summaries that are too rare to be clustered
SCATTERED_NAME = "scattered"
_MOST_FOUNDERS = 1500  # in one generation; clustering takes the square of this
_NAMED_STEPS = 3
_LONGEST_NAME = 70


class Basins:
    """The basins so far. Each is founded once and never moves, so earlier results never change."""

    def __init__(
        self, space: Space, distance: float, excerpts: Mapping[str, str] | None = None
    ) -> None:
        self._space, self._distance = space, distance
        self._excerpts = excerpts or {}
        self._foundings: list[tuple[int, Array]] = []  # the first basin of each, and their centres
        self._names = {SCATTERED_NAME: SCATTERED}
        self.of: dict[str, int] = {}  # each summary's basin
        self.summaries = [""]  # each basin's most used one, when it was founded

    @property
    def names(self) -> list[str]:
        return list(self._names)

    def add(self, uses: Mapping[str, int]) -> None:
        """Take in a generation's summaries: each joins a near basin, or else they found new ones.

        Use does not weigh in the clustering, or more episodes would give other basins.
        """
        new = sorted(uses.keys() - self.of, key=lambda s: (-uses[s], crc32(s.encode()), s))
        for first, centres in self._foundings:
            new = self._join(new, first, centres)
        if founders := new[:_MOST_FOUNDERS]:
            self._found(founders, uses)
            new = self._join(new[_MOST_FOUNDERS:], *self._foundings[-1])
        self.of |= dict.fromkeys(new, SCATTERED)

    def distance(self, one: int, other: int) -> float:
        """The average cosine distance between the founders of two basins."""
        return 1 - float(self._centre(one) @ self._centre(other))

    def _centre(self, basin: int) -> Array:
        first, centres = next(pair for pair in reversed(self._foundings) if pair[0] <= basin)
        centre: Array = centres[basin - first]
        return centre

    def _join(self, summaries: Sequence[str], first: int, centres: Array) -> list[str]:
        """Put summaries into the nearest of these basins, and return those that are near none."""
        if summaries:
            similarity = self._space.place(summaries) @ centres.T
            for summary, row in zip(summaries, similarity, strict=True):
                if 1 - row.max() < self._distance:
                    self.of[summary] = first + int(row.argmax())
        return [summary for summary in summaries if summary not in self.of]

    def _found(self, summaries: Sequence[str], uses: Mapping[str, int]) -> None:
        vectors, labels = self._space.place(summaries), np.zeros(1)
        if len(summaries) > 1:
            distances = (1 - vectors @ vectors.T).clip(min=0)[np.triu_indices(len(vectors), 1)]
            labels = fcluster(linkage(distances, "average"), self._distance, "distance")
        groups = [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels)]
        self._foundings.append((len(self._names), np.array([vectors[g].mean(0) for g in groups])))
        for group in groups:
            members = {summaries[index]: uses[summaries[index]] for index in group}
            self.of |= dict.fromkeys(members, len(self._names))
            self._names[self._name(members)] = len(self._names)
            self.summaries.append(summaries[group[0]])

    def _name(self, members: Mapping[str, int]) -> str:
        """Name a basin after the steps that most of its founders take, and that set it apart."""
        taken = Counter[str]()
        weights: dict[str, float] = {}
        for member, count in members.items():
            names = step_names(split(member))
            taken.update(dict.fromkeys(names.values(), count))
            weights |= {name: self._space.weight(step) for step, name in names.items()}
        summary = next(iter(members))
        usual = [step for step in taken if taken[step] > sum(members.values()) / 2]
        usual = usual or [*dict.fromkeys(step_names(split(summary)).values())]
        least, made = 0.6 * max(weights[step] for step in usual), changes(split(summary))
        telling = [step for step in usual if weights[step] >= least or step in made]
        heaviest = sorted(telling, key=lambda step: -weights[step])[:_NAMED_STEPS]
        name = ", ".join(step for step in telling if step in heaviest)
        options = ["no action"] if summary == NOTHING else [name, summary]
        if summary in self._excerpts:
            options = [f"“{self._excerpts[summary]}”"]
        options = [o if len(o) <= _LONGEST_NAME else f"{o[: _LONGEST_NAME - 1]}…" for o in options]
        free = (option for option in options if option not in self._names and option != "other")
        return next(free, f"{options[0]} #{len(self._names)}")
