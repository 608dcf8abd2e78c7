"""Every figure by name. The workflow imports this, so it imports no library that draws.

To add a figure, write a function `(tables, canvas)` in a module of this package, and list it here.
The function raises `NoData` if the tables hold nothing for it to show.
"""

from collections.abc import Callable
from typing import NamedTuple

from winnow.config.overrides import settings_of
from winnow.config.settings import Study

PAGE_WIDTH = 7.2  # inches: two columns of a paper


class Entry(NamedTuple):
    """Where a figure's function is, and which studies it is drawn for."""

    module: str  # it holds a function that is named as the figure is
    fits: Callable[[Study], bool] = lambda study: True  # the workflow must know before it runs
    joins_studies: bool = False  # whether several studies share one figure, or each gets its own


def _retains(study: Study) -> bool:
    return not study.on_policy and study.generations > 1


def _frees_space(study: Study) -> bool:
    return study.world.kind == "disk"


def _has_objectives(study: Study) -> bool:
    return study.on_policy


FIGURES = {
    "when_rules_fail": Entry("when_rules_fail", _retains, joins_studies=True),
    "sweep": Entry("sweep", lambda study: any(it.swept for it in study.lineages.values())),
    "cluster_maps": Entry("cluster_maps"),
    "diversity_curve": Entry("by_generation", joins_studies=True),
    "five_signals": Entry("five_signals", joins_studies=True),
    "basin_flow": Entry("basin_flow"),
    "held_out": Entry("by_generation", joins_studies=True),
    "buffer": Entry("by_generation", _retains, joins_studies=True),
    "niches": Entry("niches", _frees_space),
    "space_freed": Entry("by_generation", _frees_space, joins_studies=True),
    "composite": Entry(
        "by_generation", lambda study: _frees_space(study) and study.generations > 1, True
    ),
    "offline_evaluation": Entry("by_generation", lambda study: study.offline.runs > 0, True),
    "pass_at_k": Entry("objectives", _has_objectives),
    "unique_at_k": Entry("objectives", _has_objectives),
    "effective_diversity": Entry("objectives", _has_objectives),
    "strategy_retention": Entry(
        "objectives", lambda study: study.on_policy and study.generations > 1
    ),
    "archive_growth": Entry("objectives", lambda study: bool(study.archives)),
    "transfer": Entry("objectives", lambda study: study.on_policy and bool(study.benchmarks)),
}


def figures_of(study: Study) -> list[str]:
    """Name the figures that a study with these settings will have data for."""
    each = [settings_of(study, lineage) for lineage in study.lineages]
    return [name for name, entry in FIGURES.items() if any(map(entry.fits, each))]
