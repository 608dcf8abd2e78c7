"""Retention rules: pure functions from a lineage's history to its next training set.

`select.select` applies one, in these steps: `guard` may set it aside, `generations` picks the
generations, `filters`, `coreset` and `balance` thin their successes, and `reseed` adds elites of
the `archive`.
"""

from winnow.retention.history import Export, History, Rule

__all__ = ["Export", "History", "Rule"]
