"""Histories whose every fact is planted. For tests only."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from planted import row

from winnow.config.settings import Retention
from winnow.records.archive import Elite
from winnow.records.rollout import Replayed
from winnow.retention import Export, History
from winnow.retention.archive import best_of_each_cell
from winnow.retention.select import select
from winnow.retention.success import successes_in

POOL = [row(source=f"rehearsal-{n // 4}", reason="rehearsal") for n in range(20)]


def won(basin="rm", score=1, prompt=0, niche="cache", turns=1, today=0.5):
    """A success whose strategy once reached half of the worlds."""
    return locals()


def history(*generations, rates=None, niches=("cache", "log"), seed=0):
    exports, basins, replays, gradients = [], {}, {}, {}
    for number, successes in enumerate(generations, 1):
        rows = []
        for index, facts in enumerate(successes):
            name = f"g{number}-{index}"
            fields = {"group": str(facts["prompt"]), "task_type": facts["niche"]}
            rows += [row(source=name, generation=number, reward=facts["score"], **fields)] * facts[
                "turns"
            ]
            basins[name] = facts["basin"]
            reach = {"then": 0.5, "today": facts["today"]}
            replays[name] = Replayed(
                generation=number, summary="", niche=None, episodes=[], **reach
            )
            gradients[name] = np.random.default_rng([number, index]).normal(1, 1, 12)
        exports.append(Export(number, rates[number - 1] if rates else len(successes) / 100, rows))
    found = (success for export in exports for success in successes_in(export.rows))
    elites = best_of_each_cell([Elite.of(s.rows, "", basins[s.source], 0, 0) for s in found])
    known = History(len(exports) + 1, exports, seed, basins, (), elites, replays, niches)
    return replace(known, gradients=gradients)


def kept(history, generations="all", **steps):
    return select(Retention(generations=generations, **steps), history, POOL).rows


def sources(rows):
    return [row.source for row in rows]


def histories(turns=3, length=5):
    success = st.builds(
        won,
        basin=st.sampled_from(["rm", "rm", "rm", "gzip", "gzip", "truncate", "scp"]),
        score=st.integers(-1, 3),
        prompt=st.integers(0, 3),
        niche=st.sampled_from(["cache", "log"]),
        turns=st.integers(1, turns),
        today=st.sampled_from([0, 0.2, 0.5, 0.7]),
    )
    generations = st.lists(st.lists(success, max_size=15), min_size=1, max_size=length)
    return st.builds(lambda g, seed: history(*g, seed=seed), generations, st.integers(0, 9))
